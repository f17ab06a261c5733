"""A run's local variables, where several ways through the code come together."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress, repeat
from operator import is_not

from lgcompat_rules.simulate.values import ListValue, Value, either, more, seq, sources, variant

Scope = dict[str, Value]
_UNSET = repeat(object())


def widened(before: Scope, after: Scope | None) -> Scope | None:
    """After a turn that stands for any number of them. A list that grows may grow further."""
    for name, value in (after or {}).items():
        known = before.get(name)
        if isinstance(known, ListValue) and isinstance(value, ListValue) and sources(known):
            grown = value.items[len(known.items) :]
            if grown and value.items[: len(known.items)] == known.items:
                assert after is not None
                before[name] = after[name] = seq([*known.items, more(seq(grown))])
    return merged_scope([before, after])


def merged_scope(scopes: Sequence[Scope | None]) -> Scope | None:
    alive = [scope for scope in scopes if scope is not None]
    if not alive:
        return None
    merged = alive[0]
    for other in alive[1:]:
        # A scope holds hundreds of names, of which a branch has changed a few.
        for name in compress(other, map(is_not, other.values(), map(merged.get, other, _UNSET))):
            known = merged.setdefault(name, value := other[name])
            if variant(known) != variant(value):
                merged[name] = either([known, value], limit=16)
    return merged
