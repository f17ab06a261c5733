"""Tools: how they are made and named, and what a list of them holds."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from lgcompat.reader.agents.signatures import signature_of
from lgcompat.reader.bodies.lowering import shared_by
from lgcompat.reader.bodies.wrapped import (
    WrappedTool,
    as_tool,
    as_tool_node,
    is_code,
    tool_node_tools,
)
from lgcompat.reader.bodies.wrappers import Handler
from lgcompat.reader.graphs.merging import either_code
from lgcompat.reader.graphs.offers import Offers, terms_of
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python import digests
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import MISSING, NONE, Call, Model, Value
from lgcompat_rules.model.body import Ask, Body, Constant, Op, Opaque, Return, RunGraph, RunTask
from lgcompat_rules.model.shape import Doubt, Option, Signature
from lgcompat_rules.simulate.walk import steps

_REMEDY = "List the tools in the source, as functions or under `@tool`."


@dataclass
class Toolbox:
    reader: GraphReader
    site: Site
    bodies: dict[str, Body | None] = field(default_factory=dict)
    signatures: dict[str, Signature] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    filled: Guard = NEVER  # when it holds a tool that the graph runs
    returns_directly: bool = False
    handoffs: list[str] = field(default_factory=list)
    wrappers: list[v.Element] = field(default_factory=list)  # see `pausing`
    offers: Offers = field(default_factory=Offers)

    def options(self) -> list[Option]:
        py = self.reader.py
        return list(self.offers.options(py, py.path)) if self.reader.bodies else []

    def add_all(self, tools: Value, when: Guard = ALWAYS) -> None:
        py = self.reader.py
        for guard, option in py.options(tools):
            if node := as_tool_node(py, option):
                hooks = (node.call.kwargs.get(f"{form}wrap_tool_call") for form in ("a", ""))
                if hook := next(filter(None, hooks), None):
                    self.wrappers += pausing(self.reader, [v.Element(hook)], self.site)
                self.add_all(tool_node_tools(py, node), when & guard)
            elif option is not MISSING and option != NONE:
                for item in py.items(option, self.site):
                    for then, tool in py.options(item.value):
                        self._add(tool, when & guard & item.when & then)

    def add_named(
        self,
        name: str,
        body: Body | None = None,
        when: Guard = ALWAYS,
        signature: Signature | None = None,
    ) -> None:
        body, earlier = body or self._body(name, None), self.bodies.get(name)
        if earlier and earlier != body and when is not ALWAYS:
            body = either_code(self.reader.py.only_if(when), body, earlier)
        self.bodies[name] = body
        if signature:
            self.signatures[name] = signature
        self.offers.add(name, when, terms_of(signature))
        self.filled |= when

    def add_handoff(self, agent: str, name: str | None = None) -> None:
        goto = Op("command", (Constant(agent), Opaque("handoff"), Constant(True)))
        self.add_named(name or handoff_name(agent), (Return(goto),) if self.reader.bodies else None)
        self.handoffs.append(agent)

    def _body(self, name: str, tool: WrappedTool | None) -> Body | None:
        action = Handler(self.wrappers, name, tool) if self.wrappers else tool
        return self.reader.body(action, "node", self.site) if action else None

    def _add(self, value: Value, when: Guard) -> None:
        py = self.reader.py
        if when is NEVER or isinstance(value, v.Table) or value == NONE:
            return  # a dict is a tool that the model's provider runs
        tool = as_tool(py, value, self.site)
        if tool.handoff is not MISSING and (agent := py.text(tool.handoff)):
            self.add_handoff(agent, py.text(tool.name))
        elif name := tool.known_name(py):
            is_known = not isinstance(py.force(tool.function), v.Unknown | v.ClassValue)
            has_code = is_known and tool.function is not MISSING
            body = self._body(name, tool) if has_code else None
            declared = signature_of(self.reader, tool) if self.reader.bodies else None
            self.add_named(name, body, when, declared)
            self.returns_directly |= py.truth(tool.return_direct) is not NEVER
        else:
            # Tools that are loaded at run time, as from an MCP server, are taken to be there.
            self.filled |= when
            digest, deferred = digests.built(py, [value])
            self.doubts.append(self._doubt(value, digest))
            # The project's tools that it may stand for are compared like any other.
            possible = (each for each in deferred if isinstance(each, WrappedTool))
            for each in sorted(possible, key=py.built_digest):
                self._add_possible(each)

    def _add_possible(self, tool: WrappedTool) -> None:
        py = self.reader.py
        if not (name := tool.known_name(py)):
            self.doubts.append(self._doubt(tool, py.digest(tool)))
        elif name not in self.bodies:
            self.bodies[name] = self._body(name, tool)
            if self.reader.bodies and (declared := signature_of(self.reader, tool)):
                self.signatures[name] = declared

    def _doubt(self, tool: Value, digest: str) -> Doubt:
        site = tool.site if isinstance(tool, v.Unknown) and tool.site else self.site
        doubt = self.reader.doubt("tools", tool, site, "a tool", _REMEDY, digest=digest)
        # A library's class fixes its tool's name, so `TavilySearch(max_results=3)` can be tuned.
        if isinstance(tool, v.Made) and tool.maker.name.rpartition(".")[2][:1].isupper():
            return replace(doubt, digest=tool.maker.key)
        return doubt


def reading_state(
    reader: GraphReader, wrappers: Iterable[v.Element], site: Site
) -> tuple[Body, ...]:
    """The bodies of those that may look at the state."""
    if not reader.bodies:
        return ()
    reach = shared_by(reader, site).reach
    own = (wrapper for wrapper in wrappers if reach.may_read_state(wrapper.value))
    return tuple(filter(None, (_wrapper_body(reader, wrapper, site) for wrapper in own)))


def pausing(reader: GraphReader, wrappers: Iterable[v.Element], site: Site) -> list[v.Element]:
    """Those that ask, or call a task or a graph. The others leave no trace in a checkpoint."""

    def pauses(wrapper: v.Element) -> bool:
        body = _wrapper_body(reader, wrapper, site)
        return any(isinstance(step, Ask | RunGraph | RunTask) for step in steps(body))

    if not reader.bodies:
        return []
    reach = shared_by(reader, site).reach
    return [each for each in wrappers if reach.may_pause(each.value) and pauses(each)]


def _wrapper_body(reader: GraphReader, wrapper: v.Element, site: Site) -> Body | None:
    return _once(reader, wrapper, Handler([wrapper]), site)


def hook_body(reader: GraphReader, hook: v.Element, site: Site) -> Body | None:
    has_code = reader.bodies and hook.value is not MISSING
    return _once(reader, hook, hook.value, site) if has_code else None


def _once(reader: GraphReader, hook: v.Element, action: Value, site: Site) -> Body | None:
    """Lowers what runs a hook. A factory often builds the same middleware on each of its paths."""
    py, code = reader.py, reader.py.force(hook.value)
    function, owner = (code.function, code.receiver) if isinstance(code, v.Bound) else (code, NONE)
    key = _once, function, action is hook.value, getattr(owner, "cls", None), py.only_if(hook.when)
    done: dict[Value, Body | None] = py.facts.setdefault(key, {})
    for other in done:
        if other is owner or py.digest(other) == py.digest(owner):
            return done[other]
    with py.under(hook.when):
        return done.setdefault(owner, reader.body(action, "node", site))


def handoff_name(agent: str, prefix: str = "transfer_to_") -> str:
    return prefix + re.sub(r"\s+", "_", agent.strip()).lower()


def tools_of(reader: GraphReader, action: Value, site: Site) -> Toolbox:
    box = Toolbox(reader, site)
    for when, option in reader.py.options(action):
        if as_tool_node(reader.py, option):
            box.add_all(option, when)
    return box


def _made(function: Value, name: Value, call: Call) -> WrappedTool:
    tool = WrappedTool(function, name)
    tool.return_direct = call.kwargs.get("return_direct", MISSING)
    tool.description = call.kwargs.get("description", MISSING)
    tool.schema = call.kwargs.get("args_schema", MISSING)
    return tool


def _tool(py: Interpreter, call: Call) -> Value:
    """`@tool`, `@tool(...)`, `@tool("name")` and `tool("name", runnable)`."""
    first, second = call.get(0, "name_or_callable"), call.get(1, "runnable")
    if second is not MISSING:
        return _made(second, first, call)
    if first is MISSING or py.text(first) is not None or not _is_callable(py.force(first)):
        return v.Builtin(lambda _, inner: _made(inner.get(0), first, call), first)
    return _made(first, MISSING, call)


def _is_callable(value: Value) -> bool:
    return is_code(value) or isinstance(
        value, v.InstanceValue | v.Native | v.External | v.ClassValue
    )


def _from_function(py: Interpreter, call: Call) -> Value:
    function = call.get(0, "func")
    if function is MISSING or py.ready(function) == NONE:
        function = call.get(1, "coroutine")
    return _made(function, call.get(None, "name"), call)


def _constructed(py: Interpreter, call: Call) -> Value:
    return _made(call.get(1, "func", "coroutine"), call.get(0, "name"), call)


def _retriever(py: Interpreter, call: Call) -> Value:
    return WrappedTool(MISSING, call.get(1, "name"))


def _handoff(py: Interpreter, call: Call) -> Value:
    tool = WrappedTool(MISSING, call.get(None, "name"))
    tool.handoff = call.get(None, "agent_name")
    return tool


MODELS: Mapping[str, Model] = {
    **{
        f"{package}.{name}": model
        for package in ("langchain", "langchain_core")
        for name, model in (
            ("tool", _tool),
            ("from_function", _from_function),
            ("Tool", _constructed),
            ("StructuredTool", _constructed),
            ("create_retriever_tool", _retriever),
        )
    },
    "langgraph_supervisor.create_handoff_tool": _handoff,
    "langgraph_swarm.create_handoff_tool": _handoff,
}
