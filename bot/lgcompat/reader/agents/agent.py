"""LangChain's `create_agent`: a loop of model and tools, with a node for each middleware hook."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

from lgcompat.reader.agents.draft import Draft, Prebuilt, Ways, first_of
from lgcompat.reader.agents.middleware import Middleware, read_all
from lgcompat.reader.agents.releases import HOOKS, WRAPPER_ADDS_TOOLS_NODE, WRAPPER_LOOPS_TO_MODEL
from lgcompat.reader.agents.tools import Toolbox, hook_body, pausing, reading_state
from lgcompat.reader.bodies.wrappers import Handler
from lgcompat.reader.graphs.compiled import compiled
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.values import Model, Value
from lgcompat_rules.model.shape import END, START, Shape

AGENT_STATE = v.External("langchain.agents.AgentState")


class Agent(Prebuilt):
    def shape(self, reader: GraphReader) -> Shape:
        draft = Draft(reader, self.arguments, "langchain")
        stack = read_all(draft, draft.argument(None, "middleware"))
        return assemble(draft, stack, draft.argument(1, "tools"), AGENT_STATE)


def assemble(draft: Draft, stack: Sequence[Middleware], tools: Value, default: Value) -> Shape:
    box = Toolbox(draft.reader, draft.site, wrappers=_wrappers(draft, stack, "wrap_tool_call"))
    for middleware in stack:
        _declare_state(draft, middleware)
        box.add_all(middleware.tools, middleware.when)
        for name, body in middleware.named_tools.items():
            box.add_named(name, body, middleware.when)
    state = draft.argument(None, "state_schema")
    draft.declare_class(default, ~draft.given(state))
    draft.declare_class(state)
    box.add_all(tools)
    draft.doubts += box.doubts
    draft.options += box.options()

    has_tools = box.filled
    if draft.versions.match("langchain", WRAPPER_ADDS_TOOLS_NODE):
        has_tools |= _any_has(stack, "wrap_tool_call")
    around_model = _wrappers(draft, stack, "wrap_model_call")
    action = Handler(around_model) if around_model else v.MISSING
    readers = [*_own(stack, "wrap_model_call"), *_own(stack, "dynamic_prompt")]
    draft.node("model", action=action, wrappers=reading_state(draft.reader, readers, draft.site))
    quiet = (own for own in _own(stack, "wrap_tool_call") if own not in box.wrappers)
    around = reading_state(draft.reader, quiet, draft.site)
    draft.node("tools", has_tools, tools=box.bodies, signatures=box.signatures, wrappers=around)
    for middleware in stack:
        draft.options += middleware.described_options(draft.site.place)
        if draft.reader.bodies:
            draft.options += middleware.offers.options(draft.py, draft.py.path & middleware.when)
        for hook in HOOKS:
            if step := middleware.hooks.get(hook):
                approvals = middleware.approvals if hook == "after_model" else {}
                name = f"{middleware.name}.{hook}"
                body = hook_body(draft.reader, v.Element(step.action, middleware.when), draft.site)
                draft.node(name, middleware.when, step.action, body, approvals=approvals)
    _wire(draft, stack, has_tools, box.returns_directly)
    return draft.shape()


def _declare_state(draft: Draft, middleware: Middleware) -> None:
    custom = draft.given(middleware.state)
    draft.declare_class(AGENT_STATE, middleware.when & ~custom)
    for key, when in middleware.keys:
        draft.declare([key], middleware.when & when & ~custom)
    draft.declare_class(middleware.state, middleware.when)


def _wrappers(draft: Draft, stack: Sequence[Middleware], hook: str) -> list[v.Element]:
    return pausing(draft.reader, _own(stack, hook), draft.site)


def _own(stack: Sequence[Middleware], hook: str) -> list[v.Element]:
    hooks = (v.Element(each.hooks[hook].action, each.when) for each in stack if hook in each.hooks)
    return [own for own in hooks if own.value is not v.MISSING]


def _any_has(stack: Sequence[Middleware], hook: str) -> Guard:
    return reduce(or_, (middleware.when for middleware in stack if hook in middleware.hooks), NEVER)


def _wire(draft: Draft, stack: Sequence[Middleware], has_tools: Guard, direct: bool) -> None:
    def chain(hook: str) -> list[tuple[str, Guard]]:
        nodes = [(f"{each.name}.{hook}", each.when) for each in stack if hook in each.hooks]
        return nodes[::-1] if hook.startswith("after") else nodes

    opening = [(START, ALWAYS), *chain("before_agent"), *chain("before_model"), ("model", ALWAYS)]
    closing = [*chain("after_agent"), (END, ALWAYS)]
    again = first_of([*chain("before_model"), ("model", ALWAYS)])
    ways: Mapping[str, Ways] = {
        "model": again,
        "tools": {"tools": has_tools},
        "end": first_of(closing),
    }
    jumps = {f"{m.name}.{hook}": step.jumps for m in stack for hook, step in m.hooks.items()}

    def onward(name: str, targets: Ways, when: Guard) -> None:
        if jumps.get(name):
            others = (ways[jump] for jump in jumps[name] if jump != "model" or name not in again)
            draft.route(name, [targets, *others], when)
        else:
            draft.link(name, targets, when)

    turn = [("model", ALWAYS), *chain("after_model")]
    for line in (opening, turn, closing):
        for position, (name, when) in enumerate(line[:-1], 1):
            onward(name, first_of(line[position:]), when)

    structured = draft.given(draft.argument(None, "response_format"))
    retries = structured
    if draft.versions.match("langchain", WRAPPER_LOOPS_TO_MODEL):
        retries |= _any_has(stack, "wrap_model_call")
    for name, is_last in first_of(reversed(turn)).items():
        repeats = ALWAYS if name != "model" else retries
        back = {target: when & repeats for target, when in again.items()}
        draft.route(name, [ways["tools"], ways["end"], back], is_last & has_tools)
        draft.route(name, [again, ways["end"]], is_last & ~has_tools & structured)
        onward(name, ways["end"], is_last & ~has_tools & ~structured)
    leaves = direct or structured is not NEVER
    draft.route("tools", [again, ways["end"] if leaves else {}], has_tools)


MODELS: Mapping[str, Model] = {
    "langchain.create_agent": lambda py, call: compiled(py, Agent(py, call), call),
}
