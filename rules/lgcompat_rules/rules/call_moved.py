from __future__ import annotations

from collections.abc import Iterator

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.slots import subgraph_call
from lgcompat_rules.diff.switches import outline
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model import body as ir
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.resuming import Routine, edited_routines
from lgcompat_rules.simulate.events import Event
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.values import ListValue, RecordValue, Value, options, origin


def changes(transition: Transition) -> Iterator[Change]:
    saves = transition.base.shape.checkpointer
    if transition.path and saves is not False and saves != transition.head.shape.checkpointer:
        yield _saved_elsewhere(transition)
    for routine in edited_routines(transition):
        before, after = ([e for e in r.events if e.kind in ("task", "graph")] for r in routine.runs)
        old, new = list(map(_identity, before)), list(map(_identity, after))
        displaced = _is_displaced(old, new)
        guarded = list(map(outline, before)) != list(map(outline, after))[: len(before)]
        edited = len(old) > 1 and old != new[: len(old)]  # which may hide a swap
        reshaped = _results(routine.runs[0]) != _results(routine.runs[1], routine)
        # A new subgraph can pause ahead of the node's own question.
        added = bool(routine.events("ask")[0]) and any(not name for name, _ in new[len(old) :])
        if displaced or guarded or edited or reshaped or added or (old and routine.is_switched):
            first = [e for index, e in enumerate(after) if old[index:][:1] != [_identity(e)]]
            yield _change(routine, before, after, first, displaced)


def _identity(event: Event) -> tuple[str, int]:
    if isinstance(event.step, ir.RunTask):
        return event.step.name, origin(event.value)
    return "", hash(subgraph_call(event))


def _is_displaced(old: list[tuple[str, int]], new: list[tuple[str, int]]) -> bool:
    pairs = zip(old, new, strict=False)
    return len(new) < len(old) or any(
        a != b and (a[0] != b[0] or a in new or b in old) for a, b in pairs
    )


def _results(run: Run, routine: Routine | None = None) -> dict[str, object]:
    """The form of what each task returns. With a routine, only for the tasks that base has."""
    return {
        name: _form(value)
        for name, value in run.results.items()
        if routine is None or name in routine.runs[0].results
    }


def _form(value: Value, depth: int = 4) -> frozenset[object]:
    """The classes, keys and lengths in a value, whatever they hold."""

    def one(option: Value) -> object:
        if isinstance(option, RecordValue) and depth:
            return option.ref, frozenset((k, _form(v, depth - 1)) for k, v in option.fields.items())
        if isinstance(option, ListValue) and depth:
            return tuple(_form(item, depth - 1) for item in option.items)
        return None

    return frozenset(map(one, options(value)))


def _change(
    routine: Routine, before: list[Event], after: list[Event], first: list[Event], displaced: bool
) -> Change:
    old, new = ([_identity(event)[0] for event in side] for side in (before, after))
    renamed = [(a, b) for a, b in zip(old, new, strict=False) if a not in new and b not in old]
    calls = "`@task`" if any(old) else "subgraph"
    message = f"The {calls} calls in {routine.title} no longer line up with those that were saved."
    fix = "Keep the existing calls and their order, and add new ones after the last `interrupt()`."
    if renamed and all(renamed[0]):
        was, now = map(quoted, renamed[0])
        message = f"The task {was}, called in {routine.title}, is now named {now}."
        fix = f"Keep its stored name with {quoted(f'@task(name={renamed[0][0]!r})')}."
    return Change(
        subject=routine.subject,
        message=message,
        consequence="Saved work is matched by position, so it would be done again, or handed to "
        "the wrong call.",
        fix=fix,
        judge=routine.judge("task", "subgraph", "result"),
        place=routine.place(first or after),
        needs=routine.needs,
        inflow=True,
        speculative=not displaced,
    )


def _saved_elsewhere(transition: Transition) -> Change:
    """A subgraph's `checkpointer` decides the namespace that its state is saved under."""
    persistent, node = transition.base.shape.checkpointer is True, quoted(transition.path[-1])

    def judge(context: ThreadContext) -> Iterator[Harm]:
        if next(context.at(transition), None):
            yield Harm("lost")
        elif context.may_be_within(transition):
            yield Harm("lost", certain=persistent and context.position.ran is not None)

    return Change(
        subject="checkpointer",
        message=f"The subgraph in {node} is compiled with another `checkpointer`.",
        consequence="Its saved state would no longer be found, so it would start again.",
        fix=f"Keep {node} as it was, and add the changed subgraph under a new name.",
        judge=judge,
        place=transition.head.shape.place,
        needs=Needs(finished=persistent, past=persistent),
        inflow=True,
    )


RULE = Rule(
    name="call-moved",
    summary="`@task` or subgraph calls are renamed, reordered, inserted or removed.",
    breaks="On a resume, a task's saved result is found by its name and position, and a "
    "subgraph's saved state by its position alone. A task that has moved or been renamed runs "
    "again, side effects included. When calls to one task, or to subgraphs, shift, each gets "
    "what was saved for another. Even a task without side effects does harm if it runs anew ahead "
    "of the open question: LangGraph then gives a bare answer to the next question too, if one of "
    "the two is asked inside a task. A saved result can also have a form that the new code fails "
    "on. A subgraph whose `checkpointer` changes looks for its state in another place.",
    example="""\
+guest = tidy(guest).result()
 receipt = charge_deposit(guest).result()
 interrupt("Send the confirmation?")""",
    safe_way="Add calls after the last point at which threads wait. Keep a renamed task's name "
    "with `@task(name=...)`. For more than that, serve a new entrypoint beside the old one.",
    changes=changes,
    effect="misdelivered",
)
