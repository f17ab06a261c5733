from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model import body as ir
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.resuming import Routine, edited_routines
from lgcompat_rules.simulate.events import Event
from lgcompat_rules.simulate.node_summary import label
from lgcompat_rules.simulate.run import Run

_ACTS = {
    "clock": "reads the clock",
    "random": "draws a random value",
    "network": "uses the network",
    "effect": "has a side effect",
}


def changes(transition: Transition) -> Iterator[Change]:
    if transition.head.shape.kind != "entrypoint":
        return
    for routine in edited_routines(transition):
        sheltered = {label(event) for event in routine.runs[0].events if len(event.slot) > 1}
        before, calls = (_replayed(run, sheltered) for run in routine.runs)
        known = Counter(step.name for _, step in before)
        added = Counter(step.name for _, step in calls) - known
        if found := next((call for call in calls if call[1].name in added), None):
            event, step = found
            chain = " → ".join(map(quoted, (routine.head.node.name, *event.chain, step.name)))
            yield Change(
                subject=routine.subject,
                message=f"{routine.title} now {_ACTS[step.kind]} outside a task: {chain}.",
                consequence="Each resume runs that again, and a different result can take a "
                "thread down another path than the one it was on.",
                fix="Move the call into a `@task`, placed after the calls that threads have saved.",
                judge=partial(_judge, routine),
                place=step.place,
                may_block=False,
                inflow=True,
            )


def _replayed(run: Run, sheltered: set[str]) -> list[tuple[Event, ir.Outside]]:
    """The unsteady calls outside any task that come before a pause or a task.

    A plain side effect counts if base had it inside a task.
    """
    last = max((i for i, e in enumerate(run.events) if e.kind in ("ask", "task")), default=0)
    steps = ((event, event.step) for event in run.events[:last] if len(event.slot) == 1)
    outside = ((event, step) for event, step in steps if isinstance(step, ir.Outside))
    return [(e, step) for e, step in outside if step.kind != "effect" or label(e) in sheltered]


def _judge(routine: Routine, context: ThreadContext) -> Iterator[Harm]:
    for _ in routine.open_works(context):
        yield Harm("skipped", certain=False, weight="review")


RULE = Rule(
    name="replay-unstable",
    summary="An entrypoint uses the clock, randomness or the network outside a task.",
    breaks="Everything outside a task runs again on each resume. If it gives another result, the "
    "run can take another path and leave its saved work behind. Only a person can tell whether "
    "it will, so this warns and shows the chain of calls.",
    example="""\
 @entrypoint()
 def booking(request):
+    if time.time() > request["hold_until"]:
+        return "expired"
     interrupt("Are the dates right?")""",
    safe_way="Make the call in a `@task`, whose result is saved.",
    changes=changes,
)
