"""Remembers what a helper gives when no thread's data goes into it.

Many nodes begin by parsing their configuration, which would otherwise be most of each forecast.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from lgcompat_rules.model import body as ir
from lgcompat_rules.simulate.scopes import Scope
from lgcompat_rules.simulate.values import Sym, is_scalar, origin
from lgcompat_rules.simulate.walk import parts

_NOTICED = (ir.Ask, ir.RunTask, ir.RunGraph, ir.Outside, ir.Unfollowed)


@dataclass(frozen=True)
class HelperResult:
    scope: Scope  # the names that it mentions, as it leaves them
    may_raise: bool
    forks: bool  # it has a test that could go either way


class HelperResults:
    def __init__(self) -> None:
        # By the id of a step of the graph that holds this, and so keeps the step alive.
        self._names: dict[int, list[str] | None] = {}
        self._results: dict[tuple[object, ...], HelperResult | None] = {}

    def of(
        self, step: ir.Helper, scope: Scope, run: Callable[[Scope], HelperResult | None]
    ) -> HelperResult | None:
        """None if the step must be run in its place. `run` runs it apart, on what it is given."""
        if id(step) not in self._names:
            self._names[id(step)] = _names_in(step)
        if (names := self._names[id(step)]) is None:
            return None
        given = {name: scope[name] for name in names if name in scope}
        # A container's origin leaves out the order of its entries, on which a result can rest.
        if not all(is_scalar(v) or (isinstance(v, Sym) and not v.sources) for v in given.values()):
            return None
        key = id(step), *given, *map(origin, given.values())
        if key not in self._results:
            self._results[key] = run(given)
        return self._results[key]


def _names_in(step: ir.Helper) -> list[str] | None:
    """None if it does anything that the world, or a thread, could notice."""
    names = set()
    for part in parts((step,)):
        if isinstance(part, _NOTICED) or part in (ir.INJECTED, ir.PREVIOUS):
            return None
        names.add(part.name if isinstance(part, ir.Var) else getattr(part, "into", ""))
    return sorted(names - {""})
