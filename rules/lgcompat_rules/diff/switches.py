"""Tests that decide a pause by way of a value, as in `level = "high" if STRICT else "low"`.

A run keeps the alternatives of such a value and forgets what chose among them, so two versions
can look alike. Running both with the test decided shows whether they are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from lgcompat_rules.diff.slots import hidden_pauses
from lgcompat_rules.simulate.events import Event
from lgcompat_rules.simulate.node_summary import label
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.slices import RISK
from lgcompat_rules.simulate.values import (
    MAX_PARTS,
    OneOf,
    RecordValue,
    Sym,
    Value,
    origin,
    parts_of,
    sources,
    unknown,
)

MAX_TRIED = 80

Runs = tuple[Run, Run]


def switches(again: Callable[[Mapping[int, bool]], Runs]) -> Iterator[int]:
    """The origins of the tests under which the two sides differ, and of any that are not tried."""
    runs = again({})
    forks = [[test for _, test in run.forks] for run in runs]
    same_forks = list(map(origin, forks[0])) == list(map(origin, forks[1]))
    plain = list(map(_pauses, runs))
    if not plain[0] or (
        same_forks and not has_alternatives([*forks[0], *forks[1], *questions(runs)])
    ):
        return

    def tells_apart(test: int, truth: bool) -> bool:
        old, new = map(_pauses, again({test: truth}))
        return [old, new] != plain and old != new[: len(old)]

    before, after = (dict.fromkeys(map(origin, open_tests(run))) for run in runs)
    changed_first = sorted(before | after, key=lambda test: test in before and test in after)
    yield from changed_first[MAX_TRIED:]
    for test in changed_first[:MAX_TRIED]:
        if tells_apart(test, True) or tells_apart(test, False):
            yield test


def risks(run: Run) -> set[int]:
    """In the run of a slice: the settings by which a `try` may take one way or the other."""
    given = (e.value for e in run.events if getattr(e.step, "name", "") == RISK)
    return {
        origin(operands)
        for operands in given
        if not sources(operands)
        and any(isinstance(part, Sym | OneOf) for part in parts_of(operands))
    }


def questions(runs: Runs) -> list[Value]:
    """With the arguments of code that may make a question of them unseen."""
    return [e.value for run in runs for e in run.events if e.kind == "ask" or e.may_hide_pause]


def open_tests(run: Run) -> Iterator[Value]:
    """A lookup in a table is a test for each of its keys."""
    for test in run.tests:
        match test:
            case Sym(operation="item", operands=(RecordValue() as table, key)):
                yield from (unknown("==", key, name) for name in table.fields)
            case Sym():
                yield test


def outline(event: Event) -> tuple[object, ...]:
    """What must stay the same for a saved answer or result to reach the same place."""
    return event.slot, label(event), getattr(event.step, "name", ""), conditions(event)


def conditions(event: Event) -> tuple[tuple[int, bool], ...]:
    return tuple((origin(test), truth) for test, truth in event.guards)


def _pauses(run: Run) -> list[tuple[object, ...]]:
    return [(*outline(e), *hidden_pauses([e])) for e in run.events if e.may_pause]


def has_alternatives(values: Iterable[Value]) -> bool:
    seen, waiting = set[int](), list(values)
    while waiting and len(seen) < MAX_PARTS:
        if isinstance(value := waiting.pop(), OneOf):
            return True
        if origin(value) not in seen:
            seen.add(origin(value))
            waiting += parts_of(value)
    return bool(waiting)
