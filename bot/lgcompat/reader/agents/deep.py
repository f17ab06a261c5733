"""`create_deep_agent`: `create_agent` with a stack of middleware that varies by release."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from lgcompat.reader.agents.agent import assemble
from lgcompat.reader.agents.draft import Draft, Prebuilt
from lgcompat.reader.agents.middleware import Middleware, builtin, read_all
from lgcompat.reader.agents.releases import DEEP_STACKS, MIDDLEWARE, MIDDLEWARE_REPLACES_BY_NAME
from lgcompat.reader.graphs.compiled import compiled
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.values import MISSING, Call, Model, Value
from lgcompat_rules.model.body import (
    INPUT,
    Body,
    Branch,
    Constant,
    Item,
    Op,
    Opaque,
    Return,
    RunGraph,
    Step,
    Unfollowed,
    Var,
)
from lgcompat_rules.model.shape import Shape

_DEEP_STATE = v.External("deepagents.DeepAgentState")
_GENERAL = "general-purpose"
_OPTIONAL = {"Memory": "memory", "Skills": "skills"}
_ONLY_AT_THE_TOP = ("SubAgent", "AsyncSubAgent", "_ParentNotifier", "Memory")
_INHERITED = ("backend", "interrupt_on", "state_schema")

Spec = Mapping[str | None, Value]
Specs = list[tuple[Guard, Spec]]


class DeepAgent(Prebuilt):
    def shape(self, reader: GraphReader) -> Shape:
        return _shape(Draft(reader, self.arguments, "deepagents", "langchain"), is_top=True)


def _shape(draft: Draft, *, is_top: bool) -> Shape:
    stack = next(s for when, s in DEEP_STACKS.items() if draft.versions.match("deepagents", when))
    specs = _subagents(draft) if is_top else []
    own = {m.name: m for m in read_all(draft, draft.argument(None, "middleware"))}
    replaces = draft.versions.match("deepagents", MIDDLEWARE_REPLACES_BY_NAME)
    before: list[Middleware] = []
    after: list[Middleware] = []
    side = before
    for part in stack.split():
        when = _wanted(draft, part, specs) if is_top or part not in _ONLY_AT_THE_TOP else NEVER
        if part == "*":
            side = after
        elif when is not NEVER:
            middleware = replace(_standard(draft, part), when=when)
            if part == "SubAgent" and draft.reader.bodies:
                middleware.named_tools["task"] = _delegation(draft, specs)
            if replaces and middleware.name in own:
                substitute = own.pop(middleware.name)
                middleware = replace(substitute, when=when | substitute.when)
            side.append(middleware)
    whole = [*before, *own.values(), *after]
    return assemble(draft, whole, draft.argument(1, "tools"), _DEEP_STATE)


def _wanted(draft: Draft, part: str, specs: Specs) -> Guard:
    if part in _OPTIONAL:
        return draft.given(draft.argument(None, _OPTIONAL[part]))
    if part == "HumanInTheLoop":
        return draft.py.truth(draft.argument(None, "interrupt_on")) | _guards_files(draft)
    if part == "AsyncSubAgent":
        return ALWAYS if any("graph_id" in spec for _, spec in specs) else NEVER
    return ALWAYS


def _guards_files(draft: Draft) -> Guard:
    """A file permission in the mode "interrupt" holds the file tools for approval."""
    permissions = draft.argument(None, "permissions")
    when = NEVER
    for item in (
        draft.py.items(permissions, draft.site) if draft.given(permissions) is ALWAYS else ()
    ):
        rule = draft.py.force(item.value)
        if isinstance(rule, v.Made) and draft.py.text(rule.call.get(None, "mode")) == "interrupt":
            when |= item.when
            draft.doubt("tools", rule, "an approval rule")
    return when


def _standard(draft: Draft, part: str) -> Middleware:
    kind = f"{part}Middleware"
    package = "deepagents" if kind in MIDDLEWARE["deepagents"] else "langchain"
    taken = "backend" if part == "Filesystem" else "interrupt_on"
    passed = {taken: draft.argument(None, taken)}
    return builtin(draft, package, kind, Call([], passed, draft.site))


def _subagents(draft: Draft) -> Specs:
    """When each is there, and its fields. One that cannot be read is `{None: what it is}`."""
    py, specs = draft.py, Specs()
    for guard, listed in py.options(draft.argument(None, "subagents")):
        for item in py.items(listed, draft.site) if draft.given(listed) is not NEVER else ():
            for then, spec in py.options(item.value):
                specs.append((guard & item.when & then, _fields(draft, spec)))
    return specs


def _fields(draft: Draft, spec: Value) -> Spec:
    if isinstance(spec, v.Made) and spec.maker.key.endswith("SubAgent"):
        return dict(spec.call.kwargs.items())
    if isinstance(spec, v.Table):
        return {draft.py.text(key): item.value for key, item in draft.py.entries(spec, draft.site)}
    return {None: spec}


def _delegation(draft: Draft, specs: Specs) -> Body:
    """The `task` tool, which runs the subagent that the model names as a subgraph."""
    py, place = draft.py, draft.site.place
    skills = {"skills": draft.argument(None, "skills")}
    named: dict[str, Specs] = {_GENERAL: [(ALWAYS, dict(skills.items()))]}
    unread: list[Value] = []
    for when, spec in specs:
        name = py.text(spec.get("name", MISSING))
        if name is None or None in spec:
            unread += spec.values()
        elif "graph_id" not in spec:  # a later one takes the place of an earlier one
            earlier = [] if when is ALWAYS else named.get(name, [])
            named[name] = [(when, spec), *earlier]
    steps: list[Step] = []
    for name, when, spec in ((key, *case) for key, cases in named.items() for case in cases):
        if shape := _subagent(draft, spec):
            chosen = Op("==", (Item(INPUT, Constant("subagent_type")), Constant(name)))
            if condition := py.only_if(when.given(py.path)):
                chosen = Op("and", (chosen, Opaque(condition)))
            run = RunGraph("result", shape, Opaque("description"), place)
            steps.append(Branch(chosen, (run, Return(Var("result")))))
        else:
            unread += spec.values()
    if unread:
        steps.append(Unfollowed("", py.digest(*unread), (INPUT,), True, place))
    return (*steps, Return(Opaque("no such subagent")))


def _subagent(parent: Draft, spec: Spec) -> Shape | None:
    if "runnable" in spec:
        return parent.reader.shape(spec["runnable"])
    arguments = {name: parent.argument(None, name) for name in _INHERITED}
    arguments["tools"] = parent.argument(1, "tools")
    arguments |= {name: value for name, value in spec.items() if name}
    return _shape(Draft(parent.reader, Call([], arguments, parent.site)), is_top=False)


MODELS: Mapping[str, Model] = {
    "deepagents.create_deep_agent": lambda py, call: compiled(py, DeepAgent(py, call), call),
}
