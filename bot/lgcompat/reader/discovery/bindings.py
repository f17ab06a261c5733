"""What a graph's functions are bound to, which tells apart the graphs of one factory.

Code is left out, so that an edit to the factory itself does not make its graphs look different.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import libcst as cst

from lgcompat.reader.files import Unreadable
from lgcompat.reader.graphs.compiled import as_graph
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python import classes, imports
from lgcompat.reader.python.guards import ALWAYS
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.outline import outline
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.syntax import dotted, fingerprint, mentions, walk
from lgcompat.reader.python.values import (
    Bound,
    Const,
    EnumMember,
    Function,
    InstanceValue,
    Lazy,
    Made,
    Partial,
    Seq,
    Table,
    Unknown,
    Value,
)

Binding = tuple[str, ...]  # the way from a node to a value, and last that value

ARGUMENT = "<argument>"  # up to the factory's caller
# These begin the labels of values that can change while their labels stay the same.
PUT_OFF = "<put off> "
UNSEEN = "<unseen> "  # a question is made of it
_RUNNING = frozenset({"invoke", "ainvoke", "stream", "astream"})
_MAX_DEPTH = 4
_MAX_BINDINGS = 300  # for each node


def of(reader: GraphReader, actions: Sequence[tuple[str, Value]]) -> frozenset[Binding]:
    found: set[Binding] = set()
    for name, action in actions:
        with suppress(Unreadable), reader.py.fresh_allowance():
            found.update(islice(_within(reader, action, (name,)), _MAX_BINDINGS))
    return frozenset(binding for binding in found if binding[-1])


def _within(
    reader: GraphReader, value: Value, way: Binding, holders: tuple[tuple[Value, str], ...] = ()
) -> Iterator[Binding]:
    """A value of which one of its `holders` makes a question is worth a call that was put off."""

    def asked() -> bool:
        return any(_asks(reader.py, holder, name) for holder, name in holders)

    if isinstance(value, Lazy) and _is_call(value):
        yield (*way, PUT_OFF + _written(value))
    if isinstance(put_off := reader.py.ready(value), Lazy) and _is_call(put_off) and not asked():
        return  # such as a model's client: costly to follow, and the graph has not needed it
    for _, option in reader.py.options(value):
        unseen = isinstance(option, Unknown) and _is_call(option) and asked()
        yield (*way, UNSEEN * unseen + _label(reader, option))
        if len(way) <= _MAX_DEPTH:
            for name, inner in _held(reader.py, option):
                yield from _within(reader, inner, (*way, name), (*holders, (option, name)))


def _is_call(value: Lazy | Unknown) -> bool:
    return value.site is not None and isinstance(value.site.node, cst.Call)


def _written(value: Value, depth: int = _MAX_DEPTH) -> str:
    """Stands for the result of a call that is not followed: its code, and the constants given."""
    if isinstance(value, Const):
        return repr(value.value)
    if not (isinstance(value, Lazy | Unknown) and value.site and _is_call(value) and depth):
        return ""
    given = value.call.values() if isinstance(value, Made) else getattr(value, "inputs", ())
    return " ".join([fingerprint(value.site.node), *(_written(g, depth - 1) for g in given)])


def _asks(py: Interpreter, holder: Value, name: str) -> bool:
    """Whether a function makes a question of a variable, an attribute or a given argument."""
    if isinstance(holder, Partial):
        holder = py.ready(holder.function)
        if name.isdigit():
            name = "".join(_parameters(holder)[int(name) :][:1])
    return any(_leads_to_pause(py, code, {name}, _MAX_DEPTH) for code in _with_methods(py, holder))


def _leads_to_pause(py: Interpreter, code: Value, names: set[str], depth: int) -> bool:
    """Follows these names into other variables, and into the helpers that are handed them."""
    function = code.function if isinstance(code, Bound) else code
    if not isinstance(function, Function) or not depth:
        return False
    body = function.node.body
    for step in body.body if isinstance(body, cst.IndentedBlock) else [body]:
        if names.isdisjoint(words := _words(step)):
            continue
        if "interrupt" in words:
            return True
        if words.isdisjoint(_RUNNING):  # a model's reply is not made of the model
            loops = (_words(node.target) for node in walk(step) if isinstance(node, cst.CompFor))
            names = names.union(outline(step).bindings, *loops)
        calls = (node for node in walk(step) if isinstance(node, cst.Call))
        for call in (c for c in calls if any(names & _words(arg) for arg in c.args)):
            for helper in _callees(py, code, function, call):
                if _leads_to_pause(py, helper, set(_parameters(helper)), depth - 1):
                    return True
    return False


def _callees(py: Interpreter, code: Value, function: Function, call: cst.Call) -> list[Value]:
    scope = function.closure.child("function", ALWAYS)
    for statement in mentions(function.node).imports:
        scope.names.update(imports.bindings(py, statement, scope))
    if isinstance(code, Bound):
        scope.names.update(dict.fromkeys(_parameters(function)[:1], code.receiver))
    first, *rest = dotted(call.func).split(".")
    found = py.lookup(first, scope)
    for name in rest:
        if isinstance(owner := py.ready(found), Lazy) and _is_call(owner):
            return []  # a service, which would have to be made first
        found = py.attribute(found, name, Site(call, scope))
    return [option for _, option in py.options(found)]


def _words(node: cst.CSTNode) -> frozenset[str]:
    return mentions(node).names | mentions(node).attributes


def _parameters(code: Value) -> list[str]:
    """Those that a call fills, in order."""
    if isinstance(code, Bound):
        return _parameters(code.function)[1:]
    nodes = walk(code.node.params, (cst.Param,)) if isinstance(code, Function) else ()
    return [node.name.value for node in nodes if isinstance(node, cst.Param)]


def _with_methods(py: Interpreter, code: Value) -> list[Value]:
    """A method, and the others of its object that it leads to."""
    if not (isinstance(code, Bound) and isinstance(code.receiver, InstanceValue)):
        return [code]
    found = [code.function]
    for method in found:
        for name in sorted(outline(method.node.body).called):
            other = py.ready(classes.find(py, code.receiver.cls, name))
            if isinstance(other, Function) and other not in found:
                found.append(other)
    return [Bound(method, code.receiver) for method in found]


def _label(reader: GraphReader, value: Value) -> str:
    if isinstance(value, Const | EnumMember):
        return repr(value.value) if isinstance(value, Const) else value.name
    if isinstance(value, Function):
        return value.name
    if isinstance(value, Bound) and isinstance(value.receiver, InstanceValue):
        return value.receiver.cls.name  # a subclass may override anything that the method calls
    if isinstance(value, InstanceValue):
        return ARGUMENT if value.origin else value.cls.name
    if isinstance(value, Unknown):
        return ARGUMENT if value.parts[:1] == ("argument",) else _written(value)
    shape = reader.shape(value) if as_graph(value) else None
    return repr({name: sorted(node.tools) for name, node in shape.nodes.items()}) if shape else ""


def _held(py: Interpreter, value: Value) -> list[tuple[str, Value]]:
    if isinstance(value, Seq):
        return [(str(n), item.value) for n, item in enumerate(value.items)]
    if isinstance(value, Table):
        pairs = value.entries.values()
        return [(repr(key.value), held) for key, held in pairs if isinstance(key, Const)]
    if isinstance(value, Partial):
        positional = ((str(n), given) for n, given in enumerate(value.call.args))
        return [("", value.function), *positional, *value.call.kwargs.items()]
    if isinstance(value, Bound) and isinstance(value.receiver, InstanceValue):
        methods = (code.function for code in _with_methods(py, value) if isinstance(code, Bound))
        used = {name for method in methods for name in mentions(method.node).attributes}
        return [pair for pair in value.receiver.attributes.items() if pair[0] in used]
    return list(_captured(value)) if isinstance(value, Function) else []


def _captured(function: Function) -> Iterator[tuple[str, Value]]:
    """The variables that it takes from the functions around it."""
    names = mentions(function.node).names
    scope = function.closure
    while scope.kind != "module" and scope.parent:
        yield from ((name, scope.names[name]) for name in sorted(names & scope.names.keys()))
        scope = scope.parent
