"""Imports bind at once, but a module's code runs only when something in it is needed."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import suppress

import libcst as cst

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.limits import MAX_FILES
from lgcompat.reader.python import patches
from lgcompat.reader.python.guards import ALWAYS
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import dotted
from lgcompat.reader.python.values import (
    MISSING,
    Call,
    Const,
    Either,
    External,
    Function,
    Lazy,
    Module,
    Seq,
    Table,
    Unknown,
    Value,
)

_SETTINGS = (Const, Either, Seq, Table, Unknown)
_ASSIGNED = re.compile(r"(?m)^[ \t]*+(\w++) *[:=]|import (\*)")


def load(py: Interpreter, module: Module) -> Scope | None:
    """Runs the module, once. In an import cycle its scope is as far along as Python's would be."""
    if module.scope or not module.path.endswith(".py"):
        return module.scope
    if py.parsed >= MAX_FILES:
        raise Unreadable(
            f"the graph's definition reaches more than the limit of {MAX_FILES:,} files",
            "Build the graph from fewer modules.",
        )
    py.parsed += 1
    scope = module.scope = Scope("module", py.sources.get(module.path))
    name = py.finder.name(module.path)
    scope.names["__name__"] = Const(name)
    scope.names["__package__"] = Const(name if module.directories else name.rpartition(".")[0])
    scope.names["__file__"] = Unknown(("__file__",), Site(scope.source.tree, scope))
    stack, py.stack = py.stack, []
    try:
        for statement in scope.source.tree.body:
            with py.under(ALWAYS), py.fresh_allowance():
                py.execute(statement, scope)
    finally:
        py.stack = stack
    patches.apply(py, scope)
    for wanted in list(module.wanted.values()):
        if wanted.pending and wanted.compute:
            py.force(wanted)
    return scope


def member(py: Interpreter, module: Value, name: str, site: Site | None) -> Value:
    """`module.name`, lazily."""
    if isinstance(module, External):
        found = External(f"{module.name}.{name}")
        return py.constants.get(found.key, found)
    if not isinstance(module, Module):
        return Unknown((module, name), site)

    def fetch() -> Value:
        value = export(py, module, name, site)
        return Unknown(("undefined", name, module), site) if value is MISSING else value

    if module.scope and name in module.scope.names:
        return fetch()
    if not module.path.endswith(".py"):
        return fetch()
    if name not in module.wanted:
        module.wanted[name] = Lazy(fetch, ALWAYS, site)
    return module.wanted[name]


def export(py: Interpreter, module: Value, name: str, site: Site | None) -> Value:
    """What the module has under this name, or MISSING."""
    value = optional(py, module, name, site)
    while isinstance(value, Either) and value.otherwise is MISSING:
        value = value.then
    return value


def optional(py: Interpreter, module: Value, name: str, site: Site | None) -> Value:
    """The same, but a name that only some runs have is `Either` MISSING."""
    if not isinstance(module, Module):
        return member(py, module, name, site)
    scope = load(py, module)
    value = held = scope.names.get(name, MISSING) if scope else MISSING
    while isinstance(value, Either) and value.otherwise is MISSING:
        value = value.then
    # `from . import name` in the package itself leaves a binding that leads straight back here.
    if value is not MISSING and value is not module.wanted.get(name):
        return held
    for directory in module.directories:
        if submodule := py.finder.inside(directory, [name]):
            return submodule
    if not scope:
        # A directory that merely shares its name with a library.
        return MISSING if site is None else _across_roots(py, module, name, site)
    value = starred(py, scope, name)
    if value is MISSING and isinstance(fallback := scope.names.get("__getattr__"), Function):
        value = py.call(fallback, Call([Const(name)], {}, site or Site(fallback.node, scope)))
    return patches.of_undefined(py, scope, name, value)


def _across_roots(py: Interpreter, package: Module, name: str, site: Site) -> Value:
    full = f"{py.finder.name(package.path)}.{name}"
    return py.finder.absolute(full, site.scope.source.path) or External(full)


def starred(py: Interpreter, scope: Scope, name: str) -> Value:
    """The name among the module's star imports."""
    if name.startswith("_") or (scope, name) in py.searching:
        return MISSING
    py.searching.add((scope, name))
    try:
        guess: Value = MISSING
        for module in reversed(scope.stars):
            if _is_withheld(py, module, name):
                continue
            value = export(py, module, name, None)
            if isinstance(value, External) and not (real := _is_real(py, value)):
                guess = value if guess is MISSING and real is None else guess
            elif value is not MISSING:
                return value
        return guess
    finally:
        py.searching.discard((scope, name))


def overrides(py: Interpreter, scope: Scope) -> Iterator[tuple[str, Value]]:
    """The settings that the latest star import replaces. Its module runs only if it names one."""
    module = scope.stars[-1]
    data = [n for n, held in scope.names.items() if n[0] != "_" and isinstance(held, _SETTINGS)]
    if not data or not isinstance(module, Module) or not module.path.endswith(".py"):
        return
    assigned = _assigned(py.files, module.path)
    for name in data:
        if (name in assigned or "*" in assigned) and not _is_withheld(py, module, name):
            value = export(py, module, name, None)
            if value is not MISSING and not isinstance(value, External):
                yield name, value


@question
def _assigned(files: Files, path: str) -> list[str]:
    """Going by its text. A `*` stands for what it imports with one."""
    with suppress(Unreadable):
        return sorted({name or star for name, star in _ASSIGNED.findall(files.text(path))})
    return ["*"]


def _is_withheld(py: Interpreter, module: Value, name: str) -> bool:
    """Whether the module has an `__all__` that surely leaves this name out."""
    scope = load(py, module) if isinstance(module, Module) else None
    listed = py.force(scope.names.get("__all__", MISSING)) if scope else MISSING
    if not scope or not isinstance(listed, Seq):
        return False
    items = py.items(listed, Site(scope.source.tree, scope))
    entries = (py.force(item.value) for item in items)
    return all(isinstance(entry, Const) and entry.value != name for entry in entries)


def _is_real(py: Interpreter, value: External) -> bool | None:
    """Whether a library's star import brings this name. None when that is not known."""
    module, _, name = value.name.rpartition(".")
    if module in ("typing", "operator", "enum", "dataclasses") and module in sys.modules:
        return hasattr(sys.modules[module], name)
    return value.key in py.models or None


def resolve(py: Interpreter, dots: int, name: str, site: Site) -> Value:
    importer = site.scope.source.path
    module = (
        py.finder.relative(dots, name, importer) if dots else py.finder.absolute(name, importer)
    )
    if module:
        site.scope.module.imported.append(module)
        return module
    return Unknown(("no module", "." * dots + name), site) if dots else External(name)


def bindings(
    py: Interpreter, node: cst.Import | cst.ImportFrom, scope: Scope
) -> list[tuple[str, Value]]:
    """The names that an import statement binds."""
    site = Site(node, scope)
    found: list[tuple[str, Value]] = []
    if isinstance(node, cst.Import):
        for alias in node.names:
            name = dotted(alias.name)
            module = resolve(py, 0, name, site)
            if alias.asname:
                found.append((dotted(alias.asname.name), module))
            else:
                top = name.partition(".")[0]
                found.append((top, module if top == name else resolve(py, 0, top, site)))
        return found
    module = resolve(py, len(node.relative), dotted(node.module), site)
    if isinstance(node.names, cst.ImportStar):
        scope.module.stars.append(module)
        return found
    for alias in node.names:
        name = dotted(alias.name)
        if isinstance(module, Module):
            inner = (py.finder.inside(directory, [name]) for directory in module.directories)
            scope.module.imported += filter(None, inner)
        value = member(py, module, name, site)
        found.append((dotted(alias.asname.name) if alias.asname else name, value))
    return found


def succeeds(py: Interpreter, node: cst.Import | cst.ImportFrom, scope: Scope) -> bool | None:
    """Whether the import works. None when that depends on what is installed."""
    if isinstance(node, cst.Import):
        wanted = [(0, dotted(alias.name)) for alias in node.names]
    else:
        wanted = [(len(node.relative), dotted(node.module))]
    for dots, name in wanted:
        module = resolve(py, dots, name, Site(node, scope))
        top = name.partition(".")[0]
        if isinstance(module, Unknown):
            return False
        if isinstance(module, External) and top not in py.finder.libraries:
            if py.finder.absolute(top, scope.source.path):
                return False
            if top not in sys.stdlib_module_names:
                return None
    return True
