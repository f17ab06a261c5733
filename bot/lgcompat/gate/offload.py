"""Keeps analysis off the event loop, which in the App also answers GitHub's webhooks."""

import asyncio
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

TURN_SECONDS = 0.05

# One thread for all checks. Under the interpreter's lock more would be no faster, each would delay
# the loop further, and the scans of several deployments share the caches of one `GraphDiff`.
_ANALYST = ThreadPoolExecutor(1, "lgcompat-analysis")


async def offload(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    call = partial(work, *args, **kwargs)
    return await asyncio.wrap_future(_ANALYST.submit(copy_context().run, call))


async def offload_each(work: Callable[[T], object], items: Iterable[T]) -> None:
    """In short turns, between which other checks get theirs and a cancelled check stops."""
    remaining = iter(items)

    def turn() -> bool:
        end = time.monotonic() + TURN_SECONDS
        for item in remaining:
            work(item)
            if time.monotonic() > end:
                return True
        return False

    while await offload(turn):
        pass
