"""Middleware's `wrap_tool_call` and `wrap_model_call`, whose questions are part of the call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lgcompat.reader.bodies import runs
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.refs import DATA, Args, Ref, mapping
from lgcompat.reader.bodies.wrapped import WrappedTool
from lgcompat.reader.python import values as v
from lgcompat_rules.model.body import INJECTED, INPUT, Constant, Op, Opaque, Term


@dataclass(eq=False)
class Handler(v.Native):
    """A call to a tool, or else to the model, inside the wrappers that have yet to run."""

    wrappers: Sequence[v.Element]  # outermost first
    name: str = ""  # the tool's
    tool: WrappedTool | None = None  # None for a library's code


@dataclass(eq=False)
class ApprovalCondition(v.Native):
    """The `when` of an approval rule, as a function of a call's arguments."""

    function: v.Value
    tool: str


def decide(cx: Lowering, condition: ApprovalCondition) -> Ref:
    return cx.call(Ref(value=condition.function), Args([_request(condition.tool)]))


def run(cx: Lowering, handler: Handler) -> Ref:
    result = cx.term(handle(cx, handler, _request(handler.name)))
    return Ref(result if handler.name else mapping({"messages": Opaque("reply", (result,))}))


def handle(cx: Lowering, handler: Handler, request: Ref) -> Ref:
    if not handler.wrappers:
        reply = Ref(Opaque("reply"), origin=DATA)
        return runs.invoke(cx, handler.tool, Ref(INPUT, origin=DATA)) if handler.tool else reply
    wrapper, inner = handler.wrappers[0], replace(handler, wrappers=handler.wrappers[1:])

    def wrapped() -> Ref:
        return cx.call(Ref(value=wrapper.value), Args([request, Ref(value=inner)]))

    if condition := cx.py.only_if(wrapper.when):
        test = Opaque(condition)
        return cx.choose([(test, wrapped), (test, lambda: handle(cx, inner, request))])
    return wrapped()


def _request(tool: str) -> Ref:
    def made(**fields: Term) -> Term:
        return Op("new", (Constant("<request>"), mapping(fields)))

    if not tool:
        return Ref(made(state=INPUT, tool_call=Opaque("call")), origin=DATA)
    call = mapping({"name": Constant(tool), "args": INPUT, "id": Opaque("id")})
    return Ref(made(tool_call=call, tool=made(name=Constant(tool)), state=INJECTED), origin=DATA)
