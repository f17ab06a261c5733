"""The reader behind a cache, keyed by content: a recheck parses nothing."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cachetools import LRUCache

from lgcompat.gate.offload import offload
from lgcompat.gate.options import Read
from lgcompat.reader.request import Request
from lgcompat.sources.relevance import matters
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.shape import Reading, Unread

KEPT = 512


class Readings:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._kept: LRUCache[tuple[bytes, Request], tuple[bytes, Reading]] = LRUCache(KEPT)

    async def read(self, revision: Revision, request: Request) -> Reading:
        key = (await offload(_outline, revision), request)
        kept = self._kept.get(key)
        if kept and kept[0] == await offload(_digest, revision, _files_of(kept[1])):
            return kept[1]

        failed = False

        async def watched(paths: Sequence[str]) -> list[bytes]:
            nonlocal failed
            try:
                return await revision.read(paths)
            except Exception:
                failed = True
                raise

        reading = await self._read(replace(revision, read=watched), request)
        # A failed download, or a deadline missed on a busy machine, says nothing about the code.
        if not failed and not any(isinstance(g.shape, Unread) for g in reading.graphs.values()):
            self._kept[key] = (await offload(_digest, revision, _files_of(reading)), reading)
        return reading


def _outline(revision: Revision) -> bytes:
    """Prose counts by its name, since a graph may list the folder that a page is added to."""
    names = hashlib.sha256(repr(sorted(revision.files)).encode()).digest()
    return names + _digest(revision, filter(matters, revision.files))


def _files_of(reading: Reading) -> set[str]:
    """These can lie outside what `matters` by name, as the target of a symlink does."""
    return {path for graph in reading.graphs.values() for path in graph.files}


def _digest(revision: Revision, paths: Iterable[str]) -> bytes:
    listing = [(path, revision.files.get(path)) for path in sorted(paths)]
    return hashlib.sha256(repr(listing).encode()).digest()
