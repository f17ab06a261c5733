"""Truth, comparison and arithmetic."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import libcst as cst

from lgcompat.reader.limits import MAX_BRANCHES, MAX_ITEMS, MAX_TEXT
from lgcompat.reader.python import classes, containers, strings, unknowns
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard, known
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Alias,
    ClassValue,
    Const,
    Either,
    Element,
    EnumMember,
    External,
    InstanceValue,
    Made,
    Seq,
    Table,
    Unknown,
    Value,
)

UNION = External("typing.Union")
_MAX_BITS = 256
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    cst.Add: operator.add,
    cst.Subtract: operator.sub,
    cst.Multiply: operator.mul,
    cst.Divide: operator.truediv,
    cst.FloorDivide: operator.floordiv,
    cst.Modulo: operator.mod,
    cst.Power: operator.pow,
    cst.BitOr: operator.or_,
    cst.BitAnd: operator.and_,
}
_ORDER: dict[type, Callable[[Any, Any], Any]] = {
    cst.LessThan: operator.lt,
    cst.LessThanEqual: operator.le,
    cst.GreaterThan: operator.gt,
    cst.GreaterThanEqual: operator.ge,
}
_NEGATED: dict[type, type] = {cst.NotEqual: cst.Equal, cst.IsNot: cst.Is, cst.NotIn: cst.In}


def is_object(value: Value) -> bool:
    """Whether it is an instance of a library's class, going by how classes are named."""
    name = value.maker if isinstance(value, Made) else value
    last = name.name.rpartition(".")[2] if isinstance(name, External) else ""
    return last[:1].isupper() and not last.isupper()


def _over(py: Interpreter, value: Value, test: Callable[[Value], Guard]) -> Guard:
    """When the test holds. It follows the value's own branches, which `options` would multiply."""
    seen: dict[Value, Guard] = {}

    def visit(part: Value) -> Guard:
        if type(part := py.force(part)) is not Either:
            return test(part).simplified()
        if len(seen) > MAX_BRANCHES:
            return test(py.too_many(part))
        if part not in seen:
            py.steps += 1
            seen[part] = NEVER
            seen[part] = (part.when & visit(part.then)) | (~part.when & visit(part.otherwise))
        return seen[part]

    return visit(value).given(py.path).simplified()


def truth(py: Interpreter, value: Value) -> Guard:
    return _over(py, value, lambda option: _truth(py, option))


def _truth(py: Interpreter, value: Value) -> Guard:
    match value:
        case Const():
            return known(value.value)
        case Seq(kind="generator"):
            return ALWAYS
        case Seq() | Table():
            py.catch_up(value)
            found = NEVER
            for item in py.items(value, None):  # type: ignore[arg-type]
                found |= item.when & (
                    unknowns.question(py, item.value, "any") if item.many else ALWAYS
                )
                if found is ALWAYS:
                    break
            return found
        case Unknown() | External() if not is_object(value):
            return ~_equal(py, value, NONE) & unknowns.question(py, value, "true")
        case EnumMember() if classes.is_scalar(py, value.cls):
            return truth(py, value.value)
        case InstanceValue():
            for name in ("__bool__", "__len__"):
                if (method := classes.special(py, value, name)) is not MISSING:
                    return unknowns.question(py, value, (name, method))
    return known(value is not MISSING)


def compare(py: Interpreter, kind: type, left: Value, right: Value, site: Site) -> Guard:
    if kind in _NEGATED:
        return ~compare(py, _NEGATED[kind], left, right, site)

    def test(a: Value, b: Value) -> Guard:
        if kind is cst.In:
            return _contains(py, b, a, site)
        if kind not in _ORDER:
            return _equal(py, a, b)
        if isinstance(a, Const) and isinstance(b, Const):
            try:
                return known(_ORDER[kind](a.value, b.value))
            except TypeError:
                return NEVER
        if a == External("sys.version_info") and isinstance(b, Seq):
            wanted = containers.hashed(py, b)
            if isinstance(wanted, tuple) and wanted[:1] == (3,) and wanted[1:2] in _OLD_PYTHONS:
                return known(kind in (cst.GreaterThan, cst.GreaterThanEqual))
        return unknowns.question(py, a, (kind.__name__, b))

    return _over(py, left, lambda a: _over(py, right, lambda b: test(a, b)))


_OLD_PYTHONS = [(minor,) for minor in range(12)]  # the Agent Server needs 3.11


def _equal(py: Interpreter, a: Value, b: Value) -> Guard:
    if a is b or a == b:
        return ALWAYS
    if isinstance(b, Unknown | External) and not isinstance(a, Unknown):
        a, b = b, a
    if isinstance(a, Unknown | External):
        if is_object(a) and isinstance(b, Const):
            return NEVER
        if isinstance(a, External) and isinstance(b, External | ClassValue):
            return known(isinstance(b, External) and a.key == b.key)
        return unknowns.question(py, a, ("==", b))
    if NONE in (a, b) or (type(a) is not type(b) and EnumMember not in (type(a), type(b))):
        return NEVER
    first, second = containers.hashed(py, a), containers.hashed(py, b)
    if isinstance(a, Seq | Table | InstanceValue | Alias) and not containers.is_known(
        first, second
    ):
        return unknowns.question(py, a, ("==", b))
    return known(first == second)


def _contains(py: Interpreter, whole: Value, part: Value, site: Site) -> Guard:
    if isinstance(whole, Table):
        return containers.presence(containers.fetch(py, whole, part, site))
    if isinstance(whole, Const) and (text := py.text(part)) is not None:
        return known(isinstance(whole.value, str) and text in whole.value)
    if not isinstance(whole, Seq):
        return unknowns.question(py, whole, ("has", part))
    found = NEVER
    listed = py.items(whole, site)
    for item in listed:
        if item.many:
            found |= item.when & unknowns.question(py, item.value, ("has", part))
        elif isinstance(part, Unknown) and len(listed) > 8:
            return unknowns.question(py, part, ("in", containers.copied(py, whole)))
        else:
            found |= item.when & compare(py, cst.Equal, item.value, part, site)
    return found


def binary(py: Interpreter, kind: type, left: Value, right: Value, *, site: Site) -> Value:
    if kind is cst.BitOr and any(_is_type(py.ready(side)) for side in (left, right)):
        return Alias(UNION, (left, right), site)

    def compute() -> Value:
        return py.each(left, lambda a: py.each(right, lambda b: _binary(py, kind, a, b, site)))

    return py.later([left, right], site, compute)


def _is_type(value: Value) -> bool:
    if isinstance(value, External):
        return not value.name.rpartition(".")[2].isupper() or value.name.endswith("UUID")
    return isinstance(value, ClassValue | Alias) or value == NONE


def _binary(py: Interpreter, kind: type, a: Value, b: Value, site: Site) -> Value:
    if kind is cst.BitOr and (_is_type(a) or _is_type(b)):
        return Alias(UNION, (a, b), site)
    if kind is cst.Modulo and isinstance(a, Const) and isinstance(a.value, str):
        return strings.percent(py, a.value, b, site)
    a, b = (
        v.value if isinstance(v, EnumMember) and classes.is_scalar(py, v.cls) else v for v in (a, b)
    )
    if isinstance(a, Const) and isinstance(b, Const):
        return _arithmetic(kind, a, b, site)
    if kind is cst.BitOr and Table in (type(a), type(b)):
        merged = Table(born=py.path)
        for side in a, b:
            containers.update(py, merged, side, site)
        return merged
    model = a if isinstance(a, Seq) else b
    if isinstance(model, Seq) and (found := _combined(py, kind, a, b, site)) is not None:
        return containers.sequence(py, model.kind, found, site)
    return Unknown((a, kind.__name__, b), site)


def _combined(py: Interpreter, kind: type, a: Value, b: Value, site: Site) -> list[Element] | None:
    if kind in (cst.Add, cst.BitOr):
        return py.items(a, site) + py.items(b, site)
    if kind is cst.Multiply and isinstance(b, Const) and type(b.value) is int:
        found = py.items(a, site)
        return found * b.value if 0 <= b.value * (len(found) or 1) <= MAX_ITEMS else None
    if kind not in (cst.Subtract, cst.BitAnd):
        return None
    kept = []
    for item in py.items(a, site):
        inside = compare(py, cst.In, item.value, b, site)
        kept.append(item._replace(when=item.when & (inside if kind is cst.BitAnd else ~inside)))
    return [item for item in kept if item.when is not NEVER]


def _arithmetic(kind: type, a: Const, b: Const, site: Site) -> Value:
    x, y = a.value, b.value
    parts = (a, kind.__name__, b)
    sizes = [len(v) for v in (x, y) if isinstance(v, str | bytes)]
    numbers = [abs(v) for v in (x, y) if isinstance(v, int)]
    length = sizes[0] * numbers[0] if kind is cst.Multiply and sizes and numbers else sum(sizes)
    if length > MAX_TEXT:
        return Unknown(parts, site, strings.TOO_LONG)
    huge = any(n.bit_length() > _MAX_BITS for n in numbers)
    if huge or (kind is cst.Power and isinstance(y, int) and y > _MAX_BITS):
        return Unknown(parts, site, f"{_MAX_BITS} bits in a computed number")
    try:
        result = ... if sizes and kind is cst.Modulo else _ARITHMETIC[kind](x, y)
    except (KeyError, TypeError, ArithmeticError):
        result = ...
    return Const(result) if isinstance(result, str | bytes | int | float) else Unknown(parts, site)
