"""What the rules about replay share: the bodies that a resume runs again, and how each fares."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from lgcompat_rules.change import Harm
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.replay import Replay
from lgcompat_rules.diff.slots import Cause, ReplayMismatches, in_doubt
from lgcompat_rules.diff.switches import risks, switches
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model import body as ir
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.simulate.blank_runs import blank_run, code_of
from lgcompat_rules.simulate.events import Event
from lgcompat_rules.simulate.given import FetchedParts, node_input
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.node_summary import NodeSummary, state_keys
from lgcompat_rules.simulate.position import Position, Work, task_at
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.slices import pausing, unnamed
from lgcompat_rules.simulate.tool_calls import calls_ahead, needs_for_calls, open_calls
from lgcompat_rules.simulate.values import ARGUMENTS, Value, sources, stored


@dataclass(frozen=True, eq=False)
class Routine:
    """A node's or a tool's code, on both sides."""

    transition: Transition
    base: NodeSummary
    head: NodeSummary
    tool: str = ""

    @property
    def subject(self) -> str:
        return self.tool or self.base.node.name

    @property
    def title(self) -> str:
        return f"the tool {quoted(self.tool)}" if self.tool else quoted(self.head.node.name)

    @cached_property
    def bodies(self) -> tuple[ir.Body, ir.Body]:
        before, after = (
            (side.node.tools[self.tool] if self.tool else side.node.body) or ()
            for side in (self.base, self.head)
        )
        return before, after

    @cached_property
    def runs(self) -> tuple[Run, Run]:
        if not self.tool:
            return self.base.run, self.head.run
        sides = zip(self.bodies, (self.base, self.head), strict=True)
        before, after = (code_of(body).run(side.classes, self.tool) for body, side in sides)
        return before, after

    @cached_property
    def _slices(self) -> tuple[ir.Body, ir.Body] | None:
        """The steps that bear on a pause, unless they are the same on both sides."""
        old, new = map(pausing, self.bodies)
        base, head = self.base.classes, self.head.classes
        same_classes = all(base.get(name) == head.get(name) for name in code_of(old).names)
        return None if same_classes and unnamed(old) == unnamed(new) else (old, new)

    def _sliced_runs(self, assumed: Mapping[int, bool]) -> tuple[Run, Run]:
        sides = zip(self._slices or (), (self.base, self.head), strict=True)
        before, after = (blank_run(body, side.classes, self.tool, assumed) for body, side in sides)
        return before, after

    @cached_property
    def _catches_otherwise(self) -> bool:
        """Whether a changed setting decides what a `try` catches on the way to a pause."""
        before, after = map(risks, self._sliced_runs({})) if self._slices else ((), ())
        return before != after

    @cached_property
    def is_switched(self) -> bool:
        """Whether some test, once it is decided, makes the two sides pause differently."""
        found = switches(self._sliced_runs) if self._slices else ()
        return self._catches_otherwise or any(True for _ in found)

    def events(self, kind: str) -> tuple[list[Event], list[Event]]:
        before, after = ([e for e in run.events if e.kind == kind] for run in self.runs)
        return before, after

    def place(self, events: list[Event]) -> Place | None:
        places = (getattr(event.step, "place", None) for event in events)
        return next(filter(None, places), self.head.node.place)

    @cached_property
    def needs(self) -> Needs:
        if self.tool:
            read = frozenset(path for run in self.runs for path in run.touched)
            return needs_for_calls(self.transition.base) | Needs(keys=state_keys(read))
        if self.transition.base.shape.kind == "entrypoint":
            return Needs(keys=frozenset({"__start__", "__previous__"}), exchanges=True)
        asked = (e.value for run in self.runs for e in run.events if e.kind == "ask")
        shown = frozenset().union(*map(sources, asked))
        return Needs(keys=self.base.tested | self.head.tested | state_keys(shown), exchanges=True)

    def open_works(self, context: ThreadContext) -> Iterator[tuple[Position, Work, bool]]:
        """Its tasks that have started, and whether each is surely running this code."""
        for position, frame in context.at(self.transition):
            for work in position.works:
                # A task whose subgraph stands at a breakpoint has written nothing, but has started.
                untouched = work.state == "due" and not work.inner and not work.calls
                unstarted = untouched and context.thread.state == "paused"
                if work.node != self.base.node.name or not work.open or unstarted:
                    continue
                if not self.tool:
                    yield position, work, True
                    continue
                calls = open_calls(frame, position.graph, task_at(frame, work.index))
                if calls is None or any(call.name == self.tool for call in calls):
                    yield position, work, calls is not None and len(calls) == 1

    def judge(self, *causes: Cause) -> Callable[[ThreadContext], Iterator[Harm]]:
        def harms(context: ThreadContext) -> Iterator[Harm]:
            for position, work, sure in self.open_works(context):
                mismatches = self._mismatches(context, position, work)
                found = (mismatches[cause] for cause in causes if cause in mismatches)
                yield from (harm if sure else replace(harm, certain=False) for harm in found)

        return harms

    def _mismatches(
        self, context: ThreadContext, position: Position, work: Work
    ) -> ReplayMismatches:
        def replayed(lens: Lens, evidence: FetchedParts) -> ReplayMismatches:
            def given(side: NodeSummary, graph: GraphIndex) -> tuple[Value, Value]:
                name, state = side.node.name, evidence.state(position, graph)
                if not self.tool:
                    return evidence.given(position, work, graph, name, state), Run.injected
                calls = calls_ahead(position, evidence, lens) or ()
                own = [arguments for tool, arguments in calls if tool == self.tool]
                arguments = own[0] if len(own) == 1 else stored((ARGUMENTS, self.tool))
                return arguments, node_input(state, graph, name)

            inputs = given(self.base, self.transition.base), given(self.head, self.transition.head)
            sides = self.transition, position, work, self.bodies, inputs
            found = Replay(*sides, lens, evidence, self.is_switched).mismatches()
            if self._catches_otherwise and work.state == "paused":
                return {**in_doubt(self.runs[0].events), **found}
            return found

        return context.recall((self.transition, work, self.tool), replayed)


def edited_routines(transition: Transition) -> list[Routine]:
    """The same ones for every rule, so that each body is run once."""
    return transition.once(_edited)


def _edited(transition: Transition) -> Iterator[Routine]:
    for base, head in transition.kept:
        if base.node.body != head.node.body or _schemas_differ(transition, base, head):
            yield Routine(transition, base, head)
        for tool, body in base.node.tools.items():
            if head.node.tools.get(tool, body) != body:
                yield Routine(transition, base, head, tool)


def _schemas_differ(transition: Transition, base: NodeSummary, head: NodeSummary) -> bool:
    """The same code does something else with an answer if the class that it parses it by does."""
    if transition.base.classes == transition.head.classes:
        return False
    typed = any(isinstance(e.step, ir.Ask) and e.step.answer for e in base.run.events)
    return typed or base.run.trace.operations.keys() != head.run.trace.operations.keys()
