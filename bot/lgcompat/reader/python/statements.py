"""Simple statements and definitions. `control` has the ones that branch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst

from lgcompat.reader.python import (
    attributes,
    calls,
    classes,
    containers,
    control,
    expressions,
    imports,
    methods,
    names,
    subscripts,
    unknowns,
)
from lgcompat.reader.python.guards import ALWAYS, NEVER
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Const,
    Declared,
    Element,
    Lazy,
    Seq,
    Unknown,
    Value,
)


def execute(py: Interpreter, node: cst.CSTNode, scope: Scope) -> None:
    if run := _STATEMENTS.get(type(node)) or control.STATEMENTS.get(type(node)):
        run(py, node, scope)


def _suite(py: Interpreter, node: cst.IndentedBlock, scope: Scope) -> None:
    py.steps += 1
    for statement in node.body:
        if py.path is NEVER:
            return
        execute(py, statement, scope)


def assign(py: Interpreter, target: cst.BaseExpression, value: Value, scope: Scope) -> None:
    site = Site(target, scope)
    if type(target) is cst.Name:
        names.bind(py, target.value, value, scope)
    elif isinstance(target, cst.Attribute):
        attributes.assign(py, py.evaluate(target.value, scope), target.attr.value, value, site)
    elif isinstance(target, cst.Subscript):
        key = expressions.index(py, target, scope)
        subscripts.store(py, py.evaluate(target.value, scope), key, value, site)
    elif isinstance(target, cst.Tuple | cst.List):
        for position, element in enumerate(target.elements):
            piece = _unpacked(py, value, position, target.elements, site)
            assign(py, element.value, piece, scope)


def _unpacked(
    py: Interpreter, whole: Value, position: int, targets: Sequence[cst.BaseElement], site: Site
) -> Value:
    if whole is MISSING:
        return MISSING
    star = next((i for i, t in enumerate(targets) if isinstance(t, cst.StarredElement)), None)

    def pick(option: Value) -> Value:
        found = py.items(option, site)
        fits = len(found) == len(targets) if star is None else len(found) >= len(targets) - 1
        if not fits or not containers.is_exact(found):
            return unknowns.derive(option, ("unpack", position), site)
        if star is None or position < star:
            return found[position].value
        if position > star:
            return found[position - len(targets)].value
        return Seq("list", found[star : len(found) - len(targets) + star + 1], born=py.path)

    return py.later([whole], site, lambda: py.each(whole, pick))


def _assign(py: Interpreter, node: cst.Assign, scope: Scope) -> None:
    value = py.evaluate(node.value, scope)
    for target in node.targets:
        assign(py, target.target, value, scope)
        if scope.cls and isinstance(target.target, cst.Name):
            scope.cls.assigned[target.target.value] = Site(node, scope)


def _annotated(py: Interpreter, node: cst.AnnAssign, scope: Scope) -> None:
    if scope.cls and isinstance(node.target, cst.Name):
        annotation = lazily(py, node.annotation.annotation, scope.parent or scope, scope)
        scope.cls.declared[node.target.value] = Declared(annotation, Site(node, scope), py.path)
    if node.value:
        assign(py, node.target, py.evaluate(node.value, scope), scope)


def lazily(
    py: Interpreter, node: cst.BaseExpression, scope: Scope, body: Scope | None = None
) -> Value:
    """An annotation. In a class body, a field named like its type must not hide the type."""

    def compute() -> Value:
        where = scope
        if body and body.cls:
            where = scope.child("function", py.path)
            declared = body.cls.declared
            where.names = {k: v for k, v in body.names.items() if k not in declared}
        return py.evaluate(node, where)

    return Lazy(compute, py.path, Site(node, scope))


def _augmented(py: Interpreter, node: cst.AugAssign, scope: Scope) -> None:
    old, operand = py.evaluate(node.target, scope), py.evaluate(node.value, scope)
    new = methods.in_place(py, type(node.operator), old, operand, Site(node, scope))
    assign(py, node.target, new, scope)


def _return(py: Interpreter, node: cst.Return, scope: Scope) -> None:
    value = py.evaluate(node.value, scope) if node.value else NONE
    scope.returns.append(Element(py.narrow(value), when := py.path.given(scope.born)))
    scope.returned |= when
    py.path = NEVER


def _raise(py: Interpreter, node: cst.Raise, scope: Scope) -> None:
    py.path = NEVER


def _import(py: Interpreter, node: cst.Import | cst.ImportFrom, scope: Scope) -> None:
    for name, value in imports.bindings(py, node, scope):
        names.bind(py, name, value, scope)
        scope.typing_only.discard(name)
    if isinstance(node.names, cst.ImportStar):
        for name, value in imports.overrides(py, scope.module):
            names.bind(py, name, value, scope)


def _global(py: Interpreter, node: cst.Global | cst.Nonlocal, scope: Scope) -> None:
    for item in node.names:
        home = scope.module if isinstance(node, cst.Global) else scope.parent
        while home and home.parent and item.name.value not in home.names:
            home = home.parent
        if home and home is not scope:
            scope.outer[item.name.value] = home


def _delete(py: Interpreter, node: cst.Del, scope: Scope) -> None:
    assign(py, node.target, MISSING, scope)


def _definition(py: Interpreter, node: cst.FunctionDef | cst.ClassDef, scope: Scope) -> None:
    decorators = [(py.evaluate(d.decorator, scope), Site(d, scope)) for d in node.decorators]
    value: Value
    if isinstance(node, cst.FunctionDef):
        value = calls.define(py, node, scope)
    else:
        value = classes.define(py, node, scope)
    for decorator, site in reversed(decorators):
        value = calls.decorate(py, decorator, value, site)
    names.bind(py, node.name.value, value, scope)


def _type_alias(py: Interpreter, node: cst.TypeAlias, scope: Scope) -> None:
    # LangGraph does not look inside a `type` alias, so a reducer in one has no effect.
    aliased = lazily(py, node.value, scope)
    names.bind(py, node.name.value, classes.opaque_alias(aliased, Site(node, scope)), scope)


def enter(py: Interpreter, manager: Value, site: Site) -> Value:
    """What `with manager as value` binds."""

    def opened(option: Value) -> Value:
        if isinstance(option, Seq) and option.kind == "generator":
            yielded = [item for item in py.items(option, site) if not item.many]
            first = next((i for i, item in enumerate(yielded) if item.when is ALWAYS), len(yielded))
            return py.merge(yielded[: first + 1]) if yielded else Unknown((option,), site)
        for name in ("__enter__", "__aenter__"):
            if (method := classes.special(py, option, name)) is not MISSING:
                return py.call(method, expressions.arguments(py, (), site))
        return Unknown((option,), site) if isinstance(option, Const) else option

    return py.later([manager], site, lambda: py.each(manager, opened))


def _with(py: Interpreter, node: cst.With, scope: Scope) -> None:
    for item in node.items:
        value = enter(py, py.evaluate(item.item, scope), Site(item.item, scope))
        if item.asname:
            assign(py, item.asname.name, value, scope)
    execute(py, node.body, scope)


_STATEMENTS: dict[type, Callable[[Interpreter, Any, Scope], object]] = {
    cst.IndentedBlock: _suite,
    cst.SimpleStatementLine: _suite,
    cst.SimpleStatementSuite: _suite,
    cst.Expr: lambda py, node, scope: calls.discard(py, py.evaluate(node.value, scope)),
    cst.Assign: _assign,
    cst.AnnAssign: _annotated,
    cst.AugAssign: _augmented,
    cst.Return: _return,
    cst.Raise: _raise,
    cst.Import: _import,
    cst.ImportFrom: _import,
    cst.Global: _global,
    cst.Nonlocal: _global,
    cst.Del: _delete,
    cst.FunctionDef: _definition,
    cst.ClassDef: _definition,
    cst.TypeAlias: _type_alias,
    cst.With: _with,
}
