"""Where one thread can go under base and under head, and how the two differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import groupby

from lgcompat_rules.change import Harm
from lgcompat_rules.diff.proof import Proof, Safe, Unproven
from lgcompat_rules.diff.sides import Account, ThreadSides
from lgcompat_rules.diff.stale import Stale
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.thread import Frame
from lgcompat_rules.simulate.data import exists, truth
from lgcompat_rules.simulate.forecast import Simulator
from lgcompat_rules.simulate.given import FetchedParts, held, pending_writes
from lgcompat_rules.simulate.graph_index import SideEffect
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import lift
from lgcompat_rules.simulate.position import Position
from lgcompat_rules.simulate.supersteps import Nodes
from lgcompat_rules.simulate.trace import Failure
from lgcompat_rules.simulate.values import ABSENT, PREVIOUS, STATE, Path, Sym, Value, stored


class Futures:
    """`fresh` is a new thread like this one, under head. Differences go by base's names."""

    def __init__(
        self,
        transition: Transition,
        position: Position,
        budget: int,
        lens: Lens,
        evidence: FetchedParts,
    ) -> None:
        self._transition, self._position = transition, position
        ran, origins = position.ran or frozenset(), transition.origins
        alike = [(node, key) for node, key in transition.same_writes if origins[node] in ran]
        base, head, fresh = simulators = [Simulator(lens, evidence, budget) for _ in range(3)]
        self.base = base.resumed(position, transition.base)
        self.head = head.resumed(position, transition.head)
        self.fresh = fresh.fresh(position, transition.head, alike)
        self.whole = self.base.whole and self.head.whole and self.fresh.whole
        self.cost = max(budget - simulator.left for simulator in simulators)
        self.proofs = dict(self._proofs(base, head)) if evidence.watched else {}
        self.hidden = lens.saw_hidden()  # a value that mattered is not shown
        self._judged: dict[object, list[Harm]] = {}

    def _proofs(self, base: Simulator, head: Simulator) -> Iterator[tuple[Path, Safe | Unproven]]:
        transition, lens = self._transition, base.lens
        before = {transition.renames.get(node, node): trace for node, trace in base.traces.items()}
        kept = set(transition.base.side_effects) & self._named(transition.head.side_effects)
        skips, strays = (not kept.isdisjoint(side) for side in (self.missing, self.extra))
        sides = ThreadSides(
            Account(before),
            Account(head.traces),
            lens,
            skips,
            strays,
            self.may_differ,
            transition.constants,
        )
        for root, reread in transition.rereads.items():
            held = [_held(position, root, base.evidence) for position in base.frames]
            absent = root[0] == STATE and all(lens.look(v, exists) is ABSENT for v in held)
            if absent and not head.frames[1:] and transition.same_writers(str(root[-1])):
                yield root, Safe.UNREAD
                continue
            checks = (lift(("fits", root), partial(_is_older, transition, root), v) for v in held)
            older = not reread.stale and any(_holds(check, lens) for check in checks)
            yield root, Proof(sides, root, Stale() if older else reread.stale, absent).result()

    def remembered(
        self, judge: Callable[[Futures, Position], Iterable[Harm]], position: Position
    ) -> list[Harm]:
        if judge not in self._judged:
            self._judged[judge] = list(dict.fromkeys(judge(self, position)))
        return self._judged[judge]

    @cached_property
    def failures(self) -> list[tuple[Nodes, Failure]]:
        """Those that head brings, with head's names."""
        found = []
        for (nodes, _), failure in self.head.failures.items():
            before = self.base.failures.get((self._transition.base_nodes(nodes), failure))
            if before is not None and (before.sure or not failure.sure):
                continue
            # What fails for a new thread too may be a matter of its input, or a plain bug.
            anyone = self.fresh.failures.get((nodes, failure))
            if anyone is None or (failure.sure and not (self._position.finished and anyone.sure)):
                found.append((nodes, failure))
        return found

    def _named(self, side_effects: Iterable[SideEffect]) -> set[SideEffect]:
        return {
            self._transition.base_side_effect(side_effect)
            for side_effect in side_effects
            if side_effect[1]
        }

    def _counted(self, side_effects: Counter[SideEffect]) -> Counter[SideEffect]:
        return Counter(
            self._transition.base_side_effect(side_effect)
            for side_effect in side_effects.elements()
            if side_effect[1]
        )

    @cached_property
    def missing(self) -> set[SideEffect]:
        return {side_effect for side_effect in self.base.may if side_effect[1]} - self._named(
            self.head.may
        )

    @cached_property
    def extra(self) -> set[SideEffect]:
        return self._named(self.head.may) - self.base.may

    @cached_property
    def head_must(self) -> Counter[SideEffect]:
        return self._counted(self.head.must)

    @cached_property
    def fresh_must(self) -> Counter[SideEffect]:
        return self._counted(self.fresh.must)

    def fresh_around(self, nodes: set[str]) -> tuple[set[SideEffect], set[SideEffect]]:
        """What a new thread that passes these nodes does before them, and what it does in all."""
        passing = [node for node, old in self._transition.origins.items() if old in nodes]
        before, after = self.fresh.around(passing) or (set(), self.fresh.may)
        return self._named(before), self._named(before | after)

    @cached_property
    def may_differ(self) -> bool:
        sure = Counter(
            {side_effect: times for side_effect, times in self.base.must.items() if side_effect[1]}
        )
        return bool(self.missing or self.extra) or sure != self.head_must

    @cached_property
    def may_swap(self) -> bool:
        return self._swapped(self.base.rank.keys() & self._named(self.head.rank))

    @cached_property
    def decided_otherwise(self) -> bool:
        """Tests that the thread's data does not settle are not the same on both sides."""
        return self.base.open_tests != self.head.open_tests

    @cached_property
    def surely_differ(self) -> bool:
        shared = self.base.must.keys() & self.head_must.keys()
        return (
            not self.missing.isdisjoint(self.base.must)
            or not self.extra.isdisjoint(self.head_must)
            or any(
                self.base.must[side_effect] != self.head_must[side_effect] for side_effect in shared
            )
            or self._swapped(shared)
        )

    def _swapped(self, side_effects: set[SideEffect]) -> bool:
        ranks = {self._transition.base_side_effect(d): rank for d, rank in self.head.rank.items()}
        pairs = sorted(
            (self.base.rank[side_effect], ranks[side_effect]) for side_effect in side_effects
        )
        latest: tuple[int, ...] = ()
        for _, together in groupby(pairs, key=lambda pair: pair[0]):
            now = [rank for _, rank in together]
            if now[0] < latest:
                return True
            latest = max(latest, now[-1])
        return False


def _held(position: Position, root: Path, evidence: FetchedParts) -> Sym:
    if root == (PREVIOUS,):
        return evidence.previous(position)

    def read(frame: Frame) -> object:
        frame, key = position.frame(frame), str(root[-1])
        return next(iter(pending_writes(frame, key)), held(frame, key))

    shown = root[0] == STATE and position.graph.shape.kind != "entrypoint"
    return stored(root, read if shown else None, at=(position.address, "as held"))


def _is_older(transition: Transition, root: Path, value: object) -> bool:
    """Whether no code of today's would have written it so."""
    key = transition.head.shape.keys.get(str(root[-1]))
    return not (key and key.channel != "plain") and not transition.staleness.could_write(
        root, value
    )


def _holds(check: Value, lens: Lens) -> bool:
    return isinstance(check, Sym) and lens.look(check, truth) is True
