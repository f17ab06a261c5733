"""What head puts in the position of a question, a task or a subgraph that base has saved."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Literal

from lgcompat_rules.change import Harm
from lgcompat_rules.model import body as ir
from lgcompat_rules.simulate.events import Event
from lgcompat_rules.simulate.graph_index import GraphIndex, SideEffect
from lgcompat_rules.simulate.lifting import computed
from lgcompat_rules.simulate.node_summary import label
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.values import origin

Cause = Literal[
    "interrupt",
    "leftover",
    "wording",
    "figures",
    "answer",
    "task",
    "result",
    "subgraph",
    "unfollowed",
]
ReplayMismatches = Mapping[Cause, Harm]
_CAUSES: Mapping[str, Cause] = {
    "ask": "interrupt",
    "task": "task",
    "graph": "subgraph",
    "unfollowed": "unfollowed",
}


def in_doubt(events: Sequence[Event]) -> ReplayMismatches:
    """For pauses that head may or may not come to in the same way."""
    return {_CAUSES[e.kind]: Harm("misdelivered", certain=False) for e in events if e.may_pause}


def task_mismatches(old: Event, base: Run, head: Run, finished: bool) -> ReplayMismatches:
    new = counterpart(head, old)
    if new is not None and task_name(new) == task_name(old):
        moved = is_moved(old, new, base, head, lambda e: (task_name(e), origin(e.value)))
        return {"task": Harm("misdelivered")} if moved or _is_shuffled(old, new, base) else {}
    effects = _effects_within(old, base)
    if not finished:  # its id changes, so its answers are lost and it asks again
        return {"task": Harm("repeated")} if any(e.startswith("ask ") for e in effects) else {}
    tasks = [event for event in head.events if event.kind == "task"]
    kept = {task.slot for task in tasks if task_name(task) == task_name(counterpart(base, task))}
    redone = {label(e) for e in head.events if len(e.slot) == 1 or e.slot[:1] not in kept}
    recalled = any(task_name(event) == task_name(old) and event.slot not in kept for event in tasks)
    if effects & redone or (effects and recalled):
        return {"task": Harm("repeated")}
    # A task with a new name and nearly the same effect may be the old one, rewritten.
    is_new = new is not None and all(task_name(event) != task_name(new) for event in base.events)
    theirs = _effects_within(new, head) if new and is_new else set()
    alike = any(SequenceMatcher(None, a, b).ratio() > 0.75 for a in effects for b in theirs)
    return {"task": Harm("repeated", certain=False)} if alike else {}


def _is_shuffled(old: Event, new: Event, base: Run) -> bool:
    """Whether this thread's data gives a call the arguments that another one had under base."""

    def gets(event: Event) -> bool | None:
        return base.truth(computed("==", event.value, new.value))

    if origin(old.value) == origin(new.value) or gets(old) is not False:
        return False
    return any(gets(event) for event in base.events if task_name(event) == task_name(old))


def _effects_within(task: Event, run: Run) -> set[str]:
    inside = (event for event in run.events if event.slot[:-1][: len(task.slot)] == task.slot)
    return {label(event) for event in inside} - {""}


def subgraph_call(event: Event) -> tuple[frozenset[str], int, tuple[SideEffect, ...]]:
    """Its nodes and its input, then the side effects that tell twins from one factory apart."""
    assert isinstance(event.step, ir.RunGraph)
    shape = event.step.graph
    return frozenset(shape.nodes), origin(event.value), GraphIndex(shape, {}).side_effects


def subgraph_mismatches(old: Event, base: Run, head: Run, waits: bool) -> ReplayMismatches:
    def identity(event: Event) -> object:
        return subgraph_call(event)[:2]

    new = counterpart(head, old)
    if new is None:
        still_called = any(e.kind == "graph" and identity(e) == identity(old) for e in head.events)
        if waits or still_called:
            return {"subgraph": Harm("misdelivered" if still_called else "skipped")}
        return {}
    ways = (identity, subgraph_call, lambda event: subgraph_call(event)[0])
    moved = any(is_moved(old, new, base, head, way) for way in ways)
    return {"subgraph": Harm("misdelivered")} if moved else {}


def intercepts(event: Event, past: Sequence[Event]) -> bool:
    """Whether head pauses here, ahead of the open question, and so takes a bare answer to it."""
    if any((event.kind, event.slot) == (old.kind, old.slot) for old in past):
        return False
    return _may_ask(event)


def questions_in(event: Event) -> int:
    inner = subgraph_call(event)[2] if event.kind == "graph" else ()
    return (event.kind == "ask") + sum(text.startswith("ask ") for _, text in inner)


def _may_ask(event: Event) -> bool:
    """An agent asks for an approval only if its model calls such a tool."""
    graphs = (
        GraphIndex(event.step.graph, {}).family() if isinstance(event.step, ir.RunGraph) else ()
    )
    nodes = (node for graph in graphs for node in graph.shape.nodes.values())
    return questions_in(event) > 0 or any(node.approvals for node in nodes)


def is_new_task(event: Event, past: Sequence[Event]) -> bool:
    same = (old for old in past if (old.kind, old.slot) == (event.kind, event.slot))
    return event.kind == "task" and task_name(next(same, None)) != task_name(event)


def answered_twice(waiting: Event, head: Run, anew: Sequence[Event]) -> ReplayMismatches:
    """A task that runs anew ahead of the open question makes LangGraph copy a bare answer.

    Tasks that start after it get the copy, and those that enclose it keep the original.
    """
    asking = [e for e in head.events if _may_ask(e) or e.may_hide_pause]
    later = asking[asking.index(waiting) + 1 :] if waiting in asking else []
    for passed, question in enumerate(later):
        sure = questions_in(question) > 0 and set(question.guards) <= set(waiting.guards)
        askers = {question.slot[:-1], waiting.slot[:-1]}
        enclosing = all(task.slot[:-1][: len(at)] == at for task in anew for at in askers)
        if len(askers) > 1 and not enclosing:
            certain = sure and not passed and questions_in(waiting) == 1
            return {"task": Harm("misdelivered", certain)}
        if sure:
            break
    return {}


def is_moved(
    old: Event, new: Event, base: Run, head: Run, identity: Callable[[Event], object]
) -> bool:
    """Whether a position now belongs to another call, and not to the same one edited."""
    if identity(old) == identity(new):
        return False
    return any(e.kind == old.kind and identity(e) == identity(old) for e in head.events) or any(
        e.kind == new.kind and identity(e) == identity(new) for e in base.events
    )


def counterpart(run: Run, event: Event) -> Event | None:
    return next((e for e in run.events if (e.kind, e.slot) == (event.kind, event.slot)), None)


def task_name(event: Event | None) -> str:
    return event.step.name if event and isinstance(event.step, ir.RunTask) else ""


def hidden_pauses(events: Sequence[Event]) -> list[tuple[str, int | None]]:
    """The code that is not followed, and what it is handed if it can make a question of that."""
    return [
        (step.graphs, None) if step.graphs else (step.digest, origin(event.value))
        for event in events
        if isinstance(step := event.step, ir.Unfollowed) and step.may_pause
    ]
