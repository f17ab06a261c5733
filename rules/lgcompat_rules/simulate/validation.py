"""Whether pydantic would accept a stored value for a declared type, and what it makes of it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache, partial
from itertools import chain
from typing import Any

from lgcompat_rules.model.schema import Class, Field, Scalar, Type
from lgcompat_rules.model.thread import HIDDEN, Instance
from lgcompat_rules.simulate import data

MAX_DEPTH = 40

Classes = Mapping[str, Class]
Check = Callable[[Any], bool | None]
_SEQUENCES = ("list", "set", "tuple")
_COLLECTIONS = (list, set, frozenset, tuple, deque)
_EXACT: dict[str, Any] = {"none": type(None)}
_EXACT |= {kind.__name__: kind for kind in (str, int, float, bool, list, dict)}
_BATCH = 1_000
_BOUNDS = {"ge": max, "gt": max, "min_length": max, "le": min, "lt": min, "max_length": min}


def accepts(declared: Type, value: object, classes: Classes, strict: bool = False) -> bool | None:
    """None when that cannot be told: the value is hidden, or the type could not be read."""
    return _check(declared, classes, strict, MAX_DEPTH)(value)


def _check(declared: Type, classes: Classes, strict: bool, depth: int) -> Check:
    """Looks at the type once, since a value may have a million parts."""
    inner = partial(_check, classes=classes, strict=strict, depth=depth - 1)
    match declared.name if depth else "unresolved":
        case "any":
            return lambda _: True
        case "union":
            options = [inner(_with_limits(option, declared)) for option in declared.args]
            return lambda value: _any(option(value) for option in options)
        case "foreign":
            return partial(_is_foreign, declared.ref.rpartition(".")[2])
        case "class" if declared.ref in classes:
            return _member_check(classes[declared.ref], classes, depth - 1)
        case "class" | "unresolved":
            return lambda _: None
        case "list" | "set" | "tuple" | "dict":
            return partial(_holds, declared, [inner(part) for part in declared.args], classes)
    validator = _validator_of(declared, strict)

    def scalar(value: object) -> bool | None:
        if type(value) is Instance:
            known = classes.get(value.ref)
            if known is None or known.kind != "enum":
                return None if known is None else False
            value = value.data
        return None if value is HIDDEN or not validator else validator.isinstance_python(value)

    return scalar


def _is_foreign(name: str, value: object) -> bool | None:
    if (message := data.message_class(value)) and name.endswith("Message"):
        return name in (message, "AnyMessage", "BaseMessage")
    if isinstance(value, Instance):
        return value.ref.rpartition(":")[2] == name or name.endswith("Message") or None
    return False if value is None else True if isinstance(value, dict) else None


def _holds(declared: Type, checks: list[Check], classes: Classes, value: object) -> bool | None:
    if value is HIDDEN or (isinstance(value, Instance) and value.ref not in classes):
        return None
    if not isinstance(value, dict if declared.name == "dict" else _COLLECTIONS):
        return False
    if declared.limits and not _within(declared, len(value)):
        return False
    if isinstance(value, dict):
        sides = list(value), list(value.values())
        return _all(map(_each, declared.args, checks, sides))
    if declared.name == "tuple" and checks and not declared.variadic:
        pairs = zip(checks, value, strict=False)
        return len(value) == len(checks) and _all(check(item) for check, item in pairs)
    return _each(declared.args[0], checks[0], list(value)) if checks else True


def _each(declared: Type, check: Check, items: list[Any]) -> bool | None:
    """A long list is mostly plain data of the very type, which shows for a batch at a glance."""
    if len(items) < _BATCH:
        return _all(map(check, items))
    batches = (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
    return _all(_are_exactly(declared, batch) or _all(map(check, batch)) for batch in batches)


def _are_exactly(declared: Type, items: list[Any]) -> bool:
    options = declared.args if declared.name == "union" else (declared,)
    kinds = {_EXACT.get(option.name) for option in options if not option.limits}
    if declared.limits or not kinds.issuperset(map(type, items)):
        return declared.name == "any"
    for option in (option for option in options if option.name in ("list", "dict")):
        held = [item for item in items if type(item) is _EXACT[option.name]]
        sides: tuple[Iterable[Any], ...] = held, map(dict.values, held)
        for part, side in zip(option.args, sides, strict=False):
            if not _are_exactly(part, list(chain.from_iterable(side))):
                return False
    return True


def _with_limits(option: Type, union: Type) -> Type:
    if not union.limits or option.name == "none":
        return option
    limits = tuple(sorted({**dict(option.limits), **dict(union.limits)}.items()))
    return Type(option.name, option.args, option.values, option.ref, option.variadic, limits)


def _within(declared: Type, size: int) -> bool:
    limits: dict[str, Any] = dict(declared.limits)
    return bool(limits.get("min_length", 0) <= size <= limits.get("max_length", size))


def _member_check(known: Class, classes: Classes, depth: int) -> Check:
    fields = cache(partial(_fields_check, known, classes, depth))  # a class may hold its own kind

    def check(value: object) -> bool | None:
        if type(value) is Instance:
            if classes.get(value.ref) is known:
                return True  # pydantic does not look inside an object of the right class
            value = value.data
        if value is HIDDEN or known.kind in ("other", "namedtuple"):
            return None
        if known.kind == "enum":
            listed = any(value == member for _, member in known.members)
            return listed or (False if known.complete and not known.validators else None)
        mends = any(validator.before and not validator.fields for validator in known.validators)
        return fields()(value) if isinstance(value, dict) else None if mends else False

    return check


def fields_accept(known: Class, fields: Mapping[Any, object], classes: Classes) -> bool | None:
    return _fields_check(known, classes, MAX_DEPTH)(fields)


def _fields_check(known: Class, classes: Classes, depth: int) -> Check:
    checks = [
        (
            input_names(field, known),
            field.required,
            _check(field.type, classes, known.strict, depth),
        )
        for field in known.fields
    ]
    allowed = {name for names, _, _ in checks for name in names}
    may_mend = not known.complete or any(validator.before for validator in known.validators)
    refusal = None if may_mend else False

    def check(fields: Mapping[Any, object]) -> bool | None:
        verdict: bool | None = True
        for names, required, accepted in checks:
            for name in names:
                if name in fields:
                    found = accepted(fields[name])
                    break
            else:
                found = not required
            if found is False:
                return refusal
            verdict = verdict and found
        return verdict if known.extra != "forbid" or allowed.issuperset(fields) else refusal

    return check


def input_names(field: Field, known: Class) -> tuple[str, ...]:
    return (*field.aliases, field.name) if known.by_name or not field.aliases else field.aliases


def coerced(declared: Type, value: Any, classes: Classes, depth: int = MAX_DEPTH) -> object:
    """What pydantic turns a value into. A part that it would refuse is left as it is."""
    inner = partial(coerced, classes=classes, depth=depth - 1)
    match declared.name if depth and value is not HIDDEN else "any":
        case "union":
            fitting = [option for option in declared.args if accepts(option, value, classes)]
            exact = any(option.name == data.kind(value) for option in fitting)
            return inner(fitting[0], value) if fitting and not exact else value
        case "list" | "tuple" | "set" if isinstance(value, _COLLECTIONS):
            if len(declared.args) == 1 and not is_plain(declared.args[0]):
                value = [inner(declared.args[0], item) for item in value]
            hashable = all(isinstance(item, str | int | float) for item in value)
            return set(value) if declared.name == "set" and hashable else list(value)
        case "dict" if isinstance(value, dict) and len(declared.args) == 2:
            return {key: inner(declared.args[1], item) for key, item in value.items()}
        case "class" if (known := classes.get(declared.ref)) and type(value) is not Instance:
            return _revived(known, value, inner)
        case "any" | "class" | "foreign" | "unresolved" | "list" | "tuple" | "set" | "dict":
            return value
    validator, plain = _validator_of(declared, strict=False), data.bare(value)
    fits = validator and validator.isinstance_python(plain)
    return validator.validate_python(plain) if fits else value


def _revived(known: Class, value: object, inner: Callable[[Type, object], object]) -> object:
    if known.kind == "enum":
        listed = any(value == member for _, member in known.members)
        return Instance(known.ref, value) if listed else value
    if not isinstance(value, dict) or known.kind in ("other", "namedtuple"):
        return value
    fields = dict(value) if known.kind == "typeddict" else {}
    for field in known.fields:
        if name := next((n for n in (*field.aliases, field.name) if n in value), None):
            fields[field.name] = inner(field.type, value[name])
    return fields if known.kind == "typeddict" else Instance(known.ref, fields)


def is_plain(declared: Type) -> bool:
    """Whether pydantic hands on whatever it accepts as it is, for all that a body can tell."""
    own = declared.name in ("any", "none", "str", "literal", "foreign", "list", "dict", "union")
    return own and all(map(is_plain, declared.args))


def fingerprint(declared: Type, classes: Classes) -> int:
    """The same on both sides exactly if the type and all its classes are, wherever they live."""
    known = ((part, classes.get(part.ref)) for part in parts(declared, classes))
    return hash(
        tuple(
            (c.kind, c.members, tuple((f.name, f.required, f.default, f.aliases) for f in c.fields))
            if c
            else (part.name, part.values, part.ref, part.limits)
            for part, c in known
        )
    )


def _validator_of(declared: Type, strict: bool) -> Any:
    # 1 and True are equal, so their types are part of the key.
    literals = tuple((type(item).__name__, item) for item in declared.values)
    return _validator(declared.name, literals, declared.limits, strict)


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
    verdict: bool | None = True
    for found in checks:
        if found is False:
            return False
        verdict = verdict and found
    return verdict


def _any(checks: Iterable[bool | None]) -> bool | None:
    verdict: bool | None = False
    for found in checks:
        if found:
            return True
        verdict = None if found is None else verdict
    return verdict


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
