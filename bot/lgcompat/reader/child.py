"""The worker process: it reads one revision after another, until its parent closes the pipe."""

import gc
import itertools
import os
import resource
import sys
import threading
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from lgcompat.errors import Refusal
from lgcompat.reader import memory, wire
from lgcompat.reader.files import Files
from lgcompat.reader.python.source import Source, Sources
from lgcompat.reader.reading import Session
from lgcompat.reader.request import Request
from lgcompat.reader.results import Results
from lgcompat.sources.revision import File

_STACK_BYTES = 128 * 1024**2
_MAX_FRAMES = 12_000
# Collecting an object costs half of the work that made it. So the few reads of one check leave
# their garbage, until it takes about two thirds of the memory that is allowed.
_READS_BETWEEN_COLLECTIONS = 6
_BYTES_PER_NEW_OBJECT = 200


class _Reader:
    def __init__(self) -> None:
        self.inbox, self.outbox = sys.stdin.buffer, sys.stdout.buffer
        self.blobs: dict[str, bytes] = {}
        self.dropped = 0  # files that remembered answers may still hold
        self.parsed: dict[tuple[str, str], Source] = {}
        self.results = Results(self)

    def serve(self) -> None:
        with suppress(EOFError):
            for reads in itertools.count(1):
                self.read(*wire.receive(self.inbox))
                if reads % _READS_BETWEEN_COLLECTIONS == 0:
                    gc.collect()

    def read(
        self,
        listing: Mapping[str, File],
        request: Any,
        fatal: Mapping[str, str],
        cpu_seconds: int,
    ) -> None:
        _limit(resource.RLIMIT_CPU, int(time.process_time()) + 1 + cpu_seconds)
        self.keep_only(listing)
        self.results.next_revision()
        files = Files(listing, self.fetch, self.blobs)
        sources = Sources(files, self.parsed, fatal, self.announce, self.results)
        try:
            wire.send(self.outbox, "done", _answer(sources, request))
        except Refusal as refusal:
            wire.send(self.outbox, "refused", str(refusal))

    def keep_only(self, listing: Mapping[str, File]) -> None:
        """Head shares most of its files with base, so they are neither fetched nor parsed twice."""
        blobs = {file.blob for file in listing.values()}
        kept = {blob: data for blob, data in self.blobs.items() if blob in blobs}
        self.dropped += len(self.blobs) - len(kept)
        if self.dropped > len(kept):
            self.dropped = 0
            memory.forget()
        self.blobs = kept
        self.parsed = {key: source for key, source in self.parsed.items() if key[1] in blobs}

    def fetch(self, needed: Sequence[str], spare: Sequence[str]) -> Mapping[str, bytes]:
        wire.send(self.outbox, "fetch", list(needed), list(spare))
        (contents,) = wire.receive(self.inbox)
        return dict(contents)

    def get(self, name: str) -> bytes | None:
        """The parent holds the cache and its key, since this process parses hostile text."""
        wire.send(self.outbox, "get", name)
        content: bytes | None = wire.receive(self.inbox)[0]
        return content

    def put(self, name: str, content: bytes) -> None:
        wire.send(self.outbox, "put", name, content)

    def announce(self, path: str) -> None:
        wire.send(self.outbox, "parsing", path)


def _answer(sources: Sources, request: Any) -> object:
    if isinstance(request, Request):
        return Session(sources, request).read()
    return request.carry_out(sources)  # an edit of `lgcompat fix`


def _limit(kind: int, value: int) -> None:
    with suppress(ValueError, OSError):  # a lower limit is already in force, or macOS has none
        resource.setrlimit(kind, (value, resource.getrlimit(kind)[1]))


def _serve() -> None:
    _Reader().serve()


# CPython keeps frames in blocks of 16 KB, and maps and unmaps one each time a recursion crosses an
# edge. One large frame makes it take a block with as much room again, which all later frames share.
_serve.__code__ = _serve.__code__.replace(co_stacksize=1 << 20)


def _fail(failure: Any) -> None:
    os._exit(wire.OUT_OF_MEMORY if failure.exc_type is MemoryError else 1)


def main(memory_bytes: int) -> None:
    _limit(resource.RLIMIT_AS, memory_bytes)
    _limit(resource.RLIMIT_CORE, 0)
    warnings.simplefilter("ignore")  # about odd escapes in the project's strings
    gc.freeze()
    gc.set_threshold(memory_bytes // _BYTES_PER_NEW_OBJECT)
    gc.enable()
    sys.setrecursionlimit(_MAX_FRAMES)
    threading.stack_size(_STACK_BYTES)
    threading.excepthook = _fail
    thread = threading.Thread(target=_serve)
    thread.start()
    thread.join()
    os._exit(0)  # freeing the trees one by one would take longer than parsing them
