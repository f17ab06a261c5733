"""Reading a revision in a process of its own, with a deadline and a memory cap.

The code under review is hostile until merged, and libcst's parser can be made to crash.
"""

import asyncio
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lgcompat.errors import Refusal
from lgcompat.reader import limits, wire
from lgcompat.reader.processes import Worker, rest, take
from lgcompat.reader.request import Request
from lgcompat.sources.cache import DiskCache, user_cache
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.shape import Reading

_MAX_CRASHES = 3


async def read(revision: Revision, request: Request, owner: str = "") -> Reading:
    """A graph past a limit comes back `Unread`. Raises `Refusal` if nothing could be read.

    Each `owner` has entries of its own in the cache.
    """
    reading: Reading = await ask(revision, request, owner)
    return reading


async def ask(revision: Revision, request: object, owner: str = "") -> Any:
    """The worker's answer to a `Request`, or to an edit of `lgcompat fix`."""
    fatal: dict[str, str] = {}
    cache = await asyncio.to_thread(user_cache, owner)
    while True:
        worker = take()
        try:
            answer = await _converse(worker, cache, revision, request, fatal)
        except (EOFError, BrokenPipeError):
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(worker.process.wait, 5)
            if (status := worker.stop()) == -signal.SIGXCPU:
                raise _too_slow(worker, revision, f"{limits.CPU_SECONDS} CPU seconds") from None
            cause = _cause(status)
            if not worker.parsing or len(fatal) >= _MAX_CRASHES:
                where = f"`{worker.parsing}`" if worker.parsing else "The code"
                raise Refusal(f"{where} in {revision.label} {cause}. Simplify it.") from None
            fatal[worker.parsing] = cause
        except BaseException:
            worker.stop()
            raise
        else:
            rest(worker)
            if cache:
                await asyncio.to_thread(cache.trim)
            return answer


async def _converse(
    worker: Worker,
    cache: DiskCache | None,
    revision: Revision,
    request: object,
    fatal: dict[str, str],
) -> Any:
    left = limits.DEADLINE_SECONDS
    message: tuple[object, ...] = (dict(revision.files), request, fatal, limits.CPU_SECONDS)
    while True:
        started = time.monotonic()
        try:
            reply = await asyncio.wait_for(
                asyncio.to_thread(worker.exchange, cache, *message), left
            )
        except TimeoutError:
            raise _too_slow(worker, revision, f"{limits.DEADLINE_SECONDS:g} seconds") from None
        left -= time.monotonic() - started
        if reply[0] == "done":
            return reply[1]
        if reply[0] == "refused":
            raise Refusal(reply[1])
        message = (await _fetch(revision, *reply[1:]),)


async def _fetch(
    revision: Revision, needed: Sequence[str], spare: Sequence[str]
) -> dict[str, bytes]:
    paths = [*needed, *spare]
    try:
        return dict(zip(paths, await revision.read(paths), strict=True))
    except Refusal:
        # A file that was only fetched in case, and is too large, must not fail the read.
        if not spare:
            raise
    return await _fetch(revision, needed, ()) if needed else {}


def _too_slow(worker: Worker, revision: Revision, limit: str) -> Refusal:
    where = f", at `{worker.parsing}`" if worker.parsing else ""
    return Refusal(
        f"Reading {revision.label} went past the limit of {limit}{where}. "
        "Simplify the code that builds the graphs, or narrow the search for them with "
        "`search.ignore_paths` in the policy."
    )


def _cause(status: int) -> str:
    # Rust aborts when an allocation fails, and the kernel kills a process that takes too much.
    if status in (wire.OUT_OF_MEMORY, -signal.SIGABRT, -signal.SIGKILL):
        return (
            f"needs more than the limit of {limits.MEMORY_BYTES / 1024**3:g} GB of memory to read"
        )
    if status in (-signal.SIGSEGV, -signal.SIGBUS):
        return "is nested too deeply for the parser, which crashed on it"
    return f"ended the reader with status {status}"
