"""What the repository itself says about environment variables and settings, for digests."""

from __future__ import annotations

import io
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.python import values as v
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.patches import all_stores, imported, strings
from lgcompat.sources.relevance import is_aside
from lgcompat.sources.stores import ANY, DOTENV, Store

_ENV_FILE = re.compile(r"(^|/)(\.env([.-][\w.-]+)?|[\w.-]+\.env)$")
_TEMPLATE = re.compile(r"\b(example|sample|template|tpl|dist|test(ing)?)\b[^/]*$")
_REFERENCE = re.compile(r"\$\{(\w+)")
_VARIABLE = re.compile(r"""(?:"|[(,](?=\w+=))([A-Z][A-Z\d_]*)["=]""")


@question
def _in_env_files(files: Files) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path, loaders in sorted(_env_files(files).items()):
        for name, value in assignments(files, path).items():
            found.setdefault(name, []).append(" ".join([path, value, *loaders]))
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


@question
def _statements(files: Files) -> list[tuple[str, Store]]:
    found = all_stores(files).get("os", ())
    into = [(path, store) for path, store in found if store.name == "environ" and store.steps]
    return sorted(into, key=lambda pair: pair[1])


def variables(py: Interpreter) -> dict[str, list[object]]:
    """What env files and statements set each one to. Any of them may come ahead of a graph."""
    if variables not in py.facts:
        found = py.facts[variables] = {
            name: list[object](lines) for name, lines in _in_env_files(py.files).items()
        }
        for path, store in _statements(py.files):
            parts = store.code, imported(py, path, store.imports), strings(store)
            for name in _keys(py, path, store):
                found.setdefault(name, []).append(parts)
    known: dict[str, list[object]] = py.facts[variables]
    return known


def _keys(py: Interpreter, path: str, store: Store) -> Iterator[str]:
    """With no plain key, a statement counts for those in its code and its imported constants."""
    if store.steps[0] != ANY:
        yield store.steps[0]
        return
    yield from _VARIABLE.findall(store.code)
    constants = [pair for pair in store.imports if any(map(str.isupper, pair[1].split(".")))]
    for value in imported(py, path, constants) if py.effort.comparable else ():
        with suppress(Unreadable):
            for _, option in py.options(value):
                keys = option.entries if isinstance(option, v.Table) else [py.text(option)]
                yield from (key for key in keys if isinstance(key, str) and key.isupper())


def values_of(py: Interpreter, names: Iterable[str]) -> Iterator[object]:
    if found := variables(py):
        yield from (found[name] for name in names if name in found)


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
