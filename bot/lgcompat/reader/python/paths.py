"""Paths that code builds from its own `__file__`, and what the repository has there."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from lgcompat.reader.files import Files, is_under, question, within
from lgcompat.reader.limits import MAX_LISTED
from lgcompat.reader.python import values as v
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site

MAX_TEXT_BYTES = 100_000
NAMES = frozenset({"name", "stem", "suffix", "parent"})
_METHODS = frozenset({"iterdir", "glob", "rglob", "exists", "is_dir", "is_file"})
_SAME = frozenset(
    {"resolve", "absolute", "pathlib.Path", "builtins.str"}
    | {"os.abspath", "os.realpath", "os.fspath"}
)


@dataclass(eq=False, slots=True)
class Listed(v.Unknown):
    """A path that came from listing a directory of the repository."""

    path: str = field(kw_only=True)


def listed(path: str, site: Site | None) -> Listed:
    return Listed(("path", path), site, path=path)


def path_of(py: Interpreter, value: v.Value) -> str | None:
    """From the repository's root. None if the source does not fix it, or it leads outside."""
    match value := py.force(value):
        case Listed():
            return value.path
        case v.Unknown(parts=("__file__",), site=site) if site:
            return site.scope.source.path
        case v.Made(maker=maker, call=v.Call(args=[first, *rest])):
            if maker.key == "os.dirname":
                return _parent(path_of(py, first))
            return _joined(py, first, rest) if maker.key in (*_SAME, "os.join") else None
        case v.Unknown(parts=(v.Value() as folder, "Divide", v.Value() as name)):
            return _joined(py, folder, [name])
        case v.Unknown(parts=(v.Value() as inner, "parent")):
            return _parent(path_of(py, inner))
        case v.Unknown(parts=(v.Unknown(parts=(v.Value() as inner, "parents")), index)):
            return _ancestor(path_of(py, inner), index)
        case v.Unknown(parts=(v.Unknown(parts=(v.Value() as inner, str(method))), given)):
            if method == "with_name" and isinstance(given, tuple):
                beside = _parent(path_of(py, inner))
                return None if beside is None else within(beside, py.text(given[-1]) or "..")
            if method == "with_suffix" and isinstance(given, tuple):
                path, suffix = path_of(py, inner), py.text(given[-1])
                return posixpath.splitext(path)[0] + suffix if path and suffix else None
            if method == "joinpath" and isinstance(given, tuple):
                return _joined(py, inner, list(given[1:]))
            return path_of(py, inner) if method in _SAME else None
    return None


def _parent(path: str | None) -> str | None:
    return posixpath.dirname(path) if path else None


def _ancestor(path: str | None, index: object) -> str | None:
    match index:
        case ("item", v.Const(int(level))) if path and 0 <= level <= path.count("/"):
            return "/".join(path.split("/")[: -level - 1])
    return None


def _joined(py: Interpreter, folder: v.Value, names: list[v.Value]) -> str | None:
    if (start := path_of(py, folder)) is None:
        return None
    parts = [py.text(name) for name in names]
    return None if None in parts else within(start, "/".join(filter(None, parts)) or ".")


def _is_listed(value: object) -> bool:
    """Whether it is a listed path, or one below it."""
    while type(value) is v.Unknown and value.parts[1:2] == ("Divide",):
        value = value.parts[0]
    return isinstance(value, Listed)


def attribute(py: Interpreter, value: v.Value, name: str, site: Site) -> v.Value | None:
    """One of `NAMES`. What the checkout itself is called is not known."""
    if not _is_listed(value) or not (path := path_of(py, value)):
        return None
    if name == "parent":
        return listed(posixpath.dirname(path), site)
    return v.Const(getattr(PurePosixPath(path), name))


def method(py: Interpreter, of: v.Value, name: str, call: v.Call) -> v.Value | None:
    """None for any but a few, and where a build could have added what the repository lacks."""
    if name not in _METHODS or call.kwargs or (path := path_of(py, of)) is None:
        return None
    is_directory = py.files.is_directory(path)
    if name in ("exists", "is_dir", "is_file"):
        is_file = not is_directory and py.files.exists(path)
        answer = {"is_dir": is_directory, "is_file": is_file}.get(name, is_directory or is_file)
        return v.Const(answer) if is_directory or is_file or _is_listed(of) else None
    pattern = "*" if name == "iterdir" else py.text(call.get(0))
    found = pattern and matching(py.files, path, f"**/{pattern}" if name == "rglob" else pattern)
    items = [v.Element(listed(each, call.site)) for each in found or ()]
    return v.Seq("list", items, born=py.path) if items else None


@question
def matching(files: Files, directory: str, pattern: str) -> list[str]:
    """What `Path.glob` would find, in order. Nothing, if that is too much to follow."""
    found = {directory}
    for part in pattern.split("/"):
        if part == "**":
            below = (path for path in files.listing if any(is_under(path, at) for at in found))
            found |= {
                str(parent)
                for path in below
                for parent in PurePosixPath(path).parents
                if any(is_under(str(parent), at) for at in found) and parent.name
            }
        else:
            names = ((at, name) for at in found for name in files.children(at))
            found = {posixpath.join(at, name) for at, name in names if fnmatchcase(name, part)}
        if len(found) > MAX_LISTED:
            return []
    for path in found:
        files.file(_a_file_in(files, path))  # so that its removal touches the graph
    return sorted(found, key=PurePosixPath)


def _a_file_in(files: Files, path: str) -> str:
    while path not in files.listing and (names := files.children(path)):
        path = posixpath.join(path, names[0])
    return path


@question
def blobs_at(files: Files, path: str) -> list[str]:
    """Of a file, or of all that a directory holds."""
    held = (each for each in sorted(files.listing) if each == path or is_under(each, path))
    return [file.blob for each in held if (file := files.file(each))]


def text_of(py: Interpreter, value: v.Value) -> str | None:
    """Of an open file, of `path.read_text()` or `file.read()`, and of either one stripped."""
    match py.force(value):
        case v.Made(maker=v.External(key="builtins.open"), call=call):
            return content(py, call.get(0, "file"))
        case v.Unknown(parts=(v.Unknown(parts=(v.Value() as owner, str(called))), _)):
            if called in ("strip", "read"):
                text = text_of(py, owner)
                return text and (text.strip() if called == "strip" else text)
            return content(py, owner) if called in ("read_text", "open") else None
    return None


def content(py: Interpreter, location: v.Value) -> str | None:
    path = path_of(py, location)
    if path is None or not py.files.exists(path):
        return None
    file = py.files.file(py.files.real(path))
    return py.files.text(path) if file and (file.size or 0) <= MAX_TEXT_BYTES else None
