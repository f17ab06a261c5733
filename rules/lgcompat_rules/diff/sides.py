"""What base and head would each do with one thread's data, and where they part."""

from __future__ import annotations

import datetime
import re
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from lgcompat_rules.model.place import Place
from lgcompat_rules.model.thread import Instance
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import lift
from lgcompat_rules.simulate.trace import WHOLE_STATE, Decision, Leaf, Trace, Use
from lgcompat_rules.simulate.values import (
    Path,
    Sym,
    Value,
    constants_in,
    is_scalar,
    origin,
    root_of,
    roots_of,
    seq,
    sources,
)

ORDERS = {">": True, ">=": True, "<": False, "<=": False}  # whether true means "above"
# Their result rests on the unit, or on the vocabulary, of every operand.
MEASURES = frozenset(
    {*ORDERS, "==", "!=", "in", "+", "-", "*", "/", "//", "%", "sum", "min", "max"}
)
_TOKEN = re.compile(r"(?:(?<!\w)-)?\d+(?:,\d{3})*(?:\.\d+)?|[^\W\d_]+")


@dataclass(slots=True, eq=False)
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
        uses = ((node, use) for node, trace in self.traces.items() for use in trace.uses())
        return [given for node, use in uses for given in _given_to(use, node)]

    def fallbacks(self, root: Path) -> dict[Path, Place | None]:
        found = (entry for trace in self.traces.values() for entry in trace.fallbacks.items())
        return {path: place for path, place in found if root_of(path) == root}


def _given_to(use: Use, node: str) -> list[Given]:
    leaves = use.leaves()
    numbers = frozenset([leaf.value for leaf in leaves if isinstance(leaf.value, (int, float))])
    operands = _other_operands(leaves) if use.name in MEASURES else {}

    def role(leaf: Leaf) -> Hashable:
        if leaf.in_text:
            return "text"
        if use.name in MEASURES:
            return use.name, operands[roots_of(sources(leaf.value))]
        settings = frozenset() if leaf.field == WHOLE_STATE else numbers
        return use.name, leaf.field, leaf.position, settings, _unread_operand(use, leaf)

    return [Given(node, use, leaf, role(leaf)) for leaf in leaves]


def _other_operands(leaves: Iterable[Leaf]) -> dict[frozenset[Path], frozenset[int]]:
    """By the stored things that a value is made from, the origins of those made from none."""
    made = [(roots_of(sources(leaf.value)), origin(leaf.value)) for leaf in leaves]
    return {
        own: frozenset(value for roots, value in made if own.isdisjoint(roots))
        for own in {roots for roots, _ in made}
    }


def _unread_operand(use: Use, leaf: Leaf) -> int | None:
    """What does the work, such as a template from a file, where its content is not known."""
    first = use.operands[0] if use.operands else None
    if not isinstance(first, Sym) or first.read or first.path or first is leaf.value:
        return None
    own = sources(leaf.value)
    return first.origin if own and own.isdisjoint(first.sources) else None


def _left(ours: Iterable[Given], theirs: Iterable[Given]) -> list[Given]:
    """Those that the other side does not match one for one."""

    def identity(given: Given) -> Hashable:
        return given.role, origin(given.value), given.leaf.words if sources(given.value) else ()

    matches, left = Counter(map(identity, theirs)), []
    for given in ours:
        matches[own := identity(given)] -= 1
        left += [given] * (matches[own] < 0)
    return left


@dataclass(frozen=True)
class ThreadSides:
    """One thread under both versions. Base's nodes go by the names that head gives them."""

    base: Account
    head: Account
    lens: Lens
    skips: bool  # head still has some side effect that only base would perform for this thread
    strays: bool  # or head would perform one that base has, and would not
    may_differ: bool = True  # their side effects may, in any way
    constants: Container[Value] = ()  # that both versions may hand out, to some thread

    @cached_property
    def gone(self) -> list[Given]:
        return _left(self.base.given, self.head.given)

    @cached_property
    def new(self) -> list[Given]:
        return _left(self.head.given, self.base.given)

    def is_known(self, value: Value) -> bool:
        return self.lens.look(value, data.exists) is True if isinstance(value, Sym) else True

    def kind(self, value: Value) -> object:
        return self.lens.look(value, data.kind) if isinstance(value, Sym) else data.kind(value)

    def is_number(self, value: Value) -> bool:
        if isinstance(value, Sym) and value.operation.startswith("format!"):
            value = value.operands[0]
        return str(self.kind(value)) in data.NUMBERS

    @cached_property
    def _said(self) -> Value:
        shown = (given.value for given in self.new if self.is_known(given.value))
        return lift("words", words_of, seq(shown))

    def reappears(self, value: Value) -> bool:
        """Whether head hands out the same words and numbers, in whatever way it comes by them."""
        if any(origin(given.value) == origin(value) for given in self.new):
            return True
        found = lift("among", _is_among, value, self._said)
        return (self.lens.look(found, data.truth) if isinstance(found, Sym) else found) is True

    @cached_property
    def dropped(self) -> list[Given]:
        """What base hands out, and head does not in any form."""
        kept = {origin(given.value) for given in self.head.given}
        gone = (g for g in self.gone if origin(g.value) not in kept and self.is_known(g.value))
        return [given for given in gone if not self.reappears(given.value)]

    @cached_property
    def results_differ(self) -> bool:
        """In more than wording: in a number, in data, or in a choice between constants."""
        values = [given.value for given in self.dropped if not given.use.is_prompt]
        # What cannot be computed still shows the constants that have gone into it.
        unseen = (g.value for g in self.gone if not (self.is_known(g.value) or g.use.is_prompt))
        if inside := constants_in(unseen):
            inside -= constants_in(given.value for given in self.head.given)
            values += (value for value in inside if value in self.constants)
        return any(not isinstance(value, str) or value in self.constants for value in values)

    @cached_property
    def results_agree(self) -> bool:
        """Nothing shows that the two have decided anything in another way."""
        known = {origin(given.value) for given in self.base.given}
        added = (given.value for given in self.new if origin(given.value) not in known)
        chosen = any(is_scalar(value) and value in self.constants for value in added)
        return not (self.may_differ or self.dropped or self.results_differ or chosen)


def figures_differ(shown: Value, now: Value, lens: Lens, reworded: bool) -> bool:
    """Whether each of two questions shows data that the other lacks.

    New words may well come with other text from the thread, so then only numbers count.
    """
    uses = (Use("ask", (question,), None, frozenset()) for question in (shown, now))
    one, other = (Account({"": Trace(outputs={(0, 0): use})}) for use in uses)
    return all(
        any(
            sources(given.value) and (not reworded or sides.is_number(given.value))
            for given in sides.dropped
        )
        for sides in (
            ThreadSides(one, other, lens, False, False),
            ThreadSides(other, one, lens, False, False),
        )
    )


def _atoms(value: object) -> Iterator[object]:
    value = value.data if isinstance(value, Instance) else value
    if isinstance(value, dict | list | tuple | set | frozenset):
        parts = value.values() if isinstance(value, dict) else value
        yield from (atom for part in parts for atom in _atoms(part))
    elif value is not None:
        yield value


def words_of(value: object) -> str:
    """Its words and numbers, without what a change of format alone would alter."""

    def plain(token: str) -> str:
        if token[-1].isdigit() and token.isascii() and len(token) < 40:
            return f"{Decimal(token.replace(',', '')).normalize():f}"
        return token.casefold()

    texts = (a.isoformat() if isinstance(a, datetime.date) else str(a) for a in _atoms(value))
    return " ".join(plain(token) for text in texts for token in _TOKEN.findall(text))


def _is_among(value: object, said: str) -> bool:
    known, padded = set(said.split()), f" {said} "
    phrases = filter(None, map(words_of, _atoms(value)))
    return all(phrase in known or f" {phrase} " in padded for phrase in phrases)
