"""Python's operations on decoded data, where objects are `Instance`s and parts can be hidden."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any

from lgcompat_rules.model.thread import HIDDEN, Hidden, Instance
from lgcompat_rules.simulate.values import Gap

MAX_SIZE = 100_000
_KINDS: Mapping[type, str] = {
    str: "str",
    bool: "bool",
    int: "int",
    float: "float",
    list: "list",
    dict: "dict",
    type(None): "none",
}
# fmt: off
PURE_METHODS = frozenset({
    "lower", "upper", "casefold", "title", "capitalize", "strip", "lstrip", "rstrip", "split",
    "startswith", "endswith", "isdigit", "removeprefix", "removesuffix", "count",
    "get", "keys", "values", "items", "copy",
})
# fmt: on


def kind(data: object) -> str:
    return _KINDS.get(type(data), "object")


def exists(data: object) -> bool:
    return True


def truth(data: object) -> bool:
    return isinstance(data, Instance) or bool(data)


def is_empty(data: object) -> bool:
    """Losing such a value loses nothing. Zero and false are values."""
    return data is None or (isinstance(data, str | list | dict) and not data)


def size(data: object) -> int | Gap:
    return len(data) if isinstance(data, list | dict) else Gap.UNMODELLED


def scalar(data: object) -> object:
    data = _bare(data)
    return data if isinstance(data, str | int | float | None) else Gap.UNMODELLED


def _bare(data: object) -> object:
    """Bodies hold an enum's member as its value."""
    return data.data if isinstance(data, Instance) and not isinstance(data.data, dict) else data


def item(data: Any, key: Any) -> object:
    if isinstance(data, Instance):
        return Gap.FAILED if isinstance(key, str) and not _is_foreign(data) else Gap.UNMODELLED
    if isinstance(data, dict):
        return data.get(_bare(key), Gap.ABSENT)
    return data[key]


def _is_foreign(data: Instance) -> bool:
    return data.ref.startswith(("collections", "lang", "numpy", "pandas"))


def attribute(data: object, name: str, loose: bool) -> object:
    if isinstance(data, Instance):
        if isinstance(data.data, dict):
            return data.data.get(name, Gap.UNMODELLED)
        return data.data if name == "value" else Gap.UNMODELLED
    if loose and data is not None:
        return data.get(name, Gap.UNMODELLED) if isinstance(data, dict) else Gap.UNMODELLED
    may_have = kind(data) == "object" or hasattr(data, name)
    return Gap.UNMODELLED if may_have and not isinstance(data, dict) else Gap.FAILED


def method(data: Any, name: str, loose: bool, *args: object) -> object:
    if kind(data) == "object":
        return Gap.UNMODELLED
    if not hasattr(data, name):
        # Sets and tuples are decoded as lists, so a list's missing method shows nothing.
        could_be = hasattr(set, name) and isinstance(data, list)
        return Gap.UNMODELLED if could_be or (loose and data is not None) else Gap.FAILED
    if name not in PURE_METHODS:
        return Gap.UNMODELLED
    try:
        result = getattr(data, name)(*args)
    except TypeError:
        return Gap.UNMODELLED
    if name == "items":
        return [list(entry) for entry in result]
    return list(result) if name in ("keys", "values") else result


def element(data: Any, index: int) -> object:
    return list(data)[index]


def unpacks(data: Any, count: int) -> object:
    return Gap.UNMODELLED if kind(data) == "object" else len(data) == count or Gap.FAILED


def joinable(data: Any) -> object:
    """An object may be a string too, as an enum's member can."""
    return all(kind(part) in ("str", "object") for part in data) or Gap.FAILED


def view(name: str, data: object, *args: Any) -> object:
    """Some of a list's items, or all of them in another order."""
    if not isinstance(data, list) or any(kind(arg) not in ("int", "none") for arg in args):
        return Gap.UNMODELLED
    return data[slice(*args)] if name == "slice" else data[::-1]


def is_instance(data: object, loose: bool, *classes: str) -> object:
    found = data.ref if isinstance(data, Instance) else kind(data)
    if found in classes or (found == "bool" and "int" in classes):
        return True
    plain = all(name in _KINDS.values() for name in classes)
    return False if plain or (kind(data) != "object" and not loose) else Gap.UNMODELLED


def _is(left: object, right: object) -> object:
    singleton = any(side is None or isinstance(side, bool) for side in (left, right))
    return left is right if singleton else left == right


def _numeric(apply: Callable[[Any, Any], object]) -> Callable[[Any, Any], object]:
    """Leaves out repetition and formatting, which can grow without bound."""

    def guarded(left: Any, right: Any) -> object:
        small = all(isinstance(n, int | float) and abs(n) < 10**30 for n in (left, right))
        return apply(left, right) if small else Gap.UNMODELLED

    return guarded


def _union(left: Any, right: Any) -> object:
    return Gap.UNMODELLED if kind(left) == kind(right) == "list" else left | right


def _text(*parts: object) -> object:
    if any(kind(part) == "object" for part in parts):
        return Gap.UNMODELLED
    return "".join(map(str, parts))


OPERATIONS: Mapping[str, Callable[..., object]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda part, whole: part in whole,
    "is": _is,
    "+": operator.add,
    "-": _numeric(operator.sub),
    "*": _numeric(operator.mul),
    "/": _numeric(operator.truediv),
    "//": _numeric(operator.floordiv),
    "%": _numeric(operator.mod),
    "|": _union,
    "len": len,
    "str": _text,
    "int": int,
    "float": float,
    "format": _text,
    "range": lambda *ends: list(range(*ends)) if len(range(*ends)) <= 200 else Gap.UNMODELLED,
    "enumerate": lambda items, start=0: [list(entry) for entry in enumerate(items, start)],
    "concat": lambda *parts: [entry for part in parts for entry in part],
}
# Builtins that the reader leaves opaque, but that are plain to work out on plain data.
BUILTINS: Mapping[str, Callable[..., object]] = {
    "abs": abs,
    "all": all,
    "any": any,
    "max": max,
    "min": min,
    "round": round,
    "sorted": sorted,
    "sum": sum,
}


def builtin(name: str, *args: object) -> object:
    parts = (part for arg in args for part in (arg if isinstance(arg, list) else [arg]))
    if any(kind(part) in ("object", "dict") for part in parts):  # keywords arrive as a dict
        return Gap.UNMODELLED
    return BUILTINS[name](*args)


def operate(name: str, *args: object) -> object:
    bare = [_bare(arg) for arg in args]
    if name != "is" and None not in bare and any(kind(arg) == "object" for arg in bare):
        return Gap.UNMODELLED
    return OPERATIONS[name](*bare)


def attempt(work: Callable[..., object], *args: object) -> object:
    """Applies `work` as the thread's code would. A gap in an argument stays a gap."""
    for arg in args:
        if type(arg) is Gap or type(arg) is Hidden:
            return HIDDEN if arg is HIDDEN else Gap.UNMODELLED
    try:
        result = work(*args)
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return Gap.FAILED
    return Gap.UNMODELLED if isinstance(result, str | list) and len(result) > MAX_SIZE else result
