"""The variables that a template asks for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from string import Formatter, Template
from typing import NamedTuple

from lgcompat_rules.simulate.values import ListValue, RecordValue, Sym, Text, Value

MAX_PARTS = 500
_VARIABLE = re.compile(r"(?<!{){([A-Za-z_]\w*)[^{}\s]*}(?!})")


class Blank(NamedTuple):
    """A stretch of a template's text, and what is put in after it."""

    text: str
    name: str | int | None = None
    conversion: str = ""
    spec: str = ""


def blanks_of(template: Value, method: str) -> list[Blank] | None:
    """None unless the method fills a template that the code gives, with bare names or numbers."""
    match template, method:
        case Sym(operation="string.Template", operands=(str(text),)), "substitute":
            return list(_dollar_blanks(text))
        case str(text), "format" | "format_map":
            with suppress(ValueError):
                return list(_brace_blanks(text))
    return None


def _dollar_blanks(text: str) -> Iterator[Blank]:
    end = 0
    for match in Template.pattern.finditer(text):
        name = match["named"] or match["braced"]
        yield Blank(text[end : match.start()] + "$" * (not name), name)
        end = match.end()
    yield Blank(text[end:])


def _brace_blanks(text: str) -> Iterator[Blank]:
    unnumbered = count()
    for words, name, spec, conversion in Formatter().parse(text):
        if "{" in (spec or ""):
            raise ValueError
        key = name if name is None or name.isidentifier() else int(name or next(unnumbered))
        yield Blank(words, key, conversion or "", spec or "")


def variables_of(chain: Value) -> list[str]:
    """Those that the prompt templates in a chain need, and are not given as they are made."""
    texts: list[str] = []
    given: set[object] = set()
    waiting = [chain]
    for value in waiting:
        if isinstance(value, str | Text):
            texts.append(value if isinstance(value, str) else value.template)
        elif isinstance(value, RecordValue) and len(waiting) < MAX_PARTS:
            given.update(value.fields)
            waiting += value.fields.values()
        elif isinstance(value, ListValue | Sym) and len(waiting) < MAX_PARTS:
            waiting += value.items if isinstance(value, ListValue) else value.operands
    # What follows the role "placeholder" may be left out.
    needed = (
        text for before, text in zip(["", *texts], texts, strict=False) if before != "placeholder"
    )
    names = (name for text in needed for name in _VARIABLE.findall(text))
    return [name for name in dict.fromkeys(names) if name not in given]
