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
from lgcompat.reader.python.syntax import fingerprint, mentions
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
_MAX_DEPTH = 4
_MAX_BINDINGS = 300  # for each node


def of(reader: GraphReader, actions: Sequence[tuple[str, Value]]) -> frozenset[Binding]:
    found: set[Binding] = set()
    for name, action in actions:
        with suppress(Unreadable), reader.py.fresh_allowance():
            found.update(islice(_within(reader, action, (name,)), _MAX_BINDINGS))
    return frozenset(binding for binding in found if binding[-1])


def _within(
    reader: GraphReader, value: Value, way: Binding, asked: bool = False
) -> Iterator[Binding]:
    """`asked`: a question is made of the value, so it is worth a call that was put off."""
    if isinstance(value, Lazy) and _is_call(value):
        yield (*way, PUT_OFF + _written(value))
    if isinstance(put_off := reader.py.ready(value), Lazy) and _is_call(put_off) and not asked:
        return  # such as a model's client: costly to follow, and the graph has not needed it
    for _, option in reader.py.options(value):
        unseen = asked and isinstance(option, Unknown) and _is_call(option)
        yield (*way, UNSEEN * unseen + _label(reader, option))
        if len(way) <= _MAX_DEPTH:
            for name, inner in _held(option):
                yield from _within(reader, inner, (*way, name), asked or _asks(option, name))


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


def _asks(holder: Value, name: str) -> bool:
    """Whether a function uses a variable or an attribute in a statement that pauses."""
    function = holder.function if isinstance(holder, Bound) else holder
    if not isinstance(function, Function) or "interrupt" not in mentions(function.node).names:
        return False
    body = function.node.body
    steps = map(mentions, body.body if isinstance(body, cst.IndentedBlock) else [body])
    return any("interrupt" in s.names and name in s.names | s.attributes for s in steps)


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


def _held(value: Value) -> list[tuple[str, Value]]:
    if isinstance(value, Seq):
        return [(str(n), item.value) for n, item in enumerate(value.items)]
    if isinstance(value, Table):
        pairs = value.entries.values()
        return [(repr(key.value), held) for key, held in pairs if isinstance(key, Const)]
    if isinstance(value, Partial):
        positional = ((str(n), given) for n, given in enumerate(value.call.args))
        return [("", value.function), *positional, *value.call.kwargs.items()]
    if isinstance(value, Bound) and isinstance(value.receiver, InstanceValue):
        used = mentions(value.function.node).attributes
        return [pair for pair in value.receiver.attributes.items() if pair[0] in used]
    return list(_captured(value)) if isinstance(value, Function) else []


def _captured(function: Function) -> Iterator[tuple[str, Value]]:
    """The variables that it takes from the functions around it."""
    names = mentions(function.node).names
    scope = function.closure
    while scope.kind != "module" and scope.parent:
        yield from ((name, scope.names[name]) for name in sorted(names & scope.names.keys()))
        scope = scope.parent
