"""The files of one revision, listed at once and read on demand."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

MAX_FILE_BYTES = 10_000_000
Kind = Literal["file", "symlink", "submodule"]
# By git's mode. Any other mode is a file's.
KINDS: Mapping[str, Kind] = {"120000": "symlink", "160000": "submodule"}


class File(NamedTuple):
    blob: str  # git's hash of the content, so equal content is equal in every kind of source
    size: int | None = None  # None where listing it would cost a download
    kind: Kind = "file"  # a symlink's content is its target


@dataclass(frozen=True)
class Revision:
    label: str  # for people: "main (3f2a9c1)", "the working tree"
    files: Mapping[str, File]  # by path from the root, with forward slashes
    # Contents in the order asked, of paths in `files`. Follows no symlink. Raises `Refusal` when
    # one cannot be had or is larger than MAX_FILE_BYTES.
    read: Callable[[Sequence[str]], Awaitable[list[bytes]]]


@dataclass(frozen=True)
class Comparison:
    """The tip of the target branch, and what merging the change into it would leave."""

    base: Revision
    head: Revision
    # Paths that both sides changed and that do not merge. `head` holds the author's version.
    conflicts: frozenset[str] = frozenset()
    # For files merged line by line: the author's line for each line of the merged file, from 1.
    author_lines: Mapping[str, Sequence[int]] = field(default_factory=dict)
    # Another ref of the same repository, for a policy's `deployed`. Raises `Refusal`.
    revision_at: Callable[[str], Awaitable[Revision]] | None = None
    # The target branch as it stood at a given time, or None before it began. Raises `Refusal`.
    base_as_of: Callable[[datetime], Awaitable[Revision | None]] | None = None
    merged: bool = False  # head is to be merged into base, and not deployed as it is


def changed_paths(base: Revision, head: Revision) -> frozenset[str]:
    def content(revision: Revision, path: str) -> tuple[str, str] | None:
        file = revision.files.get(path)
        return (file.blob, file.kind) if file else None

    paths = base.files.keys() | head.files.keys()
    return frozenset(path for path in paths if content(base, path) != content(head, path))
