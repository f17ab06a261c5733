"""One run of a body. Where a test could go either way, both sides run and their results merge."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Literal, Protocol

from lgcompat_rules.model import body as ir
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.access import lift
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.terms import Terms
from lgcompat_rules.simulate.values import (
    ANSWER,
    Path,
    Record,
    Seq,
    Sym,
    Value,
    either,
    origin,
    stored,
    unknown,
)

MAX_STEPS = 50_000
MAX_TURNS = 200  # of a loop that pauses; others need only a few to show what they do
FEW_TURNS = 6

NONDETERMINISTIC: Path = ("outside",)  # the source of a clock's, a die's or a network's answer
HANDED_BACK: Path = ("subgraph",)  # the state that a subgraph returns to its caller

Kind = Literal["ask", "task", "graph", "outside", "unfollowed", "raise"]
# The positions of the enclosing `@task` calls, then the step's own among those of its kind.
Slot = tuple[int, ...]
Scope = dict[str, Value]
_CATCHES_DATA_ERRORS = frozenset(
    {"BaseException", "Exception", "LookupError", "KeyError", "TypeError", "AttributeError"}
)


@dataclass(frozen=True, slots=True, eq=False)
class Event:
    kind: Kind
    step: ir.Step
    slot: Slot
    value: Value  # the question, the arguments or the input
    guards: tuple[tuple[Value, bool], ...]  # the undecided tests that lead to it
    chain: tuple[str, ...]  # the helpers that it is called through


class Saved(Protocol):
    """What LangGraph would hand back to a run that it replays."""

    def answer(self, slot: Slot) -> Value | None: ...
    def result(self, slot: Slot, name: str) -> Sym | None: ...
    def covers(self, used: int) -> bool:
        """Whether more is saved than a run has used after this many pauses and calls."""
        ...


@dataclass(slots=True)
class _Exits:
    """The ways out of the function and of the loop that are running."""

    returns: list[tuple[Scope, Value]] = field(default_factory=list)
    breaks: list[Scope] = field(default_factory=list)
    continues: list[Scope] = field(default_factory=list)

    def count(self) -> int:
        return len(self.returns) + len(self.breaks) + len(self.continues)


class _TooLong(Exception):
    pass


class Run(Terms):
    def __init__(
        self,
        lens: Lens | None = None,
        *,
        assumed: Mapping[int, bool] | None = None,
        saved: Saved | None = None,
        subgraph: Callable[[Event], Value] | None = None,
    ) -> None:
        super().__init__(lens or Lens(), assumed or {})
        self.events: list[Event] = []
        self.forks: list[tuple[int, Value]] = []  # tests that decide the events from an index on
        self.returns: list[tuple[Value, tuple[tuple[Value, bool], ...]]] = []
        self.results: dict[str, Value] = {}  # of `@task` bodies, by name
        self.whole = True
        self._saved, self._subgraph = saved, subgraph
        self._guards: tuple[tuple[Value, bool], ...] = ()
        self._exits = self._outermost = _Exits()
        self._within: Slot = ()
        self._chain: tuple[str, ...] = ()
        self._counts: Counter[tuple[Slot, Kind]] = Counter()
        self._calls: Counter[str] = Counter()
        self._pauses = self._steps = 0

    def of(self, body: ir.Body, given: Value, previous: Value = None) -> Run:
        self.whole = False
        with suppress(_TooLong, RecursionError):
            scope = {ir.INPUT.name: given, ir.PREVIOUS.name: previous}
            self._block((*body, ir.Return(ir.Const(None))), scope)
            self.whole = True
        if not self.whole:
            self.returns.append((unknown("too long"), ()))
        return self

    def _block(self, body: ir.Body, scope: Scope | None) -> Scope | None:
        """The scope at its end, or None if no run gets there."""
        for step in body:
            if scope is None:
                break
            self._steps += 1
            if self._steps > MAX_STEPS:
                raise _TooLong
            scope = self._step(step, scope)
        return scope

    def _step(self, step: ir.Step, scope: Scope) -> Scope | None:
        match step:
            case ir.Assign(into, term):
                scope[into] = self.value(term, scope)
            case ir.Branch(ir.Op("not", (test,)), then, otherwise):
                return self._step(ir.Branch(test, otherwise, then), scope)
            case ir.Branch(test, then, otherwise):
                return self._branch(self.value(test, scope), then, otherwise, scope)
            case ir.Loop():
                return self._loop(step, scope)
            case ir.Try():
                return self._try(step, scope)
            case ir.Jump("raise"):
                self._event("raise", step, None)
                return None
            case ir.Jump(kind):
                (self._exits.breaks if kind == "break" else self._exits.continues).append(scope)
                return None
            case ir.Return(term):
                value = self.value(term, scope)
                self._exits.returns.append((scope, value))
                if self._exits.returns is self._outermost.returns:
                    self.returns.append((value, self._guards))
                return None
            case ir.Helper(into, body, name):
                return self._call(into, body, name, scope)
            case ir.RunTask():
                return self._task(step, scope)
            case _:
                scope[step.into] = self._leaf(step, scope)
        return scope

    def _leaf(self, step: ir.Ask | ir.RunGraph | ir.Outside | ir.Unfollowed, scope: Scope) -> Value:
        if isinstance(step, ir.Ask):
            slot = self._event("ask", step, self.value(step.question, scope)).slot
            given = self._saved.answer(slot) if self._saved else None
            # A response schema turns the stored answer into an object.
            return given if given and not step.answer else stored((ANSWER, str(slot)))
        if isinstance(step, ir.RunGraph):
            event = self._event("graph", step, self.value(step.input, scope))
            if self._subgraph:
                return self._subgraph(event)
            return replace(unknown("graph", event.value), path=HANDED_BACK)
        args = self.operate("list", self.all(step.args, scope))
        assert isinstance(args, Seq)
        if isinstance(step, ir.Outside):
            self._event("outside", step, args)
            # Not by its arguments: an edited prompt must not make the reply a different value.
            self._calls[step.name] += 1
            reply = unknown((step.name, self._calls[step.name]))
            return (
                reply
                if step.kind == "effect"
                else replace(reply, sources=frozenset({NONDETERMINISTIC}))
            )
        self._event("unfollowed", step, args)
        return unknown(step.digest, *args.items)

    def _event(self, kind: Kind, step: ir.Step, value: Value) -> Event:
        slot = (*self._within, self._counts[self._within, kind])
        self._counts[self._within, kind] += 1
        self._pauses += kind in ("ask", "task", "graph")
        self.events.append(Event(kind, step, slot, value, self._guards, self._chain))
        return self.events[-1]

    def _branch(self, test: Value, then: ir.Body, otherwise: ir.Body, scope: Scope) -> Scope | None:
        truth = self.truth(test)
        if truth is not None:
            return self._block(then if truth else otherwise, scope)
        self.tests.append(test)
        guards, mark = self._guards, self._mark()
        self._guards = (*guards, (test, True))
        first = self._block(then, dict(scope))
        self._guards = (*guards, (test, False))
        second = self._block(otherwise, scope)
        left = self._note_fork(test, mark)
        self._guards = (*guards, (test, second is None)) if left else guards
        return _merged([first, second])

    def _mark(self) -> tuple[int, int, int]:
        return len(self.events), self._pauses, self._exits.count()

    def _note_fork(self, test: Value, mark: tuple[int, int, int]) -> bool:
        """Whether some run has left the function or the loop since the mark."""
        events, pauses, exits = mark
        left = self._exits.count() > exits
        if left or self._pauses > pauses:
            self.forks.append((events, test))
        return left

    def _call(self, into: str, body: ir.Body, name: str, scope: Scope) -> Scope | None:
        outer = self._exits, self._guards, self._chain
        self._exits, self._chain = _Exits(), (*self._chain, name)
        forks, pauses = len(self.forks), self._pauses
        end = self._block(body, scope)
        ends = self._exits.returns + ([] if end is None else [(end, None)])
        self._exits, self._guards, self._chain = outer
        if self._pauses == pauses:
            del self.forks[forks:]  # its early returns decide no pause
        after = _merged([scope for scope, _ in ends])
        if after is not None:
            after[into] = either((value for _, value in ends), limit=64)
        return after

    def _task(self, step: ir.RunTask, scope: Scope) -> Scope | None:
        slot = self._event("task", step, self.operate("list", self.all(step.args, scope))).slot
        result = self._saved.result(slot, step.name) if self._saved else None
        within, self._within, failures = self._within, slot, len(self.failures)
        after = self._call(step.into, step.body, step.name, dict(scope))
        self._within = within
        if after is not None:
            self.results[step.name] = after[step.into]
        if result is None:
            return after
        del self.failures[failures:]  # it does not really run again
        return scope | {step.into: result}

    def _turns(self, step: ir.Loop, scope: Scope) -> Iterator[tuple[Value, Value]]:
        """For each turn, whether it happens and its item."""
        if step.over is None:
            yield from ((True, None) for _ in count())
            return
        over = self.value(step.over, scope)
        if isinstance(over, Record) and over.rest is None:
            over = self.operate("list", list(over.fields))
        if isinstance(over, Seq):
            yield from ((True, item) for item in over.items)
            return
        if self.kind(over) in ("int", "float", "bool", "none"):
            self.fail(over, "for")
        self.tests.append(over)
        for index in count():
            more = lift("more", lambda items, n: len(items) > n, over, index)
            if self.truth(more) is False:
                return
            yield more, self._part(over, 0, lift("element", data.element, over, index))

    def _loop(self, step: ir.Loop, scope: Scope | None) -> Scope | None:
        assert scope is not None
        outer, guards = self._exits, self._guards
        self._exits = exits = _Exits(outer.returns)
        returns, pauses = len(outer.returns), self._pauses
        for turn, (happens, item) in enumerate(self._turns(step, scope)):
            sure = self._guards == guards and self.truth(happens)
            pausing = self._pauses > pauses
            if sure:
                enough = turn >= (MAX_TURNS if pausing or not isinstance(item, Sym) else FEW_TURNS)
            else:
                enough = turn > 0 and not (pausing and self._saved and self._saved.covers(turn))
            if enough:
                # More turns may follow, so nothing that the loop assigns is known any longer.
                scope = _merged([scope, self._turn(step, unknown("more"), item, dict(scope))])
                break
            scope = self._turn(step, happens, item, scope)
            if scope is None:
                break
        self._exits = outer
        if len(outer.returns) == returns:
            self._guards = guards
        return _merged([scope, *exits.breaks])

    def _turn(self, step: ir.Loop, happens: Value, item: Value, scope: Scope) -> Scope | None:
        scope[step.into] = item
        end = self._branch(happens, step.body, (ir.Jump("break"),), scope)
        ends, self._exits.continues = [end, *self._exits.continues], []
        return _merged(ends)

    def _try(self, step: ir.Try, scope: Scope) -> Scope | None:
        before, guards, exits = dict(scope), self._guards, self._exits.count()
        failures, events = len(self.failures), len(self.events)
        ends = [self._block(step.body, scope)]
        failed = len(self.failures) > failures
        if any(_CATCHES_DATA_ERRORS.intersection(names) for names, _ in step.handlers):
            del self.failures[failures:]
        self.events[events:] = [event for event in self.events[events:] if event.kind != "raise"]
        if failed or len(self.events) > events or ends == [None]:
            for names, handler in step.handlers:
                self._guards = (*guards, (unknown(names), True))
                ends.append(self._block(handler, dict(before)))
        left = self._exits.count() > exits and ends[0] is None
        self._guards = (*guards, (unknown("raised"), True)) if left else guards
        return _merged(ends)


def _merged(scopes: Sequence[Scope | None]) -> Scope | None:
    alive = [scope for scope in scopes if scope is not None]
    if not alive:
        return None
    merged = alive[0]
    for other in alive[1:]:
        for name, value in other.items():
            known = merged.setdefault(name, value)
            if known is not value and origin(known) != origin(value):
                merged[name] = either([known, value], limit=16)
    return merged
