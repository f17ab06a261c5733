"""Updates of a key that go from one node to another, past the threads that stand in between."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import Effect
from lgcompat_rules.model.shape import START
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.values import STATE, Value, origin, root_of, sources


@dataclass(frozen=True)
class MovedWrite:
    key: str
    old: str  # the node that makes it in base
    new: str  # and in head. Both go by base's names
    effect: Effect
    between: frozenset[str]  # where a thread has passed one of the two, and not the other


def moved_writes(transition: Transition) -> Iterator[MovedWrite]:
    base, head = transition.base, transition.head
    pairs = [(old, new) for new, old in transition.origins.items() if new in head.reachable]
    before = {(old, *write): v for old, _ in pairs for write, v in _writes(base, old)}
    after = {(old, *write) for old, new in pairs for write, _ in _writes(head, new)}
    for left, came in product(sorted(before.keys() - after), sorted(after - before.keys())):
        (old, key, _), new = left, came[0]
        if left[1:] != came[1:] or key not in base.shape.keys:
            continue
        is_plain = base.shape.keys[key].channel == "plain"
        adds_up = not is_plain or (STATE, key) in map(root_of, sources(before[left]))
        # A thread that misses a key's only write lacks the key, which other rules see.
        if _comes_first(base, new, old) and (adds_up or len(base.writers[key]) > 1):
            yield MovedWrite(key, old, new, "skipped", _between(base, new, old))
        elif _comes_first(base, old, new) and adds_up:
            yield MovedWrite(key, old, new, "repeated", _between(base, old, new))


def _writes(graph: GraphIndex, node: str) -> Iterator[tuple[tuple[str, int], Value]]:
    for outcome, _ in graph.summaries[node].outcomes:
        yield from (((key, origin(value)), value) for key, value in outcome.update.items())


def _comes_first(graph: GraphIndex, first: str, second: str) -> bool:
    return first in graph.ahead([START], second) and second in graph.ahead([first])


def _between(graph: GraphIndex, first: str, second: str) -> frozenset[str]:
    later = graph.ahead([first], second) - {first}
    return frozenset(n for n in later if n == second or second in graph.ahead([n], first))
