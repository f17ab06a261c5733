"""One run of a body, with all that it calls: helpers, tasks, subgraphs, people and the world."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from lgcompat_rules.model import body as ir
from lgcompat_rules.simulate import objects
from lgcompat_rules.simulate.access import Setting
from lgcompat_rules.simulate.events import (
    HANDED_BACK,
    NONDETERMINISTIC,
    RAISES,
    Event,
    Saved,
)
from lgcompat_rules.simulate.flow import ANY_ERROR, Attempt, Call, Flow
from lgcompat_rules.simulate.helpers import HelperResult, HelperResults
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.scopes import Scope
from lgcompat_rules.simulate.trace import Trace, Use
from lgcompat_rules.simulate.values import (
    ANSWER,
    ListValue,
    OneOf,
    Value,
    altered,
    either,
    origin,
    sources,
    stored,
    unknown,
)


class Run(Flow):
    def __init__(
        self,
        lens: Lens | None = None,
        setting: Setting | None = None,
        *,
        assumed: Mapping[int, bool] | None = None,
        saved: Saved | None = None,
        subgraph: Callable[[Event], Value] | None = None,
        helpers: HelperResults | None = None,
    ) -> None:
        super().__init__(lens or Lens(), assumed or {}, setting or Setting())
        self.results: dict[str, Value] = {}  # of `@task` bodies, by name
        self._saved, self._subgraph, self._helpers = saved, subgraph, helpers
        self._calls: Counter[str] = Counter()

    def call(self, body: ir.Body, given: Value) -> Value:
        """What a validator or a reducer returns, called by a library in the middle of a step."""
        inner = Run(self.lens, Setting(self.classes, self.watched, self.trace))
        inner.of(body, given)
        for failure in inner.failures:
            self.record(replace(failure, place=self.place or failure.place), ANY_ERROR)
        return either(value for value, _ in inner.returns)

    def construct(self, ref: str, fields: Value) -> Value:
        if isinstance(fields, OneOf):
            return self.each(fields, lambda option: self.construct(ref, option))
        return objects.construct(self, self.call, ref, fields)

    def hand_out(self, name: str, value: Value, step: object) -> None:
        """Notes that a value leaves the graph, for a person, a model or the world."""
        if self.watched is None or self.watched:
            given = (
                value.items
                if isinstance(step, ir.Outside) and isinstance(value, ListValue)
                else (value,)
            )
            self.trace.outputs[id(step), origin(value)] = Use(
                name, given, self.place, sources(value)
            )

    def _call_out(self, step: Call, scope: Scope) -> Scope | None:
        if isinstance(step, ir.Helper):
            return self._helper(step, scope)
        if isinstance(step, ir.RunTask):
            return self._task(step, scope)
        scope[step.into] = self._leaf(step, scope)
        return scope

    def _leaf(self, step: ir.Ask | ir.RunGraph | ir.Outside | ir.Unfollowed, scope: Scope) -> Value:
        if isinstance(step, ir.Ask):
            question = self.value(step.question, scope)
            slot = self._event("ask", step, question).slot
            if not (self._saved and self._saved.was_asked(slot)):
                self.hand_out("ask", question, step)
            given = self._saved.answer(slot) if self._saved else None
            # A response schema turns the stored answer into an object.
            return given if given and not step.answer else stored((ANSWER, str(slot)))
        if isinstance(step, ir.RunGraph):
            event = self._event("graph", step, self.value(step.input, scope))
            if self._subgraph:
                return self._subgraph(event)
            return altered(unknown("graph", event.value), path=HANDED_BACK)
        args = self.operate("list", self.all(step.args, scope))
        assert isinstance(args, ListValue)
        if isinstance(step, ir.Outside):
            self._event("outside", step, args)
            self.hand_out(step.name, args, step)
            self.decided_by = frozenset()
            # Not by its arguments: an edited prompt must not make the reply a different value.
            self._calls[step.name] += 1
            reply = unknown((step.name, self._calls[step.name]))
            return (
                reply
                if step.kind == "effect"
                else altered(reply, sources=frozenset({NONDETERMINISTIC}))
            )
        self._event("unfollowed", step, args)
        return self.checked(unknown(step.digest, *args.items))

    def _helper(self, step: ir.Helper, scope: Scope) -> Scope | None:
        known = self._helpers and self._helpers.of(step, scope, partial(self._apart, step))
        if not known:
            return self._call(step, scope)
        if known.may_raise:
            self.is_handled(None, certain=False)
        if known.forks:
            self.decided_by = frozenset()
        scope.update(known.scope)
        return scope

    def _apart(self, step: ir.Helper, scope: Scope) -> HelperResult | None:
        """None if it fails or raises, since its caller's tests and handlers then matter."""
        run, attempt = Run(setting=Setting(self.classes)), Attempt(ir.Try((), ()))
        run._body = self._body
        run.decided_by, run._attempts = frozenset({(RAISES,)}), [attempt]
        after = run._call(step, scope)
        if after is None or run.failures or run.events:
            return None
        return HelperResult(after, attempt.unsure, forks=not run.decided_by)

    def _task(self, step: ir.RunTask, scope: Scope) -> Scope | None:
        slot = self._event("task", step, self.operate("list", self.all(step.args, scope))).slot
        result = self._saved.result(slot, step.name) if self._saved else None
        outer = self._within, self.trace, self._attempts, len(self.failures)
        self._within = slot
        if result is not None:  # it does not really run again
            self.trace, self._attempts = Trace(), []
        after = self._call(step, dict(scope))
        self._within, self.trace, self._attempts, failures = outer
        if after is not None:
            self.results[step.name] = after[step.into]
        if result is None:
            return after
        del self.failures[failures:]
        return scope | {step.into: result}
