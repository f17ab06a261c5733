"""A resumed task starts again from its first line, and is handed what was saved by position.

This runs its body under both versions and finds where those positions no longer line up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property

from lgcompat_rules.change import Harm
from lgcompat_rules.diff.sides import figures_differ
from lgcompat_rules.diff.slots import (
    Cause,
    ReplayMismatches,
    answered_twice,
    counterpart,
    hidden_pauses,
    in_doubt,
    intercepts,
    is_moved,
    is_new_task,
    questions_in,
    subgraph_mismatches,
    task_mismatches,
    task_name,
)
from lgcompat_rules.diff.switches import has_alternatives, open_tests, questions, switches
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model import body as ir
from lgcompat_rules.model.schema import ANY, Type
from lgcompat_rules.simulate.access import Setting
from lgcompat_rules.simulate.data import UNPROVEN
from lgcompat_rules.simulate.events import NONDETERMINISTIC, Event, Slot
from lgcompat_rules.simulate.given import FetchedParts, Replayed
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import lift
from lgcompat_rules.simulate.node_summary import label
from lgcompat_rules.simulate.position import Position, Work
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.validation import Classes, accepts
from lgcompat_rules.simulate.values import ANSWER, RESULT, Value, origin, sources, stored

MAX_WORLDS = 64
_GRAVEST = Harm("misdelivered")


class _Saved:
    """Every answer and every task's result."""

    def __contains__(self, root: object) -> bool:
        return isinstance(root, tuple) and root[0] in (ANSWER, RESULT)


_SAVED = _Saved()


@dataclass(frozen=True)
class Replay:
    transition: Transition
    position: Position
    work: Work
    bodies: tuple[ir.Body, ir.Body]
    # For each side, the body's input, and the state that a tool is handed beside it.
    given: tuple[tuple[Value, Value], tuple[Value, Value]]
    lens: Lens
    evidence: FetchedParts
    is_switched: bool  # some test decides a pause by way of a value, and not alike on both sides

    @cached_property
    def _switches(self) -> frozenset[int]:
        return frozenset(switches(self._runs) if self.is_switched else ())

    def mismatches(self) -> ReplayMismatches:
        """Certain when every account of the thread's past leads to them."""
        worlds = list(self._worlds({}, [MAX_WORLDS], by_chance=False))
        if not worlds:  # base's code, as read, does not explain the pause
            base, head = self._runs({})
            worlds = [(self._compare(base, head, base.events), False), ({}, False)]
        found: dict[Cause, Harm] = {}
        for mismatches, by_chance in worlds:
            for cause, harm in mismatches.items():
                always = all(other for other, _ in worlds)
                if not always:
                    harm = replace(
                        harm, certain=False, weight="review" if by_chance else harm.weight
                    )
                if cause not in found or (harm.blocks and not found[cause].blocks):
                    found[cause] = harm
        return {**found, **self._leftover()}

    def _leftover(self) -> ReplayMismatches:
        """A retry brings no answer, so the last bare one goes to the first question without one."""
        if self.work.state != "failed":
            return {}
        base, head = self._runs({})
        left = base.truth(stored(("bare answer",), lambda root: root.bare_answer))
        asks = [e for e in head.events if e.kind == "ask" and not counterpart(base, e)]
        new = [event for event in asks if not self._is_spared(event, base, head, base.events)]
        rivals = [e for e in base.events if e.kind == "ask" and not self._is_saved(e)]
        taken = self.work.answers is not None and any(not event.guards for event in rivals)
        if left is False or taken or not new:
            return {}
        return {"leftover": Harm("misdelivered", bool(left) and not (rivals or new[0].guards))}

    def _runs(self, assumed: Mapping[int, bool]) -> tuple[Run, Run]:
        def run(side: int, saved: Replayed) -> Run:
            previous = self.evidence.previous(self.position)
            graph = (self.transition.base, self.transition.head)[side]
            runner = Run(self.lens, Setting(graph.classes, _SAVED), assumed=assumed, saved=saved)
            given, runner.injected = self.given[side]
            return runner.of(self.bodies[side], given, previous)

        saved = Replayed(self.evidence, self.position, self.work, any_name=True)
        base = run(0, saved)
        names = {event.slot: task_name(event) for event in base.events if event.kind == "task"}
        return base, run(1, replace(saved, names=names, any_name=False))

    def _worlds(
        self, assumed: dict[int, bool], budget: list[int], by_chance: bool
    ) -> Iterator[tuple[ReplayMismatches, bool]]:
        """Tries both sides of each undecided test that comes before the point of resuming."""
        base, head = self._runs(assumed)
        pasts = self._pasts(base)
        latest = max((base.events.index(past[-1]) for past in pasts if past), default=None)
        last = None if latest is None else counterpart(head, base.events[latest])
        reach = (latest, None if last is None else head.events.index(last))
        tests = [
            test
            for run, end in zip((base, head), reach, strict=True)
            for index, test in run.forks
            if (end is None or index <= end) and origin(test) not in assumed
        ]
        # A switch goes first, since it settles tests that would otherwise be guessed.
        switch = self._next_switch(base, head, tests, assumed)
        if (switch or tests) and budget[0] > 0 and pasts != [[]]:
            budget[0] -= 1
            by_chance |= not switch and NONDETERMINISTIC in sources(tests[0])
            tried = origin(switch or tests[0])
            for truth in (True, False):
                yield from self._worlds({**assumed, tried: truth}, budget, by_chance)
        else:
            yield from ((self._compare(base, head, past), by_chance) for past in pasts)
            if switch:  # the two sides may only look alike
                yield from ((in_doubt(past), False) for past in pasts)

    def _next_switch(
        self, base: Run, head: Run, tests: Sequence[Value], assumed: Mapping[int, bool]
    ) -> Value:
        """None once no open test and no question has alternatives left."""
        left = self._switches - assumed.keys()
        if not (left and has_alternatives([*tests, *questions((base, head))])):
            return None
        return next((t for run in (base, head) for t in open_tests(run) if origin(t) in left), None)

    def _pasts(self, base: Run) -> list[list[Event]]:
        """Each stretch of base's events that the thread may have been through."""
        work, events = self.work, base.events
        if work.calls is not None and work.inner is not None and work.answers is not None:
            saved = [index for index, event in enumerate(events) if self._is_saved(event)]
            asked = {event.slot for event in events if event.kind == "ask"}
            if all(slot in asked for slot in _waiting(work)):
                return [events[: saved[-1] + 1] if saved else []]
            points = [index for index, event in enumerate(events) if event.may_hide_pause]
        elif work.state != "paused":
            points = [-1, *(i for i, event in enumerate(events) if event.kind != "outside")]
        else:
            points = [index for index, event in enumerate(events) if self._may_wait_at(event, base)]
        return [events[: point + 1] for point in points]

    def _is_saved(self, event: Event) -> bool:
        caller, index = self.work.call(event.slot[:-1]), event.slot[-1]
        if caller is None:
            return False
        if event.kind == "ask":
            return index < (caller.answers or 0) or event.slot in _waiting(self.work)
        held = caller.calls if event.kind == "task" else caller.inner
        return event.kind in ("task", "graph") and index in (held or {})

    def _may_wait_at(self, event: Event, base: Run) -> bool:
        work = self.work
        running = [index for index, inner in (work.inner or {}).items() if not inner.finished]
        if running:
            return event.kind == "graph" and (len(event.slot) > 1 or event.slot[0] in running)
        shown = self.evidence.of_task(self.position, work, (), ("question",), lambda t: t.question)
        if event.kind != "ask":
            asks_itself = work.answers is not None and base.presence(shown)
            return event.may_hide_pause or (event.kind == "graph" and not asks_itself)
        counted = work.answers is None or len(event.slot) > 1 or event.slot[0] == work.answers
        return counted and base.truth(base.operate("==", [event.value, shown])) is not False

    def _compare(self, base: Run, head: Run, past: Sequence[Event]) -> ReplayMismatches:
        mismatches: dict[Cause, Harm] = {}
        shown = self.work.calls is not None and self.work.inner is not None
        for event in past:
            waits = event is past[-1] and self.work.state == "paused"
            done = any(self._finished(event.slot[:n], past) for n in range(1, len(event.slot)))
            if done or (shown and event.kind != "unfollowed" and not self._is_saved(event)):
                continue
            if event.kind == "ask":
                gravest = mismatches.get("interrupt") == _GRAVEST
                mismatches |= self._ask(event, base, head, waits)
                if gravest:
                    mismatches["interrupt"] = _GRAVEST
            elif event.kind == "task" and mismatches.get("task") != _GRAVEST:
                mismatches |= task_mismatches(event, base, head, self._finished(event.slot, past))
            elif event.kind == "graph":
                is_open = waits or self._is_inside(event)
                mismatches |= subgraph_mismatches(event, base, head, is_open)
        end = counterpart(head, past[-1]) if past else None
        reached = head.events[: head.events.index(end) + 1] if end else head.events
        if end and self.work.state == "paused" and not mismatches.keys() - {"wording", "figures"}:
            live = [e for e in reached if not self._is_spared(e, base, head, past)]
            if early := next((event for event in live if intercepts(event, past)), None):
                harm = Harm("misdelivered", certain=questions_in(early) > 0)
                mismatches["interrupt" if early.kind == "ask" else "subgraph"] = harm
            elif anew := [event for event in live if is_new_task(event, past)]:
                mismatches |= answered_twice(end, head, anew)
        followed = base.whole and head.whole and hidden_pauses(past) == hidden_pauses(reached)
        if past and not followed:
            mismatches["unfollowed"] = Harm("misdelivered", certain=False)
        for failure in head.failures:
            if failure not in base.failures and failure.path[0] in (ANSWER, RESULT):
                cause: Cause = "answer" if failure.path[0] == ANSWER else "result"
                mismatches[cause] = Harm("crash", certain=not failure.hidden)
        return mismatches

    def _is_inside(self, call: Event) -> bool:
        """Whether a subgraph's run is still open, as at one of its breakpoints."""
        caller = self.work.call(call.slot[:-1])
        inner = (caller.inner or {}).get(call.slot[-1]) if caller else None
        return inner is not None and not inner.finished

    def _is_spared(self, event: Event, base: Run, head: Run, past: Sequence[Event]) -> bool:
        """Whether it lies in a task of head whose saved result is found, so that it never runs."""
        return any(
            task.kind == "task"
            and event.slot[:-1][: len(task.slot)] == task.slot
            and task_name(counterpart(base, task)) == task_name(task)
            and self._finished(task.slot, past)
            for task in head.events
        )

    def _finished(self, slot: Slot, past: Sequence[Event]) -> bool:
        if self.work.calls is None:  # then all have, but those that it waits in
            return past[-1].slot[:-1][: len(slot)] != slot
        call = self.work.call(slot)
        return call is not None and not call.open

    def _ask(self, old: Event, base: Run, head: Run, waits: bool) -> ReplayMismatches:
        new = counterpart(head, old)
        if new is None:
            return {"interrupt": Harm("skipped")}
        if is_moved(old, new, base, head, lambda event: origin(event.value)) or (
            label(old) != label(new) and self._asked_elsewhere(old, new, base, head)
        ):
            return {"interrupt": Harm("misdelivered")}
        mismatches: dict[Cause, Harm] = {}
        if label(old) != label(new):
            counts = {sum(event.kind == "ask" for event in run.events) for run in (base, head)}
            similar = SequenceMatcher(None, label(old), label(new)).ratio() > 0.6
            if len(counts) > 1 and not similar:
                return {"interrupt": Harm("misdelivered", certain=False)}
            mismatches["wording"] = Harm("misdelivered", certain=False, weight="review")
        if figures_differ(old.value, new.value, self.lens, "wording" in mismatches):
            mismatches["figures"] = Harm("misdelivered", certain=False)
        assert isinstance(old.step, ir.Ask) and isinstance(new.step, ir.Ask)
        if new.step.answer and not waits:
            answer = Replayed(self.evidence, self.position, self.work).answer(old.slot)
            sides = (old.step.answer, self.transition.base), (new.step.answer, self.transition.head)
            before, after = (
                head.truth(lift((id(graph), schema), _acceptance(schema, graph.classes), answer))
                for schema, graph in sides
            )
            if not after and (after is False or old.step.answer != new.step.answer or before):
                mismatches["answer"] = Harm("crash", certain=after is False)
        return mismatches

    def _asked_elsewhere(self, old: Event, new: Event, base: Run, head: Run) -> bool:
        moved = {name for _, name in self.transition.moved_side_effects}
        return is_moved(old, new, base, head, label) or bool(moved & {label(old), label(new)})


def _acceptance(schema: Type | None, classes: Classes) -> Callable[[object], object]:
    def accepted(answer: object) -> object:
        verdict = accepts(schema or ANY, answer, classes)
        return UNPROVEN if verdict is None else verdict

    return accepted


def _waiting(work: Work, within: Slot = ()) -> list[Slot]:
    """The slots of the questions that a task, or its `@task` calls, wait on."""
    calls = (work.calls or {}).items()
    deeper = [slot for index, call in calls for slot in _waiting(call, (*within, index))]
    busy = any(call.state == "paused" for _, call in calls) or any(
        not inner.finished for inner in (work.inner or {}).values()
    )
    return deeper if busy or work.state != "paused" else [(*within, work.answers or 0)]
