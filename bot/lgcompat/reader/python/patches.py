"""Settings that another module stores into, found in its text, since it may never be run here."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import libcst as cst

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.limits import MAX_SEARCHED, MAX_SOURCE_BYTES
from lgcompat.reader.memory import remembered
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ask
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import names_in
from lgcompat.sources.relevance import is_aside
from lgcompat.sources.stores import ANY, Store, stores

_stores = remembered(stores)


def apply(py: Interpreter, scope: Scope) -> None:
    """Once a module has run: what others store into may hold anything that they give it."""
    py.files.touched.update(_imported_for_effect(scope))
    for name, steps, code in _stores_into(py.files, _last_name(scope.source.path)):
        if name in scope.names:
            site = _definition(scope, name)
            scope.names[name] = _patched(py, scope.names[name], steps, code, site)


def _last_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def _imported_for_effect(scope: Scope) -> Iterator[str]:
    """Modules from which nothing is taken. A change to one may add a store."""
    for module in scope.imported:
        name = _last_name(module.path)
        if not any(name + use in scope.source.text for use in (".", " import", " as ")):
            yield module.path


def _definition(scope: Scope, name: str) -> Site:
    tree = scope.source.tree
    lines = (line for line in tree.body if isinstance(line, cst.SimpleStatementLine))
    return Site(next((line.body[0] for line in lines if name in names_in(line)), tree), scope)


def _patched(
    py: Interpreter, held: v.Value, steps: tuple[str, ...], code: str, site: Site
) -> v.Value:
    value = py.ready(held)
    if not steps:
        # None marks a place for a service, and registries have their own rules.
        plain = isinstance(value, v.Const | v.Either | v.EnumMember) or type(value) is v.Unknown
        if not plain or value == v.NONE:
            return held
        other = v.Unknown(("stored", code), site)
        return v.either(ask(other), other, held)
    if isinstance(value, v.Table):
        for slot, (key, inner) in value.entries.items():
            if steps[0] in (slot, ANY):
                value.entries[slot] = key, _patched(py, inner, steps[1:], code, site)
    elif isinstance(value, v.InstanceValue) and steps[0] in value.attributes:
        inner = value.attributes[steps[0]]
        value.attributes[steps[0]] = _patched(py, inner, steps[1:], code, site)
    return held


@question
def _stores_into(files: Files, module: str) -> list[Store]:
    with files.tracing():  # only the files that store into this module are a part of its graph
        found = _all_stores(files).get(module, [])
    files.touched.update(path for path, _ in found)
    return [store for _, store in found]


@question
def _all_stores(files: Files) -> dict[str, list[tuple[str, Store]]]:
    """By the last name of the module."""
    paths = [path for path in files.python if not is_aside(path)][:MAX_SEARCHED]
    files.prefetch(paths)
    found: dict[str, list[tuple[str, Store]]] = {}
    with files.tracing():
        for path in paths:
            with suppress(Unreadable):
                for module, store in _stores(files.read(path, MAX_SOURCE_BYTES)):
                    found.setdefault(module, []).append((path, store))
    return found
