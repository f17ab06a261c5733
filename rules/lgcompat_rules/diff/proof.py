"""Whether head uses a stored value rightly, judged by what both versions do with it.

Whatever is not shown to be safe here is unproven. Failures are not judged here: they are harm.
"""

from __future__ import annotations

import datetime
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from functools import cached_property

from lgcompat_rules.diff.stale import Stale
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.thread import Instance
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import lift
from lgcompat_rules.simulate.trace import WHOLE_STATE, Decision, Leaf, Trace, Use
from lgcompat_rules.simulate.values import (
    ARGUMENTS,
    Path,
    Seq,
    Sym,
    Value,
    is_scalar,
    origin,
    root_of,
    seq,
    sources,
)

_ORDERS = {">": True, ">=": True, "<": False, "<=": False}  # whether true means "above"
_MATCHES = frozenset({"==", "!=", "is", "in", ".startswith", ".endswith"}) | {
    f"{owner}.{name}" for owner in ("re", "") for name in ("match", "search", "fullmatch")
}
# Their result rests on the unit, or on the vocabulary, of every operand.
MEASURES = frozenset(
    {*_ORDERS, "==", "!=", "in", "+", "-", "*", "/", "//", "%", "sum", "min", "max"}
)
_TOKEN = re.compile(r"(?:(?<!\w)-)?\d+(?:,\d{3})*(?:\.\d+)?|[^\W\d_]+")


class Safe(Enum):
    UNREAD = "nothing ahead reads it"
    TREATED_ALIKE = "head treats it as base did"
    SAME_RESULT = "computing both sides gives the same result"
    OLD_FORM_HANDLED = "head has a branch or a default for it, and still uses all that base did"


@dataclass(frozen=True)
class Unproven:
    lines: tuple[Place, ...]  # of head


@dataclass(frozen=True, eq=False)
class Given:
    """One value that reaches a call, or an operation that cannot be computed."""

    node: str
    use: Use
    leaf: Leaf
    role: Hashable  # what it is to that call. Equal on both sides if the call takes it alike

    @property
    def value(self) -> Value:
        return self.leaf.value


@dataclass(frozen=True)
class Account:
    """All that one version would do with a thread's data, by node."""

    traces: Mapping[str, Trace]

    @cached_property
    def operations(self) -> dict[int, Use]:
        return {k: use for trace in self.traces.values() for k, use in trace.operations.items()}

    @cached_property
    def decisions(self) -> dict[int, Decision]:
        return {k: made for trace in self.traces.values() for k, made in trace.decisions.items()}

    @cached_property
    def given(self) -> list[Given]:
        return [
            Given(node, use, leaf, _role(use, leaf, leaves))
            for node, trace in self.traces.items()
            for use in trace.uses()
            for leaves in [use.leaves()]
            for leaf in leaves
        ]

    def fallbacks(self, root: Path) -> dict[Path, Place | None]:
        found = (entry for trace in self.traces.values() for entry in trace.fallbacks.items())
        return {path: place for path, place in found if root_of(path) == root}


def _role(use: Use, leaf: Leaf, leaves: Sequence[Leaf]) -> Hashable:
    if leaf.in_text:
        return "text"
    if use.name not in MEASURES:
        numbers = (other.value for other in leaves if isinstance(other.value, int | float))
        return use.name, leaf.field, frozenset(() if leaf.field == WHOLE_STATE else numbers)
    own = set(map(root_of, sources(leaf.value)))
    others = (other.value for other in leaves if own.isdisjoint(map(root_of, sources(other.value))))
    return use.name, frozenset(map(origin, others))


def _left(ours: Iterable[Given], theirs: Iterable[Given]) -> list[Given]:
    """Those that the other side does not match one for one."""

    def identity(given: Given) -> Hashable:
        return given.role, origin(given.value), given.leaf.words if sources(given.value) else ()

    matches, left = Counter(map(identity, theirs)), []
    for given in ours:
        matches[identity(given)] -= 1
        left += [given] * (matches[identity(given)] < 0)
    return left


@dataclass(frozen=True)
class Sides:
    """One thread under both versions. Base's nodes go by the names that head gives them."""

    base: Account
    head: Account
    lens: Lens
    skips: bool  # head still has some side effect that only base would perform for this thread
    strays: bool  # or head would perform one that base has, and would not

    @cached_property
    def gone(self) -> list[Given]:
        return _left(self.base.given, self.head.given)

    @cached_property
    def new(self) -> list[Given]:
        return _left(self.head.given, self.base.given)

    def is_known(self, value: Value) -> bool:
        return self.lens.look(value, data.exists) is True if isinstance(value, Sym) else True

    @cached_property
    def _said(self) -> Value:
        shown = (given.value for given in self.new if self.is_known(given.value))
        return lift("words", _words, seq(shown))

    def reappears(self, value: Value) -> bool:
        """Whether head hands out the same words and numbers, in whatever way it comes by them."""
        if any(origin(given.value) == origin(value) for given in self.new):
            return True
        found = lift("among", _is_among, value, self._said)
        return (self.lens.look(found, data.truth) if isinstance(found, Sym) else found) is True


class Proof:
    """About one stored thing. `stale` is None if today's code could have written it."""

    def __init__(self, sides: Sides, root: Path, stale: Stale | None, absent: bool) -> None:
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

    def _in(self, paths: Iterable[Path]) -> bool:
        return any(root_of(path) == self._root for path in paths)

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
        if not (self._operations or self._new or self._decided or self._fallbacks):
            if tested and self._sides.skips and self._sides.strays:  # the same test, turned round
                return Unproven(_lines(made.place for made in tested))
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
        known = [
            g for g in sides.base.given if g.leaf.field == WHOLE_STATE or self._in(sources(g.value))
        ]
        for given in (given for given in self._new if self._is_stale(given.value)):
            if given.leaf.in_text:
                labels = {g.leaf.words for g in known if g.leaf.in_text and any(g.leaf.words)}
                relabelled = labels and any(given.leaf.words) and given.leaf.words not in labels
                if relabelled and self._is_held(given.value) and self._is_number(given.value):
                    yield given.use.place
            elif all(given.role != old.role for old in known) and not self._is_prepared(given):
                yield given.use.place

    def _is_prepared(self, given: Given) -> bool:
        """Head has chosen this very value for the old form: a default, or a conversion."""
        value = given.value
        if given.leaf.field == WHOLE_STATE:
            return False
        if not self._is_held(value) and isinstance(value, Sym):
            unseen = value.path is not None and not self._sides.is_known(value)
            return not unseen and (self._kind(value) != "none" or given.leaf.field is not None)
        return (
            self._sides.is_known(value)
            and self._checks_form
            and isinstance(value, Sym)
            and value.path is None
        )

    def _kind(self, value: Value) -> object:
        return (
            self._sides.lens.look(value, data.kind) if isinstance(value, Sym) else data.kind(value)
        )

    def _is_number(self, value: Value) -> bool:
        if isinstance(value, Sym) and value.operation.startswith("format!"):
            value = value.operands[0]
        return str(self._kind(value)) in data.NUMBERS

    def _lost(self) -> Iterator[Place | None]:
        """Base hands out something of it that head does not."""
        roles = {given.role for given in self._sides.head.given}
        for old in (given for given in self._sides.gone if self._in(sources(given.value))):
            value = old.value
            # Only a model knows what it meant by a number in its call.
            counted = self._root[0] == ARGUMENTS and self._is_number(value)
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
        gone = (given.value for given in sides.gone if given.node == node)
        others = (value for value in gone if sources(value) and not self._in(sources(value)))
        return any(still_used.isdisjoint(sources(v)) and not sides.reappears(v) for v in others)

    def _drops_constant(self, node: str) -> bool:
        """As opposed to rewording it, which brings words of its own."""
        sides = self._sides

        def constants(found: Iterable[Given]) -> list[Value]:
            own = (g.value for g in found if g.node == node and not g.use.is_prompt)
            return list(filter(is_scalar, own))

        lists = (sides.gone, sides.new, sides.head.given)
        old, new, kept = (set(_words(constants(found)).split()) for found in lists)
        before = sides.base.traces.get(node, Trace()).decisions
        redecided = not before.keys() <= sides.head.decisions.keys()
        return (new <= old or redecided) and not all(map(sides.reappears, sorted(old - kept)))

    def _decided_otherwise(self) -> Iterator[Place | None]:
        sides = self._sides
        old = [made for made in self._only(sides.base, sides.head) if self._is_held(made.test)]
        new = [made for made in self._decided if self._is_held(made.test)]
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


def _recognises(decisions: Iterable[Decision]) -> bool:
    return any(m.outcome == (m.test.operation != "!=") for m in decisions if _is_match(m))


def _sides_taken(decisions: Iterable[Decision]) -> set[bool]:
    """For each comparison with a limit, whether the value lies above it."""
    ordering = (made for made in decisions if made.test.operation in _ORDERS)
    counts = [made for made in ordering if not any(map(_is_length, made.test.operands))]
    return {
        (made.outcome == _ORDERS[made.test.operation]) == bool(sources(made.test.operands[0]))
        for made in counts
    }


def _is_length(value: Value) -> bool:
    return isinstance(value, Sym) and value.operation == "len"


def _compared(decisions: Iterable[Decision]) -> set[Value]:
    operands = (operand for made in decisions for operand in made.test.operands)
    items = (item for o in operands for item in (o.items if isinstance(o, Seq) else (o,)))
    return {item for item in items if isinstance(item, str)}


def _atoms(value: object) -> Iterator[object]:
    value = value.data if isinstance(value, Instance) else value
    if isinstance(value, dict | list | tuple | set | frozenset):
        parts = value.values() if isinstance(value, dict) else value
        yield from (atom for part in parts for atom in _atoms(part))
    elif value is not None:
        yield value


def _words(value: object) -> str:
    """Its words and numbers, without what a change of format alone would alter."""

    def plain(token: str) -> str:
        if token[-1].isdigit() and token.isascii() and len(token) < 40:
            return f"{Decimal(token.replace(',', '')).normalize():f}"
        return token.casefold()

    texts = (a.isoformat() if isinstance(a, datetime.date) else str(a) for a in _atoms(value))
    return " ".join(plain(token) for text in texts for token in _TOKEN.findall(text))


def _is_among(value: object, said: str) -> bool:
    known, padded = set(said.split()), f" {said} "
    phrases = filter(None, map(_words, _atoms(value)))
    return all(phrase in known or f" {phrase} " in padded for phrase in phrases)
