"""Reading and binding variables."""

from __future__ import annotations

import builtins

import libcst as cst

from lgcompat.reader.python import imports, registries
from lgcompat.reader.python.guards import NEVER, ask
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.source import global_setters
from lgcompat.reader.python.syntax import walk
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Const,
    Either,
    External,
    InstanceValue,
    Unknown,
    Value,
    either,
)

_BUILTINS = frozenset(dir(builtins))


def lookup(py: Interpreter, name: str, scope: Scope) -> Value:
    current: Scope | None = scope.outer.get(name, scope)
    while current:
        visible = current is scope or current.kind != "class"
        if visible and (value := bound(py, current.names.get(name, MISSING))) is not MISSING:
            if current.kind == "module" and scope.kind != "module":
                return _shared(py, name, value, current, scope)
            return value
        current = current.parent
    if name in _BUILTINS:
        return External(f"builtins.{name}")
    return imports.starred(py, scope.module, name)


def bound(py: Interpreter, value: Value) -> Value:
    """Code that reads a variable would fail if it were unbound, so that case does not count."""
    value = py.narrow(value)
    while isinstance(value, Either) and MISSING in (value.then, value.otherwise):
        value = py.narrow(value.then if value.otherwise is MISSING else value.otherwise)
    return value


def bind(py: Interpreter, name: str, value: Value, scope: Scope) -> None:
    scope = scope.outer.get(name, scope)
    old = scope.names.get(name, MISSING)
    # See `bound`: a first binding needs no guard, except where its absence can be asked about.
    fresh = old is MISSING and scope.kind in ("function", "comprehension")
    scope.names[name] = value if fresh else py.written(scope.born, value, old)
    if scope.kind in ("module", "class"):
        registries.adopt(py, value, scope, name)


def _shared(py: Interpreter, name: str, value: Value, module: Scope, reader: Scope) -> Value:
    """A setting that another function assigns with `global` may hold anything by now."""
    if not isinstance(value, Const | InstanceValue) or value == NONE:
        return value
    setters = global_setters(module.source).get(name, ())
    if not setters or (reader.function and reader.function.node in setters):
        return value
    key = (module, name, value)
    if key not in py.memo:
        sites = [Site(setter, module) for setter in setters]
        other = Unknown(("global", name, *sites), sites[0])
        py.memo[key] = either(ask(other), other, value)
    return py.memo[key]


def forget(py: Interpreter, body: cst.CSTNode, scope: Scope, cause: Unknown) -> None:
    """Before a loop of unknown length: the plain values that it assigns may be anything."""
    for node in walk(body, (cst.FunctionDef, cst.ClassDef, cst.Call)):
        if type(node) is cst.AssignTarget or type(node) is cst.AugAssign:
            for target in walk(node.target, (cst.Attribute, cst.Subscript)):
                if type(target) is cst.Name and py.path is not NEVER:
                    old = py.ready(lookup(py, target.value, scope))
                    if isinstance(old, Const) and old != NONE:
                        new = Unknown((cause, old, Site(body, scope)), cause.site, cause.limit)
                        bind(py, target.value, either(ask(cause), new, old), scope)
