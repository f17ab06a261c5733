"""Reading a revision in a process of its own, with a deadline and a memory cap.

The code under review is hostile until merged, and libcst's parser can be made to crash.
"""

import asyncio
import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lgcompat.errors import Refusal
from lgcompat.reader import limits, wire
from lgcompat.reader.request import Request
from lgcompat.sources.revision import Revision
from lgcompat_rules.shape import Reading

_MAX_CRASHES = 3
_PACKAGES = ("lgcompat", "lgcompat_rules", "libcst", "packaging")
# All that an interpreter may need in order to start. Credentials stay with the parent.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_BOOT = (
    "import gc, sys; gc.disable(); sys.path += sys.argv[2:]; "
    "from lgcompat.reader.child import main; main(int(sys.argv[1]))"
)


class _Worker:
    def __init__(self) -> None:
        self.memory = limits.MEMORY_BYTES
        specs = filter(None, map(find_spec, _PACKAGES))
        paths = [str(Path(spec.origin).parent.parent) for spec in specs if spec.origin]
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-c", _BOOT, str(self.memory), *dict.fromkeys(paths)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=os.sep,
            env={name: os.environ[name] for name in _INHERITED if name in os.environ},
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        self.parsing = ""

    def exchange(self, *message: object) -> tuple[Any, ...]:
        """Sends a message, and waits for the next one that needs an answer."""
        assert self.process.stdin and self.process.stdout
        wire.send(self.process.stdin, *message)
        while (reply := wire.receive(self.process.stdout))[0] == "parsing":
            self.parsing = reply[1]
        return reply

    def stop(self) -> int:
        self.process.kill()
        status = self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                if pipe:
                    pipe.close()
        return status


# One worker waits between reads: it has libcst imported, and base's files parsed for head.
_idle: list[_Worker] = []
_idle_lock = threading.Lock()


def warm_up() -> None:
    """Starts the worker ahead of the first read, so that it loads while the caller does."""
    _rest(_take())


@atexit.register
def shut_down() -> None:
    with _idle_lock:
        while _idle:
            _idle.pop().stop()


def _take() -> _Worker:
    with _idle_lock:
        worker = _idle.pop() if _idle else None
    if worker and (worker.process.poll() is not None or worker.memory != limits.MEMORY_BYTES):
        worker.stop()
        worker = None
    return worker or _Worker()


def _rest(worker: _Worker) -> None:
    shut_down()
    with _idle_lock:
        _idle.append(worker)


async def read(revision: Revision, request: Request) -> Reading:
    """A graph past a limit comes back `Unread`. Raises `Refusal` if nothing could be read."""
    reading: Reading = await ask(revision, request)
    return reading


async def ask(revision: Revision, request: object) -> Any:
    """The worker's answer to a `Request`, or to an edit of `lgcompat fix`."""
    fatal: dict[str, str] = {}
    while True:
        worker = _take()
        try:
            answer = await _converse(worker, revision, request, fatal)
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
            _rest(worker)
            return answer


async def _converse(
    worker: _Worker, revision: Revision, request: object, fatal: dict[str, str]
) -> Any:
    left = limits.DEADLINE_SECONDS
    message: tuple[object, ...] = (dict(revision.files), request, fatal, limits.CPU_SECONDS)
    while True:
        started = time.monotonic()
        try:
            reply = await asyncio.wait_for(asyncio.to_thread(worker.exchange, *message), left)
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


def _too_slow(worker: _Worker, revision: Revision, limit: str) -> Refusal:
    where = f", at `{worker.parsing}`" if worker.parsing else ""
    return Refusal(
        f"Reading {revision.label} went past the limit of {limit}{where}. "
        "Simplify the code that builds the graphs, or name fewer graphs."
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
