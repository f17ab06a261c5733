"""The ways through a body. Where a test could go either way, both sides run and then merge."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Self

from lgcompat_rules.model import body as ir
from lgcompat_rules.simulate.access import MAX_ELEMENTS, Setting
from lgcompat_rules.simulate.data import Raised
from lgcompat_rules.simulate.events import (
    RAISES,
    Event,
    Guards,
    Kind,
    Saved,
    Slot,
)
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import computed
from lgcompat_rules.simulate.scopes import Scope, merged_scope, widened
from lgcompat_rules.simulate.terms import TermEvaluator
from lgcompat_rules.simulate.trace import Failure
from lgcompat_rules.simulate.values import (
    ListValue,
    OneOf,
    RecordValue,
    Sym,
    Value,
    either,
    is_more,
    more,
    sources,
    unknown,
)
from lgcompat_rules.simulate.walk import shared_names

MAX_STEPS = 50_000
# Of a loop that pauses or goes over watched data. Others need only a few to show what they do.
MAX_TURNS = MAX_ELEMENTS
FEW_TURNS = 6

Call = ir.Helper | ir.RunTask | ir.Ask | ir.RunGraph | ir.Outside | ir.Unfollowed
_NO_TERM = ir.Constant(None)
_BREAK = (ir.Jump("break"),)
ANY_ERROR = Raised(("Exception", "BaseException"))


@dataclass(slots=True)
class _Exits:
    """The ways out of the function and of the loop that are running."""

    returns: list[tuple[Scope, Value]] = field(default_factory=list)
    breaks: list[Scope] = field(default_factory=list)
    continues: list[Scope] = field(default_factory=list)

    def count(self) -> int:
        return len(self.returns) + len(self.breaks) + len(self.continues)


@dataclass(slots=True)
class Attempt:
    """A `try` whose body is running, and the ways in which each handler is entered."""

    step: ir.Try
    entries: list[tuple[int, Scope, Guards]] = field(default_factory=list)
    unsure: bool = False  # something in its body may have raised

    def handler_of(self, error: Raised) -> int | None:
        catching = (set(names).intersection(error.names) for names, _ in self.step.handlers)
        return next((index for index, caught in enumerate(catching) if caught), None)


class _Caught(Exception):
    """Ends the step at hand, since it is certain to raise what a handler takes."""

    def __init__(self, attempt: Attempt, handler: int) -> None:
        self.attempt, self.handler = attempt, handler


class _TooLong(Exception):
    pass


class Flow(TermEvaluator):
    def __init__(self, lens: Lens, assumed: Mapping[int, bool], setting: Setting) -> None:
        super().__init__(lens, assumed, setting)
        self.events: list[Event] = []
        self.forks: list[tuple[int, Value]] = []  # tests that decide the events from an index on
        self.returns: list[tuple[Value, Guards]] = []
        self.whole = True
        self._body: ir.Body = ()
        self._saved: Saved | None = None
        self._guards: Guards = ()
        self._exits = self._outermost = _Exits()
        self._within: Slot = ()
        self._chain: tuple[str, ...] = ()
        self._counts: Counter[tuple[Slot, Kind]] = Counter()
        self._attempts: list[Attempt] = []
        self._pauses = self._steps = 0
        self._straight = True  # no branch, loop or `try` so far: any data would have come this way

    def of(self, body: ir.Body, given: Value, previous: Value = None) -> Self:
        self.whole, self._body = False, body
        with suppress(_TooLong, RecursionError):
            scope = {ir.INPUT.name: given, ir.PREVIOUS.name: previous}
            self._block((*body, ir.Return(ir.Constant(None))), scope)
            self.whole = True
        if not self.whole:
            self.returns.append((unknown("too long"), ()))
        return self

    def is_handled(self, error: Raised | None, certain: bool) -> bool:
        for attempt in reversed(self._attempts):
            handler = attempt.handler_of(error) if error else None
            if certain and handler is not None:
                raise _Caught(attempt, handler)
            attempt.unsure |= error is None or handler is not None
            if handler is not None:
                return True
        return False

    def _block(self, body: ir.Body, scope: Scope | None) -> Scope | None:
        """The scope at its end, or None if no run gets there."""
        for step in body:
            if scope is None:
                break
            self._steps += 1
            if self._steps > MAX_STEPS:
                raise _TooLong
            self.place = getattr(step, "place", None) or self.place
            before = scope
            try:
                scope = self._step(step, scope)
            except _Caught as caught:
                caught.attempt.entries.append((caught.handler, dict(before), self._guards))
                return None
        return scope

    def _step(self, step: ir.Step, scope: Scope) -> Scope | None:
        # Several times as fast as `match`.
        if isinstance(step, ir.Assign):
            scope[step.into] = self.value(step.value, scope)
            return scope
        if isinstance(step, ir.Branch):
            test, then, otherwise = step.test, step.then, step.otherwise
            while type(test) is ir.Op and test.name == "not" and len(test.args) == 1:
                test, then, otherwise = test.args[0], otherwise, then
            return self._branch(self.value(test, scope), then, otherwise, scope, test)
        if isinstance(step, ir.Loop):
            return self._loop(step, scope)
        if isinstance(step, ir.Try):
            return self._try(step, scope)
        if isinstance(step, (ir.Return, ir.Jump)):
            self._leave(step, scope)
            return None
        return self._call_out(step, scope)

    def _call_out(self, step: Call, scope: Scope) -> Scope | None:
        raise NotImplementedError

    def _leave(self, step: ir.Return | ir.Jump, scope: Scope) -> None:
        if isinstance(step, ir.Return):
            value = self.value(step.value, scope)
            self._exits.returns.append((scope, value))
            if self._exits.returns is self._outermost.returns:
                self.returns.append((value, self._guards))
        elif step.kind == "raise":
            self._raise(step)
        else:
            (self._exits.breaks if step.kind == "break" else self._exits.continues).append(scope)

    def _raise(self, step: ir.Jump) -> None:
        error = Raised((*step.exception, *ANY_ERROR.names))
        if self.decided_by and not self._straight:
            path = (*min(self.decided_by, key=str), RAISES)
            self.record(Failure(path, place=self.place, sources=self.decided_by), error)
        else:
            self.is_handled(error, certain=True)
        self._event("raise", step, None)

    def _event(self, kind: Kind, step: ir.Step, value: Value) -> Event:
        slot = (*self._within, self._counts[self._within, kind])
        self._counts[self._within, kind] += 1
        self.events.append(event := Event(kind, step, slot, value, self._guards, self._chain))
        self._pauses += event.may_pause
        return event

    def _branch(
        self,
        test: Value,
        then: ir.Body,
        otherwise: ir.Body,
        scope: Scope,
        term: ir.Term = _NO_TERM,
    ) -> Scope | None:
        self._straight = False
        truth = self.truth(test)
        if truth is not None:
            return self._block(then if truth else otherwise, scope)
        self.tests.append(test)
        known = self.narrowed(term, scope)
        self.decided_by = frozenset()
        guards, mark = self._guards, self._mark()
        self._guards = (*guards, (test, True))
        first = self._block(then, scope | known[True])
        self._guards = (*guards, (test, False))
        self.decided_by = frozenset()
        scope.update(known[False])
        second = self._block(otherwise, scope)
        left = self._note_fork(test, mark)
        self._guards = (*guards, (test, second is None)) if left else guards
        return merged_scope([first, second])

    def _mark(self) -> tuple[int, int, int]:
        return len(self.events), self._pauses, self._exits.count()

    def _note_fork(self, test: Value, mark: tuple[int, int, int]) -> bool:
        """Whether some run has left the function or the loop since the mark."""
        events, pauses, exits = mark
        left = self._exits.count() > exits
        if left or self._pauses > pauses:
            self.forks.append((events, test))
        return left

    def _call(self, step: ir.Helper | ir.RunTask, scope: Scope) -> Scope | None:
        """It runs in a scope of its own, since every branch copies and compares a whole scope."""
        names = shared_names(self._body)[id(step)]

        def shared(of: Scope) -> Scope:
            return {name: of[name] for name in names if name in of}

        outer = self._exits, self._guards, self._chain
        self._exits, self._chain = _Exits(), (*self._chain, step.name)
        forks, pauses = len(self.forks), self._pauses
        caught = [(attempt.entries, len(attempt.entries)) for attempt in self._attempts]
        end = self._block(step.body, shared(scope))
        for entries, old in caught:
            entries[old:] = [(by, scope | shared(held), on) for by, held, on in entries[old:]]
        ends = self._exits.returns + ([] if end is None else [(end, None)])
        self._exits, self._guards, self._chain = outer
        if self._pauses == pauses:
            del self.forks[forks:]  # its early returns decide no pause
        if (after := merged_scope([shared(held) for held, _ in ends])) is None:
            return None
        scope.update(after)
        scope[step.into] = either((value for _, value in ends), limit=64)
        return scope

    def _turns(self, over: Value) -> Iterator[tuple[Value, Value]]:
        """For each turn, whether it happens and its item."""
        if isinstance(over, ListValue):
            yield from ((unknown("more") if is_more(item) else True, item) for item in over.items)
            return
        self.tests.append(over)
        for index in count():
            happens = computed("more", over, index)
            if self.truth(happens) is False:
                return
            item = self.part(over, 0, computed("element", over, index))
            yield happens, more(item) if index == MAX_TURNS and sources(item) else item

    def _iterable(self, over: Value) -> Value:
        if (
            isinstance(over, RecordValue)
            and not over.ref
            and (over.rest is None or self.watches(over))
        ):
            return self.method(over, "keys", []) if over.path is None else over
        if isinstance(over, OneOf) and self.lens.frame is not None and self.watches(over):
            return self.any_of(over)
        if isinstance(over, Sym) and over.sources:
            self.checked(computed("iterable", over), over.path and (*over.path, "for"))
        elif over is None:
            self.fail(over, "for")
        return over

    def _loop(self, step: ir.Loop, scope: Scope | None) -> Scope | None:
        assert scope is not None
        self._straight = False
        over = None if step.over is None else self._iterable(self.value(step.over, scope))
        turns = ((True, None) for _ in count()) if step.over is None else self._turns(over)
        outer, guards = self._exits, self._guards
        self._exits = exits = _Exits(outer.returns)
        returns, pauses = len(outer.returns), self._pauses
        for turn, (happens, item) in enumerate(turns):
            pausing = self._pauses > pauses
            # Any one of the items that a thread holds may be the one that the code fails on.
            thorough = self.lens.frame is not None and self.watches(over) and not pausing
            if thorough and (self.truth(happens) or is_more(item)):
                enough = turn >= MAX_TURNS and not isinstance(over, ListValue)
            elif self._guards == guards and self.truth(happens):
                enough = turn >= (MAX_TURNS if pausing or not isinstance(item, Sym) else FEW_TURNS)
            else:
                enough = turn > 0 and not (pausing and self._saved and self._saved.covers(turn))
            if enough or is_more(item):
                # More turns may follow, so nothing that the loop assigns is known any longer.
                scope = self._last_turn(step, item, scope)
            else:
                scope = self._turn(step, happens, item, scope)
            if enough or scope is None:
                break
        self._exits = outer
        if len(outer.returns) == returns:
            self._guards = guards
        return merged_scope([scope, *exits.breaks])

    def _last_turn(self, step: ir.Loop, item: Value, scope: Scope) -> Scope | None:
        breaks = len(self._exits.breaks)
        after = self._turn(step, unknown("more"), item, dict(scope))
        if is_more(item):
            del self._exits.breaks[max(breaks, len(self._exits.breaks) - 1) :]  # the turn not taken
        return widened(scope, after)

    def _turn(self, step: ir.Loop, happens: Value, item: Value, scope: Scope) -> Scope | None:
        scope[step.into] = item
        end = self._branch(happens, step.body, _BREAK, scope)
        ends, self._exits.continues = [end, *self._exits.continues], []
        return merged_scope(ends)

    def _try(self, step: ir.Try, scope: Scope) -> Scope | None:
        self._straight = False
        before, guards, exits = dict(scope), self._guards, self._exits.count()
        events, attempt = len(self.events), Attempt(step)
        self._attempts.append(attempt)
        ends = [self._block(step.body, scope)]
        self._attempts.pop()
        unsure = attempt.unsure or any(event.kind != "raise" for event in self.events[events:])
        for index, (names, handler) in enumerate(step.handlers):
            entries = [(held, on) for which, held, on in attempt.entries if which == index]
            if entries or unsure:
                certain = len(entries) == 1 and not unsure
                self._guards = entries[0][1] if certain else (*guards, (unknown(names), True))
                scopes = [*(held for held, _ in entries), *[dict(before)] * unsure]
                ends.append(self._handler(handler, merged_scope(scopes), expected=bool(entries)))
        left = self._exits.count() > exits and ends[0] is None
        decided = len(attempt.entries) == 1 and not unsure and attempt.entries[0][2] == guards
        self._guards = (*guards, (unknown("raised"), True)) if left and not decided else guards
        return merged_scope(ends)

    def _handler(self, body: ir.Body, scope: Scope | None, expected: bool) -> Scope | None:
        """What a handler raises is the data's doing only if the data has brought the run there."""
        if not expected:
            self.decided_by = frozenset()
        return self._block(body, scope)
