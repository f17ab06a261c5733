"""Lowers Python functions to the small language of `lgcompat_rules.model.body`.

The interpreter works out what the source fixes. Lowering picks up where only a run could tell,
and writes that part down as terms and steps.
"""

from __future__ import annotations

from typing import Literal

import libcst as cst

from lgcompat.reader.bodies import calls, choices, methods, runs, statements, wrappers
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.reach import hidden_code, origin_of
from lgcompat.reader.bodies.refs import DATA, FOREIGN, Args, Ref
from lgcompat.reader.bodies.wrapped import WrappedTool, as_tool_node
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python import values as v
from lgcompat.reader.python.scopes import Site
from lgcompat_rules.model.body import INPUT, Body, Constant, Item, Unfollowed


class PythonLowering(Lowering):
    def call(self, callee: Ref, args: Args) -> Ref:
        return calls.call(self, callee, args)

    def call_method(self, receiver: Ref, name: str, args: Args) -> Ref:
        return methods.call(self, receiver, name, args)

    def inline(self, function: v.Function, args: Args) -> Ref:
        return calls.inline(self, function, args)

    def lower_call(self, node: cst.Call) -> Ref:
        return calls.lower(self, node)

    def store(self, target: cst.BaseExpression, ref: Ref) -> None:
        statements.store(self, target, ref)

    def suite(self, suite: cst.BaseSuite) -> Body:
        return statements.block(self, suite)


def lower(
    reader: GraphReader, action: v.Value, role: Literal["node", "router", "reducer"], site: Site
) -> Body | None:
    """None for a library's code. A tool is lowered as a node, whose input is its arguments."""
    cx = PythonLowering(reader, site)
    if all(_is_librarys(cx, option) for _, option in reader.py.options(action)):
        return None

    def run(option: v.Value) -> Ref:
        if role == "reducer":
            pair = [Ref(Item(INPUT, Constant(position)), origin=DATA) for position in (0, 1)]
            return calls.call(cx, Ref(value=option), Args(pair))
        if isinstance(option, wrappers.Handler):
            return wrappers.run(cx, option)
        if isinstance(option, wrappers.ApprovalCondition):
            return wrappers.decide(cx, option)
        if _is_untraceable(cx, option):
            into = cx.fresh()
            cx.emit(Unfollowed(into.name, cx.py.digest(option), (INPUT,), True, site.place))
            return Ref(into)
        return runs.invoke(cx, option, Ref(INPUT, origin=DATA))

    tool = _global_tool(cx, action)
    if tool in cx.shared.tools:
        return cx.shared.tools[tool]
    body, _ = cx.whole(lambda: cx.choose(choices.alternatives(cx, action, run)))
    if tool:  # the same in each agent that lists it
        cx.shared.tools[tool] = body
    return body


def _global_tool(cx: Lowering, action: v.Value) -> v.Function | None:
    function = cx.py.force(action.function) if isinstance(action, WrappedTool) else None
    if isinstance(function, v.Function) and function.closure.kind == "module":
        return function
    return None


def _is_untraceable(cx: Lowering, action: v.Value) -> bool:
    is_unknown = isinstance(action, v.Unknown) and not runs.is_runnable(cx, action)
    return is_unknown and origin_of(cx.py, action) == FOREIGN


def _is_librarys(cx: Lowering, action: v.Value) -> bool:
    if isinstance(action, v.External) or as_tool_node(cx.py, action):
        return True
    if isinstance(action, v.Unknown):
        return not hidden_code(cx.py, action) and origin_of(cx.py, action) != FOREIGN
    return False
