"""The data files that a piece of text or a call could be naming, for digests."""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from lgcompat.reader.files import Files, Unreadable, is_under, question
from lgcompat.reader.memory import remembered
from lgcompat.reader.python import values as v
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.paths import path_of
from lgcompat.reader.python.source import Source
from lgcompat.sources.relevance import (
    JAVASCRIPT,
    LISTINGS,
    ending,
    is_aside,
    is_beside,
    is_settings,
    is_vendored,
    last_name,
    matters,
    paths_in,
)

_MAX_PARTS = 200  # of the values that a path is made from
_READS = frozenset({"open", "read_text", "read_bytes"})
# These only make a path, or take a name.
_OPEN_NOTHING = ("pathlib.", "os.path.", "os.getenv", "os.environ", "builtins.str", "logging.")
_SUFFIX = re.compile(r"\.[a-zA-Z]\w{0,9}\Z")
_PATH = re.compile(r"\S+")
_WORD = re.compile(r"[\w-]+")
_GLOBS = frozenset({"glob", "iglob", "rglob"})
_PATTERN = re.compile(r"\S*\*(\S*\.\w+)?")
_TELLING = re.compile(r".+\.\w+")  # an ending that says more than a file's kind


def named_blobs(
    files: Files, text: str, source: Source | None = None, follow: bool = True
) -> list[str]:
    """Of each file that a string could be naming.

    Given the source file that holds it, also of those whose names it could end, if they lie below
    that file or in a folder that it mentions. With `follow`, also of those that a settings file
    among them names in turn.
    """
    suffix, last = _as_path(text) if len(text) <= 300 else ("", "")
    others = _prose_at(files, last) if last else []
    if files.links and suffix:
        others = [*others, *_linked(files, posixpath.basename(text))]
    if not suffix or not _is_data(files, suffix):
        return others
    name = posixpath.basename(text)
    found = files.named(name)
    if source and not found:
        found = [path for path in _ending(files, name) if _is_near(path, source)]
    settings = filter(is_settings, files.named(name) if follow else ())
    onward = (_named_by_settings(files, path) for path in settings)
    return [*others, *map(files.blob, found), *itertools.chain(*onward)]


@question
def _named_by_settings(files: Files, path: str) -> list[str]:
    with suppress(Unreadable):
        words = sorted(paths_in(files.text(path)))
        return [blob for word in words for blob in named_blobs(files, word, follow=False)]
    return []


@remembered
def _as_path(text: str) -> tuple[str, str]:
    """Its suffix, and the last name in it. A lone `docs` is more often a key than a folder."""
    suffix = _SUFFIX.search(text)
    is_path = _PATH.fullmatch(text) and ("/" in text[1:] or not matters(text))
    return suffix[0] if suffix else "", last_name(text) if is_path else ""


@question
def _prose_at(files: Files, name: str) -> list[str]:
    """Of the prose and media with this name, or in a folder with this name."""
    found = (path for path in data_by_name(files).get(name, ()) if not matters(path))
    return [f"{path} {files.blob(path)}" for path in found]


@question
def data_by_name(files: Files) -> dict[str, list[str]]:
    """All files but code, under each name in their paths. Only for use within a `question`."""
    found: dict[str, list[str]] = {}
    for path, file in sorted(files.listing.items()):
        if file.kind == "file" and not path.endswith((".py", *JAVASCRIPT)):
            for name in () if is_vendored(path) else set(path.split("/")):
                found.setdefault(name, []).append(path)
    return found


@question
def _linked(files: Files, name: str) -> list[str]:
    """Of the files that the symbolic links with this name lead to."""
    found = []
    for link in sorted(link for link in files.links if posixpath.basename(link) == name):
        with suppress(Unreadable):
            found.append(files.real(link))
    return [files.blob(path) for path in found if path in files.listing]


def _is_near(path: str, source: Source) -> bool:
    *folders, name = path.split("/")
    if name.endswith(".md") and not matters(name):
        return False  # a README is not one of a folder's `{name}.md`
    if is_aside(path) or not matters(path):
        return is_beside(path, source.path) or not source.folders.isdisjoint(folders[-1:])
    mentioned = not folders or not source.folders.isdisjoint(folders)
    return mentioned or is_under(path, posixpath.dirname(source.path))


@question
def _is_data(files: Files, suffix: str) -> bool:
    """Whether the repository has such files, and they are not code."""
    return suffix in files.suffixes and suffix not in (".py", *JAVASCRIPT)


@question
def _ending(files: Files, end: str) -> list[str]:
    found = (path for path, file in files.listing.items() if file.kind == "file")
    return sorted(p for p in found if p.endswith(end) and not is_vendored(p))


def listed_blobs(py: Interpreter, calls: Set[str], given: Iterable[object]) -> Iterator[str]:
    """Of what the listings among `calls` may find, given these values."""
    if not (listings := calls & LISTINGS):
        return
    texts = sorted(set(texts_in(py, given, listed=False)))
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


def texts_in(py: Interpreter, given: Iterable[object], listed: bool = True) -> Iterator[str]:
    """The strings that these values are made from. With `listed`, also those in lists."""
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
                case v.Seq(kind="tuple" | "list", items=items) if listed:
                    parts += (item.value for item in items)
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
