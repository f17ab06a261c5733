"""What a reducer keeps of a stored list or dict, however much it merges into it.

To a forecast, a reducer's result is unknown, so that no route is ruled out by it. But the old
entries are still in there, and code that expects new ones fails on them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from lgcompat_rules.model.schema import Scalar
from lgcompat_rules.model.thread import Frame
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.access import Failure
from lgcompat_rules.simulate.given import pending_writes
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.position import Position
from lgcompat_rules.simulate.terms import MAX_ITEMS
from lgcompat_rules.simulate.values import (
    STATE,
    Gap,
    Read,
    Record,
    Seq,
    Sym,
    Value,
    stored,
)


@dataclass(frozen=True, slots=True)
class RetainedEntries:
    key: str
    kind: str  # "list" or "dict"
    held: Sym  # as stored, with the writes that wait to be committed
    added: int = 0  # items since then
    replaced: frozenset[Scalar] = frozenset()  # a dict's keys that were written since then
    exact: bool = True  # false once any of a dict's keys may have been

    def after(self, write: Value) -> RetainedEntries | None:
        """None for a write of another kind, which a reducer may take as an order to start over."""
        if self.kind == "list" and isinstance(write, Seq | Sym):
            count = len(write.items) if isinstance(write, Seq) else 1
            return replace(self, added=min(self.added + count, MAX_ITEMS)) if count else None
        if self.kind == "dict" and isinstance(write, Record) and (write.fields or write.rest):
            exact = self.exact and write.rest is None
            return replace(self, replaced=self.replaced.union(write.fields), exact=exact)
        return replace(self, exact=False) if isinstance(write, Sym) else None

    @property
    def value(self) -> Sym:
        """The stored entries, with a gap for each new one."""
        read = self.held.read
        assert read is not None
        return stored(
            (STATE, self.key),
            lambda root: data.attempt(self._padded, read(root)),
            at=(self.held.origin, self.added, self.replaced),
            loose=self.held.loose,
        )

    def _padded(self, held: object) -> object:
        if isinstance(held, dict):
            return held | dict.fromkeys(self.replaced, Gap.UNMODELLED)
        return held + [Gap.UNMODELLED] * self.added if isinstance(held, list) else Gap.UNMODELLED

    def own(self, failures: list[Failure]) -> Iterator[Failure]:
        """Those of a run on `value` that the new entries cannot have prevented."""
        for failure in failures:
            if failure.path[:2] != (STATE, self.key):
                continue
            if len(failure.path) > 3 or (self.kind == "dict" and self.exact):
                yield replace(failure, sure=failure.sure and self.exact)


def retained_entries(
    state: Mapping[str, Value], position: Position, plan: GraphIndex
) -> dict[str, RetainedEntries]:
    found = {}
    for key, kind in plan.accumulating.items():
        value = state[key]
        if isinstance(value, Sym) and value.read is not None:
            read = partial(_committed, value.read, position, key)
            held = replace(value, origin=hash((value.origin, "committed")), read=read)
            found[key] = RetainedEntries(key, kind, held)
    return found


def _committed(read: Read, position: Position, key: str, root: Frame) -> object:
    value = read(root)
    for write in pending_writes(position.frame(root), key):
        value = data.attempt(data.operate, "|" if isinstance(value, dict) else "+", value, write)
    return Gap.UNMODELLED if value is Gap.FAILED else value
