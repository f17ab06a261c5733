"""Which files a revision's code may open, going by its text. Nothing is parsed, so it is quick."""

import asyncio
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Set

from lgcompat.errors import Refusal
from lgcompat.sources.relevance import (
    LISTINGS,
    SETTINGS,
    ending,
    is_settings,
    is_test,
    is_vendored,
    last_name,
    matters,
    paths_in,
)
from lgcompat.sources.revision import MAX_FILE_BYTES, Revision

MAX_SCANNED = 20_000  # past this, every file counts as named
_BATCH = 1_000

_LISTING = re.compile(rf"\b(?:{'|'.join(sorted(LISTINGS))})\(")
_STRING = re.compile(r"""["']([^"'\n]{1,300})(?=["'])""")
_SETTINGS_NAME = re.compile(rf"""["'/]([\w.-]*{SETTINGS})["']""".encode())
_JOIN = re.compile(r"""["'](?: / |\)\.r?glob\()f?["']""")
_KEY = r"""(?:(?<=\w)\[|\.get\()["']\w+["']|["']\w+["']:"""  # as in `state["docs"]`
_ROUTE = r"""(?<!\+)(?<!\+ )["']/\w+["']"""  # as in `docs_url="/docs"`
_NO_PATH = re.compile(f"{_KEY}|{_ROUTE}")


async def relevant(paths: Set[str], revision: Revision) -> frozenset[str]:
    """Those that can bear on a graph: by their kind, or as the code or its settings name them."""
    unnamed = {path for path in paths if not matters(path)}
    sources = list(_sources(revision)) if unnamed else []
    if len(sources) > MAX_SCANNED:
        return frozenset(paths)
    settings = {path for path in _own(revision) if is_settings(path)} if unnamed else set()
    while sources and unnamed:
        batch, sources = sources[:_BATCH], sources[_BATCH:]
        try:
            contents = dict(zip(batch, await revision.read(batch), strict=True))
        except Refusal:
            return frozenset(paths)  # the reader will say so, if a graph needs that file
        unnamed -= await asyncio.to_thread(_named, unnamed, contents, revision)
        opened = await asyncio.to_thread(_opened, settings, contents)
        sources += sorted(opened)
        settings -= opened
    return frozenset(paths - unnamed)


def _own(revision: Revision) -> Iterator[str]:
    for path, file in revision.files.items():
        is_small = file.kind != "submodule" and (file.size or 0) <= MAX_FILE_BYTES
        if is_small and not is_vendored(path) and not is_test(path):
            yield path


def _opened(settings: Set[str], contents: Mapping[str, bytes]) -> set[str]:
    code = (content for path, content in contents.items() if path.endswith(".py"))
    names = {name.decode() for content in code for name in _SETTINGS_NAME.findall(content)}
    return {path for path in settings if posixpath.basename(path) in names}


def _sources(revision: Revision) -> Iterator[str]:
    for path in _own(revision):
        if matters(path) if revision.files[path].kind == "symlink" else path.endswith(".py"):
            yield path


def _named(paths: Set[str], contents: Mapping[str, bytes], revision: Revision) -> set[str]:
    by_name: dict[str, set[str]] = {}
    for path in paths:
        for name in path.split("/"):
            by_name.setdefault(name, set()).add(path)
    hints = {*by_name, *filter(None, (posixpath.splitext(path)[1] for path in paths))}
    found: set[str] = set()
    for source, content in contents.items():
        code = content.decode(errors="replace")
        if revision.files[source].kind == "symlink":
            found.update(by_name.get(last_name(code), ()))
        elif not source.endswith(".py"):
            found.update(*(by_name.get(last_name(word), ()) for word in paths_in(code)))
        elif not _is_packaging(source, code):
            lines = "\n".join(_lines_with(hints, code))
            texts = set(_STRING.findall(_NO_PATH.sub("", _JOIN.sub("/", lines))))
            found.update(*(by_name.get(last_name(text), ()) for text in texts))
            found.update(_unspelt(paths, source, code, texts))
    return found


def _lines_with(hints: Set[str], code: str) -> list[str]:
    """Only these are worth a search for strings, which is slow."""
    present = [hint for hint in hints if hint in code]
    quoted = [line for line in code.split("\n") if '"' in line or "'" in line] if present else []
    return [line for hint in present for line in quoted if hint in line]


def _is_packaging(source: str, code: str) -> bool:
    """Most such scripts read the README."""
    return posixpath.basename(source) == "setup.py" and "setuptools" in code


def _unspelt(paths: Set[str], source: str, code: str, texts: Iterable[str]) -> Iterator[str]:
    """Files that code can find without their folder's name: below itself, or by their endings."""
    patterns = (text for text in texts if "." in text and last_name(text) in ("", text))
    endings = {end for text in patterns if "." in (end := ending(text)).rstrip(".")}
    lists = "__file__" in code and _LISTING.search(code)
    home = source[: source.rfind("/") + 1]
    for path in paths:
        fitting = {end for end in endings if path.endswith(end)}
        # A bare `*.md` is mostly applied to some folder that is named elsewhere.
        telling = fitting - {posixpath.splitext(path)[1]}
        if telling or ((lists or fitting) and path.startswith(home)):
            yield path
