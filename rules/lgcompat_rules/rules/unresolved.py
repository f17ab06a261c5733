from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.slots import hidden_pauses
from lgcompat_rules.diff.switches import conditions
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model import body as ir
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import START, Doubt
from lgcompat_rules.model.thread import HIDDEN, Needs
from lgcompat_rules.resuming import Routine, edited_routines
from lgcompat_rules.simulate.data import is_empty
from lgcompat_rules.simulate.events import Event
from lgcompat_rules.simulate.forecast import MAX_TASKS
from lgcompat_rules.simulate.position import task_at
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.supersteps import MAX_MIXTURES
from lgcompat_rules.simulate.tool_calls import needs_for_calls, open_calls

_CONSEQUENCE = "Harm to a thread that depends on that part can be neither shown nor ruled out."
_TOO_MANY_ROUTES = Change(
    subject="routes",
    message=f"The routes ahead of some threads pass the limit of {MAX_TASKS:,} tasks, "
    f"or of {MAX_MIXTURES} outcomes for each parallel task.",
    consequence="Harm beyond the routes that were followed cannot be ruled out.",
    fix="Make the edits that the other findings show, or check those threads and accept this one.",
    judge=lambda context: [Harm("skipped", certain=False)] if context.exhausted else [],
    speculative=True,
    fallback=True,
    doubt=True,
    incidental=True,
)


def changes(transition: Transition) -> Iterator[Change]:
    base = transition.base
    needs = {
        "nodes": Needs(),
        "keys": Needs(every_key=True),
        "edges": Needs(),
        "tools": needs_for_calls(base),
    }
    for part in needs:
        # Only what base could not be read for can hold a thread unseen. The rest has its own rules.
        doubts = transition.new_doubts(part)
        if doubts and (part == "edges" or any(doubt in base.shape.doubts for doubt in doubts)):
            yield _doubted(transition, part, doubts[0], needs[part])
    if not transition.path:
        yield _TOO_MANY_ROUTES
    for routine in edited_routines(transition):
        yield from _in_unfollowed_code(routine)


def _in_unfollowed_code(routine: Routine) -> Iterator[Change]:
    before, after = map(_hiding, routine.runs)
    old, new = ([code for code, _ in hidden_pauses(side)] for side in (before, after))
    same_conditions = [*map(conditions, before)] == [*map(conditions, after)]
    if old != new or not all(run.whole for run in routine.runs):
        changed = [event for event, code in zip(after, new, strict=True) if code not in old]
        yield _unfollowed(routine, "has changed", changed)
    elif hidden_pauses(before) != hidden_pauses(after):
        yield _unfollowed(routine, "gets other arguments", after)
    elif not same_conditions or (old and routine.is_switched):
        yield _unfollowed(routine, "runs under other conditions", after)


def _hiding(run: Run) -> list[Event]:
    """A function that has already been followed into itself hides nothing in its further calls."""
    return [
        event
        for event in run.events
        if isinstance(step := event.step, ir.Unfollowed) and step.may_pause
        if step.digest != ir.RECURSION or len(set(event.chain)) == len(event.chain)
    ]


def _unfollowed(routine: Routine, how: str, calls: list[Event]) -> Change:
    return Change(
        subject=routine.subject,
        message=f"Code that {routine.title} calls {how}, and lgcompat cannot follow it to see "
        "whether it pauses.",
        consequence=_CONSEQUENCE,
        fix="Call `interrupt()` and subgraphs directly, or through plain functions of the "
        "project. Or try copies of the threads with `lgcompat check --rehearse`.",
        judge=routine.judge("unfollowed"),
        place=routine.place(calls),
        needs=routine.needs,
        speculative=True,
        doubt=True,
    )


def _doubted(transition: Transition, part: str, doubt: Doubt, needs: Needs) -> Change:
    in_head = doubt in transition.head.shape.doubts
    return Change(
        subject=part,
        message=f"The change touches {quoted(part)} that lgcompat cannot resolve: {doubt.reason}.",
        consequence=_CONSEQUENCE,
        fix=doubt.remedy[:1].upper() + doubt.remedy[1:].rstrip(".") + ".",
        judge=partial(_judge, transition, part),
        place=doubt.place if in_head else transition.head.shape.place,
        needs=needs,
        doubt=True,
    )


def _judge(transition: Transition, part: str, context: ThreadContext) -> Iterator[Harm]:
    base, head = transition.base, transition.head
    effect = Harm("lost" if part == "keys" else "skipped", certain=False)
    for position, frame in context.at(transition):
        if position.finished:
            continue
        if part == "nodes":
            waiting = position.queued.union(work.node for work in position.works) - {START}
            depends = bool(waiting - base.shape.nodes.keys() - head.shape.nodes.keys())
        elif part == "keys" and frame.values is not HIDDEN:
            unread = frame.values.keys() - base.shape.keys.keys() - head.shape.keys.keys()
            depends = any(not is_empty(frame.values[key]) for key in unread)
        elif part == "tools":
            calls = [open_calls(frame, base, task_at(frame, w.index)) for w in position.works]
            approving = any(w.state == "paused" for w in position.works)
            depends = any(
                found is None or any(approving or call.name not in head.tools for call in found)
                for found in calls
            )
        else:
            depends = True
        if depends:
            yield effect


RULE = Rule(
    name="unresolved",
    summary="The change touches a part of the graph that lgcompat cannot read.",
    breaks="lgcompat never runs code, so names that come from a database or a request are beyond "
    "it. While such a part stays the same, it is no change. When it changes and a thread in "
    "flight depends on it, harm can be neither shown nor ruled out, and the verdict is unknown.",
    example="""\
-for name in load_steps("v1"):
+for name in load_steps("v2"):
     builder.add_node(name, run_step)""",
    safe_way="Write the names in the source, as constants or a table. Or check the threads "
    "yourself, and accept the finding.",
    changes=changes,
    effect="skipped",
)
