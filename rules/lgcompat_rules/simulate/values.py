"""The values that a body computes with.

A thread's data never enters them. It stands behind a `Sym`, which knows how to read it from a
frame, so a result can be reused for every thread that answers the same questions alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

from lgcompat_rules.model.schema import Scalar
from lgcompat_rules.model.thread import Frame
from lgcompat_rules.simulate.data import ABSENT as ABSENT
from lgcompat_rules.simulate.data import Gap

MAX_OPTIONS = 8
MAX_PARTS = 5_000  # of a value, that are searched
# A value's depth counts the operations between it and a thread's data. A constant has none.
UNREADABLE = 200

# Where a value comes from: one of the roots below, then keys, indexes and ".attribute" names.
Path = tuple[Scalar, ...]
STATE, PAYLOAD, PREVIOUS, ANSWER, RESULT = "state", "payload", "previous", "answer", "result"
ARGUMENTS = "arguments"  # of an open tool call
SEND, COMMAND, FINAL, KEYWORDS = "<send>", "<command>", "<final>", "<keywords>"
MORE = "more items"  # the operation of what stands, in a `ListValue`, for any number of items

Read = Callable[["ThreadData"], object]  # gives data, a Gap, HIDDEN or what was Raised


class ThreadData:
    """One thread's data, and what has been computed from it."""

    __slots__ = ("_known", "frame")

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self._known: dict[int, object] = {}

    def of(self, value: Sym) -> object:
        if value.origin not in self._known:
            self._known[value.origin] = value.read(self) if value.read else Gap.UNPROVEN
        return self._known[value.origin]


class Compound:
    """Any value but a constant."""

    __slots__ = ()
    origin: int
    sources: frozenset[Path]


# None of these changes once it is in use. Freezing them would make them slow to create.
@dataclass(slots=True, eq=False)
class Sym(Compound):
    """A value that the code alone does not give. Equal origins are the same value."""

    origin: int
    read: Read | None = None  # None: no thread can tell either
    path: Path | None = None
    sources: frozenset[Path] = frozenset()  # the stored parts that it derives from
    kind: str = ""  # "list", "dict", "str" and so on, if known
    loose: bool = False  # it comes from plain JSON, so a dict or a string may stand for an object
    depth: int = 1
    operation: str = ""  # that made it, of `operands`
    operands: tuple[Value, ...] = ()
    quotes: bool = False  # a library made it of the operands, as `json.dumps(question)` does


@dataclass(slots=True, eq=False)
class Text(Sym):
    """A string with gaps, such as an f-string."""

    template: str = ""


@dataclass(slots=True, eq=False)
class ListValue(Compound):
    items: tuple[Value, ...]
    origin: int
    sources: frozenset[Path]
    depth: int
    open: bool  # some item stands for MORE


@dataclass(slots=True, eq=False)
class RecordValue(Compound):
    """A dict, or with `ref` an object. A field may be ABSENT, or an `OneOf` that includes it."""

    fields: Mapping[Scalar, Value]
    origin: int
    sources: frozenset[Path]
    depth: int
    ref: str = ""
    rest: Sym | None = None  # stands for the fields beyond those listed
    path: Path | None = None
    open: bool = False  # entries under unknown keys have been added to `rest`
    given: RecordValue | None = None  # a pydantic state's fields, before its defaults fill the gaps


@dataclass(slots=True, eq=False)
class OneOf(Compound):
    options: tuple[Value, ...]
    origin: int
    sources: frozenset[Path]
    by_variant: dict[int, Value]  # the same options
    depth = UNREADABLE


Value = Scalar | Gap | Sym | ListValue | RecordValue | OneOf
Copied = TypeVar("Copied", bound=Sym | RecordValue)
_FIELDS_OF: Mapping[type, Callable[[object], tuple[Any, ...]]] = {
    kind: attrgetter(*(field.name for field in fields(kind))) for kind in (Sym, Text, RecordValue)
}
_NOWHERE = frozenset[Path]()


def altered(value: Copied, **changes: object) -> Copied:
    """As `dataclasses.replace`, which takes several times as long."""
    copy = type(value)(*_FIELDS_OF[type(value)](value))
    for name in changes:
        setattr(copy, name, changes[name])
    return copy


def is_scalar(value: object) -> bool:
    return value is None or isinstance(value, (str, int, float))


def origin(value: Value) -> int:
    if type(value) is str:
        return ~hash(value)  # apart from the number or the None that it may spell
    return value.origin if isinstance(value, Compound) else hash(repr(value))


def variant(value: Value) -> int:
    """Like its origin, but it tells apart dicts that a loop would go through in other orders."""
    return hash((value.origin, *value.fields)) if type(value) is RecordValue else origin(value)


def sources(value: Value) -> frozenset[Path]:
    return value.sources if isinstance(value, Compound) else _NOWHERE


def sources_of(values: Iterable[Value]) -> frozenset[Path]:
    found = _NOWHERE
    for value in values:  # most add nothing, and then the set is not copied
        if isinstance(value, Compound) and (own := value.sources) and own is not found:
            found = own if not found else found if own <= found else found | own
    return found


def root_of(path: Path) -> Path:
    """The stored thing that a path leads into: a key, an answer, a task's result and so on."""
    return path[:1] if path[0] == PREVIOUS else path[:2]


@lru_cache(maxsize=1024)
def roots_of(paths: frozenset[Path]) -> frozenset[Path]:
    return frozenset(map(root_of, paths))


def depth(value: Value) -> int:
    if not isinstance(value, Compound):
        return 0
    return UNREADABLE if isinstance(value, Sym) and not value.read else value.depth


def deepest(values: Iterable[Value]) -> int:
    found = 0
    for value in values:
        if isinstance(value, Compound) and (own := depth(value)) > found:
            found = own
    return found


def unknown(what: object, *args: Value, kind: str = "") -> Sym:
    name = what if isinstance(what, str) else ""
    identity = hash((what, *map(origin, args)))
    # By position, which is faster: this makes most of all values.
    return Sym(identity, None, None, sources_of(args), kind, False, 1, name, args)


def stored(
    path: Path,
    read: Callable[[Frame], object] | None = None,
    *,
    at: object = (),
    loose: bool = False,
) -> Sym:
    """A part of a thread. `at` tells it from the same path in another frame or task."""
    reader: Read | None = None if read is None else lambda facts: read(facts.frame)
    return Sym(hash((at, path)), reader, path, frozenset({path}), loose=loose)


def seq(items: Iterable[Value]) -> ListValue:
    held = tuple(items)
    identity = hash(("seq", *map(origin, held)))
    return ListValue(held, identity, sources_of(held), deepest(held), any(map(is_more, held)))


def more(of: Value) -> Sym:
    return unknown(MORE, of)


def is_more(value: Value) -> bool:
    return isinstance(value, Sym) and value.operation == MORE


def record(
    fields: Mapping[Scalar, Value], ref: str = "", rest: Sym | None = None, path: Path | None = None
) -> RecordValue:
    content = frozenset(zip(fields, map(origin, fields.values()), strict=True))
    parts = (*fields.values(), rest)
    identity = hash((content, rest and rest.origin))
    return RecordValue(fields, identity, sources_of(parts), deepest(parts), ref, rest, path)


def opened(value: RecordValue) -> RecordValue:
    if value.open:
        return value
    return altered(value, origin=hash((value.origin, MORE)), depth=UNREADABLE, open=True)


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, OneOf) else (value,)


def parts_of(value: Value) -> Iterable[Value]:
    if isinstance(value, RecordValue):
        return (*value.fields.values(), value.rest)
    if isinstance(value, (ListValue, OneOf)):
        return value.items if isinstance(value, ListValue) else value.options
    return value.operands if isinstance(value, Sym) else ()


def constants_in(values: Iterable[Value]) -> set[Value]:
    seen, waiting = dict[int, Value](), list(values)
    while waiting and len(seen) < MAX_PARTS:
        if origin(value := waiting.pop()) not in seen:
            seen[origin(value)] = value
            waiting += parts_of(value)
    return {value for value in seen.values() if is_scalar(value) and value is not None}


def either(values: Iterable[Value], limit: int = MAX_OPTIONS) -> Value:
    distinct: dict[int, Value] = {}
    for value in values:
        if type(value) is OneOf:
            distinct |= value.by_variant
        else:
            distinct[variant(value)] = value
    if len(distinct) == 1:
        return next(iter(distinct.values()))
    if len(distinct) > limit and (merged := _field_by_field(list(distinct.values()))):
        return merged
    if len(distinct) > limit or not distinct:
        # Whether it can be absent outlives the detail: a missing key is what crashes a thread.
        blur = unknown("either", *distinct.values())
        return either([blur, ABSENT]) if ABSENT in distinct.values() else blur
    held = tuple(distinct.values())
    return OneOf(held, hash(frozenset(map(origin, held))), sources_of(held), distinct)


def _field_by_field(values: list[Value]) -> RecordValue | None:
    """A dict that gets each of ten entries under a test of its own is not a thousand dicts."""
    dicts = [v for v in values if isinstance(v, RecordValue) and not (v.ref or v.rest or v.open)]
    if len(dicts) < len(values) or any(each.path for each in dicts):
        return None
    names = dict.fromkeys(name for each in dicts for name in each.fields)
    return record({n: either(each.fields.get(n, ABSENT) for each in dicts) for n in names})


def wording(value: Value, depth: int = 4, *, through: bool = False) -> str:
    """The text that the code itself puts into a value; with `through`, by way of libraries too."""
    if not isinstance(value, Compound):
        return str(value) if isinstance(value, (str, int, float)) else ""
    if isinstance(value, Text):
        return value.template
    if isinstance(value, Sym):
        if value.operation == "default":
            return wording(value.operands[0], depth, through=through)
        if not (value.quotes and through and depth):
            return ""
        quoted = seq(part for part in value.operands if not isinstance(part, (int, float)))
        return wording(quoted, depth - 1, through=True)
    if not depth:
        return ""
    parts = value.fields.values() if isinstance(value, RecordValue) else parts_of(value)
    words = [wording(part, depth - 1, through=through) for part in parts]
    if isinstance(value, RecordValue):
        named = sorted(zip(map(str, value.fields), words, strict=True), key=itemgetter(0))
        return " ".join(map("=".join, named))
    if isinstance(value, OneOf):
        return "|".join(sorted(set(words)))
    return " ".join(filter(None, words))
