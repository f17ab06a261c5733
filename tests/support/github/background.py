"""Working beside the test: an event loop in a thread, and waiting for what it brings about."""

import asyncio
import threading
import time
from functools import wraps

PATIENCE = 60


class BackgroundLoop:
    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def submit(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def run(self, coroutine):
        return self.submit(coroutine).result()

    def cancel_all(self):
        async def cancel():
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        self.run(cancel())

    def close(self):
        self.cancel_all()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


def wait_until(condition, timeout=PATIENCE, explain=lambda: "the condition never held"):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"after {timeout} s, {explain()}")
        time.sleep(0.02)
    return value


def atomic(action):
    """Keeps the server's thread from seeing half of what a test does."""

    @wraps(action)
    def locked(self, *arguments, **options):
        with self.github.lock:
            return action(self, *arguments, **options)

    return locked
