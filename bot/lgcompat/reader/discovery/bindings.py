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
from lgcompat.reader.python.syntax import mentions
from lgcompat.reader.python.values import (
    Bound,
    Const,
    EnumMember,
    Function,
    InstanceValue,
    Lazy,
    Partial,
    Seq,
    Table,
    Unknown,
    Value,
)

Binding = tuple[str, ...]  # the way from a node to a value, and last that value

ARGUMENT = "<argument>"  # up to the factory's caller
_MAX_DEPTH = 4
_MAX_BINDINGS = 300  # for each node


def of(reader: GraphReader, actions: Sequence[tuple[str, Value]]) -> frozenset[Binding]:
    found: set[Binding] = set()
    for name, action in actions:
        with suppress(Unreadable), reader.py.fresh_allowance():
            found.update(islice(_within(reader, action, (name,)), _MAX_BINDINGS))
    return frozenset(binding for binding in found if binding[-1])


def _within(reader: GraphReader, value: Value, way: Binding) -> Iterator[Binding]:
    if isinstance(put_off := reader.py.ready(value), Lazy) and _is_call(put_off):
        return  # such as a model's client: costly to follow, and the graph has not needed it
    for _, option in reader.py.options(value):
        yield (*way, _label(reader, option))
        if len(way) <= _MAX_DEPTH:
            for name, inner in _held(option):
                yield from _within(reader, inner, (*way, name))


def _is_call(value: Lazy) -> bool:
    return value.site is not None and isinstance(value.site.node, cst.Call)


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
        return ARGUMENT if value.parts[:1] == ("argument",) else ""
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
