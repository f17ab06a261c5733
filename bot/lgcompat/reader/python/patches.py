"""Settings that another module stores into, found in its text, since it may never be run here."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import libcst as cst

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.limits import MAX_SOURCE_BYTES
from lgcompat.reader.memory import remembered
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ALWAYS, ask
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.outline import outline
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import names_in, walk
from lgcompat.sources.stores import ANY, REMOVING, Store, calls, stores

_stores = remembered(stores)
_DEFINING = rb"(?m)^(?:async def|def|class) %b\b|^%b *[:=]"
_AWAITING = rb"(?m)^async def %b\b|^class %b\b(?:.*\n(?=\s))+? +async def "
_DATA = (v.Const, v.Either, v.EnumMember, v.Seq, v.Table, v.InstanceValue)


def apply(py: Interpreter, scope: Scope) -> None:
    """Once a module has run: what others store into may hold anything that they give it."""
    py.files.touched.update(_imported_for_effect(scope))
    module = _last_name(scope.source.path)
    wanted = py.finder.at(scope.source.path).wanted
    for path, store in (*_stores_into(py.files, module), *_through_setters(py, scope, module)):
        # `from . import name` in a package leaves a binding that stands for the submodule.
        if scope.names.get(store.name) not in (None, wanted.get(store.name)):
            site = _definition(scope, store.name)
            scope.names[store.name] = _patched(py, scope.names[store.name], path, store, site)


def of_undefined(py: Interpreter, scope: Scope, name: str, held: v.Value) -> v.Value:
    """For a name that the module has only by a star import, or not at all."""
    if (key := (of_undefined, scope, name, held)) not in py.memo:
        for path, store in _stores_into(py.files, _last_name(scope.source.path)):
            if store.name == name:
                held = _patched(py, held, path, store, _definition(scope, name))
        py.memo[key] = held
    return py.memo[key]


def imported(py: Interpreter, path: str, imports: Iterable[tuple[str, str]]) -> list[v.Value]:
    """What a statement takes from the project's other files, which are read only if it matters."""

    def find(origin: str, name: str) -> v.Value:
        steps = [step for step in name.split(".") if step]
        module = origin.lstrip(".") if origin else steps.pop(0)
        dots = len(origin) - len(origin.lstrip("."))
        found = py.finder.relative(dots, module, path) if dots else py.finder.absolute(module, path)
        value: v.Value = found or v.MISSING
        for step in steps:
            if isinstance(value, v.Module):
                if _is_service(py.files, step):
                    return v.MISSING
                value = py.force(py.export(value, step))
            elif isinstance(value, v.InstanceValue | v.ClassValue):  # one setting, and not them all
                site = value.site if isinstance(value, v.ClassValue) else value.cls.site
                value = py.force(py.attribute(value, step, site))
        return value

    return [v.Lazy(partial(find, *pair), ALWAYS, None) for pair in imports]


@question
def _is_service(files: Files, name: str) -> bool:
    """Code that awaits is no setting. Merely to import it would bring in the whole application."""
    if any(_last_name(path) == name for path in files.python):
        return False
    word = name.encode()
    defines, awaits = re.compile(_DEFINING % (word, word)), re.compile(_AWAITING % (word, word))
    with files.tracing():  # the file that defines it is no part of the graph
        homes = files.containing(files.searched, lambda text: word in text and defines.search(text))
        with suppress(Unreadable):
            # A route is often named after the setting that it serves.
            return bool(homes) and all(awaits.search(files.read(path)) for path in homes)
    return False


def _stored(py: Interpreter, path: str, store: Store, site: Site) -> v.Unknown:
    return v.Unknown(
        ("stored", store.code, imported(py, path, store.imports), strings(store)), site
    )


def _or_stored(py: Interpreter, held: v.Value, path: str, store: Store, site: Site) -> v.Value:
    """A service is made here too. As a hash of all its code, it would change with every edit."""
    others = tuple(pair for pair in store.imports if pair != store.maker)
    given = _stored(py, path, store._replace(imports=others), site)

    def make(pair: tuple[str, str]) -> v.Value:
        maker = py.force(imported(py, path, [pair])[0])
        if isinstance(maker, v.Function | v.Bound | v.ClassValue):
            return py.call(maker, v.Call([], {}, site, given))
        return v.Unknown((given, maker), site)

    other = v.Lazy(partial(make, store.maker), ALWAYS, site) if store.maker else given
    return v.either(ask(given), other, held)


def strings(store: Store) -> list[v.Value]:
    """Any of them may name a variable or a file that the statement reads."""
    return [v.Const(text) for text in re.findall(r'"([^"]*)"', store.code)]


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
                for path, call in _calls_to(py.files, module, node.name.value):
                    if path != scope.source.path:
                        yield path, call._replace(name=name)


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
    if isinstance(value := py.ready(held), v.Lazy):
        return py.later([held], site, lambda: _patched(py, py.force(held), path, store, site))
    if not store.steps:
        is_data = isinstance(value, _DATA) or type(value) is v.Unknown or value is v.MISSING
        return _or_stored(py, held, path, store, site) if is_data else held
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
        other, removes = _stored(py, path, store, site), store.method in REMOVING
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
def _calls_to(files: Files, module: str, function: str) -> list[tuple[str, Store]]:
    """Any file that imports the module is a part of the graph, since it may begin to call it."""
    word, found = module.encode(), list[tuple[str, Store]]()
    for path in files.containing(files.searched, lambda content: word in content):
        with suppress(Unreadable):
            found += ((path, call) for call in calls(files.text(path), function))
    return found


@question
def all_stores(files: Files) -> dict[str, list[tuple[str, Store]]]:
    """By the last name of the module."""
    paths = files.searched
    files.prefetch(paths)
    found: dict[str, list[tuple[str, Store]]] = {}
    with files.tracing():
        for path in paths:
            with suppress(Unreadable):
                for module, store in _stores(files.read(path, MAX_SOURCE_BYTES)):
                    found.setdefault(module, []).append((path, store))
    return found
