"""The data files that code reaches through the name of their folder."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.python import values as v
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.paths import data_by_name, path_of
from lgcompat.sources.naming import LISTINGS, ending, last_name

_MAX_PARTS = 200  # of the values that a path is made from
_GLOBS = frozenset({"glob", "iglob", "rglob"})
_PATTERN = re.compile(r"\S*\*(\S*\.\w+)?")
_TELLING = re.compile(r".+\.\w+")  # an ending that says more than a file's kind


def listed_blobs(py: Interpreter, calls: Set[str], given: Iterable[object]) -> Iterator[str]:
    """Of what the listings among `calls` may find, given these values."""
    if not (listings := calls & LISTINGS):
        return
    texts = sorted(set(_texts(py, given)))
    # A search for `*.py` finds no README.
    patterns = filter(_PATTERN.fullmatch, texts) if listings <= _GLOBS else ()
    endings = tuple(map(ending, patterns)) or ("",)
    for text in texts:
        if name := last_name(text):
            yield from _blobs_in(py.files, name, endings)
        elif _TELLING.fullmatch(end := ending(text)):
            yield from _blobs_ending(py.files, end)


def _texts(py: Interpreter, given: Iterable[object]) -> Iterator[str]:
    parts = list(given)
    most = len(parts) + _MAX_PARTS
    for index, part in enumerate(parts):
        if index > most:
            return
        with suppress(Unreadable):  # the file that cannot be read is in the digest already
            match py.force(part) if isinstance(part, v.Value) else part:
                case v.Const(str(text)):
                    yield text
                case v.Unknown() as value if path := path_of(py, value):
                    yield path
                case v.Unknown(parts=inner) | (tuple() as inner):
                    parts += inner
                case v.Call() as call:
                    parts += call.values()
                case v.Either(then=then, otherwise=otherwise):
                    parts += then, otherwise


@question
def _blobs_in(files: Files, name: str, endings: tuple[str, ...]) -> list[str]:
    """The working directory is not known, so any folder of that name will do."""
    return _blobs(files, (p for p in data_by_name(files).get(name, ()) if p.endswith(endings)))


@question
def _blobs_ending(files: Files, end: str) -> list[str]:
    index = data_by_name(files)
    return _blobs(files, (path for name in index if name.endswith(end) for path in index[name]))


def _blobs(files: Files, paths: Iterable[str]) -> list[str]:
    return [f"{path} {files.blob(path)}" for path in sorted(paths)]
