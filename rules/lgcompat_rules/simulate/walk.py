"""Goes through a body without running it. Stays out of subgraphs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Any

from lgcompat_rules.model import body as ir

_NESTED: Mapping[type, Callable[[Any], ir.Body]] = {
    ir.Branch: lambda step: step.then + step.otherwise,
    ir.Try: lambda step: sum((handler for _, handler in step.handlers), step.body),
    **dict.fromkeys((ir.Loop, ir.Helper, ir.RunTask), attrgetter("body")),
}
_OPERANDS: Mapping[type, Callable[[Any], tuple[ir.Term, ...]]] = {
    ir.Item: attrgetter("of", "key"),
    ir.Attr: lambda term: (term.of,),
    ir.Method: lambda term: (term.of, *term.args),
    ir.Branch: lambda step: (step.test,),
    ir.Loop: lambda step: () if step.over is None else (step.over,),
    ir.Ask: lambda step: (step.question,),
    ir.RunGraph: lambda step: (step.input,),
    **dict.fromkeys((ir.Assign, ir.Return), lambda step: (step.value,)),
    **dict.fromkeys((ir.Op, ir.Opaque, ir.RunTask, ir.Outside, ir.Unfollowed), attrgetter("args")),
}


def steps(body: ir.Body | None) -> list[ir.Step]:
    """Every step, nested ones too, in written order."""
    found, waiting = [], list(reversed(body or ()))
    while waiting:
        found.append(step := waiting.pop())
        if type(step) in _NESTED:
            waiting += _NESTED[type(step)](step)[::-1]
    return found


def parts(body: ir.Body | None) -> list[ir.Step | ir.Term]:
    """Every step, and then every term."""
    found: list[ir.Step | ir.Term] = [*steps(body)]
    for part in found:
        if type(part) in _OPERANDS:
            found += _OPERANDS[type(part)](part)
    return found


def operands(part: ir.Step | ir.Term) -> tuple[ir.Term, ...]:
    return _OPERANDS[type(part)](part) if type(part) in _OPERANDS else ()


def terms(step: ir.Step) -> list[ir.Term]:
    """Its own, and not those of the steps nested in it."""
    found = list(operands(step))
    for term in found:
        if type(term) in _OPERANDS:
            found += _OPERANDS[type(term)](term)
    return found


def variables(step: ir.Step) -> list[str]:
    return [term.name for term in terms(step) if type(term) is ir.Var]


def shared_names(body: ir.Body) -> Mapping[int, list[str]]:
    """By the id of each helper and task: its variables that are not its own."""
    return _shared_names(_Same(body))


@dataclass(slots=True, eq=False)
class _Same:
    """A key that is quick to hash, however large the body."""

    body: ir.Body

    def __hash__(self) -> int:
        return id(self.body)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.body is self.body


@lru_cache(maxsize=500)
def _shared_names(key: _Same) -> Mapping[int, list[str]]:
    mentions = [ir.INPUT.name, ir.PREVIOUS.name]
    spans: dict[int, slice] = {}

    def visit(body: ir.Body) -> None:
        for step in body:
            mentions.extend(variables(step))
            mentions.append(getattr(step, "into", ""))
            start = len(mentions)
            if type(step) in _NESTED:
                visit(_NESTED[type(step)](step))
            if isinstance(step, (ir.Helper, ir.RunTask)):
                spans[id(step)] = slice(start, len(mentions))

    visit(key.body)
    total = Counter(mentions)
    return {
        call: [name for name, count in Counter(mentions[span]).items() if count < total[name]]
        for call, span in spans.items()
    }
