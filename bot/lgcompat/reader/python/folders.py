"""The data files that code reaches by a folder's name, or by a name with no suffix."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.python import values as v
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.paths import data_by_name, path_of
from lgcompat.sources.relevance import LISTINGS, ending, last_name, matters

_MAX_PARTS = 200  # of the values that a path is made from
_READS = frozenset({"open", "read_text", "read_bytes"})
# These only make a path, or take a name.
_OPEN_NOTHING = ("pathlib.", "os.path.", "os.getenv", "os.environ", "builtins.str", "logging.")
_WORD = re.compile(r"[\w-]+")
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


def opened_blobs(py: Interpreter, value: v.Unknown) -> list[str]:
    """For a call that may open what it is handed, where even a lone word can be a path."""
    match value:
        case v.Made(maker=maker) if maker.name.rpartition(".")[2] in LISTINGS:
            return []  # see `listed_blobs`
        case v.Made(maker=maker, call=call) if not maker.name.startswith(_OPEN_NOTHING):
            given = call.get(0, "file", "path", "directory")
        case v.Unknown(parts=(v.Unknown(parts=(v.Value() as given, str(method))), _)):
            given = given if method in _READS else v.MISSING
        case _:
            return []
    with suppress(Unreadable):
        match given := py.force(given):
            case v.Made(maker=v.External(key="pathlib.Path"), call=v.Call(args=[*_, last])):
                text = path_of(py, given) or py.text(last)
            case _:
                text = path_of(py, given) or py.text(given)
        if text and _WORD.fullmatch(name := last_name(text)):
            return _blobs_called(py.files, name)
    return []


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
def _blobs_called(files: Files, name: str) -> list[str]:
    """Of the files with this name, and of the prose and media in a folder with this name."""
    found = data_by_name(files).get(name, ())
    return _blobs(files, (p for p in found if posixpath.basename(p) == name or not matters(p)))


@question
def _blobs_ending(files: Files, end: str) -> list[str]:
    index = data_by_name(files)
    return _blobs(files, (path for name in index if name.endswith(end) for path in index[name]))


def _blobs(files: Files, paths: Iterable[str]) -> list[str]:
    return [f"{path} {files.blob(path)}" for path in sorted(paths)]
