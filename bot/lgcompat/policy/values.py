"""The kinds of value in a policy, in each of the ways that people write them."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from difflib import get_close_matches
from typing import Annotated, TypeVar

from pydantic import BeforeValidator, StringConstraints, WithJsonSchema

from lgcompat_rules.model.finding import quoted

_DURATION = r"^(\d{1,4}(?:\.\d+)?) ?(min|mins|minutes?|h|hrs?|hours?|d|days?|w|weeks?)$"
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def suggestion(word: object, valid: Iterable[str], otherwise: str = "") -> str:
    """The end of a sentence about a wrong word."""
    names = list(valid)
    if nearest := get_close_matches(str(word).lower()[:100], names, n=1):
        return f"did you mean {quoted(nearest[0])}?"
    return otherwise or f"use {', '.join(map(quoted, names[:-1]))} or {quoted(names[-1])}."


def duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if value == "0":
        return timedelta()
    if match := re.match(_DURATION, str(value).strip().lower()):
        return timedelta(**{_UNITS[match[2][0]]: float(match[1])})
    raise ValueError("write a number and a unit, such as `90d`, `12h`, `2w` or `30min`.")


def _day(value: object) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("write a date as year-month-day, such as `2027-01-31`.") from None


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: object) -> object:
    if not isinstance(value, str):
        return value
    if "," in value:  # as one name it would match nothing, and quietly gate nothing
        raise ValueError(f"write a list in brackets, as in {quoted(f'[{value}]')}.")
    return [value]


T = TypeVar("T")
AnyCase = Annotated[T, BeforeValidator(_lowered)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Day = Annotated[date, BeforeValidator(_day)]
Duration = Annotated[
    timedelta,
    BeforeValidator(duration),
    WithJsonSchema({"anyOf": [{"type": "string", "pattern": _DURATION}, {"const": 0}]}),
]
Names = Annotated[
    tuple[Text, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str])
]
