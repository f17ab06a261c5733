"""What the repository itself says about environment variables and settings, for digests."""

from __future__ import annotations

import io
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.python.patches import all_stores
from lgcompat.sources.relevance import is_aside
from lgcompat.sources.stores import ANY, DOTENV

_ENV_FILE = re.compile(r"(^|/)(\.env([.-][\w.-]+)?|[\w.-]+\.env)$")
_TEMPLATE = re.compile(r"\b(example|sample|template|tpl|dist|test(ing)?)\b[^/]*$")
_REFERENCE = re.compile(r"\$\{(\w+)")
_VARIABLE = re.compile(r"""(?:"|[(,](?=\w+=))([A-Z][A-Z\d_]*)["=]""")


@question
def variables(files: Files) -> dict[str, list[str]]:
    """What env files and statements set each one to. Any of them may come ahead of a graph."""
    found: dict[str, list[str]] = {}
    for path, loaders in sorted(_env_files(files).items()):
        for name, value in assignments(files, path).items():
            found.setdefault(name, []).append(" ".join([path, value, *loaders]))
    for name, code in sorted(set(_stored(files))):
        found.setdefault(name, []).append(code)
    return found


def _env_files(files: Files) -> dict[str, list[str]]:
    """With the statements that may load each. A server can load one that no statement names."""
    likely = (path for path in files.listing if ".env" in path)
    usual = [path for path in likely if _ENV_FILE.search(path) and not _TEMPLATE.search(path)]
    found: dict[str, list[str]] = {path: [] for path in usual}
    for code in sorted({store.code for _, store in all_stores(files).get(DOTENV, ())}):
        names = map(posixpath.basename, re.findall(r'"([^"]*)"', code))
        named = [path for name in names for path in files.named(name) if not path.endswith(".py")]
        for path in named or (usual if '"' in code else files.named(".env")):
            found.setdefault(path, []).append(code)
    return {path: loaders for path, loaders in found.items() if not is_aside(path)}


def _stored(files: Files) -> Iterator[tuple[str, str]]:
    """A statement with no plain key counts for the variables that its code spells out."""
    for _, store in all_stores(files).get("os", ()):
        if store.name == "environ" and store.steps:
            names = _VARIABLE.findall(store.code) if store.steps[0] == ANY else store.steps[:1]
            yield from ((name, store.code) for name in names)


def values_of(files: Files, names: Iterable[str]) -> Iterator[str]:
    if found := variables(files):
        for name in names:
            yield from found.get(name, ())


@question
def assignments(files: Files, path: str) -> dict[str, str]:
    """Those of one env file. Each value is followed by the ones that it refers to."""
    from dotenv.parser import parse_stream  # few projects commit such a file

    found: dict[str, str] = {}
    with suppress(Unreadable):
        for line in parse_stream(io.StringIO(files.text(path))):
            if line.key and line.value is not None:
                used = [found.get(name, "")[:1000] for name in _REFERENCE.findall(line.value)]
                found[line.key] = " ".join([line.value, *used])
    return found
