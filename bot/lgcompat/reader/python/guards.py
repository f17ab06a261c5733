"""The runtime conditions under which something happens.

A guard is a reduced, ordered decision diagram, so equivalent guards are the same object: a node
that both arms of an `if` add comes out as ALWAYS. Diagrams can grow exponentially, so a costly one
is replaced by a single new question. That only ever turns what is certain into what is possible.
"""

from __future__ import annotations

from collections.abc import Iterator

_MAX_WORK = 120  # pairs of nodes that one operation may visit
_LEAST_WORK = 8  # the same, for a guard that has proved too costly, and for those made from it
_MAX_WEIGHT = 6
_BITS = 240


class _TooCostly(Exception):
    pass


class Condition:
    """One question that only a run can answer, about the value `subject`."""

    __slots__ = ("bit", "guards", "rank", "subject")
    count = 0  # of the questions asked so far
    overruns = 0  # of the operations so far that proved too costly

    def __init__(self, subject: object, rank: int) -> None:
        self.subject = subject
        self.rank = rank
        self.bit = 1 << rank % _BITS
        self.guards: dict[tuple[Guard, Guard], Guard] = {}

    def choose(self, yes: Guard, no: Guard) -> Guard:
        if yes is no:
            return yes
        found = self.guards.get((yes, no))
        if found is None:
            found = self.guards[yes, no] = Guard(self, yes, no)
        return found


class Guard:
    """Combine with `&`, `|` and `~`; compare with `is`."""

    __slots__ = (
        "bits",
        "combined",
        "condition",
        "narrowed",
        "no",
        "opposite",
        "summary",
        "weight",
        "work",
        "yes",
    )

    def __init__(self, condition: Condition, yes: Guard | None, no: Guard | None) -> None:
        self.condition = condition
        self.yes: Guard = yes or self
        self.no: Guard = no or self
        self.weight: int = 1 + yes.weight + no.weight if yes and no else 0  # its size as a tree
        # Two guards with no bit in common have no question in common, and most pairs are such.
        self.bits: int = condition.bit | yes.bits | no.bits if yes and no else 0
        # Results of `&` and `given`: the same paths meet the same values over and over.
        self.combined: dict[Guard, Guard] | None = None
        self.narrowed: dict[Guard, Guard] | None = None
        self.opposite: Guard | None = None
        self.summary: Guard | None = None  # the single question that stands for it
        self.work = _MAX_WORK

    def __invert__(self) -> Guard:
        if self.opposite is None:
            self.opposite = self.condition.choose(~self.yes, ~self.no)
            self.opposite.opposite = self
        self.opposite.work = self.work
        return self.opposite

    def __and__(self, other: Guard) -> Guard:
        if self is ALWAYS or other is NEVER:
            return other
        if other is ALWAYS or self is NEVER:
            return self
        if self.combined is None:
            self.combined = {}
        if other not in self.combined:
            self.combined[other] = self._and(other)
        return self.combined[other]

    def _and(self, other: Guard) -> Guard:
        work = min(self.work, other.work)
        try:
            both = _both(self, other, {}, work)
        except _TooCostly:
            Condition.count += 1  # so that unrelated code which gets here is left sooner
            Condition.overruns += 1
            heavier = self if self.weight > other.weight else other
            heavier.work = work = _LEAST_WORK
            try:
                both = _both(self, other._summarised(), {}, work)
            except _TooCostly:
                both = _both(self._summarised(), other._summarised(), {}, work)
        if both.weight > max(self.weight, other.weight):
            both.work = work
        return both

    def __or__(self, other: Guard) -> Guard:
        return ~(~self & ~other)

    def excludes(self, other: Guard) -> bool:
        """Whether `self & other` is NEVER, at a fraction of the cost of making it."""
        return _excludes(self, other, set())

    def given(self, known: Guard) -> Guard:
        """What is left to ask once `known` holds."""
        if not self.bits & known.bits:
            return self
        if self.narrowed is None:
            self.narrowed = {}
        if known not in self.narrowed:
            try:
                self.narrowed[known] = _given(self, known, {}, {})
            except _TooCostly:
                self.narrowed[known] = self
        return self.narrowed[known]

    def simplified(self) -> Guard:
        """For a test: everything inside its branch pays for each question in it."""
        return self._summarised() if self.weight > _MAX_WEIGHT else self

    def _summarised(self) -> Guard:
        if self.weight <= 1:
            return self
        if self.summary is None:
            self.summary = ask((self,))
            (~self).summary = ~self.summary
        return self.summary

    def cases(self) -> Iterator[tuple[tuple[object, bool], ...]]:
        """Each way for it to hold, as subjects and their answers."""
        if self is ALWAYS:
            yield ()
        elif self is not NEVER:
            for answer, rest in ((True, self.yes), (False, self.no)):
                for case in rest.cases():
                    yield ((self.condition.subject, answer), *case)

    def subjects(self) -> list[object]:
        found: dict[Condition, object] = {}
        seen, waiting = {ALWAYS, NEVER}, [self]
        while waiting:
            if (guard := waiting.pop()) not in seen:
                seen.add(guard)
                found[guard.condition] = guard.condition.subject
                waiting += (guard.yes, guard.no)
        return list(found.values())


ALWAYS = Guard(Condition(None, 0), None, None)
NEVER = Guard(ALWAYS.condition, None, None)
ALWAYS.opposite, NEVER.opposite = NEVER, ALWAYS

_Memo = dict[tuple[Guard, Guard], Guard]


def ask(subject: object) -> Guard:
    # The newest question goes on top, which makes entering a branch a constant-time step.
    Condition.count += 1
    return Condition(subject, Condition.count).choose(ALWAYS, NEVER)


def known(answer: object) -> Guard:
    return ALWAYS if answer else NEVER


def _arms(guard: Guard, condition: Condition) -> tuple[Guard, Guard]:
    return (guard.yes, guard.no) if guard.condition is condition else (guard, guard)


def _both(a: Guard, b: Guard, memo: _Memo, work: int) -> Guard:
    if a is ALWAYS or b is NEVER or a is b:
        return b
    if b is ALWAYS or a is NEVER:
        return a
    if a.opposite is b:
        return NEVER
    if found := memo.get((a, b)):
        return found
    if len(memo) > work:
        raise _TooCostly
    top, other = a.condition, b.condition
    if top is other:
        found = top.choose(_both(a.yes, b.yes, memo, work), _both(a.no, b.no, memo, work))
    elif top.rank > other.rank:
        found = top.choose(_both(a.yes, b, memo, work), _both(a.no, b, memo, work))
    else:
        found = other.choose(_both(a, b.yes, memo, work), _both(a, b.no, memo, work))
    memo[a, b] = found
    return found


def _excludes(a: Guard, b: Guard, seen: set[tuple[Guard, Guard]]) -> bool:
    if a is NEVER or b is NEVER:
        return True
    if not a.bits & b.bits:
        return False
    if (a, b) in seen:  # or else the search would have ended there
        return True
    seen.add((a, b))
    if a.condition.rank < b.condition.rank:
        a, b = b, a
    yes, no = _arms(b, a.condition)
    return _excludes(a.yes, yes, seen) and _excludes(a.no, no, seen)


def _given(guard: Guard, care: Guard, memo: _Memo, shared: _Memo) -> Guard:
    # A path is mostly a chain of newer questions, which say nothing about this guard.
    while care.condition.rank > guard.condition.rank and (care.yes is NEVER or care.no is NEVER):
        care = care.no if care.yes is NEVER else care.yes
    if care is ALWAYS or care is NEVER or guard is ALWAYS or guard is NEVER:
        return guard
    if guard is care:
        return ALWAYS
    if (guard, care) not in memo:
        if len(memo) > _MAX_WORK:
            raise _TooCostly
        yes, no = _arms(care, guard.condition)
        if care.condition.rank > guard.condition.rank:
            left = _given(guard, ~_both(~care.yes, ~care.no, shared, _MAX_WORK), memo, shared)
        elif yes is NEVER:
            left = _given(guard.no, no, memo, shared)
        elif no is NEVER:
            left = _given(guard.yes, yes, memo, shared)
        else:
            arms = _given(guard.yes, yes, memo, shared), _given(guard.no, no, memo, shared)
            left = guard.condition.choose(*arms)
        memo[guard, care] = left
    return memo[guard, care]
