"""The ways in which a thread can go on: LangGraph's supersteps, over every undecided route."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from math import prod

from lgcompat_rules.model.shape import START
from lgcompat_rules.simulate.graph_index import GraphIndex, SideEffect
from lgcompat_rules.simulate.outcome import Target
from lgcompat_rules.simulate.trace import Failure
from lgcompat_rules.simulate.values import (
    ABSENT,
    UNREADABLE,
    Value,
    depth,
    either,
    options,
    origin,
    unknown,
)

MAX_MIXTURES = 64
MAX_VISITS = 4  # of one stage. For the last, the values that keep changing become unknown

Nodes = tuple[str, ...]
Rank = tuple[int, ...]
State = dict[str, Value]


@dataclass(frozen=True, slots=True)
class Stage:
    """What is due in a superstep, and what waits."""

    due: frozenset[Target]
    barriers: frozenset[tuple[str, str]] = frozenset()  # channel and source
    deferred: frozenset[str] = frozenset()


@dataclass
class SideEffects:
    """What happens in one task, one superstep or a whole run."""

    may: set[SideEffect] = field(default_factory=set)
    must: Counter[SideEffect] = field(default_factory=Counter)
    rank: dict[SideEffect, Rank] = field(default_factory=dict)  # lower comes first
    failures: dict[tuple[Nodes, Failure], Failure] = field(default_factory=dict)
    sees: set[tuple[Nodes, str]] = field(default_factory=set)  # a key as stored, or as absent
    updates: set[tuple[Nodes, str]] = field(default_factory=set)  # a key that is still as stored
    astray: set[Nodes] = field(default_factory=set)  # a route's target that is no node
    open_tests: set[int] = field(default_factory=set)  # the origins of those left undecided
    whole: bool = True  # false when a budget ran out

    def add(self, other: SideEffects, sure: bool, within: Nodes = (), rank: Rank = ()) -> None:
        self.may.update(((*within, *nodes), label) for nodes, label in other.may)
        if sure:
            self.must.update({((*within, *n), label): k for (n, label), k in other.must.items()})
        for (nodes, label), inner in other.rank.items():
            self.rank.setdefault(((*within, *nodes), label), (*rank, *inner))
        for (nodes, _), failure in other.failures.items():
            self.fail((*within, *nodes), failure)
        self.sees.update(((*within, *nodes), key) for nodes, key in other.sees)
        self.updates.update(((*within, *nodes), key) for nodes, key in other.updates)
        self.astray.update((*within, *nodes) for nodes in other.astray)
        self.open_tests |= other.open_tests
        self.whole &= other.whole

    def fail(self, nodes: Nodes, failure: Failure) -> None:
        known = self.failures.get((nodes, failure))
        if known is None or (failure.sure and not known.sure):
            self.failures[nodes, failure] = failure


@dataclass(frozen=True)
class Ending:
    """One way for a task to end."""

    node: str
    writes: Mapping[str, Value]  # each key's value afterwards
    targets: tuple[Target, ...]
    arrives: bool = True  # at its joins


@dataclass
class Forecast(SideEffects):
    state: State = field(default_factory=dict)  # at the end
    escapes: set[Target] = field(default_factory=set)  # to the parent graph
    stages: dict[Stage, SideEffects] = field(default_factory=dict)
    next: dict[Stage, set[Stage]] = field(default_factory=dict)

    def around(self, nodes: Iterable[str]) -> tuple[set[SideEffect], set[SideEffect]] | None:
        """What is done before and after these nodes, on runs that pass them. None if none does."""
        names = set(nodes)
        passing = {s for s in self.stages if any(target.node in names for target in s.due)}
        if not passing:
            return None
        previous: dict[Stage, set[Stage]] = {stage: set() for stage in self.next}
        for stage, following in self.next.items():
            for later in following:
                previous.setdefault(later, set()).add(stage)
        before = _closure(passing, previous) - passing
        return self._side_effects(before), self._side_effects(_closure(passing, self.next))

    def _side_effects(self, stages: Iterable[Stage]) -> set[SideEffect]:
        return {
            side_effect
            for stage in stages
            if stage in self.stages
            for side_effect in self.stages[stage].may
        }


def _closure(start: set[Stage], links: Mapping[Stage, set[Stage]]) -> set[Stage]:
    found, pending = set(start), list(start)
    while pending:
        new = links.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


class Supersteps:
    """LangGraph's scheduling. A subclass says what a task does."""

    def __init__(self, graph: GraphIndex) -> None:
        self.graph = graph
        self.forecast = Forecast()

    def perform(self, target: Target, state: State, effects: SideEffects) -> list[Ending]:
        raise NotImplementedError

    def spend(self, tasks: int) -> bool:
        """Takes them from the budget, if enough is left."""
        raise NotImplementedError

    def go_on(
        self, first: Stage, state: State, effects: SideEffects, tasks: Sequence[list[Ending]]
    ) -> Forecast:
        """From a first superstep whose tasks have been performed."""
        forecast = self.forecast
        states: dict[Stage, State] = {}
        depths, visits = {first: 0}, Counter[Stage]()
        queue = deque([(first, state, effects, tasks)])
        while queue:
            stage, state, effects, tasks = queue.popleft()
            forecast.stages[stage] = effects
            forecast.add(effects, sure=False, rank=(depths[stage],))
            following = forecast.next.setdefault(stage, set())
            for later, changed in self._after(stage, state, tasks):
                following.add(later)
                depths.setdefault(later, depths[stage] + 1)
                known = states.get(later, {})
                if not _absorb(states, later, changed) or visits[later] >= MAX_VISITS:
                    continue
                visits[later] += 1
                if visits[later] == MAX_VISITS:
                    states[later] = _widened(known, states[later])
                if not later.due:
                    continue
                if not (forecast.whole and self.spend(len(later.due))):
                    forecast.whole = False
                    continue
                more, now = SideEffects(), states[later]
                performed = [self.perform(t, now, more) for t in sorted(later.due, key=_order)]
                queue.append((later, now, more, performed))
        ends: dict[Stage, State] = {}
        for stage in (stage for stage in states if not stage.due):
            _absorb(ends, first, states[stage])
        forecast.state = ends.get(first, {})
        forecast.must = self._least(first)
        return forecast

    def _after(
        self, stage: Stage, state: State, tasks: Sequence[list[Ending]]
    ) -> Iterator[tuple[Stage, State]]:
        limit = MAX_MIXTURES * max(1, len(tasks))
        if prod(map(len, tasks)) > limit:
            tasks = [_by_route(endings, state) for endings in tasks]
            self.forecast.whole &= prod(map(len, tasks)) <= limit
        for endings in islice(product(*tasks), limit if self.forecast.whole else 1):
            changed = dict(state)
            for ending in endings:
                changed.update(ending.writes)
            targets = [target for ending in endings for target in ending.targets]
            self.forecast.escapes.update(target for target in targets if target.parent)
            for target in targets:
                if target.sent:
                    changed[payload_key(target.node)] = target.payload
            arrived = {ending.node for ending in endings if ending.arrives}
            yield self._next_stage(stage, targets, arrived), changed

    def _next_stage(self, stage: Stage, targets: Iterable[Target], arrived: set[str]) -> Stage:
        graph, nodes = self.graph, self.graph.shape.nodes
        barriers = set(stage.barriers)
        barriers.update((j.channel, n) for n in arrived for j in graph.joins_from.get(n, ()))
        due = {Target(t.node, t.sent) for t in targets if not t.parent and t.node in nodes}
        for channel in {channel for channel, _ in barriers}:
            join = graph.joins[channel]
            full = {(channel, source) for source in join.sources}
            if full <= barriers and join.target in nodes:
                barriers -= full
                due.add(Target(join.target))
        waiting = {t for t in due if nodes[t.node].defer and not t.sent}
        deferred = stage.deferred.union(target.node for target in waiting)
        if due := due - waiting:
            return Stage(frozenset(due), frozenset(barriers), deferred)
        return Stage(frozenset(map(Target, deferred)), frozenset(barriers))

    def _least(self, first: Stage) -> Counter[SideEffect]:
        """What every run that ends has done, and how often at the least."""
        forecast = self.forecast
        least: dict[Stage, Counter[SideEffect]] = {}
        changed = True
        while changed:
            changed = False
            for stage in reversed(forecast.stages):
                ways = [
                    least[later] if later in forecast.stages else Counter()
                    for later in forecast.next[stage]
                    if later in least or later not in forecast.stages
                ]
                if not ways and forecast.next[stage]:
                    continue
                common = ways[0] if ways else Counter()
                for way in ways[1:]:
                    common = common & way
                total = common + forecast.stages[stage].must
                if least.get(stage) != total:
                    least[stage], changed = total, True
        return least.get(first, Counter())


def _by_route(endings: list[Ending], state: State) -> list[Ending]:
    """Merges the endings that lead to the same nodes."""
    groups: dict[frozenset[Target], list[Ending]] = {}
    for ending in endings:
        groups.setdefault(frozenset(ending.targets), []).append(ending)

    def merged(group: list[Ending]) -> Ending:
        keys = dict.fromkeys(key for ending in group for key in ending.writes)
        writes = {k: either(e.writes.get(k, state.get(k, ABSENT)) for e in group) for k in keys}
        return replace(group[0], writes=writes)

    return list(map(merged, groups.values()))


def payload_key(node: str) -> str:
    return f"{START}{node}"


def _order(target: Target) -> tuple[str, bool]:
    return target.node, target.sent


def _widened(before: State, after: State) -> State:
    """A counter that has risen three times may yet pass any limit."""

    def widened(key: str, value: Value) -> Value:
        numbers = any(
            isinstance(o, int | float) or depth(o) in range(2, UNREADABLE) for o in options(value)
        )
        changed = key in before and origin(before[key]) != origin(value)
        return either([value, unknown("later", key)], limit=64) if changed and numbers else value

    return {key: widened(key, value) for key, value in after.items()}


def _absorb(states: dict[Stage, State], stage: Stage, state: State) -> bool:
    """Merges a state into what is known of a stage. Says whether that has changed."""
    known = states.get(stage)
    if known is None:
        states[stage] = state
        return True
    merged = {
        key: value if value is known.get(key) else either([known.get(key, ABSENT), value])
        for key, value in state.items()
    }
    states[stage] = known | merged
    return any(key not in known or origin(v) != origin(known[key]) for key, v in merged.items())
