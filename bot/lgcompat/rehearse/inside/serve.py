"""Imports the project, and then runs each job in a fork of its own."""

import asyncio
import ctypes
import faulthandler
import gc
import importlib.metadata
import importlib.util
import inspect
import os
import pickle
import re
import resource
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO, NoReturn

from lgcompat.rehearse.inside import channel

OLDEST_LANGGRAPH = (0, 4)
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2
_INSTRUCTION_BYTES = 8
_libc = ctypes.CDLL(None, use_errno=True)


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("program", ctypes.c_char_p))


class _ImportLog:
    """A library that a node imports, as for a model's provider, would cost every run seconds."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def find_spec(self, name: str, *_: object) -> None:
        self._file.write(f"{name} ".encode())

    def catch_up(self) -> None:
        """Imports the libraries that the last run did, for the forks to come."""
        self._file.seek(0)
        names = self._file.read().decode(errors="replace").split()
        self._file.seek(0)
        self._file.truncate()
        for name in (name for name in names if name not in sys.modules):
            with suppress(BaseException):
                package = importlib.util.find_spec(name.partition(".")[0])
                if package and package.origin and not package.origin.startswith(channel.tree):
                    importlib.import_module(name)
        gc.freeze()  # a fork then copies few pages


def main() -> None:
    requests = _take_pipes()
    orders = pickle.load(requests)
    channel.tree = orders["tree"] + "/"
    warnings.simplefilter("ignore")
    gc.disable()
    try:
        os.environ.update(orders["environment"] | dict(os.environ))
        found = importlib.metadata.version("langgraph")
        if tuple(map(int, re.findall(r"\d+", found)[:2])) < OLDEST_LANGGRAPH:
            return channel.emit("too old")
        from lgcompat.rehearse.inside.project import Project

        project = Project(orders)
    except BaseException as error:
        text = str(error).replace(channel.tree, "")
        channel.emit("failed", *channel.described(error), text)
        return None
    channel.emit("ready", project.about())
    imports = _ImportLog()
    while True:
        job, arguments = pickle.load(requests)
        module, _, name = job.partition(":")
        function = getattr(importlib.import_module(module), name)
        imports.catch_up()
        _fork(partial(function, project, **arguments), orders, requests, imports)


def _take_pipes() -> BinaryIO:
    """What the project prints goes nowhere, and it finds nothing to read."""
    requests, channel.descriptor = os.fdopen(os.dup(0), "rb"), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    return requests


def _fork(
    job: Callable[[], Any], orders: dict[str, Any], requests: BinaryIO, imports: _ImportLog
) -> None:
    if not (child := os.fork()):
        try:
            os.close(requests.fileno())
            sys.meta_path.insert(0, imports)
            _limit(orders["tripwire"], *orders["seconds"])
            _run(job)
        finally:
            os._exit(1)
    status = os.waitpid(child, 0)[1]
    os.write(channel.descriptor, b"\n")  # it may have died within a line
    channel.emit("end", os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGSYS)


def _limit(tripwire: bytes, cpu_seconds: int, seconds: float) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    signal.signal(signal.SIGSYS, signal.SIG_DFL)
    faulthandler.register(signal.SIGSYS, channel.descriptor, all_threads=False, chain=True)
    program = _Filter(len(tripwire) // _INSTRUCTION_BYTES, tripwire)
    if _libc.prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(program), 0, 0):
        os._exit(1)


def _run(job: Callable[[], Any]) -> NoReturn:
    gc.enable()
    try:
        result = job()
        if inspect.iscoroutine(result):
            result = asyncio.new_event_loop().run_until_complete(result)
        channel.emit("returned", result)
    except BaseException as error:
        channel.emit("raised", *channel.described(error))
    os._exit(0)


if __name__ == "__main__":
    main()
