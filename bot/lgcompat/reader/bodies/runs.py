"""Running what LangGraph and LangChain wrap: graphs, tasks, tools and runnables."""

from __future__ import annotations

from dataclasses import replace

import libcst as cst

from lgcompat.reader.bodies import choices, effects, foreign
from lgcompat.reader.bodies.effects import RUNS
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.refs import DATA, Args, Ref, given, listed, one_of
from lgcompat.reader.bodies.wrapped import (
    WrappedTask,
    WrappedTool,
    as_tool,
    configured,
    is_code,
    is_tool_node,
    signature,
    stages,
    tool_method,
    tool_node_tools,
)
from lgcompat.reader.graphs.compiled import Compiled, Definition
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import find
from lgcompat.reader.python.syntax import mentions, names_in
from lgcompat.reader.python.values import Value
from lgcompat_rules.model.body import (
    INJECTED,
    INPUT,
    PREVIOUS,
    Constant,
    Item,
    Method,
    Op,
    Opaque,
    RunGraph,
    RunTask,
    Term,
)

MAX_NESTED_GRAPHS = 6
_INJECTED = ("config", "runtime", "store", "writer", "previous", "error")
_TOOL_INJECTIONS = frozenset(
    {"ToolRuntime", "RunnableConfig", "InjectedState", "InjectedStore", "InjectedToolArg"}
    | {"InjectedToolCallId", "CallbackManagerForToolRun", "AsyncCallbackManagerForToolRun"}
)
_LAMBDAS = ("langchain_core.RunnableLambda", "langgraph.RunnableCallable")


def is_runnable(cx: Lowering, value: Value) -> bool:
    if isinstance(value, v.Made):
        return value.maker.key in _LAMBDAS or is_tool_node(value)
    if isinstance(value, v.InstanceValue):
        return bool(tool_method(cx.py, value)) and find(cx.py, value.cls, "invoke") is v.MISSING
    if isinstance(value, v.Unknown):  # a chain that cannot pause is not worth looking into
        is_chain = configured(cx.py, value) or stages(cx.py, value)[1:]
        return bool(is_chain) and cx.reach.may_pause(value)
    # A library's decorator, such as `@chain`, may have made a runnable of a function.
    return isinstance(value, WrappedTool) or (
        isinstance(value, v.Function) and bool(value.decorators)
    )


def invoke(cx: Lowering, action: Value, argument: Ref) -> Ref:
    """Runs anything that can be a node on one input, with what LangGraph would inject."""
    match action:
        case Compiled() | Definition():
            return _run_graph(cx, action, argument)
        case WrappedTool() | v.InstanceValue() if is_runnable(cx, action):
            return _run_tool(cx, as_tool(cx.py, action, cx.site), _arguments(cx, argument))
        case v.Made() if action.maker.key in _LAMBDAS:
            function = action.call.get(0, "func", "afunc")
            if cx.py.force(function) == v.NONE:
                function = action.call.get(1, "afunc")
            return cx.choose(choices.alternatives(cx, function, lambda f: invoke(cx, f, argument)))
        case v.Made() if is_tool_node(action):
            return _run_tool_node(cx, action, argument)
        case v.Unknown() if is_runnable(cx, action):
            for stage in stages(cx.py, configured(cx.py, action) or action):
                argument = cx.keep(_run_stage(cx, stage, argument))
            return argument
        case v.InstanceValue() if find(cx.py, action.cls, "__call__") is v.MISSING:
            return cx.call_method(Ref(value=action), "invoke", Args([argument]))
    asked = [parameter.name.value for parameter in signature(cx.py, action)[1:]]
    injected = {name: given(name) for name in _INJECTED if name in asked}
    if "previous" in injected:
        injected["previous"] = Ref(PREVIOUS, origin=DATA)
    return cx.call(Ref(value=action), Args([argument], injected))


def _run_stage(cx: Lowering, stage: Value, argument: Ref) -> Ref:
    if is_code(stage):
        return invoke(cx, stage, argument)
    return cx.call_method(Ref(value=stage), "invoke", Args([argument]))


def _arguments(cx: Lowering, given: Ref) -> Ref:
    """A tool takes its arguments, or a whole call from a model, which holds them."""
    given = cx.dynamic(given)
    match given.term:
        case Op("dict", entries) if Constant("tool_call") not in entries[1::2]:
            return given
        case term if term == INPUT or _is_text(term):
            return given
    call = cx.keep(given).term
    is_call = Op("==", (Method(call, "get", (Constant("type"),)), Constant("tool_call")))
    return cx.keep(given.part(Op("if", (is_call, Item(call, Constant("args")), call))))


def _is_text(term: Term) -> bool:
    return isinstance(term, Constant) or (isinstance(term, Op) and term.name == "format")


def on_graph(cx: Lowering, graph: Compiled | Definition, method: str, args: Args) -> Ref:
    argument = args.get(0, "input") or args.get(None, "inputs") or args.star or args.double or Ref()
    if method in RUNS:
        for ref in args.all():
            if ref is not argument:
                cx.drop(ref)
        if method.endswith("batch"):
            return foreign.each(cx, argument, lambda item: _run_graph(cx, graph, item))
        result = _run_graph(cx, graph, argument)
        is_whole = method.endswith("invoke")
        return result if is_whole else one_of(Opaque("stream", (result.term,)), [result])
    if isinstance(graph, Compiled) and method not in effects.CONFIGURING:
        return foreign.call_object(cx, "langgraph", method, args)
    cx.drop(Ref(listed(*(ref.term for ref in args.all() if ref.value is None))))
    if isinstance(cx.site.node, cst.Call) and _is_chain(cx.site.node) and not cx.frame.interpreted:
        # Nothing else runs a builder's methods when they are chained straight into `invoke`.
        return Ref(value=cx.py.evaluate(cx.site.node, cx.site.scope))
    if method == "compile":
        compile_ = cx.py.attribute(graph, method, cx.site)
        return Ref(value=cx.py.call(compile_, choices.mirrored(cx, args)))
    return Ref(value=graph)


def _is_chain(node: cst.Call) -> bool:
    match node.func:
        case cst.Attribute(value=cst.Call() as earlier, attr=cst.Name(value="compile")):
            return "StateGraph" in names_in(earlier)
    return False


def _run_graph(cx: Lowering, graph: Compiled | Definition, argument: Ref) -> Ref:
    site, running = cx.site, cx.shared.running
    shape = None
    # A node that builds its own graph afresh would otherwise be read for ever.
    if running.count(site.node) < 2 and len(running) < MAX_NESTED_GRAPHS:
        running.append(site.node)
        try:
            shape = cx.reader.shape(graph)
        finally:
            running.pop()
    if shape is None:
        return cx.unfollowed([graph], Args([argument]))
    into = cx.fresh()
    cx.emit(RunGraph(into.name, shape, cx.term(argument), site.place))
    return cx.learn(into, Ref(origin=DATA), always=True)


def run_task(cx: Lowering, task: WrappedTask, args: Args) -> Ref:
    place = cx.place
    into = cx.fresh()
    body, result = cx.whole(lambda: cx.call(Ref(value=task.function), args))
    cx.emit(RunTask(into.name, task.label(cx.py), cx.terms(args), body, place))
    return cx.learn(into, replace(result, origin=result.origin or DATA), always=True)


def _run_tool(cx: Lowering, tool: WrappedTool, arguments: Ref) -> Ref:
    parameters = filter(is_injected, signature(cx.py, tool.function))
    injected = {parameter.name.value: _injected(parameter) for parameter in parameters}
    is_text = _is_text(arguments.term)
    args = Args([arguments], injected) if is_text else Args([], injected, double=arguments)
    return cx.call(Ref(value=tool.function), args)


def is_injected(parameter: cst.Param) -> bool:
    """Whether the library passes it to a tool, and not the model."""
    annotated = parameter.annotation and names_in(parameter.annotation) & _TOOL_INJECTIONS
    return bool(annotated) or parameter.name.value in ("runtime", "run_manager", "callbacks")


def _injected(parameter: cst.Param) -> Ref:
    written = mentions(parameter.annotation or parameter.name)
    if "InjectedState" not in written.names:
        return given("runtime")
    key = min(written.strings, default=None)  # as in `InjectedState("key")`
    return Ref(INJECTED if key is None else Method(INJECTED, "get", (Constant(key),)), origin=DATA)


def _run_tool_node(cx: Lowering, node: v.Made, state: Ref) -> Ref:
    """A `ToolNode` that a function invokes runs whichever tools the model asked for."""
    tools = tool_node_tools(cx.py, node)
    if not cx.reach.may_pause(tools):
        return foreign.call_object(cx, node.maker.name, "invoke", Args([state]))
    held = cx.constants.fold(tools)

    def run(request: Ref) -> Ref:
        chosen = held.part(Item(request.term, Constant("name")))
        arguments = Ref(Item(request.term, Constant("args")), origin=DATA)
        return choices.dispatch(
            cx,
            chosen,
            held.inner or [v.Unknown((tools,))],
            lambda tool: _run_tool(cx, as_tool(cx.py, tool, cx.site), arguments),
        )

    results = foreign.each(cx, Ref(Opaque("tool calls", (cx.term(state),))), run)
    return Ref(Opaque("tool messages", (results.term,)), origin=DATA)
