"""Which operands CPython may be given: plain values, on which the work is quick and small.

The operands come from a pull request and from its users' threads, and neither is trusted.
"""

from __future__ import annotations

import datetime
import math
import re
import string
import uuid
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from lgcompat_rules.model.thread import Instance

MAX_PARTS = 20_000  # items, at any depth
MAX_SIZE = 1_000_000  # characters and items
MAX_WORK = 20_000_000  # the two largest operands' sizes, multiplied
MAX_BACKTRACKING = 2_000_000
MAX_DIGITS = 40

_SMALL = (datetime.date, datetime.time, datetime.timedelta, datetime.timezone, uuid.UUID)
# In these, a number says how much to make.
_COUNTS = frozenset({".ljust", ".rjust", ".center", ".zfill", "range", "json.dumps"})
_EXPONENTS = frozenset({"round", "Power", "pow"})
_WIDE = re.compile(r"[%:][^%{}\s]*(\d{4}|\*)")
_NESTED_REPEAT = re.compile(r"\)[*+{]|\\\d|\(\?P=|\(\?\(")


def size(value: object, objects: bool = False) -> int | None:
    """None if it is too large, or not plain. With `objects`, one counts as its fields."""
    total, parts, waiting = 0, 0, [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, (str, bytes)):
            total += len(part)
        elif isinstance(part, (list, tuple, set, frozenset, dict)):
            parts += len(part)
            if parts > MAX_PARTS:
                return None
            waiting += (*part, *part.values()) if isinstance(part, dict) else part
        elif objects and isinstance(part, Instance) and isinstance(part.data, dict):
            waiting.append(part.data)
        elif isinstance(part, string.Template):
            waiting.append(part.template)
        elif isinstance(part, re.Match):
            waiting.append(part.string)
        elif not _is_small(part):
            return None
    return total + parts if total + parts <= MAX_SIZE else None


def _is_small(value: object) -> bool:
    if isinstance(value, Decimal):
        return abs(value.adjusted()) < MAX_DIGITS
    if isinstance(value, (int, Fraction)):
        return bool(max(abs(value.numerator), value.denominator) < 10**MAX_DIGITS)
    return value is None or isinstance(value, (float, re.Pattern, type, *_SMALL))


def allows(operation: str, operands: Sequence[object]) -> bool:
    sizes = [size(operand) for operand in operands]
    known = [found for found in sizes if found is not None]
    if len(known) < len(sizes):
        return False
    counts = [abs(operand) for operand in operands if isinstance(operand, int)]
    if operation in _COUNTS or (operation == "*" and any(known)):
        known += counts
    if max(known, default=0) > MAX_SIZE or math.prod(sorted(known)[-2:]) > MAX_WORK:
        return False
    match operation, operands:
        case _, [_, int(exponent), *_] if operation in _EXPONENTS:
            return abs(exponent) <= MAX_DIGITS
        case "%", [str(template), _]:
            return not _WIDE.search(template)
        case ".format" | ".format_map", [str(template), *_]:
            return _is_plain_template(template)
        case "format!" | "format!r" | "format!s" | "format!a" | "builtins.format", [_, *spec]:
            return not re.search(r"\d{4}", "".join(map(str, spec)))
        case "sum", [_, start]:
            return not isinstance(start, (list, tuple))
        case "fractions.Fraction", [str(), *_]:
            return False
        case _, [re.Pattern() as pattern, *_]:
            return _is_quick(pattern, max(known))
        case _, [str(pattern), *rest] if operation.startswith("re."):
            flags = (flag for flag in rest if isinstance(flag, re.RegexFlag))
            return len(pattern) < 500 and _is_quick(
                re.compile(pattern, *flags), max(known[1:] or [0])
            )
    return True


def _is_plain_template(template: str) -> bool:
    """A field such as `{0.__class__}` could walk to anything in this process."""
    fields = ((name or "", spec or "") for _, name, spec, _ in string.Formatter().parse(template))
    return not any("." in name or re.search(r"\d{4}|{", spec) for name, spec in fields)


def _is_quick(pattern: re.Pattern[str], length: int) -> bool:
    """A match cannot be stopped, so its worst case is counted from the pattern's text."""
    text = pattern.pattern
    if pattern.flags & re.VERBOSE or not isinstance(text, str) or _NESTED_REPEAT.search(text):
        return False
    repeats, choices = sum(map(text.count, "*+{")), sum(map(text.count, "?|"))
    return math.comb(length + repeats + 1, repeats + 1) << choices <= MAX_BACKTRACKING
