"""Text that is computed from known text, within a bound on its length."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from string import Formatter
from typing import Any

import libcst as cst

from lgcompat.reader.limits import MAX_OPTIONS, MAX_TEXT
from lgcompat.reader.python import classes, containers
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import literal
from lgcompat.reader.python.values import (
    MISSING,
    Builtin,
    Call,
    Const,
    Element,
    EnumMember,
    Seq,
    Unknown,
    Value,
)

TOO_LONG = f"{MAX_TEXT:,} characters in a computed string"
# None of these can make its result much longer than its input.
_METHODS = frozenset(
    "capitalize casefold count endswith find isalnum isalpha isdigit isidentifier islower isupper"  # noqa: SIM905
    " lower lstrip partition removeprefix removesuffix rpartition rsplit rstrip split splitlines"
    " startswith strip swapcase title upper".split()
)
_SPEC = re.compile(r"\D{0,4}\d{0,3}\D{0,2}\d?\D?")
_PERCENT = re.compile(r"%(?!\d{0,3}[sdr%])")


class _NotText(Exception):
    """An operand is not known, or the result would be too long."""


def spelt(py: Interpreter, value: Value, site: Site) -> Value:
    """`str(value)`, which is also how an f-string shows it."""

    def spell(option: Value) -> Value:
        if isinstance(option, Const):
            return option if isinstance(option.value, str) else _computed(py, [option], site, str)
        for name in ("__format__", "__str__"):
            if (method := classes.special(py, option, name)) is not MISSING:
                return py.call(method, Call([Const("")] if name == "__format__" else [], {}, site))
        if not isinstance(option, EnumMember):
            return Unknown((option, "str"), site)
        if classes.inherits(py, option.cls, "enum.StrEnum", "strenum.StrEnum", "enum.IntEnum"):
            return spelt(py, option.value, site)
        return Const(f"{option.cls.name}.{option.name}")

    return py.later([value], site, lambda: py.each(value, spell))


def _plain(py: Interpreter, value: Value, site: Site) -> Any:
    value = py.force(value)
    if isinstance(value, EnumMember) and classes.is_scalar(py, value.cls):
        value = value.value
    if isinstance(value, Const):
        return value.value
    if isinstance(value, Seq) and containers.is_exact(found := py.items(value, site)):
        return tuple(_plain(py, item.value, site) for item in found if item.value is not value)
    raise _NotText


def _computed(
    py: Interpreter, operands: Sequence[Value], site: Site, compute: Callable[..., Any], *how: str
) -> Value:
    """Runs one of Python's own operations on each combination of the operands' options."""

    def finish(chosen: Sequence[Value]) -> Value:
        try:
            result = compute(*(_plain(py, value, site) for value in chosen))
        except MemoryError:
            return Unknown((*chosen, *how), site, TOO_LONG)
        except (_NotText, TypeError, ValueError, LookupError, OverflowError):
            return Unknown((*chosen, *how), site)
        if isinstance(result, list | tuple):
            return containers.sequence(py, "list", [Element(Const(part)) for part in result], site)
        py.steps += len(result) // 1000 if isinstance(result, str) else 0
        return Const(result)

    def choose(chosen: list[Value], width: int) -> Value:
        for position in range(len(chosen), len(operands)):
            options = py.options(operands[position])
            if len(options) * width > MAX_OPTIONS:
                return Unknown((*operands, *how), site)
            if len(options) > 1:
                wider = width * len(options)
                return py.each(operands[position], lambda v: choose([*chosen, v], wider))  # noqa: B023
            chosen.append(options[0][1] if options else MISSING)
        return finish(chosen)

    return py.later(operands, site, lambda: choose([], 1))


def _join(separator: str, pieces: Sequence[str]) -> str:
    if sum(map(len, pieces)) + len(separator) * len(pieces) > MAX_TEXT:
        raise MemoryError
    return separator.join(pieces)


def _replace(text: str, old: str, new: str, count: int = -1) -> str:
    if len(text) + text.count(old) * len(new) > MAX_TEXT:
        raise MemoryError
    return text.replace(old, new, count)


_BOUNDED: dict[str, Callable[..., str]] = {"join": _join, "replace": _replace}


def _field(value: object, spec: str) -> str:
    if not _SPEC.fullmatch(spec) or isinstance(value, tuple):
        raise _NotText
    return format(value, spec)


def _format(template: str, args: Sequence[Any], kwargs: dict[str, Any]) -> str:
    pieces, position = [], 0
    for text, name, spec, conversion in Formatter().parse(template):
        pieces.append(text)
        if conversion:
            raise _NotText
        if name is not None:
            value = args[int(name or position)] if name.isdigit() or not name else kwargs[name]
            position += not name
            pieces.append(_field(value, spec or ""))
    return _join("", pieces)


def f_string(py: Interpreter, node: cst.FormattedString, scope: Scope) -> Value:
    site = Site(node, scope)
    pieces: list[Value] = []
    for part in node.parts:
        if isinstance(part, cst.FormattedStringText):
            text = part.value.replace("{{", "{").replace("}}", "}")
            if "\\" in text and "r" not in node.prefix:
                text = literal(cst.SimpleString(f"{node.quote}{text} {node.quote}"))
                text = text and text[:-1]
            pieces.append(Unknown((site,), site) if text is None else Const(text))
        elif isinstance(part, cst.FormattedStringExpression):
            pieces.append(_replacement(py, part, site))
    return _computed(py, pieces, site, lambda *texts: _join("", texts), "f-string")


def _replacement(py: Interpreter, part: cst.FormattedStringExpression, site: Site) -> Value:
    value = py.evaluate(part.expression, site.scope)
    spec = [p.value for p in part.format_spec or () if isinstance(p, cst.FormattedStringText)]
    if part.equal or part.conversion in ("r", "a") or len(spec) != len(part.format_spec or ()):
        return Unknown((value, Site(part, site.scope)), site)
    if spec:
        return _computed(py, [value], site, lambda known: _field(known, spec[0]), *spec)
    return spelt(py, value, site)


def _shown(py: Interpreter, value: Value, site: Site) -> Value:
    """An enum member is formatted by its `__str__`, not as the string that it also is."""
    return spelt(py, value, site) if isinstance(py.force(value), EnumMember) else value


def percent(py: Interpreter, template: str, given: Value, site: Site) -> Value:
    several = isinstance(given, Seq) and given.kind == "tuple"
    found = py.items(given, site) if several else [Element(given)]
    if _PERCENT.search(template.replace("%%", "")) or not containers.is_exact(found):
        return Unknown((template, given), site)

    def fill(*values: Any) -> str:
        _join("", [template, *map(str, values)])
        return template % values

    return _computed(py, [_shown(py, item.value, site) for item in found], site, fill, template)


def method(receiver: Const, name: str) -> Value:
    def run(py: Interpreter, call: Call) -> Value:
        site, count = call.site, len(call.args)
        if name == "format" and not call.rest:

            def fill(template: str, *values: Any) -> str:
                named = dict(zip(call.kwargs, values[count:], strict=True))
                return _format(template, values[:count], named)

            return py.later(
                call.values(),
                site,
                lambda: _computed(
                    py, [receiver, *(_shown(py, v, site) for v in call.values())], site, fill
                ),
            )
        compute = getattr(str, name) if name in _METHODS else _BOUNDED.get(name)
        if compute is None or call.kwargs or call.rest:
            return Unknown((receiver, name, call), site)
        return _computed(py, [receiver, *call.args], site, compute, name)

    return Builtin(run, receiver, name)
