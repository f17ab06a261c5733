"""Writes edited files into the working tree, and nowhere else: all of them or none.

Each new version is written beside its file and then renamed over it. A journal lists them
first, so that the next run can finish what a kill has interrupted.
"""

import difflib
import json
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from lgcompat.errors import Refusal
from lgcompat.sources.memory import blob_id
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import quoted

JOURNAL = ".lgcompat-fix"
_UNCHANGED = "Nothing was changed; `lgcompat fix --diff` shows the edit."


def pinned(revision: Revision) -> Revision:
    """Gives the same bytes for a file each time, whatever an editor saves meanwhile."""
    seen: dict[str, bytes] = {}

    async def read(paths: Sequence[str]) -> list[bytes]:
        if new := [path for path in paths if path not in seen]:
            for path, content in zip(new, await revision.read(new), strict=True):
                seen.setdefault(path, content)
        return [seen[path] for path in paths]

    return replace(revision, read=read)


@dataclass(frozen=True)
class _Replacement:
    path: str  # within the project
    before: str | None  # hashes of the content; None where there is no file
    after: str | None


async def save(
    root: Path, project: str, head: Revision, files: Mapping[str, bytes | None], started: float
) -> None:
    """None deletes a file. `head` is `pinned`, and was first read after the time `started`."""
    root = root.resolve()
    home, contents = root / project, dict[_Replacement, bytes | None]()
    for path, edited in files.items():
        file = _writable(home, root / path, path)
        on_disk = file.read_bytes() if file.exists() else None
        made_from = (await head.read([path]))[0] if path in head.files else None
        if on_disk != made_from:
            if on_disk is None or made_from is None or _lf(on_disk) != _lf(made_from):
                raise _outdated(file, path, started)
            edited = edited and _with_endings_of(on_disk, edited)  # git converts on checkout
        before, after = (None if each is None else blob_id(each) for each in (on_disk, edited))
        contents[_Replacement(file.relative_to(home).as_posix(), before, after)] = edited
    _stage(home, contents)
    _commit(home, list(contents))


def interrupted(home: Path) -> bool:
    return (home / JOURNAL).exists()


def finish(home: Path) -> list[str]:
    """Completes an interrupted `save` and names its files. One that had changed none is dropped."""
    home = home.resolve()
    try:
        replacements = [_Replacement(*entry) for entry in json.loads((home / JOURNAL).read_bytes())]
    except (ValueError, TypeError):
        replacements = []  # the journal itself was cut short, so nothing else was written
    for each in replacements:
        _writable(home, home / each.path, each.path)
    left = [each for each in replacements if _hash(home / each.path) != each.after]
    if len(left) == len(replacements):
        _discard(home, replacements)
        return []
    left = [each for each in left if not each.after or _staged(home / each.path).exists()]
    for each in left:
        file = home / each.path
        if not each.after and _hash(file) != each.before:
            left = [other for other in left if other is not each]  # it holds new work, so it stays
        elif (_hash(file), _hash(_staged(file))) != (each.before, each.after):
            raise Refusal(
                f"An earlier `lgcompat fix` was interrupted, and {quoted(each.path)} has changed "
                f"since. Copy the rest of the edit from {quoted(_staged(file).name)} beside it, "
                "delete that file, and run `lgcompat fix` again."
            )
    _commit(home, left)
    return [each.path for each in replacements]


def _stage(home: Path, contents: Mapping[_Replacement, bytes | None]) -> None:
    name = JOURNAL
    try:
        _write(home / JOURNAL, json.dumps([astuple(each) for each in contents]).encode())
        for each, content in contents.items():
            name, file = each.path, home / each.path
            if content is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                _write(_staged(file), content, like=file)
        # Once more, since the writing above can take a while.
        if saved := [each.path for each in contents if _hash(home / each.path) != each.before]:
            raise _saved_meanwhile(saved[0])
    except BaseException as error:
        if name != JOURNAL or not isinstance(error, FileExistsError):  # or else it is another run's
            _discard(home, list(contents))
        if isinstance(error, OSError):
            problem = f"{quoted(name)} could not be written: {error.strerror}."
            raise Refusal(f"{problem} {_UNCHANGED}") from None
        raise


def _commit(home: Path, replacements: Sequence[_Replacement]) -> None:
    for each in replacements:
        try:
            if each.after:
                os.replace(_staged(home / each.path), home / each.path)
            else:
                (home / each.path).unlink()
        except OSError as error:
            raise Refusal(
                f"{quoted(each.path)} could not be replaced: {error.strerror}. "
                "Mend that, and run `lgcompat fix` again to finish the edit."
            ) from None
    (home / JOURNAL).unlink()


def _discard(home: Path, replacements: Sequence[_Replacement]) -> None:
    for file in (*(_staged(home / each.path) for each in replacements), home / JOURNAL):
        with suppress(OSError):
            file.unlink()


def _write(file: Path, content: bytes, like: Path | None = None) -> None:
    with file.open("xb") as stream:
        if like and like.exists():
            with suppress(OSError):  # only root may give a file away
                os.chown(file, like.stat().st_uid, like.stat().st_gid)
            shutil.copymode(like, file)
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def _staged(file: Path) -> Path:
    return file.with_name(f".{file.name}.lgcompat")


def _hash(file: Path) -> str | None:
    return blob_id(file.read_bytes()) if file.exists() else None


def _writable(home: Path, file: Path, name: str) -> Path:
    if file.resolve() != file or not file.is_relative_to(home):
        raise Refusal(f"{quoted(name)} is outside the project, or behind a symlink. {_UNCHANGED}")
    existing = next(found for found in (file, *file.parents) if found.exists())
    if not os.access(existing, os.W_OK):
        raise Refusal(f"{quoted(name)} is read-only. {_UNCHANGED}")
    return file


def _outdated(file: Path, name: str, started: float) -> Refusal:
    if file.exists() and file.stat().st_ctime >= started:
        return _saved_meanwhile(name)
    return Refusal(
        f"{quoted(name)} has changed on the target branch: merge that in first. {_UNCHANGED}"
    )


def _saved_meanwhile(name: str) -> Refusal:
    return Refusal(
        f"{quoted(name)} was saved while lgcompat was working. "
        "Nothing was changed: run `lgcompat fix` again."
    )


def _lf(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")


def _with_endings_of(original: bytes, edited: bytes) -> bytes:
    """Each line that stays keeps its ending, and a new line gets the usual one."""
    usual = b"\r\n" if original.count(b"\r\n") * 2 > original.count(b"\n") else b"\n"
    old, new = original.splitlines(keepends=True), _lf(edited).splitlines(keepends=True)
    lines = [line.replace(b"\n", usual) for line in new]
    matcher = difflib.SequenceMatcher(None, list(map(_lf, old)), new, autojunk=False)
    for was, now, size in matcher.get_matching_blocks():
        lines[now : now + size] = old[was : was + size]
    return b"".join(lines)
