"""The values that a body computes with.

A thread's data never enters them. It stands behind a `Sym`, which knows how to read it from a
frame, so a result can be reused for every thread that answers the same questions alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Final

from lgcompat_rules.model.schema import Scalar
from lgcompat_rules.model.thread import Frame

MAX_OPTIONS = 8


class Gap(Enum):
    ABSENT = "absent"  # no such key
    FAILED = "failed"  # Python would raise
    UNMODELLED = "unmodelled"


ABSENT: Final = Gap.ABSENT

# Where a value comes from: one of the roots below, then keys, indexes and ".attribute" names.
Path = tuple[Scalar, ...]
STATE, PAYLOAD, PREVIOUS, ANSWER, RESULT = "state", "payload", "previous", "answer", "result"
SEND, COMMAND, FINAL = "<send>", "<command>", "<final>"

Read = Callable[[Frame], object]  # gives a value, a Gap or HIDDEN


@dataclass(frozen=True, slots=True, eq=False)
class Sym:
    """A value that the code alone does not give. Equal origins are the same value."""

    origin: int
    read: Read | None = None  # None: no thread can tell either
    path: Path | None = None
    sources: frozenset[Path] = frozenset()  # the first two steps of each path it derives from
    kind: str = ""  # "list", "dict", "str" and so on, if known
    loose: bool = False  # a stored dict may be an object by the time that code sees it
    cost: int = 1  # of `read`, in operations
    made_of: tuple[Value, ...] = ()  # what a library was given, as by `json.dumps(question)`


@dataclass(frozen=True, slots=True, eq=False)
class Seq:
    items: tuple[Value, ...]
    origin: int
    sources: frozenset[Path]


@dataclass(frozen=True, slots=True, eq=False)
class Record:
    """A dict, or with `ref` an object. A field may be ABSENT, or an `Either` that includes it."""

    fields: Mapping[Scalar, Value]
    origin: int
    ref: str = ""
    rest: Sym | None = None  # stands for the fields beyond those listed
    path: Path | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Either:
    options: tuple[Value, ...]
    origin: int


Value = Scalar | Gap | Sym | Seq | Record | Either
_COMPOUND = (Sym, Seq, Record, Either)


def origin(value: Value) -> int:
    return value.origin if isinstance(value, _COMPOUND) else hash(repr(value))


def sources(value: Value) -> frozenset[Path]:
    if isinstance(value, Either):
        return frozenset().union(*map(sources, value.options))
    return value.sources if isinstance(value, Sym | Seq) else frozenset()


def unknown(what: object, *args: Value, kind: str = "") -> Sym:
    derived = frozenset().union(*map(sources, args))
    return Sym(hash((what, *map(origin, args))), sources=derived, kind=kind)


def stored(path: Path, read: Read | None = None, *, at: object = (), loose: bool = False) -> Sym:
    """A part of a thread. `at` tells it from the same path in another frame or task."""
    return Sym(hash((at, path)), read, path, frozenset({path[:2]}), loose=loose)


def seq(items: Iterable[Value]) -> Seq:
    held = tuple(items)
    derived = frozenset().union(*map(sources, held))
    return Seq(held, hash(("seq", *map(origin, held))), derived)


def record(
    fields: Mapping[Scalar, Value], ref: str = "", rest: Sym | None = None, path: Path | None = None
) -> Record:
    content = frozenset((name, origin(value)) for name, value in fields.items())
    return Record(fields, hash((content, rest and rest.origin)), ref, rest, path)


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Either) else (value,)


def either(values: Iterable[Value], limit: int = MAX_OPTIONS) -> Value:
    distinct = {origin(option): option for value in values for option in options(value)}
    if len(distinct) == 1:
        return next(iter(distinct.values()))
    if len(distinct) > limit or not distinct:
        # Whether it can be absent outlives the detail: a missing key is what crashes a thread.
        blur = unknown("either", *distinct.values())
        return either([blur, ABSENT]) if ABSENT in distinct.values() else blur
    return Either(tuple(distinct.values()), hash(frozenset(distinct)))


def constant(data: object) -> Value:
    if isinstance(data, list | tuple):
        return seq(map(constant, data))
    if isinstance(data, dict):
        return record({key: constant(value) for key, value in data.items()})
    return data if isinstance(data, str | int | float | None) else unknown("unmodelled")


def wording(value: Value, depth: int = 4, *, through: bool = False) -> str:
    """The text that the code itself puts into a value; with `through`, by way of libraries too."""
    inner = partial(wording, depth=depth - 1, through=through)
    if isinstance(value, Seq) and depth:
        return " ".join(filter(None, map(inner, value.items)))
    if isinstance(value, Record) and depth:
        fields = sorted(value.fields.items(), key=lambda entry: str(entry[0]))
        return " ".join(f"{name}={inner(item)}" for name, item in fields)
    if isinstance(value, Either) and depth:
        return "|".join(sorted(set(map(inner, value.options))))
    if isinstance(value, Text):
        return value.template
    if isinstance(value, Sym) and through and depth:
        return inner(seq(part for part in value.made_of if not isinstance(part, int | float)))
    return str(value) if isinstance(value, str | int | float) else ""


@dataclass(frozen=True, slots=True, eq=False)
class Text(Sym):
    """A string with gaps, such as an f-string."""

    template: str = ""
