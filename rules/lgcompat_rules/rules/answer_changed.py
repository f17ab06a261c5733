from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model import body as ir
from lgcompat_rules.resuming import Routine, edited_routines
from lgcompat_rules.simulate.answers import failure_on, sample_answers
from lgcompat_rules.simulate.events import Event, Slot
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.node_summary import label
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.validation import parts
from lgcompat_rules.simulate.values import ANSWER, Path


def changes(transition: Transition) -> Iterator[Change]:
    for routine in edited_routines(transition):
        before, after = routine.events("ask")
        known = {label(event) for event in before}
        pairs = [
            (old, new)
            for old, new in zip(before, after, strict=False)
            if label(old) == label(new) or label(new) not in known
        ]
        refused = {new.slot: harm for old, new in pairs if (harm := _refusal(routine, old, new))}
        changed = [
            new for old, new in pairs if new.slot in refused or _expects_more(routine, old, new)
        ]
        if changed or (len(before) > 1 and _new_operations(routine)):
            yield Change(
                subject=routine.subject,
                message=f"An `interrupt()` in {routine.title} now expects another form of answer.",
                consequence="An answer in the old form, stored or still to come, would crash "
                "its thread or be misread.",
                fix="Accept both forms until the threads that were asked in the old way have gone.",
                judge=partial(_judge, routine, changed, refused),
                place=routine.place(changed or after),
                needs=routine.needs,
                may_block=len(before) > 1 or bool(refused),
                inflow=True,
                speculative=not changed,
            )


def _new_operations(routine: Routine) -> bool:
    before, after = (run.trace.operations for run in routine.runs)
    new = (use for identity, use in after.items() if identity not in before)
    return any(path[0] == ANSWER for use in new for path in use.sources)


def _refusal(routine: Routine, old: Event, new: Event) -> Harm | None:
    """Whether head raises on an answer that base takes."""
    graphs = routine.transition.base, routine.transition.head
    if not _new_operations(routine) and _schema(old, graphs[0]) == _schema(new, graphs[1]):
        return None
    samples, evident = sample_answers(routine.runs[0], routine.bodies[0], old, graphs[0])
    for sample in samples:
        failure = failure_on(sample, routine.bodies[1], new, graphs[1], exact=evident)
        if failure:
            return Harm("crash", certain=evident, lines=failure.lines)
    return None


def _uses(run: Run, ask: Event) -> tuple[set[Path], set[Path]]:
    """The parts of an answer that code insists on, and the constants that it is compared with."""
    root = (ANSWER, str(ask.slot))
    compared = {p for p in run.touched if p[:2] == root and str(p[-1]).startswith("==")}
    return {path[2:] for path in run.reads if path[:2] == root}, {path[2:] for path in compared}


def _schema(ask: Event, graph: GraphIndex) -> list[object]:
    declared = ask.step.answer if isinstance(ask.step, ir.Ask) else None
    inside = parts(declared, graph.classes) if declared else ()
    return [known.fields if (known := graph.classes.get(part.ref)) else part for part in inside]


def _expects_more(routine: Routine, old: Event, new: Event) -> bool:
    (needed, compared), (needs, compares) = _uses(routine.runs[0], old), _uses(routine.runs[1], new)
    schema = _schema(new, routine.transition.head)
    retyped = bool(schema) and schema != _schema(old, routine.transition.base)
    if any(isinstance(path[0], str) and not path[0].startswith(".") for path in needed):
        needs = {path for path in needs if path[0] not in (".get", ".items", ".keys", ".values")}
    return retyped or bool(needs - needed) or bool(compares and compared - compares)


def _judge(
    routine: Routine, changed: list[Event], refused: Mapping[Slot, Harm], context: ThreadContext
) -> Iterator[Harm]:
    yield from routine.judge("answer")(context)
    for _, work, _ in routine.open_works(context):
        for ask in changed:
            asker = work.call(ask.slot[:-1])
            hidden = work.calls is None if asker is None else asker.answers is None
            if work.state == "paused" and (hidden or (asker and asker.answers == ask.slot[-1])):
                harm = refused.get(ask.slot, Harm("crash", certain=False, weight="review"))
                yield (
                    replace(harm, certain=False)
                    if hidden and len(routine.events("ask")[0]) > 1
                    else harm
                )


RULE = Rule(
    name="answer-changed",
    summary="An `interrupt()` expects another form of answer.",
    breaks="Answers already given are stored, and replayed into the new code: one that fails the "
    "new form blocks. So does an open question, if the new code raises on an answer that the old "
    "code takes, since the person was asked in the old way. Any other change to an answer that is "
    "still to come only warns.",
    example="""\
-approved = interrupt("Approve?") == "yes"
+approved = interrupt("Approve?")["decision"] == "yes\"""",
    safe_way="Accept both forms until the threads that were asked in the old way have gone.",
    changes=changes,
)
