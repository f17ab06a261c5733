"""A run's local variables, where several ways through the code come together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from operator import is_not

from lgcompat_rules.simulate.values import ListValue, Value, either, more, seq, sources, variant

Scope = dict[str, Value]
_UNSET = repeat(object())


def widened(before: Scope, after: Scope | None) -> Scope | None:
    """After a turn that stands for any number of them. A list that grows may grow further."""
    if after is None:
        return before
    for name in _changed(before, after):
        known, value = before.get(name), after[name]
        if isinstance(known, ListValue) and isinstance(value, ListValue) and sources(known):
            grown = value.items[len(known.items) :]
            if grown and value.items[: len(known.items)] == known.items:
                before[name] = after[name] = seq([*known.items, more(seq(grown))])
    return merged_scope([before, after])


def merged_scope(scopes: Sequence[Scope | None]) -> Scope | None:
    alive = [scope for scope in scopes if scope is not None]
    if not alive:
        return None
    merged = alive[0]
    for other in alive[1:]:
        for name in _changed(merged, other):
            known = merged.setdefault(name, value := other[name])
            if known is not value and variant(known) != variant(value):
                merged[name] = either([known, value], limit=16)
    return merged


def _changed(before: Scope, after: Scope) -> Iterator[str]:
    """A scope holds hundreds of names, of which a branch has changed a few."""
    return compress(after, map(is_not, after.values(), map(before.get, after, _UNSET)))
