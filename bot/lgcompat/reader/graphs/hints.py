"""What LangGraph learns from the annotations of a node's or a router's function."""

from __future__ import annotations

from typing import NamedTuple

import libcst as cst

from lgcompat.reader.graphs.annotations import is_form, literal_members, resolved
from lgcompat.reader.python import calls, classes
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.source import parse_annotation
from lgcompat.reader.python.syntax import mentions, names_in
from lgcompat.reader.python.values import (
    MISSING,
    Alias,
    Bound,
    ClassValue,
    Const,
    External,
    Function,
    InstanceValue,
    Made,
    Unknown,
    Value,
)
from lgcompat_rules.model.shape import END

_MAX_WRAPPERS = 20


class Hints(NamedTuple):
    first: cst.BaseExpression | None
    returns: cst.BaseExpression | None
    scope: Scope


def underlying(py: Interpreter, action: Value) -> tuple[Function, bool] | None:
    """The function whose signature a callable shows, and whether its first parameter is bound."""
    bound = False
    for _ in range(_MAX_WRAPPERS):
        if isinstance(action, InstanceValue):
            action = classes.special(py, action, "__call__")
        elif isinstance(action, Bound):
            action, bound = action.function, True
        elif isinstance(action, Function) and action.wrapped:
            action = action.wrapped
        else:
            break
        # A decorator often has one wrapper for sync and one for async functions.
        action = next((option for _, option in py.options(action)), MISSING)
    return (action, bound) if isinstance(action, Function) else None


def of(py: Interpreter, action: Value, router: bool = False) -> Hints | None:
    if router and isinstance(action, Made) and action.maker.name.endswith(".RunnableLambda"):
        action = py.force(action.call.get(0, "func"))
    found = underlying(py, action)
    if not found or not isinstance(node := found[0].node, cst.FunctionDef):
        return None
    function, bound = found
    parameters = [*calls.parameters(node), *node.params.kwonly_params]
    annotations = [a.annotation for a in (*(p.annotation for p in parameters), node.returns) if a]
    if not all(_resolves(py, annotation, function.closure) for annotation in annotations):
        return None
    first = parameters[bound].annotation if len(parameters) > bound else None
    returns = node.returns.annotation if node.returns else None
    return Hints(first.annotation if first else None, returns, function.closure)


def _resolves(py: Interpreter, annotation: cst.BaseExpression, scope: Scope) -> bool:
    """LangGraph ignores all of a function's hints if one names what its module lacks at runtime."""
    module = scope.module
    postponed = module.names.get("annotations") == External("__future__.annotations")
    wanted = set(names_in(annotation)) if postponed else set()
    if (
        names_in(annotation).isdisjoint(("Literal", "Annotated"))
        and not mentions(annotation).attributes
    ):
        for quoted in filter(None, map(parse_annotation, mentions(annotation).strings)):
            wanted |= names_in(quoted)
    if not wanted.isdisjoint(module.typing_only):
        return False
    return all(name == "None" or py.lookup(name, module) is not MISSING for name in wanted)


def input_schema(py: Interpreter, hints: Hints | None) -> Value:
    """The class that the first parameter is annotated with, if it declares keys; else MISSING."""
    if not hints or not hints.first:
        return MISSING
    site = Site(hints.first, hints.scope)

    def schema(hint: Value) -> Value:
        if isinstance(hint, ClassValue):
            libraries = [b for b in classes.library_bases(py, hint) if b.key not in classes.KINDS]
            declares = classes.fields(py, hint) or any(b.name.endswith("State") for b in libraries)
            return hint if declares else MISSING
        if isinstance(hint, External):
            return hint if hint.name.endswith("State") else MISSING
        if isinstance(hint, Made) and hint.maker.key != "pydantic.create_model":
            return MISSING
        # A class that is passed in cannot be told from the state's own, which it nearly always is.
        return hint if isinstance(hint, Unknown) and hint.parts[:1] == ("undefined",) else MISSING

    return py.each(resolved(py, py.evaluate(hints.first, hints.scope), site), schema)


def returned(py: Interpreter, hints: Hints | None) -> Value:
    if not hints or not hints.returns:
        return MISSING
    return resolved(py, py.evaluate(hints.returns, hints.scope), Site(hints.returns, hints.scope))


def answers(py: Interpreter, router: Value, hints: Hints | None) -> list[Value]:
    """The names in a router's `Literal[...]` return type."""
    if isinstance(router, External) and router.key == "langgraph.tools_condition":
        return [Const("tools"), Const(END)]
    return literal_members(py, returned(py, hints))


def destinations(py: Interpreter, hint: Value) -> list[Value]:
    """The names in `Command[Literal[...]]`, alone or in a union."""
    if not isinstance(hint, Alias) or not hint.args:
        return []
    if is_form(py, hint, "langgraph.Command"):
        return literal_members(py, resolved(py, hint.args[0], hint.site))
    if is_form(py, hint, "typing.Union", "typing.Optional"):
        members = (resolved(py, member, hint.site) for member in hint.args)
        return next(filter(None, (destinations(py, m) for m in members if m is not hint)), [])
    return []
