"""What each channel of one graph becomes: its name, and the form of its value."""

from collections.abc import Mapping
from typing import Any

from lgcompat.migrate.inside.graphs import JOIN, SENDS, TRIGGER, Wiring, is_key
from lgcompat.migrate.inside.packing import (
    Extension,
    Packed,
    Unmovable,
    as_set,
    name_in,
    pack,
    unpack,
)

Section = Mapping[str, Any]  # of the plan, for one graph or subgraph: see `plan.GraphPlan`


class ChannelMap:
    def __init__(self, base: Wiring, head: Wiring, section: Section) -> None:
        self.base, self.head, self.section = base, head, section

    def node(self, old: str) -> str | None:
        """None if head has nothing in its place."""
        new: str | None = self.section["nodes"].get(old, old)
        return new if new in self.head.labels else None

    def required_node(self, old: str) -> str:
        if (new := self.node(old)) is None:
            raise Unmovable("node", old)
        return new

    def name(self, channel: str) -> str | None:
        """None if head has nothing in its place."""
        new: str | None = channel
        if is_key(channel):
            new = self.section["keys"].get(channel, channel)
        elif channel.startswith(TRIGGER) and channel in self.base.channels:
            node = self.node(self.base.node(channel.removeprefix(TRIGGER)))
            new = node and self.head.trigger(node)
        elif channel in self.base.joins:
            new = self._join(channel)
        return new if new in self.head.channels else None

    def _join(self, channel: str) -> str | None:
        if planned := self.section["joins"].get(channel.removeprefix(JOIN)):
            return f"{JOIN}{planned}"
        target, *sources = map(self.node, self.base.joins[channel])
        same = [
            name
            for name, (there, *awaited) in self.head.joins.items()
            if (there, set(awaited)) == (target, set(sources))
        ]
        return channel if channel in same else next(iter(same), None)

    def may_lose(self, channel: str, value: Packed) -> bool:
        """Raises `Unmovable` if head has no place for this value. False if base ignores it too."""
        if channel not in self.base.channels:
            return False
        if channel.startswith(TRIGGER):
            raise Unmovable("node", self.base.node(channel.removeprefix(TRIGGER)))
        if channel in self.base.joins:
            raise Unmovable("join", channel.removeprefix(JOIN))
        if self.section["drop"].get(channel) != "always" and not is_empty(value):
            raise Unmovable("key", channel)
        return True

    def arrived(self, channel: str, value: Packed) -> list[str]:
        """The sources that a join has heard from, as base names them."""
        found = unpack(value)
        found = found[0] if isinstance(found, list) else found
        return [name_in(name) for name in (found.content if found else ())]

    def added_sources(self, old: str, new: str) -> list[str]:
        """They never ran for a thread that is past the fork, so the join must not wait for them."""
        known = set(map(self.node, self.base.joins[old][1:]))
        return sorted(set(self.head.joins[new][1:]) - known)

    def routing_value(self, old: str, new: str, value: Packed, under_way: bool) -> Packed:
        """`under_way`: a pending write arrives at this join."""
        if new == SENDS or old not in self.base.channels:
            return value
        found, defers = unpack(value), self.head.defers(new)
        deferred = isinstance(found, list)  # [the value, whether all other work has finished]
        if old in self.base.joins:
            before = self.arrived(old, value)
            arrived = [n for name in before if (n := self.node(name)) in self.head.joins[new][1:]]
            arrived += self.added_sources(old, new) if before or under_way else ()
            if arrived == before and deferred == defers:
                return value
            due, plain = set(arrived) >= set(self.head.joins[new][1:]), as_set(arrived)
        elif deferred == defers:
            return value
        else:
            due, plain = True, None
        if deferred and due and not found[1] and not defers:
            raise Unmovable("deferred", old.rpartition(":")[2])
        return pack([plain, found[1] if deferred else due] if defers else plain)


def is_empty(value: Packed) -> bool:
    found = unpack(value)
    if isinstance(found, Extension):
        return found.ref in ("builtins:set", "builtins:frozenset") and not found.content
    return found in (None, "", [], {})
