"""Edits as a unified diff, for the command line and the check run alike."""

import asyncio
import difflib
import re
from collections.abc import Iterator, Mapping

from lgcompat.sources.revision import Revision


async def unified(head: Revision, files: Mapping[str, bytes | None]) -> bytes:
    """In bytes, so that `git apply` takes it whatever a file's encoding and line endings."""
    present = [path for path in files if path in head.files]
    before = dict(zip(present, await head.read(present), strict=True))
    # An empty file has only a header, which git would join to any diff that followed it.
    paths = sorted(files, key=lambda path: (not (before.get(path) or files[path]), path))
    lines = (line for path in paths for line in _diff(path, before.get(path), files[path]))
    return await asyncio.to_thread(b"".join, lines)


def _diff(path: str, before: bytes | None, after: bytes | None) -> Iterator[bytes]:
    name = path.encode(errors="surrogateescape")
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", content or b"") for content in (before, after))
    if not (old or new) and before != after:
        change = b"new" if before is None else b"deleted"
        yield b"diff --git a/%b b/%b\n%b file mode 100644\n" % (name, name, change)
    source = b"/dev/null" if before is None else b"a/" + name
    target = b"/dev/null" if after is None else b"b/" + name
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, source, target):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
