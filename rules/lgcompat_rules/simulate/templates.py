"""The variables that a template asks for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from string import Template

from lgcompat_rules.simulate.values import Record, Seq, Sym, Text, Value

MAX_PARTS = 500
_VARIABLE = re.compile(r"(?<!{){([A-Za-z_]\w*)[^{}\s]*}(?!})")


def placeholders(text: str) -> Iterator[tuple[str, str]]:
    """Each stretch of a `string.Template`, with the name that follows it, if one does."""
    end = 0
    for match in Template.pattern.finditer(text):
        name = match["named"] or match["braced"] or ""
        yield text[end : match.start()] + "$" * (not name), name
        end = match.end()
    yield text[end:], ""


def variables_of(chain: Value) -> list[str]:
    """Those that the prompt templates in a chain need, and are not given as they are made."""
    texts: list[str] = []
    given: set[object] = set()
    waiting = [chain]
    for value in waiting:
        if isinstance(value, str | Text):
            texts.append(value if isinstance(value, str) else value.template)
        elif isinstance(value, Record) and len(waiting) < MAX_PARTS:
            given.update(value.fields)
            waiting += value.fields.values()
        elif isinstance(value, Seq | Sym) and len(waiting) < MAX_PARTS:
            waiting += value.items if isinstance(value, Seq) else value.operands
    # What follows the role "placeholder" may be left out.
    needed = (
        text for before, text in zip(["", *texts], texts, strict=False) if before != "placeholder"
    )
    names = (name for text in needed for name in _VARIABLE.findall(text))
    return [name for name in dict.fromkeys(names) if name not in given]
