"""Whether pydantic would accept a stored value for a declared type."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from lgcompat_rules.model.schema import Class, Field, Scalar, Type
from lgcompat_rules.model.thread import HIDDEN, Instance

MAX_DEPTH = 40

Classes = Mapping[str, Class]
_SEQUENCES = ("list", "set", "tuple")
_BOUNDS = {"ge": max, "gt": max, "min_length": max, "le": min, "lt": min, "max_length": min}


def accepts(
    declared: Type, value: object, classes: Classes, strict: bool = False, depth: int = MAX_DEPTH
) -> bool | None:
    """None when that cannot be told: the value is hidden, or the type could not be read."""
    if declared.name == "any":
        return True
    if value is HIDDEN or declared.name == "unresolved" or not depth:
        return None

    def inner(part: Type, item: object) -> bool | None:
        return accepts(part, item, classes, strict, depth - 1)

    match declared.name:
        case "union":
            limited = (_with_limits(option, declared) for option in declared.args)
            return _any(inner(option, value) for option in limited)
        case "foreign":
            return False if value is None else True if isinstance(value, Instance | dict) else None
        case "class":
            known = classes.get(declared.ref)
            return None if known is None else _is_member(known, value, classes, depth - 1)
        case "list" | "set" | "tuple" if isinstance(value, list):
            fixed = declared.name == "tuple" and declared.args and not declared.variadic
            if fixed and len(value) != len(declared.args):
                return False
            parts = declared.args if fixed else declared.args[:1] * len(value)
            return _all([_within(declared, len(value)), *map(inner, parts, value)])
        case "dict" if isinstance(value, dict):
            pairs = (zip(declared.args, entry, strict=False) for entry in value.items())
            checks = (inner(part, item) for pair in pairs for part, item in pair)
            return _all([_within(declared, len(value)), *checks])
        case "list" | "set" | "tuple" | "dict":
            return None if isinstance(value, Instance) and value.ref not in classes else False
    if isinstance(value, Instance):
        known = classes.get(value.ref)
        if known is None:
            return None
        return _is_scalar(declared, value.data, strict) if known.kind == "enum" else False
    return _is_scalar(declared, value, strict)


def _with_limits(option: Type, union: Type) -> Type:
    if not union.limits or option.name == "none":
        return option
    limits = tuple(sorted({**dict(option.limits), **dict(union.limits)}.items()))
    return Type(option.name, option.args, option.values, option.ref, option.variadic, limits)


def _within(declared: Type, size: int) -> bool:
    limits: dict[str, Any] = dict(declared.limits)
    return bool(limits.get("min_length", 0) <= size <= limits.get("max_length", size))


def _is_member(known: Class, value: object, classes: Classes, depth: int) -> bool | None:
    if isinstance(value, Instance) and classes.get(value.ref) is known:
        return True  # pydantic does not look inside an object of the right class
    data = value.data if isinstance(value, Instance) else value
    if known.kind == "enum":
        listed = any(data == member for _, member in known.members)
        return listed or (False if known.complete and not known.validators else None)
    if known.kind in ("other", "namedtuple"):
        return None
    return fields_accept(known, data, classes, depth) if isinstance(data, dict) else False


def fields_accept(
    known: Class, data: Mapping[Any, object], classes: Classes, depth: int = MAX_DEPTH
) -> bool | None:
    checks: list[bool | None] = []
    for field in known.fields:
        name = next((name for name in input_names(field, known) if name in data), None)
        if name is None:
            checks.append(not field.required)
        else:
            checks.append(accepts(field.type, data[name], classes, known.strict, depth))
    names = {name for field in known.fields for name in input_names(field, known)}
    checks.append(known.extra != "forbid" or names.issuperset(data))
    verdict = _all(checks)
    may_mend = not known.complete or any(validator.before for validator in known.validators)
    return None if verdict is False and may_mend else verdict


def input_names(field: Field, known: Class) -> tuple[str, ...]:
    return (*field.aliases, field.name) if known.by_name or not field.aliases else field.aliases


def _is_scalar(declared: Type, value: object, strict: bool) -> bool | None:
    # 1 and True are equal, so their types are part of the key.
    literals = tuple((type(item).__name__, item) for item in declared.values)
    validator = _validator(declared.name, literals, declared.limits, strict)
    return None if validator is None else bool(validator.isinstance_python(value))


@lru_cache(maxsize=1024)
def _validator(
    name: str,
    literals: tuple[tuple[str, Scalar], ...],
    limits: tuple[tuple[str, Scalar], ...],
    strict: bool,
) -> Any:
    from pydantic_core import SchemaError, SchemaValidator

    schema: Any = {"type": name, **({"strict": True} if strict else {}), **dict(limits)}
    if name == "literal":
        schema = {"type": name, "expected": [item for _, item in literals]}
    try:
        return SchemaValidator(schema)
    except (SchemaError, TypeError, ValueError):
        return None


def _all(checks: Iterable[bool | None]) -> bool | None:
    found = set(checks)
    return False if False in found else None if None in found else True


def _any(checks: Iterable[bool | None]) -> bool | None:
    found = set(checks)
    return True if True in found else None if None in found else False


def includes(wide: Type, narrow: Type) -> bool:
    """Whether every value of `narrow` is plainly one of `wide`. Classes go by name alone."""
    if wide.name == "any" or wide == narrow:
        return True
    if narrow.name == "union":
        return all(includes(wide, _with_limits(option, narrow)) for option in narrow.args)
    if wide.name == "union":
        return any(includes(_with_limits(option, wide), narrow) for option in wide.args)
    if narrow.name == "literal":
        return all(accepts(wide, value, {}) for value in narrow.values)
    if not _looser(dict(wide.limits), dict(narrow.limits)):
        return False
    if wide.name != narrow.name:
        return (wide.name, narrow.name) == ("float", "int")
    if wide.name in ("class", "foreign", "unresolved"):
        return wide.ref.rpartition(":")[2] == narrow.ref.rpartition(":")[2]
    alike = len(wide.args) == len(narrow.args) and wide.variadic == narrow.variadic
    return not wide.args or (alike and all(map(includes, wide.args, narrow.args)))


def _looser(wide: Mapping[str, Any], narrow: Mapping[str, Any]) -> bool:
    def holds(name: str) -> bool:
        numbers = all(isinstance(limit, int | float) for limit in (wide[name], narrow.get(name)))
        if numbers and name in _BOUNDS:
            return bool(_BOUNDS[name](wide[name], narrow[name]) == narrow[name])
        return bool(wide[name] == narrow.get(name))

    return all(map(holds, wide))


def parts(declared: Type, classes: Classes) -> Iterator[Type]:
    """A type and all that it is made of, through the fields of classes."""
    seen: set[str] = set()
    pending = [declared]
    while pending:
        yield (part := pending.pop())
        pending += part.args
        if part.name == "class" and part.ref in classes and part.ref not in seen:
            seen.add(part.ref)
            pending += (field.type for field in classes[part.ref].fields)


def kind_of(declared: Type) -> str:
    """What its values are in Python, where they are all one thing."""
    options = {kind_of(option) for option in declared.args if option.name != "none"}
    if declared.name == "union":
        return options.pop() if len(options) == 1 else ""
    plain = declared.name in ("str", "int", "float", "bool", "dict")
    return "list" if declared.name in _SEQUENCES else declared.name if plain else ""
