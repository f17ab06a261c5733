"""Applies operations to values: at once to constants, and otherwise for each thread in turn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from lgcompat_rules.model.thread import HIDDEN, Frame, Instance
from lgcompat_rules.simulate import operations
from lgcompat_rules.simulate.data import ABSENT, UNPROVEN, Raised
from lgcompat_rules.simulate.operations import Keywords, is_gap
from lgcompat_rules.simulate.values import (
    KEYWORDS,
    UNREADABLE,
    ListValue,
    Path,
    RecordValue,
    Sym,
    ThreadData,
    Value,
    altered,
    deepest,
    depth,
    is_scalar,
    origin,
    record,
    seq,
    unknown,
)

MAX_CONSTANT = 500  # items; a longer constant stays whole behind a `Sym`
_GIVE_TEXT = frozenset({"str", "repr", ".join", "json.dumps", "format!", "format!r", ".format"})
NO_THREAD = Frame(HIDDEN)


def data_of(value: Value, facts: ThreadData) -> Any:
    if isinstance(value, Sym):
        return facts.of(value)
    if isinstance(value, ListValue):
        items = [data_of(item, facts) for item in value.items]
        return next(filter(is_gap, items), items)
    if not isinstance(value, RecordValue):
        return value
    rest = {} if value.rest is None else facts.of(value.rest)
    if not isinstance(rest, dict):
        return rest if rest is HIDDEN else UNPROVEN
    given = ((name, data_of(field, facts)) for name, field in value.fields.items())
    fields = operations.apply("merge", rest, {k: v for k, v in given if v is not ABSENT})
    assert isinstance(fields, dict)
    if value.ref == KEYWORDS:
        return next(filter(is_gap, fields.values()), Keywords(fields))
    return Instance(value.ref, fields) if value.ref else fields


def lift(what: object, work: Callable[..., object], *args: Value) -> Value:
    """`work` applied to the data behind the arguments."""
    result = unknown(what, *args)
    below = deepest(args)
    if below + 1 >= UNREADABLE:
        return result

    def read(facts: ThreadData) -> object:
        given = [data_of(arg, facts) for arg in args]
        gap = next(filter(is_gap, given), None)
        return work(*given) if gap is None else HIDDEN if gap is HIDDEN else UNPROVEN

    if below == 0:
        return constant(read(ThreadData(NO_THREAD)), result)
    result.read, result.loose, result.depth = read, any(map(_is_loose, args)), below + 1
    return result


def _is_loose(value: Value) -> bool:
    if isinstance(value, ListValue):
        return any(isinstance(item, Sym) and item.loose for item in value.items)
    return isinstance(value, Sym) and value.loose


def computed(operation: str, *args: Value) -> Value:
    """One of the table's operations, or an unknown value for any other."""
    if operation not in operations.OPERATIONS and not operation.startswith("."):
        return unknown(operation, *args)
    if deepest(args) + 1 >= UNREADABLE:
        return unknown(operation, *args, kind="str" if operation in _GIVE_TEXT else "")
    literals = [
        index
        for index, arg in enumerate(args)
        if isinstance(arg, ListValue)
        or (isinstance(arg, Sym) and arg.operation in ("concat", "default"))
    ]
    work = (
        partial(_tried, operation, literals) if literals else partial(operations.apply, operation)
    )
    result = lift(operation, work, *args)
    is_text = isinstance(result, Sym) and operation in _GIVE_TEXT
    return altered(result, kind="str") if is_text and isinstance(result, Sym) else result


def _tried(operation: str, literals: Sequence[int], *args: object) -> object:
    """Bodies write tuples and sets as lists, so an operation fails only if it does on all three."""
    results = []
    for kind in (tuple, list) if operation == "%" else (list, tuple, set):
        try:
            given = [
                kind(a) if i in literals and type(a) is list else a for i, a in enumerate(args)
            ]
        except TypeError:
            break
        results.append(operations.apply(operation, *given))
        if not isinstance(results[-1], Raised) and results[-1] is not UNPROVEN:
            return results[-1]
    return results[0]


def constant(data: Any, result: Sym) -> Value:
    """`result` stands for it where it is more than lists, dicts and scalars."""
    if is_gap(data):
        return result
    if type(data) in (str, int, float, bool) or data is None:
        scalar: Value = data
        return scalar

    def part(index: int, item: object) -> Value:
        return constant(item, unknown("part", result, index))

    if type(data) in (list, tuple, set, frozenset) and len(data) <= MAX_CONSTANT:
        items = data if isinstance(data, (list, tuple)) else sorted(data, key=repr)
        return seq(part(*entry) for entry in enumerate(items))
    if type(data) is dict and len(data) <= MAX_CONSTANT and all(map(is_scalar, data)):
        return record({key: part(index, data[key]) for index, key in enumerate(data)})
    return altered(result, read=lambda _: data, depth=0)


def converted(value: Sym, how: object, convert: Callable[[object], object]) -> Sym:
    """The same stored part in another form, as a schema hands it to the code."""
    if value.read is None:
        return value

    def read(facts: ThreadData) -> object:
        return convert(facts.of(value))

    return altered(value, origin=hash((value.origin, how)), read=read)


def in_place_of(missing: frozenset[Path], default: Value) -> Value:
    """A constant that stands in for something stored, and so keeps where that would come from."""
    if depth(default):
        return default
    read = partial(data_of, default)
    return Sym(origin(default), read, None, missing, operation="default", operands=(default,))
