"""What the rules about replay share: the bodies that a resume runs again, and how each fares."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from lgcompat_rules import body as ir
from lgcompat_rules.change import Harm
from lgcompat_rules.finding import quoted
from lgcompat_rules.foresight.given import Evidence
from lgcompat_rules.foresight.lens import Lens
from lgcompat_rules.foresight.plan import Plan
from lgcompat_rules.foresight.position import Position, Work, task_at
from lgcompat_rules.foresight.run import Event, Run
from lgcompat_rules.foresight.script import Script, blank_run, label, state_keys
from lgcompat_rules.foresight.values import STATE, Value, origin, sources, stored
from lgcompat_rules.place import Place
from lgcompat_rules.replay import Cause, Replay, Slips
from lgcompat_rules.situation import Situation
from lgcompat_rules.thread import Needs
from lgcompat_rules.tool_calls import needs_for_calls, open_calls
from lgcompat_rules.transition import Transition


@dataclass(frozen=True, eq=False)
class Routine:
    """A node's or a tool's code, on both sides."""

    transition: Transition
    base: Script
    head: Script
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
        return blank_run(self.bodies[0]), blank_run(self.bodies[1])

    def events(self, kind: str) -> tuple[list[Event], list[Event]]:
        before, after = ([e for e in run.events if e.kind == kind] for run in self.runs)
        return before, after

    def place(self, events: list[Event]) -> Place | None:
        places = (getattr(event.step, "place", None) for event in events)
        return next(filter(None, places), self.head.node.place)

    @cached_property
    def needs(self) -> Needs:
        if self.tool:
            return needs_for_calls(self.transition.base)
        if self.transition.base.shape.kind == "entrypoint":
            return Needs(keys=frozenset({"__start__", "__previous__"}), exchanges=True)
        asked = (e.value for run in self.runs for e in run.events if e.kind == "ask")
        shown = frozenset().union(*map(sources, asked))
        return Needs(keys=self.base.tested | self.head.tested | state_keys(shown), exchanges=True)

    def open_works(self, situation: Situation) -> Iterator[tuple[Position, Work, bool]]:
        """Its tasks that have started, and whether each is surely running this code."""
        for position, frame in situation.at(self.transition):
            for work in position.works:
                # A task whose subgraph stands at a breakpoint has written nothing, but has started.
                untouched = work.state == "due" and not work.inner and not work.calls
                unstarted = untouched and situation.thread.state == "paused"
                if work.node != self.base.node.name or not work.open or unstarted:
                    continue
                if not self.tool:
                    yield position, work, True
                    continue
                calls = open_calls(frame, position.plan, task_at(frame, work.index))
                if calls is None or any(call.name == self.tool for call in calls):
                    yield position, work, calls is not None and len(calls) == 1

    def judge(self, *causes: Cause) -> Callable[[Situation], Iterator[Harm]]:
        def harms(situation: Situation) -> Iterator[Harm]:
            for position, work, sure in self.open_works(situation):
                slips = self._slips(situation, position, work)
                found = (slips[cause] for cause in causes if cause in slips)
                yield from (harm if sure else replace(harm, certain=False) for harm in found)
            if causes != ("wording",) and self._may_be_unseen(situation):
                yield Harm("misdelivered", certain=False)

        return harms

    def _may_be_unseen(self, situation: Situation) -> bool:
        """Whether a thread could be part of the way through it where the store shows no task."""
        hidden = any(not position.shown for position, _ in situation.at(self.transition))
        in_flight = not situation.position.finished
        return in_flight and (hidden or situation.may_be_within(self.transition))

    def _slips(self, situation: Situation, position: Position, work: Work) -> Slips:
        def replayed(lens: Lens, evidence: Evidence) -> Slips:
            def given(side: Script, plan: Plan) -> Value:
                if self.tool:
                    return stored((STATE,))
                state = evidence.state(position, plan)
                return evidence.given(position, work, plan, side.node.name, state)

            inputs = given(self.base, self.transition.base), given(self.head, self.transition.head)
            sides = self.transition, position, work, self.bodies, inputs
            return Replay(*sides, lens, evidence).slips()

        return situation.recall((self.transition, work, self.tool), replayed)


def edited_routines(transition: Transition) -> Iterator[Routine]:
    for base, head in transition.kept:
        if base.node.body != head.node.body or _schemas_differ(transition, base):
            yield Routine(transition, base, head)
        for tool, body in base.node.tools.items():
            if head.node.tools.get(tool, body) != body:
                yield Routine(transition, base, head, tool)


def _schemas_differ(transition: Transition, script: Script) -> bool:
    typed = any(isinstance(e.step, ir.Ask) and e.step.answer for e in script.run.events)
    return typed and transition.base.classes != transition.head.classes


def outline(event: Event) -> tuple[object, ...]:
    """What must stay the same for a saved answer or result to reach the same place."""
    guards = tuple((origin(test), truth) for test, truth in event.guards)
    return event.slot, label(event), getattr(event.step, "name", ""), guards
