"""A revision that is a directory on disk. No symlink is ever followed."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from lgcompat.errors import Refusal
from lgcompat.sources.memory import blob_id, refuse_if_large
from lgcompat.sources.revision import MAX_FILE_BYTES, File, Revision
from lgcompat_rules.model.finding import quoted

MAX_FILES = 500_000

# fmt: off
TOOL_DIRECTORIES = frozenset({
    ".git", ".hg", ".svn", ".jj", ".venv", ".tox", ".nox", ".eggs", ".direnv", ".pixi",
    ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".ipynb_checkpoints",
    ".langgraph_api", ".next", ".terraform", "__pycache__", "__pypackages__", "node_modules",
    "site-packages",
})
# fmt: on
ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})


def from_directory(root: Path) -> Revision:
    if not root.is_dir():
        raise Refusal(f"{quoted(root)} is not a directory: check the path.")
    return from_disk(root, _walk(root), str(root))


def from_disk(root: Path, paths: Iterable[str], label: str) -> Revision:
    """Those of `paths` that are files or symlinks."""
    root = root.resolve()
    files: dict[str, File] = {}
    for path in paths:
        if file := _listed(root, path):
            files[path] = file

    async def read(paths: Sequence[str]) -> list[bytes]:
        return [content_on_disk(root, path) for path in paths]

    return Revision(label, files, read)


def content_on_disk(root: Path, path: str) -> bytes:
    file = root / path
    try:
        if file.parent.resolve() != file.parent:
            raise Refusal(f"{quoted(path)} lies behind a symlink: move it into the project.")
        if file.is_symlink():
            return os.fsencode(os.readlink(file))
        refuse_if_large(path, file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise _unreadable(file, error) from None


def _walk(root: Path) -> Iterator[str]:
    count, pending = 0, [""]
    while pending:
        prefix = pending.pop()
        try:
            entries = sorted(os.scandir(root / prefix), key=lambda entry: entry.name)
        except OSError as error:
            if prefix and isinstance(error, PermissionError):
                continue  # such as a container's volume; the project could not import from it
            raise _unreadable(root / prefix, error) from None
        if prefix and _is_environment([entry.name for entry in entries]):
            continue
        if (count := count + len(entries)) > MAX_FILES:
            raise Refusal(
                f"{quoted(root)} is past the limit of {MAX_FILES:,} files: "
                "name the project's own directory."
            )
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield prefix + entry.name
            elif entry.name not in TOOL_DIRECTORIES:
                pending.append(f"{prefix}{entry.name}/")


def _is_environment(names: Collection[str]) -> bool:
    return not ENVIRONMENT_MARKS.isdisjoint(names)


def _listed(root: Path, path: str) -> File | None:
    file = os.path.join(root, path)  # pathlib would double the time of a listing
    try:
        status = os.lstat(file)
        if stat.S_ISLNK(status.st_mode):
            return File(blob_id(os.fsencode(os.readlink(file))), status.st_size, "symlink")
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_size > 10 * MAX_FILE_BYTES:
            # Data or weights, which nothing here could read: hashing them would take seconds.
            return File(f"{status.st_size} bytes at {status.st_mtime_ns}", status.st_size)
        header = hashlib.sha1(b"blob %d\0" % status.st_size, usedforsecurity=False)
        with open(file, "rb", buffering=0) as stream:
            while chunk := stream.read(1 << 16):
                header.update(chunk)
        return File(header.hexdigest(), status.st_size)
    except FileNotFoundError:
        return None
    except OSError:
        # It counts as changed, and whoever needs its content is told why there is none.
        return File(f"unreadable {file}")


def _unreadable(path: Path, error: OSError) -> Refusal:
    return Refusal(f"{quoted(path)} cannot be read ({error.strerror}): check that you may open it.")
