"""Whether head uses a stored value rightly, judged by what both versions do with it.

Whatever is not shown to be safe here is unproven. Failures are not judged here: they are harm.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from lgcompat_rules.diff.sides import ORDERS, Account, Given, ThreadSides, words_of
from lgcompat_rules.diff.stale import Stale
from lgcompat_rules.model.place import Place
from lgcompat_rules.simulate.trace import WHOLE_STATE, Decision, Trace, Use
from lgcompat_rules.simulate.values import (
    ARGUMENTS,
    ListValue,
    Path,
    Sym,
    Value,
    is_scalar,
    origin,
    root_of,
    roots_of,
    sources,
)

_MATCHES = frozenset({"==", "!=", "is", "in", ".startswith", ".endswith"}) | {
    f"{owner}.{name}" for owner in ("re", "") for name in ("match", "search", "fullmatch")
}


class Safe(Enum):
    UNREAD = "nothing ahead reads it"
    TREATED_ALIKE = "head treats it as base did"
    SAME_RESULT = "computing both sides gives the same result"
    OLD_FORM_HANDLED = "head has a branch or a default for it, and still uses all that base did"


@dataclass(frozen=True)
class Unproven:
    lines: tuple[Place, ...]  # of head


class Proof:
    """About one stored thing. `stale` is None if today's code could have written it."""

    def __init__(self, sides: ThreadSides, root: Path, stale: Stale | None, absent: bool) -> None:
        self._sides, self._root, self._stale, self._absent = sides, root, stale, absent
        base, head = sides.base, sides.head
        self._operations = [
            use
            for key, use in head.operations.items()
            if key not in base.operations and self._in(use.sources)
        ]
        self._new = [given for given in sides.new if self._in(sources(given.value))]
        self._decided = self._only(head, base)
        known = base.fallbacks(root)
        self._fallbacks = {p: place for p, place in head.fallbacks(root).items() if p not in known}

    def _in(self, paths: frozenset[Path]) -> bool:
        return self._root in roots_of(paths)

    def _is_stale(self, value: Value) -> bool:
        own = (path for path in sources(value) if root_of(path) == self._root)
        return self._stale is not None and any(map(self._stale.covers, own))

    def _is_held(self, value: Value) -> bool:
        """As opposed to a default for what the thread lacks."""
        lacking = self._sides.head.fallbacks(self._root)
        own = (path for path in sources(value) if root_of(path) == self._root)
        return not self._absent and any(
            not any(path[: len(gap)] == gap for gap in lacking) for path in own
        )

    def _only(self, ours: Account, theirs: Account) -> list[Decision]:
        made = (entry for entry in ours.decisions.items() if entry[0] not in theirs.decisions)
        return [decision for _, decision in made if self._in(decision.test.sources)]

    def result(self) -> Safe | Unproven:
        head = self._sides.head
        tested = [made for made in head.decisions.values() if self._is_stale(made.test)]
        # A stale value can pick another branch, or entry of a table, by the very same test.
        turned = self._sides.skips and self._sides.strays
        steering = [made for made in tested if _is_choice(made) and self._is_held(made.test)]
        if (tested and turned) or (steering and self._sides.results_differ):
            return Unproven(_lines(made.place for made in steering or tested))
        if not (self._operations or self._new or self._decided or self._fallbacks):
            read = tested or any(self._in(sources(given.value)) for given in head.given)
            return Safe.TREATED_ALIKE if read else Safe.UNREAD
        doubts = [*self._new_uses(), *self._lost(), *self._replaced(), *self._decided_otherwise()]
        if doubts:
            return Unproven(_lines(doubts))
        return Safe.OLD_FORM_HANDLED if self._checks_form else Safe.SAME_RESULT

    @cached_property
    def _checks_form(self) -> bool:
        tests = (made.test.operation for made in self._decided)
        return bool(self._fallbacks) or "isinstance" in tests or "has" in tests

    def _places(self) -> list[Place | None]:
        """Every line at which head does something with it that base did not."""
        uses: tuple[Use | Decision, ...] = (
            *self._operations,
            *self._decided,
            *(given.use for given in self._new),
        )
        return [*(use.place for use in uses), *self._fallbacks.values()] or [None]

    def _new_uses(self) -> Iterator[Place | None]:
        """A stale value goes to code that cannot be computed, or is said to be something else."""
        sides = self._sides
        before = [
            g for g in sides.base.given if g.leaf.field == WHOLE_STATE or self._in(sources(g.value))
        ]
        for given in (given for given in self._new if self._is_stale(given.value)):
            # Two values that have changed places each stand where base had one.
            known = [g for g in before if origin(g.value) == origin(given.value)] or before
            if given.leaf.in_text:
                labels = {g.leaf.words for g in known if g.leaf.in_text and any(g.leaf.words)}
                relabelled = labels and any(given.leaf.words) and given.leaf.words not in labels
                relabelled = relabelled and sides.is_number(given.value)
                if (relabelled or self._is_recut(given, known)) and self._is_held(given.value):
                    yield given.use.place
            elif all(given.role != old.role for old in known) and not self._is_prepared(given):
                yield given.use.place

    def _is_recut(self, given: Given, known: Iterable[Given]) -> bool:
        """Text that one version puts beside it, the other writes into it."""
        same = (g for g in known if g.leaf.in_text and origin(g.value) == origin(given.value))
        labels = {g.leaf.words for g in same}
        changed = {word for label in labels for word in label} ^ set(given.leaf.words)
        is_new = bool(labels) and given.leaf.words not in labels
        return is_new and self._stale is not None and self._stale.has_moved(changed)

    def _is_prepared(self, given: Given) -> bool:
        """Head has chosen this very value for the old form: a default, or a conversion."""
        value = given.value
        if given.leaf.field == WHOLE_STATE:
            return False
        if not self._is_held(value) and isinstance(value, Sym):
            unseen = value.path is not None and not self._sides.is_known(value)
            return not unseen and (
                self._sides.kind(value) != "none" or given.leaf.field is not None
            )
        return self._checks_form and isinstance(value, Sym) and value.path is None

    def _lost(self) -> Iterator[Place | None]:
        """Base hands out something of it that head does not."""
        roles = {given.role for given in self._sides.head.given}
        for old in (given for given in self._sides.gone if self._in(sources(given.value))):
            value = old.value
            # Only a model knows what it meant by a number or a date in its call.
            called = self._root[0] == ARGUMENTS or any("args" in p[2:-1] for p in sources(value))
            parsed = isinstance(value, Sym) and value.path is None
            counted = called and (parsed or self._sides.is_number(value))
            if not (self._is_stale(value) or self._fallbacks or counted):
                continue
            if not self._sides.is_known(value) or self._sides.reappears(value):
                continue
            kept = any(origin(given.value) == origin(value) for given in self._sides.head.given)
            if kept and not self._new:  # it is only handed out less often
                continue
            used = any(sources(value) <= sources(given.value) for given in self._new)
            if not (self._checks_form and used and old.role not in roles):
                yield from self._places()

    def _replaced(self) -> Iterator[Place | None]:
        """A default takes the place of something that base had from elsewhere."""
        sides = self._sides
        if self._stale is None and not self._absent and self._fallbacks.keys() <= {self._root}:
            return  # the thread lacks nothing: a table of the code's has no entry for its value
        for node, trace in sides.head.traces.items():
            gaps = [place for path, place in trace.fallbacks.items() if path in self._fallbacks]
            if self._absent:
                gaps += [given.use.place for given in self._new if given.node == node]
                gaps += [
                    made.place for made in self._decided if made.test.origin in trace.decisions
                ]
            if gaps and (self._drops_data(node) or self._drops_constant(node)):
                yield from gaps

    def _drops_data(self, node: str) -> bool:
        sides = self._sides
        edited = (g.value for g in sides.new if g.node == node and not self._in(sources(g.value)))
        still_used = frozenset[Path]().union(*map(sources, edited))
        kept = {origin(given.value) for given in sides.head.given if given.node == node}
        gone = (g.value for g in sides.gone if g.node == node and origin(g.value) not in kept)
        others = (value for value in gone if sources(value) and not self._in(sources(value)))
        return any(still_used.isdisjoint(sources(v)) and not sides.reappears(v) for v in others)

    def _drops_constant(self, node: str) -> bool:
        """As opposed to rewording it, which brings words of its own."""
        sides = self._sides

        def constants(found: Iterable[Given]) -> list[Value]:
            own = (g.value for g in found if g.node == node and not g.use.is_prompt)
            return list(filter(is_scalar, own))

        lists = (sides.gone, sides.new, sides.head.given)
        old, new, kept = (set(words_of(constants(found)).split()) for found in lists)
        before = sides.base.traces.get(node, Trace()).decisions
        redecided = not before.keys() <= sides.head.decisions.keys()
        return (new <= old or redecided) and not all(map(sides.reappears, sorted(old - kept)))

    def _decided_otherwise(self) -> Iterator[Place | None]:
        sides = self._sides
        old = [made for made in self._only(sides.base, sides.head) if self._is_held(made.test)]
        new = [made for made in self._decided if self._is_held(made.test)]
        above = dict(filter(None, map(_side_taken, old)))
        for made in (made for made in new if self._is_stale(made.test)):
            if (side := _side_taken(made)) and above.get(side[0], side[1]) != side[1]:
                yield made.place  # a limit has moved past it
        if sides.results_agree:
            return
        if self._stale is None:
            words = _compared(sides.base.decisions.values())
            # Whoever writes it may have been taught other words, as a model or a client can be.
            reworded = [made for made in new if not _compared([made]) <= words]
            if _recognises(old) and not _recognises(new):
                yield from (made.place for made in reworded if made.test.operation in _MATCHES)
            return
        old, new = ([made for made in side if self._is_stale(made.test)] for side in (old, new))
        ordered = _sides_taken(new)
        differ = ordered and ordered != _sides_taken(old)
        if differ or (any(map(_is_match, new)) and _recognises(old) and not _recognises(new)):
            yield from (made.place for made in new)
        decided = [made for made in self._decided if self._is_stale(made.test)]
        if (decided and sides.skips) or (new and sides.strays and not self._checks_form):
            yield from (made.place for made in decided)


def _lines(places: Iterable[Place | None]) -> tuple[Place, ...]:
    return tuple(dict.fromkeys(filter(None, places)))


def _is_match(made: Decision) -> bool:
    """Whether it asks what a value says, and not what form it has. A bare flag counts."""
    test = made.test
    if test.operation in _MATCHES:
        return None not in test.operands
    return test.path is not None and test.operation != "isinstance"


def _is_choice(made: Decision) -> bool:
    """Whether what a value says, or its size, decides. Its form and its presence do not count."""
    test = made.test
    lengths = any(map(_is_length, test.operands))
    return test.operation in (*_MATCHES, *ORDERS) and None not in test.operands and not lengths


def _recognises(decisions: Iterable[Decision]) -> bool:
    return any(m.outcome == (m.test.operation != "!=") for m in decisions if _is_match(m))


def _side_taken(made: Decision) -> tuple[int, bool] | None:
    """For a comparison with a limit: the value's origin, and whether it lies above the limit."""
    test = made.test
    if test.operation not in ORDERS or any(map(_is_length, test.operands)):
        return None
    is_first = bool(sources(test.operands[0]))
    above = (made.outcome == ORDERS[test.operation]) == is_first
    return origin(test.operands[not is_first]), above


def _sides_taken(decisions: Iterable[Decision]) -> set[bool]:
    return {above for _, above in filter(None, map(_side_taken, decisions))}


def _is_length(value: Value) -> bool:
    return isinstance(value, Sym) and value.operation == "len"


def _compared(decisions: Iterable[Decision]) -> set[Value]:
    operands = (operand for made in decisions for operand in made.test.operands)
    items = (item for o in operands for item in (o.items if isinstance(o, ListValue) else (o,)))
    return {item for item in items if isinstance(item, str)}
