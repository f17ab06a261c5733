"""Goes through a body without running it. Stays out of subgraphs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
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
