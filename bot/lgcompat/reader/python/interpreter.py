"""The interpreter's state, and the operations that models are written in.

Both arms of an unknown condition run, one after the other, on the same scopes and objects. What
either arm writes is tagged with `path`, the guard under which the code is running.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import libcst as cst

from lgcompat.reader import limits
from lgcompat.reader.python.finder import Finder
from lgcompat.reader.python.guards import ALWAYS, NEVER, Condition, Guard
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.source import Sources
from lgcompat.reader.python.syntax import uses_word
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Call,
    Const,
    Either,
    Element,
    EnumMember,
    Function,
    Lazy,
    Model,
    Mutable,
    Native,
    Unknown,
    Value,
    either,
)

T = TypeVar("T")

_MAX_OVERRUNS = 20  # past which an unrelated function is not entered again
_LINKS = range(200)  # from one lazy value to the next: modules can import a name from each other
TOO_DEEP = f"{limits.MAX_DEPTH} nested calls"
BRANCH_LIMIT = f"{limits.MAX_QUESTIONS} runtime conditions in code that builds no graph"


class Split(NamedTuple):
    """A value's parts, by whether they can run while a graph is being built."""

    now: Sequence[object]
    later: Sequence[object]
    if_named: Mapping[str, Sequence[object]] = {}  # methods that count now if some code names them


@dataclass(frozen=True)
class Library:
    """What the interpreter is told about libraries, by `External.key`."""

    models: Mapping[str, Model]
    constants: Mapping[str, Value]
    methods: frozenset[str]  # that change a modelled object, so a call to one is never put off
    words: re.Pattern[str]  # in the names that code which deals with those objects uses
    # Parts a value into what counts while a graph is built, and code that runs only later.
    split: Callable[[Interpreter, Value], Split | None] = lambda py, value: None


@dataclass(frozen=True)
class Effort:
    patient: bool = False  # follow unrelated code to its end: see `Interpreter.visiting`
    hasty: bool = False  # leave a long loop of unrelated code: the result is only looked over
    bodies: bool = True  # lower the functions of nodes, routers and tools
    comparable: bool = True  # digests must mean the same in another revision, which is costly


def per_value(ask: Callable[[Interpreter, Value], T]) -> Callable[[Interpreter, Value], T]:
    """For a costly question about a value. Every function that loads the settings meets them."""

    def asking(py: Interpreter, value: Value) -> T:
        key = ask, value, py.path, len(getattr(value, "added", ()))
        if key not in py.facts:
            py.facts[key] = ask(py, value)
        answer: T = py.facts[key]
        return answer

    return asking


class _Under:
    """Sets the path for a `with` block. It is entered too often for a `contextmanager`."""

    __slots__ = ("_other", "_py")

    def __init__(self, py: Interpreter, path: Guard) -> None:
        self._py, self._other = py, path

    def __enter__(self) -> None:
        self._py.path, self._other = self._other, self._py.path

    def __exit__(self, *_: object) -> None:
        self._py.path = self._other


class Interpreter(ABC):
    def __init__(self, sources: Sources, finder: Finder, library: Library, effort: Effort) -> None:
        Condition.count = 0  # so that a reading does not depend on those before it
        self.sources = sources
        self.files = sources.files
        self.finder = finder
        self.models, self.constants = library.models, library.constants
        self.urgent_methods = library.methods
        self.words = library.words
        self.split = library.split
        self.effort = effort
        self.errand: int | None = None  # the count of questions when unrelated code was entered
        self.gave_up = False  # on some of that code
        self._overruns: Counter[cst.CSTNode] = Counter()  # in all the calls to each function
        self.path: Guard = ALWAYS
        self.stack: list[tuple[Function, Guard]] = []  # the calls that are running
        self.bottomless: set[Function] = set()  # called themselves past the limit of depth
        self.steps = 0
        self.allowance = limits.MAX_STATEMENT_STEPS  # the step at which following stops
        self.put_off: list[Lazy] = []  # calls that wait for their function's file
        self.made: list[Value] = []  # what models chose to keep track of, in order
        self.called: set[cst.CSTNode] = set()  # the functions that have run
        self.closed: set[Value] = set()  # registries that only imports fill
        self.subclassing: set[str] = set()  # what the `__init_subclass__` calls so far mention
        self.environ: list[tuple[str | None, Value]] = []  # what code has set, by name if known
        self.memo: dict[Hashable, Value] = {}
        self.facts: dict[Hashable, Any] = {}  # answers that are costly to find again
        self.questions: dict[Hashable, Guard] = {}
        self.conditions: dict[Guard, str] = {}  # their digests
        self.hashed: dict[object, Any] = {}  # for `digests`
        self.attribute_numbers: dict[str, int] = {}
        self.searching: set[tuple[Scope, str]] = set()  # star imports can form cycles
        self.parsed = 0

    # The language. Its parts call one another through these, and `language` supplies them.

    @abstractmethod
    def arguments(self, args: Sequence[cst.Arg], site: Site) -> Call: ...

    @abstractmethod
    def assign(self, target: cst.BaseExpression, value: Value, scope: Scope) -> None: ...

    @abstractmethod
    def compare(self, kind: type, left: Value, right: Value, site: Site) -> Guard: ...

    @abstractmethod
    def escape(self, value: Value, into: Unknown) -> None: ...

    @abstractmethod
    def evaluate(self, node: cst.BaseExpression, scope: Scope) -> Value: ...

    @abstractmethod
    def execute(self, node: cst.CSTNode, scope: Scope) -> None: ...

    @abstractmethod
    def lookup(self, name: str, scope: Scope) -> Value: ...

    @abstractmethod
    def attribute(self, value: Value, name: str, site: Site) -> Value: ...

    @abstractmethod
    def subscript(self, value: Value, key: Value, site: Site) -> Value: ...

    @abstractmethod
    def call(self, function: Value, call: Call) -> Value: ...

    @abstractmethod
    def items(self, value: Value, site: Site) -> list[Element]: ...

    @abstractmethod
    def entries(self, value: Value, site: Site) -> list[tuple[Value, Element]]: ...

    @abstractmethod
    def snapshot(self, call: Call) -> Call:
        """The call with its lists and dicts as they are now."""

    @abstractmethod
    def truth(self, value: Value) -> Guard: ...

    @abstractmethod
    def export(self, module: Value, name: str, site: Site | None = None) -> Value: ...

    @abstractmethod
    def digest(self, *parts: object) -> str: ...

    @abstractmethod
    def built_digest(self, *parts: object) -> str:
        """Without the code that runs only later, which cannot bear on what is built."""

    @abstractmethod
    def only_if(self, when: Guard) -> str: ...

    def text(self, value: Value) -> str | None:
        value = self.force(value)
        if isinstance(value, EnumMember):
            value = self.force(value.value)
        return value.value if isinstance(value, Const) and isinstance(value.value, str) else None

    # Conditions.

    def under(self, path: Guard) -> _Under:
        return _Under(self, path)

    def narrow(self, value: Value) -> Value:
        """Drops the alternatives that the current path rules out."""
        while isinstance(value, Either):
            when = value.when.given(self.path)
            if when is not ALWAYS and when is not NEVER:
                break
            value = value.then if when is ALWAYS else value.otherwise
        return value

    def options(self, value: Value) -> list[tuple[Guard, Value]]:
        """Each value that it may have, forced, and when."""
        value = self.force(value)
        if not isinstance(value, Either):
            return [(ALWAYS, value)]
        found: dict[object, tuple[Guard, Value]] = {}
        waiting: list[tuple[Guard, Value]] = [(ALWAYS, value)]
        for _ in range(limits.MAX_BRANCHES):
            if not waiting:
                return list(found.values())
            self.steps += 1
            when, option = waiting.pop()
            if self.path.excludes(when):
                continue
            if type(option) is Lazy or type(option) is Either:
                with self.under(self.path & when):
                    option = self.force(option)
            if isinstance(option, Either):
                waiting += (
                    (when & ~option.when, option.otherwise),
                    (when & option.when, option.then),
                )
                continue
            key = repr(option) if isinstance(option, Const) else option
            found[key] = (when | found[key][0] if key in found else when, option)
            if len(found) > limits.MAX_OPTIONS:
                break
        return [(ALWAYS, self.too_many(value))]

    def too_many(self, value: Value) -> Unknown:
        unknown = Unknown((value,), limit=f"{limits.MAX_OPTIONS} alternatives for one value")
        self.escape(value, unknown)
        return unknown

    def each(self, value: Value, operation: Callable[[Value], Value]) -> Value:
        """Applies an operation to every option, under that option's guard."""
        value = self.force(value)
        if not isinstance(value, Either):
            return operation(value)
        results = []
        for when, option in self.options(value):
            with self.under(self.path & when):
                results.append(Element(operation(option), when))
        return self.merge(results)

    def each_object(self, value: Value, operation: Callable[[Value], Value]) -> Value:
        """`each`, for an operation that raises on None. A path that raises builds no graph."""
        if isinstance(value := self.force(value), Either):
            options = [Element(option, when) for when, option in self.options(value)]
            objects = [item for item in options if item.value != NONE]
            value = self.merge(objects) if 0 < len(objects) < len(options) else value
        return self.each(value, operation)

    @staticmethod
    def merge(results: Sequence[Element]) -> Value:
        """One value from results whose guards exclude each other."""
        merged = results[-1].value if results else MISSING
        for result in reversed(results[:-1]):
            merged = either(result.when, result.value, merged)
        return merged

    def written(self, born: Guard, new: Value, old: Value) -> Value:
        """What a variable or attribute holds after an assignment on the current path."""
        if self.path is born:
            return new
        when = self.path.given(born)
        with self.under(~when):
            return either(when, new, self.narrow(old))

    # Laziness.

    def force(self, value: Value) -> Value:
        for _ in _LINKS:
            if type(value) is Lazy:
                if value.value is None and self.tired_since(self.errand):
                    return self.memo.setdefault(value, Unknown((value,), value.site, BRANCH_LIMIT))
                value = self._resolve(value)
            elif type(value) is not Either or (narrowed := self.narrow(value)) is value:
                return value
            else:
                value = narrowed
        return Unknown(("circular",), getattr(value, "site", None))

    def _resolve(self, lazy: Lazy) -> Value:
        if lazy.value is None:
            if lazy.compute is None:
                return Unknown(("circular", lazy.site), lazy.site)
            compute, lazy.compute = lazy.compute, None
            try:
                with self.under(lazy.when):
                    lazy.value = compute()
            finally:
                lazy.compute = compute if lazy.value is None else None
        if lazy.pending:
            for _, option in self.options(lazy.value):
                if isinstance(option, Mutable):
                    option.pending += lazy.pending
                elif isinstance(option, Native) and option.fragile:
                    self.catch_up(lazy)
                    return lazy.value
            lazy.pending = []
        return lazy.value

    def catch_up(self, changed: Mutable | Lazy) -> None:
        """Makes the put-off calls that were handed this object, up to the one that is running."""
        while changed.pending:
            first = changed.pending[0]
            if first.value is None and first.compute is None:
                return
            if first.value is None:
                self._resolve(first)
            if changed.pending and changed.pending[0] is first:
                del changed.pending[0]

    def ready(self, value: Value) -> Value:
        """The value as far as it is known without reading another file."""
        for _ in _LINKS:
            if type(value) is not Lazy or value.value is None or value.pending:
                break
            value = value.value
        return value

    def later(self, inputs: Sequence[Value], site: Site, compute: Callable[[], Value]) -> Value:
        """The result of `compute`, put off if one of its inputs has been."""
        inputs = [self.ready(value) for value in inputs]
        origin = next((value for value in inputs if isinstance(value, Lazy)), None)
        if origin is None:
            return compute()
        lazy = Lazy(compute, self.path, site, origin, inputs=inputs)
        for value in inputs:
            if isinstance(value, Mutable):
                value.pending.append(lazy)
        return lazy

    # Budgets.

    @contextmanager
    def fresh_allowance(self) -> Iterator[None]:
        """Keeps one costly statement from using up what the others need."""
        before, start, errand = self.allowance, self.steps, self.errand
        self.allowance, self.errand = start + limits.MAX_STATEMENT_STEPS, None
        try:
            yield
        finally:
            self.errand = errand
            self.allowance = before + self.steps - start

    def is_related(self, code: cst.CSTNode) -> bool:
        """Whether its names suggest that it deals with the objects that are modelled."""
        return uses_word((code, self.words))

    @contextmanager
    def visiting(self, function: Function, related: bool) -> Iterator[str]:
        """Around a call. Gives the limit that stops it from being followed, or "".

        Code that loads settings branches a great deal, and ends in an unknown value anyway.
        """
        before, overruns = self.errand, Condition.overruns
        if related or self.effort.patient:
            self.errand = None
        elif before is None:
            self.errand = Condition.count
        try:
            deep = len(self.stack) >= limits.MAX_DEPTH
            tangled = self.errand is not None and self._overruns[function.node] > _MAX_OVERRUNS
            self.gave_up |= tangled
            yield TOO_DEEP if deep else self.exhausted() or (BRANCH_LIMIT if tangled else "")
        finally:
            self._overruns[function.node] += Condition.overruns - overruns
            self.errand = before

    def tired_since(self, start: int | None) -> str:
        """The limit that unrelated code has gone past since that count of questions, or ""."""
        if start is None or self.effort.patient or Condition.count - start <= limits.MAX_QUESTIONS:
            return ""
        self.gave_up = True
        return BRANCH_LIMIT

    def exhausted(self) -> str:
        """The limit that stops calls and loops from being followed, or ""."""
        if self.steps > limits.MAX_STEPS:
            return f"{limits.MAX_STEPS:,} evaluation steps for one graph"
        if self.steps > self.allowance:
            return f"{limits.MAX_STATEMENT_STEPS:,} evaluation steps for one statement"
        return self.tired_since(self.errand)
