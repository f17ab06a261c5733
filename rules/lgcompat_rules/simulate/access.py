"""Reading from values: truth, keys, attributes and methods, and what comes of each read."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache

from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import Class, Scalar
from lgcompat_rules.model.thread import HIDDEN
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.data import ABSENT, UNPROVEN, Raised, raised
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import computed, in_place_of
from lgcompat_rules.simulate.trace import Decision, Failure, Trace, Use, carries
from lgcompat_rules.simulate.values import (
    Compound,
    ListValue,
    OneOf,
    Path,
    RecordValue,
    Sym,
    Value,
    altered,
    either,
    is_more,
    is_scalar,
    more,
    options,
    root_of,
    seq,
    sources,
)

MAX_ELEMENTS = 200  # of a stored collection, that are followed one by one
NO_KEY, NO_ATTRIBUTE, WRONG_TYPE = map(raised, (KeyError, AttributeError, TypeError))


@dataclass(frozen=True)
class Setting:
    """What a run knows of its version of the project, and where it takes notes."""

    classes: Mapping[str, Class] = field(default_factory=dict)
    # The stored things whose every use is checked and traced. None for all of them.
    watched: Container[Path] | None = frozenset()
    trace: Trace = field(default_factory=Trace)


class _Alternatives:
    """Counts the undecided choices that the term at hand lies within."""

    count = 0

    def __enter__(self) -> None:
        self.count += 1

    def __exit__(self, *_: object) -> None:
        self.count -= 1


class Access:
    def __init__(self, lens: Lens, assumed: Mapping[int, bool], setting: Setting) -> None:
        self.lens = lens
        self.assumed = assumed  # the truth of some undecided values, by origin
        self.classes, self.watched, self.trace = setting.classes, setting.watched, setting.trace
        self.place: Place | None = None  # of the step at hand
        self.failures: list[Failure] = []
        self.tests: list[Value] = []  # that could go either way
        self.lookups: list[Value] = []  # in tables of the code's own, which lack some keys
        self.reads: dict[Path, Place | None] = {}  # that fail on data of another shape
        self.touched: set[Path] = set()  # every read, forgiving ones too
        self.attributes: set[str] = set()  # of the input itself, which is then no dict
        self.decided_by = frozenset[Path]()  # the sources of the last test that the data settled
        self._probed: set[Path] = set()
        self.perhaps = _Alternatives()
        self._disguise: Raised | None = None

    def is_handled(self, error: Raised | None, certain: bool) -> bool:
        """Whether a handler takes it. None stands for whatever an unproven operation may raise."""
        return False

    def watches(self, value: Value) -> bool:
        if not (isinstance(value, Compound) and value.sources):
            return False
        if self.watched is None:
            return True
        return bool(self.watched) and any(root_of(p) in self.watched for p in value.sources)

    @contextmanager
    def failing_as(self, error: Raised) -> Iterator[None]:
        outer, self._disguise = self._disguise, error
        try:
            yield
        finally:
            self._disguise = outer

    def each(self, value: OneOf, use: Callable[[Value], Value]) -> Value:
        with self.perhaps:
            return either([use(option) for option in value.options])

    def truth(self, value: Value) -> bool | None:
        if isinstance(value, Sym):
            seen = self.lens.look(value, data.truth)
            if not isinstance(seen, bool):
                return self.assumed.get(value.origin)
            if self.watches(value):
                self.decided_by = value.sources
                self.trace.decisions.setdefault(value.origin, Decision(value, seen, self.place))
            return seen
        if isinstance(value, OneOf):
            truths = {self.truth(option) for option in value.options}
            return truths.pop() if len(truths) == 1 else self.assumed.get(value.origin)
        if isinstance(value, RecordValue):
            if value.ref or value.fields or value.rest is None:
                return bool(value.ref or value.fields)
            return self.truth(value.rest) or (None if value.open else self.truth(value.rest))
        if isinstance(value, ListValue):
            return None if value.open and is_more(value.items[0]) else bool(value.items)
        return bool(value)

    def kind(self, value: Value) -> str:
        if isinstance(value, Sym):
            seen = self.lens.look(value, data.kind)
            return seen if isinstance(seen, str) else value.kind
        if isinstance(value, RecordValue):
            return "object" if value.ref else "dict"
        return (
            "list" if isinstance(value, ListValue) else data.kind(value) if is_scalar(value) else ""
        )

    def settled(self, value: Value) -> Value:
        """The scalar behind a value, where the thread shows it."""
        seen = self.lens.look(value, data.scalar) if isinstance(value, Sym) else UNPROVEN
        return seen if isinstance(seen, str | int | float | None) else value

    def presence(self, value: Value) -> bool | None:
        """Whether a field is there. One that no thread shows is taken to be."""
        found = set()
        for option in options(value):
            seen = self.lens.look(option, data.exists) if isinstance(option, Sym) else option
            found.add(None if seen is HIDDEN else seen is not ABSENT)
        return found.pop() if len(found) == 1 else None

    def fail(self, value: Value, step: Scalar, error: Raised = WRONG_TYPE) -> None:
        """Notes that a step fails on a value, or on a constant that stored data has led to."""
        own = value.path if isinstance(value, (Sym, RecordValue)) else None
        blamed = sources(value) or self.decided_by
        if own is not None or blamed:
            path = own or min(blamed, key=str)
            self.record(Failure((*path, step), place=self.place, sources=blamed), error)

    def record(self, failure: Failure, error: Raised) -> None:
        certain = failure.sure and not failure.hidden and not self.perhaps.count
        known = failure.path in self.trace.fallbacks
        self.trace.fallbacks.setdefault(failure.path, self.place)
        self.decided_by = failure.sources or frozenset({failure.path})
        if not self.is_handled(self._disguise or error, certain):
            self.failures.append(replace(failure, error=(self._disguise or error).names[0]))
            if not known:
                del self.trace.fallbacks[failure.path]

    def apply(self, operation: str, *operands: Value) -> Value:
        return self.checked(computed(operation, *operands))

    def checked(self, result: Value, path: Path | None = None, absent: Raised = NO_KEY) -> Value:
        """Ends an operation in one of three ways: it is computed, it fails, or it is unproven."""
        if not isinstance(result, Sym):
            return result
        watched = self.watches(result)
        seen = self.lens.look(result, data.exists) if watched or path else UNPROVEN
        seen = absent if seen is ABSENT else seen
        if isinstance(seen, Raised) and self._may_be_an_object(result, seen):
            seen = UNPROVEN
        passes_on = carries(result)
        if watched and not passes_on:
            self.note(result, computed=seen is True or isinstance(seen, Raised))
        hidden = seen is HIDDEN and path is not None and path not in self._probed
        if isinstance(seen, Raised) or hidden:
            path = path or (*_blamed(result), result.operation)
            failure = Failure(path, hidden=hidden, place=self.place, sources=result.sources)
            self.record(failure, seen if isinstance(seen, Raised) else absent)
        elif seen is not True and not passes_on:
            self.is_handled(None, certain=False)
        return result

    def note(self, result: Sym, computed: bool) -> None:
        if result.origin not in self.trace.operations:
            use = Use(result.operation, result.operands, self.place, result.sources, computed)
            self.trace.operations[result.origin] = use

    def _may_be_an_object(self, result: Sym, error: Raised) -> bool:
        """Plain JSON shows a date or a decimal as a string, and an object as a dict."""
        if not result.loose or error not in (WRONG_TYPE, NO_ATTRIBUTE):
            return False
        loose = (part for part in result.operands if isinstance(part, Sym) and part.loose)
        return result.operation != "item" and any(self.kind(part) != "none" for part in loose)

    def part(self, of: Value, step: Scalar, part: Value) -> Value:
        """Marks a value as a part of stored data, or of what was computed from it."""
        if not (isinstance(of, Sym) and isinstance(part, Sym) and of.sources):
            return part
        if of.path is None:
            return altered(part, sources=_extended(of.sources, step))
        path = (*of.path, step)
        self.touched.add(path)
        return altered(part, path=path, sources=frozenset({path}))

    def strict(self, of: Sym, step: Scalar, result: Value, absent: Raised = NO_KEY) -> Value:
        """A read that fails on data of another shape."""
        path = None if of.path is None else (*of.path, step)
        if path is not None:
            self.reads.setdefault(path, self.place)
        return self.checked(result, path, absent)

    def instead(self, missing: Value, default: Value) -> Value:
        """What code goes on with where it has looked for something stored in vain."""
        if not self.watches(missing):
            return default
        self.decided_by = sources(missing)
        self.trace.fallbacks.update(dict.fromkeys(sources(missing), self.place))
        return in_place_of(sources(missing), default)

    def elements(self, of: Value) -> Iterable[Value]:
        """The items of a collection, as far as the thread shows them."""
        if isinstance(of, ListValue):
            return of.items
        count = self.lens.look(of, data.size) if isinstance(of, Sym) else None
        if not isinstance(count, int):
            return [more(self.part(of, 0, computed("element", of, 0)) if sources(of) else of)]
        items = (computed("element", of, index) for index in range(min(count, MAX_ELEMENTS)))
        return [*(self.part(of, 0, item) for item in items), *[more(of)] * (count > MAX_ELEMENTS)]

    def entries(self, of: RecordValue) -> ListValue:
        """The pairs of a dict."""
        pairs: list[Value] = []
        if of.rest is not None:
            kept: Value = of.rest
            for name in of.fields:
                kept = _stored_like(computed("pop", kept, name, None), of.rest)
            pairs += self.elements(self.part(kept, ".items", computed(".items", kept)))
        present = (entry for entry in of.fields.items() if self.presence(entry[1]) is not False)
        return seq([*pairs, *map(seq, present), *[more(None)] * of.open])

    def present(self, value: Value) -> list[Value]:
        return [option for option in options(value) if self.presence(option) is not False]


@lru_cache(maxsize=256, typed=True)
def _extended(paths: frozenset[Path], step: Scalar) -> frozenset[Path]:
    """There can be thousands, and values that share one set are merged at once."""
    return frozenset([(*path[:8], step) for path in paths])


def _stored_like(value: Value, like: Sym) -> Value:
    return altered(value, path=like.path) if isinstance(value, Sym) else value


def _blamed(result: Sym) -> Path:
    paths = (part.path for part in result.operands if isinstance(part, Sym) and part.path)
    return next(paths, None) or min(result.sources, key=str)
