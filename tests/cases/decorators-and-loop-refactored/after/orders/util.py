import functools
import logging
import time

log = logging.getLogger(__name__)


def measured(fn):
    @functools.wraps(fn)
    def wrapper(*args, **kwargs):
        started = time.perf_counter()
        try:
            return fn(*args, **kwargs)
        finally:
            log.info("%s took %.2f", fn.__name__, time.perf_counter() - started)

    return wrapper


def audited(label):
    def decorate(fn):
        @functools.wraps(fn)
        def inner(state):
            result = fn(state)
            print(f"audit {label}")
            return result

        return inner

    return decorate
