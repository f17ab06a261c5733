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
from lgcompat.reader.python.outline import outline
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import names_in, walk
from lgcompat.sources.relevance import is_aside
from lgcompat.sources.stores import ANY, REMOVING, Store, calls, stores

_stores = remembered(stores)
_DATA = (v.Const, v.Either, v.EnumMember, v.Seq, v.Table, v.InstanceValue)


def apply(py: Interpreter, scope: Scope) -> None:
    """Once a module has run: what others store into may hold anything that they give it."""
    py.files.touched.update(_imported_for_effect(scope))
    module = _last_name(scope.source.path)
    for path, store in (*_stores_into(py.files, module), *_through_setters(py, scope, module)):
        if store.name in scope.names:
            site = _definition(scope, store.name)
            scope.names[store.name] = _patched(py, scope.names[store.name], path, store, site)


def _last_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def _imported_for_effect(scope: Scope) -> Iterator[str]:
    """Modules from which nothing is taken. A change to one may add a store."""
    for module in scope.imported:
        name = _last_name(module.path)
        if not any(name + use in scope.source.text for use in (".", " import", " as ")):
            yield module.path


def _through_setters(py: Interpreter, scope: Scope, module: str) -> Iterator[tuple[str, Store]]:
    """A call such as `settings.configure(review=True)` is a store too."""
    for node in scope.source.tree.body if scope.source.rebound else ():
        if isinstance(node, cst.FunctionDef):
            for name in _set_by(node):
                for path, code in _calls_to(py.files, module, node.name.value):
                    if path != scope.source.path:
                        yield path, Store(name, (), code)


def _set_by(function: cst.FunctionDef) -> Iterator[str]:
    """The globals that it makes of its arguments. One that it also reads is a cache."""
    if not (outer := outline(function.body).outer):
        return
    given = {node.name.value for node in walk(function.params) if isinstance(node, cst.Param)}
    inside = list(walk(function.body, (cst.Global, cst.AssignTarget)))
    read = {node.value for node in inside if isinstance(node, cst.Name)}
    for node in inside:
        if isinstance(node, cst.Assign) and given & names_in(node.value):
            yield from sorted(names_in(node.targets[0]) & outer - read)


def _definition(scope: Scope, name: str) -> Site:
    tree = scope.source.tree
    lines = (line for line in tree.body if isinstance(line, cst.SimpleStatementLine))
    return Site(next((line.body[0] for line in lines if name in names_in(line)), tree), scope)


def _patched(py: Interpreter, held: v.Value, path: str, store: Store, site: Site) -> v.Value:
    value, other = py.ready(held), v.Unknown(("stored", store.code), site)
    if not store.steps:
        is_data = isinstance(value, _DATA) or type(value) is v.Unknown
        return v.either(ask(other), other, held) if is_data else held
    step, inward = store.steps[0], store._replace(steps=store.steps[1:])
    if isinstance(value, v.Table):
        for slot, (key, inner) in value.entries.items():
            if step in (slot, ANY) and (inward.steps or _replaces(store, py.ready(inner))):
                value.entries[slot] = key, _patched(py, inner, path, inward, site)
    elif isinstance(value, v.InstanceValue) and step in value.attributes:
        value.attributes[step] = _patched(py, value.attributes[step], path, inward, site)
    is_there = isinstance(value, v.Table) and step in value.entries
    if isinstance(value, v.Seq | v.Table) and not (inward.steps or is_there):
        # With a home, the modules that are imported to fill it are run, which tells more.
        value.home = value.home or (site.scope, store.name)
        removes = store.method in REMOVING
        value.patches += (v.Patch(path, None if step == ANY else step, other, removes),)
    return held


def _replaces(store: Store, entry: v.Value) -> bool:
    """Among objects, a store under a key that it does not spell out registers one more."""
    registers = store.steps[0] == ANY and isinstance(entry, v.Seq | v.Table | v.InstanceValue)
    return store.method != "setdefault" and not registers


@question
def _stores_into(files: Files, module: str) -> list[tuple[str, Store]]:
    """Each with the file that it is in."""
    with files.tracing():  # only the files that store into this module are a part of its graph
        found = all_stores(files).get(module, [])
    files.touched.update(path for path, _ in found)
    return found


@question
def _calls_to(files: Files, module: str, function: str) -> list[tuple[str, str]]:
    """Any file that imports the module is a part of the graph, since it may begin to call it."""
    paths = [path for path in files.python if not is_aside(path)][:MAX_SEARCHED]
    word, found = module.encode(), list[tuple[str, str]]()
    for path in files.containing(paths, lambda content: word in content):
        with suppress(Unreadable):
            found += ((path, code) for code in calls(files.text(path), function))
    return found


@question
def all_stores(files: Files) -> dict[str, list[tuple[str, Store]]]:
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
