"""Square brackets: reading an item or a slice, and storing an item."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lgcompat.reader.python import classes, registries, unknowns
from lgcompat.reader.python.containers import (
    changing,
    fetch,
    fetch_own,
    is_exact,
    items,
    lose_track,
    presence,
    put,
    sequence,
)
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    MISSING,
    Alias,
    Call,
    ClassValue,
    Const,
    Element,
    External,
    InstanceValue,
    Seq,
    Table,
    Unknown,
    Value,
    either,
    or_default,
)

ENVIRON = External("os.environ")
_MAPPINGS = ("os.environ", "sys.modules", "sys.argv")


def subscript(py: Interpreter, value: Value, key: Value, site: Site) -> Value:
    return py.later([value], site, lambda: py.each(value, lambda v: _subscript(py, v, key, site)))


def _subscript(py: Interpreter, value: Value, key: Value, site: Site) -> Value:
    if isinstance(value, Table):
        if value.home and fetch_own(py, value, key, site) is MISSING:
            registries.fill(py, value)
        found = fetch(py, value, key, site)
        if value.factory and presence(found) is not ALWAYS:
            found = or_default(found, py.call(value.factory, Call([], {}, site)))
            put(py, value, key, found, site)
        present = [Element(v, when) for when, v in _leaves(py, found) if v is not MISSING]
        return py.merge(present) if present else Unknown((value, key), site)
    if isinstance(value, ClassValue) and classes.kind(py, value) == "enum":
        return classes.members(py, value).get(py.text(key) or "") or Unknown((value, key), site)
    if (
        isinstance(value, External | ClassValue | Alias)
        and getattr(value, "name", "") not in _MAPPINGS
    ):
        given = py.ready(key)
        several = isinstance(given, Seq) and given.kind == "tuple" and is_exact(given.items)
        return Alias(
            value, tuple(i.value for i in items(py, key, site)) if several else (key,), site
        )
    if (method := classes.special(py, value, "__getitem__")) is not MISSING:
        return py.call(method, Call([key], {}, site))
    return py.each(key, lambda position: _at(py, value, position, site))


def _leaves(py: Interpreter, value: Value) -> list[tuple[Guard, Value]]:
    return py.options(value) if presence(value) is not ALWAYS else [(ALWAYS, value)]


def _at(py: Interpreter, value: Value, key: Value, site: Site) -> Value:
    if (
        isinstance(value, Seq | Const | InstanceValue)
        and isinstance(key, Const)
        and type(key.value) is int
    ):
        found = items(py, value, site)
        passed = found[: key.value + 1] if key.value >= 0 else found[key.value :]
        if -len(found) <= key.value < len(found):
            if is_exact(passed):
                return found[key.value].value
            if key.value in (0, -1) and not any(item.many for item in found):
                return py.merge(found if key.value == 0 else found[::-1])
    if value == ENVIRON and (stored := stored_variable(py, key)):
        return Unknown((value, key, *stored), site)
    if isinstance(key, Const):
        return unknowns.derive(value, ("item", key), site)
    return Unknown((value, key), site)


def stored_variable(py: Interpreter, key: Value) -> list[Value]:
    """What the code so far has put into the environment under this name."""
    name = _plain_text(py, key) if py.environ else None
    return [value for stored, value in py.environ if stored == name or None in (stored, name)]


def _plain_text(py: Interpreter, value: Value) -> str | None:
    """If it is known without reading another file."""
    return py.text(value) if isinstance(py.ready(value), Const) else None


def sliced(py: Interpreter, value: Value, bounds: Sequence[Value], site: Site) -> Value:
    def cut(option: Value) -> Value:
        limits: list[Any] = [getattr(py.force(bound), "value", ...) for bound in bounds]
        if all(limit is None or type(limit) is int for limit in limits) and limits[2] != 0:
            if isinstance(option, Const) and isinstance(option.value, str | bytes):
                return Const(option.value[slice(*limits)])
            if isinstance(option, Seq):
                found = items(py, option, site)
                if is_exact(found) or (limits[:2] == [None, None] and limits[2] in (None, -1)):
                    return sequence(py, option.kind, found[slice(*limits)], site)
        return Unknown((option, *bounds), site)

    return py.later([value], site, lambda: py.each(value, cut))


def store(py: Interpreter, target: Value, key: Value, value: Value, site: Site) -> None:
    """`target[key] = value`, or with MISSING `del target[key]`."""

    def write(option: Value) -> Value:
        if isinstance(option, Table):
            put(py, option, key, value, site)
        elif isinstance(option, Seq):
            when, position = changing(py, option, site), getattr(py.force(key), "value", None)
            size = len(option.items) if is_exact(option.items) else 0
            if type(position) is not int or not -size <= position < size:
                lose_track(option, Unknown((key, value), site))
            elif value is MISSING:
                option.items[position] = option.items[position]._replace(when=~when)
                option.items = [item for item in option.items if item.when is not NEVER]
            else:
                option.items[position] = Element(either(when, value, option.items[position].value))
        elif (method := classes.special(py, option, "__setitem__")) is not MISSING:
            py.call(method, Call([key, value], {}, site))
        elif option == ENVIRON:
            py.environ.append((_plain_text(py, key), Unknown((key, value, py.path), site)))
        elif isinstance(option, Unknown):
            option.added.append(Element(Unknown((key, value), site), py.path, many=True))
            if isinstance(slot := py.force(key), Const) and value is not MISSING:
                old = unknowns.derive(option, ("item", slot), site)
                option.derived["item", slot] = either(py.path, value, old)
        return value

    py.each(target, write)
