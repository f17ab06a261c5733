"""Edits as a unified diff, for the command line and the check run alike."""

import asyncio
import difflib
import re
from collections.abc import Iterator, Mapping

from lgcompat.sources.revision import Revision


async def unified(head: Revision, files: Mapping[str, bytes]) -> bytes:
    """In bytes, so that `git apply` takes it whatever a file's encoding and line endings."""
    present = [path for path in files if path in head.files]
    before = dict(zip(present, await head.read(present), strict=True))
    lines = (line for path in sorted(files) for line in _diff(path, before.get(path), files[path]))
    return await asyncio.to_thread(b"".join, lines)


def _diff(path: str, before: bytes | None, after: bytes) -> Iterator[bytes]:
    name = path.encode(errors="surrogateescape")
    lines = (re.findall(rb"[^\n]*\n|[^\n]+", content) for content in (before or b"", after))
    old, new = lines
    source = b"/dev/null" if before is None else b"a/" + name
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, source, b"b/" + name):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
