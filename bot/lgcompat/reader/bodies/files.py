"""The text of a repository's file that code reads by a path from its own `__file__`."""

from __future__ import annotations

import posixpath

from lgcompat.reader.files import within
from lgcompat.reader.python import values as v
from lgcompat.reader.python.interpreter import Interpreter

MAX_BYTES = 100_000
_SAME = frozenset({"resolve", "absolute", "pathlib.Path", "os.abspath", "os.realpath"})


def text_of(py: Interpreter, value: v.Value) -> str | None:
    """Of `path.read_text()` or `open(path).read()`, and of either one stripped."""
    match py.force(value):
        case v.Unknown(parts=(v.Unknown(parts=(v.Value() as owner, str(method))), _)):
            owner = py.force(owner)
            if method == "strip":
                return (text := text_of(py, owner)) and text.strip()
            if (
                method == "read"
                and isinstance(owner, v.Made)
                and owner.maker.key == "builtins.open"
            ):
                return content(py, owner.call.get(0, "file"))
            return content(py, owner) if method == "read_text" else None
    return None


def content(py: Interpreter, location: v.Value) -> str | None:
    path = _path(py, location)
    if path is None or not py.files.exists(path):
        return None
    size = py.files.listing[py.files.real(path)].size
    return py.files.text(path) if (size or 0) <= MAX_BYTES else None


def _path(py: Interpreter, value: v.Value) -> str | None:
    match value := py.force(value):
        case v.Unknown(parts=("__file__",), site=site) if site:
            return site.scope.source.path
        case v.Made(maker=maker, call=v.Call(args=[first, *rest])):
            if maker.key == "os.dirname":
                return _parent(_path(py, first))
            return _joined(py, first, rest) if maker.key in (*_SAME, "os.join") else None
        case v.Unknown(parts=(v.Value() as folder, "Divide", v.Value() as name)):
            return _joined(py, folder, [name])
        case v.Unknown(parts=(v.Value() as inner, "parent")):
            return _parent(_path(py, inner))
        case v.Unknown(parts=(v.Unknown(parts=(v.Value() as inner, str(method))), given)):
            if method == "with_name" and isinstance(given, tuple):
                beside = _parent(_path(py, inner))
                return None if beside is None else within(beside, py.text(given[-1]) or "..")
            return _path(py, inner) if method in _SAME else None
    return None


def _parent(path: str | None) -> str | None:
    return posixpath.dirname(path) if path else None


def _joined(py: Interpreter, folder: v.Value, names: list[v.Value]) -> str | None:
    start, parts = _path(py, folder), [py.text(name) for name in names]
    if start is None or None in parts:
        return None
    return within(start, "/".join(filter(None, parts)) or ".")
