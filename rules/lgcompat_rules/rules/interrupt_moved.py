from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.switches import outline
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.resuming import Routine, edited_routines
from lgcompat_rules.simulate.events import Event
from lgcompat_rules.simulate.node_summary import label
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.values import origin


def changes(transition: Transition) -> Iterator[Change]:
    moved = {name for _, name in transition.moved_side_effects}
    for routine in edited_routines(transition):
        before, after = routine.events("ask")
        old, new = [label(event) for event in before], [label(event) for event in after]
        values = [[origin(event.value) for event in side] for side in (before, after)]
        shuffled = values[0] != values[1][: len(old)] and sorted(values[0]) == sorted(values[1])
        paths = [[outline(event)[::3] for event in side] for side in (before, after)]
        pairs = zip(old, new, strict=False)
        displaced = len(new) < len(old) or any(
            a != b and (len(old) != len(new) or a in new or b in old or {a, b} & moved)
            for a, b in pairs
        )
        preceded = _is_preceded(*routine.runs)
        guarded = paths[0] != paths[1][: len(old)] or (old and routine.is_switched)
        if not (displaced or shuffled or preceded or guarded):
            if len(new) > len(old) > 0:
                yield _appended(routine, after[len(old) :])
            continue
        reroutes = (displaced or shuffled) and not routine.tool
        differing = [
            event for index, event in enumerate(after) if old[index:][:1] != [label(event)]
        ]
        yield Change(
            subject=routine.subject,
            message=f"The `interrupt()` calls in {routine.title} no longer come in the same order."
            if displaced or shuffled or preceded
            else f"The `interrupt()` calls in {routine.title} now depend on other conditions.",
            consequence="Answers are matched by position, so one would reach the wrong question, "
            "or none.",
            fix="Keep the existing calls and their order. Ask new questions after them, or in a "
            "new node.",
            judge=partial(_judge, routine, reroutes),
            place=routine.place(differing or after),
            needs=routine.needs,
            inflow=True,
            speculative=not (displaced or shuffled),
            reroutes_finished=reroutes,
        )


def _judge(routine: Routine, reroutes: bool, context: ThreadContext) -> Iterator[Harm]:
    yield from routine.judge("interrupt", "leftover")(context)
    if reroutes and context.position.finished and context.root.base.takes_turns:
        yield Harm("rerouted", certain=False)  # its next turn will be asked in another order


def _appended(routine: Routine, added: list[Event]) -> Change:
    judge = routine.judge("leftover")
    return Change(
        subject=routine.subject,
        message=f"A new `interrupt()` call follows the others in {routine.title}.",
        consequence="A thread that failed there would, on its retry, give its last answer to the "
        "new question without asking.",
        fix="Ask the new question in a node of its own, or retry the failed threads first.",
        judge=lambda context: judge(context) if context.thread.state == "failed" else (),
        place=routine.place(added),
        needs=routine.needs,
        inflow=True,
        speculative=True,
    )


def _is_preceded(base: Run, head: Run) -> bool:
    """Whether a new question or subgraph comes ahead of one that a thread can be waiting in."""
    old, new = (
        [(e.kind, e.slot) for e in run.events if e.kind in ("ask", "graph")] for run in (base, head)
    )
    return len(new) > len(old) and old != new[: len(old)]


RULE = Rule(
    name="interrupt-moved",
    summary="`interrupt()` calls are reordered, inserted or removed before a thread's question.",
    breaks="A resumed node, tool or entrypoint starts again from its first line, and its stored "
    "answers are handed to its `interrupt()` calls by position alone. If the calls up to the "
    "open question differ, an answer reaches the wrong question or is never read. A call added "
    "after the others harms only a thread that failed there after an answer sent with no "
    "interrupt id: its retry hands that answer to the new call too.",
    example="""\
 day = interrupt("Which day?")
+parking = interrupt("Is parking needed?")
 hour = interrupt("Which hour?")""",
    safe_way="Ask new questions in a node of their own, or after the existing ones if no "
    "failed thread waits there. To reorder them, add a new node and keep the old one until its "
    "threads have gone.",
    changes=changes,
    effect="misdelivered",
)
