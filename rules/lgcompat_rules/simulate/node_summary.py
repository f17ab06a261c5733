"""What a node does for any thread at all: its run with every value unknown."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from lgcompat_rules.model import body as ir
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import Class
from lgcompat_rules.model.shape import START, Node, Router, Shape
from lgcompat_rules.simulate.blank_runs import Code, blank_run, code_of
from lgcompat_rules.simulate.events import Event, Guards
from lgcompat_rules.simulate.outcome import Outcome, Way, library_outcomes, outcomes, routes
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.values import (
    ABSENT,
    ARGUMENTS,
    COMMAND,
    SEND,
    STATE,
    ListValue,
    OneOf,
    Path,
    RecordValue,
    Value,
    either,
    is_more,
    options,
    origin,
    seq,
    sources,
    sources_of,
    wording,
)


def label(event: Event) -> str:
    """Tells one question or side effect from another, wherever its code has moved."""
    if event.label is None:
        event.label = _label(event)
    return event.label


def _label(event: Event) -> str:
    match event.step:
        case ir.Ask():
            return f"ask {wording(event.value, 8, through=True)}"
        case ir.Outside(name=name, kind="effect" | "network"):
            return f"{name} {wording(event.value)}"
        case ir.Unfollowed():
            return "unfollowed "
    return ""


@dataclass(frozen=True)
class NodeSummary:
    node: Node
    shape: Shape
    routers: tuple[Router, ...]
    classes: Mapping[str, Class]

    @cached_property
    def code(self) -> Code:
        return code_of(self.node.body or ())

    @cached_property
    def wrappers(self) -> list[Code]:
        return [code_of(body) for body in self.node.wrappers]

    @cached_property
    def tools(self) -> Mapping[str, Code]:
        return {name: code_of(body) for name, body in self.node.tools.items() if body}

    @cached_property
    def run(self) -> Run:
        return blank_run(None) if self.node.body is None else self.code.run(self.classes)

    @cached_property
    def router_runs(self) -> tuple[Run, ...]:
        return tuple(blank_run(router.body, self.classes) for router in self.routers)

    @cached_property
    def subgraphs(self) -> list[Shape]:
        found = (shape for code in (self.code, *self.tools.values()) for shape in code.subgraphs)
        return list({id(shape): shape for shape in found}.values())

    def subgraph_at(self, position: int) -> Shape | None:
        """The one that it calls at this position, if that is the same on every run."""
        calls = [event for event in self.run.events if event.kind == "graph"][: position + 1]
        if len(calls) <= position or any(call.guards or len(call.slot) > 1 for call in calls):
            return None
        assert isinstance(calls[-1].step, ir.RunGraph)
        return calls[-1].step.graph

    @cached_property
    def _labels(self) -> Mapping[int, list[str]]:
        """By the id of the step, one for each of its turns in a loop."""
        found: dict[int, list[str]] = {}
        for event in self.run.events:
            found.setdefault(id(event.step), []).append(label(event))
        return found

    def label_of(self, event: Event) -> str:
        """The same for every thread, whatever data has found its way into the wording."""
        known = self._labels.get(id(event.step), [""])
        return own if len(known) > 1 and (own := label(event)) in known else known[0]

    @cached_property
    def side_effects(self) -> tuple[str, ...]:
        """The labels of all that the world can notice of this node."""
        if self.node.body is not None:
            return tuple(dict.fromkeys(filter(None, map(label, self.run.events))))
        acts = self.node.tools or self.node.approvals or self.shape.kind != "agent"
        return ("library ",) if acts and self.node.name != START else ()

    @cached_property
    def tasks(self) -> Mapping[str, str]:
        """By the label of a side effect, the `@task` that does it."""
        events = self.run.events
        names = {e.slot: e.step.name for e in events if isinstance(e.step, ir.RunTask)}
        return {label(e): names[e.slot[:-1]] for e in events if len(e.slot) > 1}

    @cached_property
    def outcomes(self) -> tuple[tuple[Outcome, Guards], ...]:
        if self.node.body is None:
            return tuple((outcome, ()) for outcome in library_outcomes(self.node))
        return tuple(
            (outcome, guards)
            for value, guards in self.run.returns
            for outcome in outcomes(value, self.node, self.shape, self.run)
        )

    @cached_property
    def ways(self) -> tuple[tuple[Way, Guards], ...]:
        """Where its commands and routers may send a thread, and under which tests."""
        routed = (
            (way, guards)
            for router, run in zip(self.routers, self.router_runs, strict=True)
            for value, guards in run.returns
            for way in routes(value, router, self.shape, run)
        )
        commanded = ((outcome.way, guards) for outcome, guards in self.outcomes if outcome.way)
        return (*commanded, *routed)

    @cached_property
    def written(self) -> Mapping[str, frozenset[int]]:
        """By key, the origins of the values that it may write."""
        found: dict[str, frozenset[int]] = {}
        for outcome, _ in self.outcomes:
            for key, value in outcome.update.items():
                found[key] = found.get(key, frozenset()) | {origin(value)}
        return found

    @cached_property
    def writes_unknown(self) -> bool:
        return any(outcome.open for outcome, _ in self.outcomes)

    @cached_property
    def reads(self) -> Mapping[Path, Place | None]:
        """Reads that fail on data of another shape, its routers' and its tools' too."""
        reads = (entry for run in self.runs for entry in run.reads.items())
        return {path: place for path, place in reads if path[0] != ARGUMENTS}

    def tool_run(self, tool: str) -> Run:
        return self.tools[tool].run(self.classes, tool)

    @cached_property
    def tools_near_state(self) -> list[str]:
        """Those that may read or write it. The others are most of a project's code."""
        classes = self.classes.values() if self.tools else ()
        validators = (code_of(v.body) for known in classes for v in known.validators if v.body)
        harmless = all(code.keeps_off_state for code in validators)
        return [n for n, code in self.tools.items() if not (harmless and code.keeps_off_state)]

    @cached_property
    def stateful_tools(self) -> Mapping[str, Run]:
        """The tools that read the graph's state."""
        runs = ((name, self.tool_run(name)) for name in self.tools_near_state)
        return {name: run for name, run in runs if state_keys(frozenset(run.touched))}

    @cached_property
    def tool_writes(self) -> Mapping[str, Value]:
        """What its tools may write to the state, with a `Command`."""
        runs = map(self.tool_run, self.tools_near_state)
        returned = (option for run in runs for value, _ in run.returns for option in options(value))
        commands = (
            value for value in returned if isinstance(value, RecordValue) and value.ref == COMMAND
        )
        updates = (
            option for command in commands for option in options(command.fields.get("update"))
        )
        found: dict[str, Value] = {}
        for update in (update for update in updates if isinstance(update, RecordValue)):
            for key, value in update.fields.items():
                found[str(key)] = either([found.get(str(key), ABSENT), value], limit=64)
        return found

    @cached_property
    def _callback_runs(self) -> tuple[Run, ...]:
        """Of the project's code to which a library's node hands the state."""
        wrappers = (code.run(self.classes) for code in self.wrappers)
        return (*wrappers, *self.stateful_tools.values())

    @cached_property
    def runs(self) -> tuple[Run, ...]:
        """Of all the code that is given the state when this node runs."""
        return (*self._callback_runs, *self.router_runs, self.run)

    @cached_property
    def touched(self) -> frozenset[Path]:
        return frozenset().union(*(run.touched for run in self.runs))

    @cached_property
    def choices(self) -> tuple[Value, ...]:
        """The values that decide where a thread goes next."""
        found: list[Value] = []
        for run in self.router_runs:
            found += [*run.tests, *(name for value, _ in run.returns for name in node_names(value))]
        returned = (option for value, _ in self.run.returns for option in options(value))
        commands = [
            value for value in returned if isinstance(value, RecordValue) and value.ref == COMMAND
        ]
        if gotos := [goto for command in commands if (goto := command.fields.get("goto"))]:
            found += [*self.run.tests, *node_names(seq(gotos))]
        return tuple(value for value in found if sources(value))

    @cached_property
    def route_keys(self) -> frozenset[str]:
        """The keys from which it may take the name of the next node, with no path map between."""
        unmapped = (
            r for to, r in zip(self.routers, self.router_runs, strict=True) if not to.targets
        )
        routed = (value for run in unmapped for value, _ in run.returns)
        returned = (option for value, _ in self.run.returns for option in options(value))
        commands = (value for value in returned if isinstance(value, RecordValue | ListValue))
        return state_keys(sources_of(node_names(seq((*routed, *commands)))))

    @cached_property
    def tested(self) -> frozenset[str]:
        """The keys whose values decide what it does or where a thread goes next."""
        values = (*self.run.tests, *self.choices)
        return state_keys(frozenset().union(*map(sources, values)))


def node_names(route: Value) -> list[Value]:
    """The parts of a route that name nodes, without payloads and updates."""
    if isinstance(route, RecordValue):
        part = {COMMAND: "goto", SEND: "node"}.get(route.ref)
        return node_names(route.fields.get(part) if part else None)
    if isinstance(route, ListValue | OneOf):
        parts = route.items if isinstance(route, ListValue) else route.options
        return [name for part in parts if not is_more(part) for name in node_names(part)]
    return [route]


def state_keys(paths: frozenset[Path]) -> frozenset[str]:
    return frozenset(str(path[1]) for path in paths if len(path) > 1 and path[0] == STATE)
