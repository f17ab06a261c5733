"""Starts the reader's processes, and keeps one waiting. It imports little, so as to come first."""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lgcompat.reader import limits, wire

if TYPE_CHECKING:
    from lgcompat.sources.cache import DiskCache

_PACKAGES = ("lgcompat", "lgcompat_rules", "libcst", "packaging")
# All that an interpreter may need in order to start. Credentials stay with the parent.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
# Results of one process are compared with another's, so sets must iterate alike in both.
_SAME_ORDER = {"PYTHONHASHSEED": "0"}
# Heroku and systemd send SIGTERM to every process, but the parent decides when a read ends.
_BOOT = (
    "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); "
    "import gc, sys; gc.disable(); sys.path += sys.argv[2:]; "
    "from lgcompat.reader.syntax_trees import import_libcst; import_libcst(); "
    "from lgcompat.reader.child import main; main(int(sys.argv[1]))"
)


class Worker:
    def __init__(self) -> None:
        self.memory = limits.MEMORY_BYTES
        specs = filter(None, map(find_spec, _PACKAGES))
        paths = [str(Path(spec.origin).parent.parent) for spec in specs if spec.origin]
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self.process = subprocess.Popen(
            [sys.executable, "-s", "-P", "-c", _BOOT, str(self.memory), *dict.fromkeys(paths)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=os.sep,
            env=inherited | _SAME_ORDER,
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        self.parsing = ""

    def exchange(self, cache: "DiskCache | None", *message: object) -> tuple[Any, ...]:
        """Sends a message, and waits for the next one that is for the caller to answer."""
        assert self.process.stdin and self.process.stdout
        wire.send(self.process.stdin, *message)
        while True:
            match reply := wire.receive(self.process.stdout):
                case "parsing", path:
                    self.parsing = path
                case "get", name:
                    wire.send(self.process.stdin, cache.get(name) if cache else None)
                case "put", name, content:
                    if cache:
                        cache.put(name, content)
                case _:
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
_idle: list[Worker] = []
_idle_lock = threading.Lock()


def warm_up() -> None:
    """Starts the worker ahead of the first read, so that it loads while the caller does."""
    rest(take())


@atexit.register
def shut_down() -> None:
    with _idle_lock:
        while _idle:
            _idle.pop().stop()


def take() -> Worker:
    with _idle_lock:
        worker = _idle.pop() if _idle else None
    if worker and (worker.process.poll() is not None or worker.memory != limits.MEMORY_BYTES):
        worker.stop()
        worker = None
    return worker or Worker()


def rest(worker: Worker) -> None:
    shut_down()
    with _idle_lock:
        _idle.append(worker)
