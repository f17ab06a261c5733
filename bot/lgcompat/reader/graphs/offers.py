"""Tools and approvals that a graph has only on some runs, or on other terms from run to run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from lgcompat.reader.python.guards import NEVER, Guard
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat_rules.model.shape import VARIANTS, Option, Signature


class Offers:
    """A shape lists each tool once, as if it were always there. This keeps what that leaves out."""

    def __init__(self) -> None:
        self._when: dict[str, dict[str, Guard]] = defaultdict(dict)  # by tool, then by terms

    def add(self, tool: str, when: Guard, terms: str = "") -> None:
        self._when[tool][terms] = self._when[tool].get(terms, NEVER) | when

    def include(self, other: Offers, when: Guard) -> None:
        for tool, cases in other._when.items():
            for terms, own in cases.items():
                self.add(tool, when & own, terms)

    def options(self, py: Interpreter, within: Guard) -> Iterator[Option]:
        """`within` holds wherever the tools are used at all."""
        for tool, cases in self._when.items():
            for terms, when in cases.items():
                if not within.excludes(~when):
                    digest = py.only_if(when.given(within)) + (
                        py.digest(terms) if len(cases) > 1 else ""
                    )
                    yield Option(VARIANTS, tool, digest, tools=frozenset({tool}))


def terms_of(signature: Signature | None) -> str:
    """What a call must fit."""
    fields = signature.fields if signature else ()
    return ascii([replace(field, description="", place=None) for field in fields])
