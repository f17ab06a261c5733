"""The one table of operations. CPython computes each of them, so none is modelled again.

An operation gives a value, or raises, or is unproven. Whatever is not listed here is unproven.
"""

from __future__ import annotations

import collections
import datetime
import decimal
import fractions
import itertools
import json
import math
import operator
import re
import statistics
import string
import unicodedata
import uuid
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from copy import copy
from functools import partial
from typing import Any

from lgcompat_rules.model.thread import HIDDEN, Hidden, Instance
from lgcompat_rules.simulate import bounds, data
from lgcompat_rules.simulate.data import UNPROVEN, Gap, Raised, raised

Operation = Callable[..., object]
MAX_RANGE = 500


class Keywords(dict[str, Any]):
    """A call's keyword arguments, as its last operand."""


def _listed(owner: object, prefix: str, names: str) -> dict[str, Operation]:
    return {prefix + name: getattr(owner, name) for name in names.split()}


def _formatted(conversion: Callable[[Any], object], value: object, *spec: object) -> str:
    return format(conversion(value), "".join(map(str, spec)))


def _is(left: object, right: object) -> object:
    singleton = any(side is None or isinstance(side, bool) for side in (left, right))
    return left is right if singleton else data.bare(left) == data.bare(right)


def _ordered(pick: Operation, items: Any, keys: list[Any], **options: Any) -> object:
    """`sorted`, `min` or `max`, once the key of each item is known."""
    if bounds.size(keys) is None:
        return UNPROVEN
    items = list(items)
    if not items and "default" in options:
        return options["default"]
    picked: Any = pick(range(len(items)), key=keys.__getitem__, **options)
    return [items[index] for index in picked] if pick is sorted else items[picked]


def _grouped(items: Any, keys: list[Any]) -> object:
    groups = itertools.groupby(zip(keys, items, strict=True), operator.itemgetter(0))
    return [[key, [item for _, item in group]] for key, group in groups]


def _merged(first: Any, *others: Any) -> object:
    if isinstance(first, Instance):
        return Instance(first.ref, {**data.fields_of(first), **dict(*others)})
    merged = copy(first) if isinstance(first, dict) else dict(first)
    for other in others:
        dict.update(merged, other)
    return merged


def _changed(method: str, container: Any, *args: object, **options: object) -> object:
    """What a container holds after one of its methods has changed it."""
    getattr(changed := copy(container), method)(*args, **options)
    return changed


def _method(name: str, receiver: object, *args: object, **options: object) -> object:
    return getattr(receiver, name)(*args, **options)


def _unpacked(items: Any, count: int) -> object:
    return len(list(items)) == count or raised(ValueError)


def _next(items: Any, *default: object) -> object:
    return next(iter(items), *default) if items or default else raised(StopIteration)


def _sliced(items: Any, *ends: int | None) -> object:
    return items[slice(*ends)]


def _element(items: Any, index: int) -> object:
    return (items if isinstance(items, list) else list(items))[index]


# These look no deeper than the container, so its items may be objects, or hidden.
_ON_CONTAINERS: Mapping[str, Operation] = {
    "element": _element,
    "more": lambda items, count: len(items) > count,
    "iterable": lambda items: bool(iter(items)),
    "len": len,
    "unpack": _unpacked,
    "slice": _sliced,
    "next": _next,
    "reversed": lambda items: list(reversed(items)),
    "enumerate": enumerate,
    "zip": zip,
    "concat": itertools.chain,
    "itertools.chain": itertools.chain,
    "dict": lambda *halves: dict(zip(map(data.bare, halves[::2]), halves[1::2], strict=True)),
    "filter by": lambda items, keep: itertools.compress(items, map(data.truth, keep)),
    "groupby by": _grouped,
    "sorted by": partial(_ordered, sorted),
    "min by": partial(_ordered, min),
    "max by": partial(_ordered, max),
    "setitem": partial(_changed, "__setitem__"),
    **{name: partial(_changed, name) for name in ("pop", "insert", "reverse", "clear")},
    **{f".{name}": partial(_method, name) for name in ("get", "keys", "values", "items", "copy")},
}
# These know what to make of an object.
_ON_OBJECTS: Mapping[str, Operation] = {
    "item": data.item,
    "attribute": data.attribute,
    "isinstance": data.is_instance,
    "is": _is,
    "merge": _merged,
    "dump": data.dumped,
    "has method": lambda value, name: hasattr(value, name) or _lacking(value),
}
_METHODS = """
    lower upper casefold title capitalize strip lstrip rstrip split rsplit splitlines partition
    rpartition join replace format format_map startswith endswith removeprefix removesuffix find
    rfind count index isdigit isdecimal isalpha isalnum isnumeric isspace islower isupper zfill
    ljust rjust center is_integer union intersection difference issubset issuperset isdisjoint
    most_common isoformat strftime timestamp total_seconds date time weekday isoweekday toordinal
    astimezone utcoffset quantize normalize to_integral_value substitute safe_substitute
    match search fullmatch findall finditer sub group groups groupdict
"""
_ON_PLAIN_VALUES: Mapping[str, Operation] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda part, whole: part in whole,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "|": operator.or_,
    "BitAnd": operator.and_,
    "Power": operator.pow,
    "Minus": operator.neg,
    "format": lambda *parts: "".join(map(format, parts)),
    "format!": partial(_formatted, lambda value: value),
    "format!s": partial(_formatted, str),
    "format!r": partial(_formatted, repr),
    "range": lambda *ends: range(*ends) if len(range(*ends)) <= MAX_RANGE else UNPROVEN,
    **{kind.__name__: kind for kind in (str, int, float, set, frozenset)},
    **{f.__name__: f for f in (abs, all, any, divmod, max, min, repr, round, sorted, sum)},
    **{name: partial(_changed, name) for name in ("sort", "remove", "discard")},
    **{f".{name}": partial(_method, name) for name in _METHODS.split()},
    **_listed(collections, "collections.", "Counter OrderedDict defaultdict"),
    **_listed(datetime, "datetime.", "date datetime time timedelta timezone"),
    **_listed(datetime.date, "datetime.date.", "fromisoformat"),
    **_listed(datetime.time, "datetime.time.", "fromisoformat"),
    **_listed(datetime.datetime, "datetime.datetime.", "fromisoformat strptime combine"),
    **_listed(datetime.datetime, "datetime.datetime.", "fromtimestamp"),
    **_listed(decimal, "decimal.", "Decimal"),
    **_listed(fractions, "fractions.", "Fraction"),
    **_listed(json, "json.", "loads dumps"),
    **_listed(math, "math.", "ceil floor trunc fsum sqrt isclose"),
    **_listed(re, "re.", "compile escape match search fullmatch findall finditer sub split"),
    **_listed(statistics, "statistics.", "mean fmean median"),
    **_listed(string, "string.", "Template"),
    **_listed(unicodedata, "unicodedata.", "normalize combining"),
    **_listed(uuid, "uuid.", "UUID"),
}
OPERATIONS: Mapping[str, Operation] = {**_ON_PLAIN_VALUES, **_ON_CONTAINERS, **_ON_OBJECTS}
# What code passes to them by name: the package, then the last part of the name.
CONSTANTS: Mapping[str, object] = {
    **{f"builtins.{kind.__name__}": kind for kind in (str, int, float, list, dict, set)},
    **{f"decimal.{name}": name for name in dir(decimal) if name.startswith("ROUND_")},
    **{
        f"re.{name}": getattr(re, name)
        for name in ["I", "IGNORECASE", "M", "MULTILINE", "S", "DOTALL"]
    },
    "datetime.utc": datetime.UTC,
    "datetime.UTC": datetime.UTC,
}
_ERRORS = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, re.error)
_ITERATORS = (Iterator, ItemsView, KeysView, ValuesView, range)


def _lacking(value: object) -> object:
    return UNPROVEN if isinstance(value, Instance) else raised(AttributeError)


def is_gap(value: object) -> bool:
    return type(value) is Gap or type(value) is Hidden or type(value) is Raised


def apply(name: str, *operands: Any) -> object:
    """The result, or `Raised`, or UNPROVEN. A hidden operand gives a hidden result."""
    for operand in operands:
        if is_gap(operand):
            return HIDDEN if operand is HIDDEN else UNPROVEN
    options = operands[-1] if operands and type(operands[-1]) is Keywords else {}
    args = operands[:-1] if type(options) is Keywords else operands
    if name[0] == "." and not isinstance(args[0], Instance) and not hasattr(args[0], name[1:]):
        return raised(AttributeError)
    try:
        if name not in OPERATIONS or (args := _prepared(name, args, options)) is None:
            return UNPROVEN
        result = OPERATIONS[name](*args, **options)
        if isinstance(result, _ITERATORS):
            result = list(itertools.islice(result, bounds.MAX_SIZE + 1))
    except _ERRORS as error:
        # Bodies keep every tuple as a list, so a quarrel between the two shows nothing.
        unsure = type(error) is TypeError and re.search("tuple|unhashable type: 'list", str(error))
        return UNPROVEN if unsure else raised(type(error))
    except RecursionError:
        return UNPROVEN
    large = isinstance(result, (str, list)) and name in _ON_PLAIN_VALUES
    return UNPROVEN if large and len(result) > bounds.MAX_SIZE else result  # type: ignore[arg-type]


def _prepared(name: str, args: tuple[Any, ...], options: Mapping[str, Any]) -> Any:
    """The operands as CPython is to get them, or None if it must not."""
    if name in _ON_OBJECTS:
        return args
    if name in _ON_CONTAINERS:
        whole = args if name in ("zip", "concat", "itertools.chain") else args[:1]
        return None if name != "dict" and any(isinstance(a, Instance) for a in whole) else args
    args = tuple(map(data.bare, args))
    match name, args:
        case "in", [key, dict()]:
            return args if bounds.size(key) is not None else None
        case "==" | "!=", [None, _] | [_, None]:
            return args
        case "==" | "!=" | "in", [Instance(), _] if bounds.size(args, objects=True) is not None:
            return args
        case "+", [list(), list()]:
            return args if sum(map(len, args)) <= bounds.MAX_SIZE else None
        case "|", [dict(), dict()]:
            return args
    return args if bounds.allows(name, (*args, *options.values())) else None
