"""The keys of a state class, as they are gathered from its bases."""

from __future__ import annotations

from dataclasses import dataclass, field

from lgcompat.reader.python.guards import Guard
from lgcompat_rules.model.shape import Doubt, Key


@dataclass
class Schema:
    keys: dict[str, Key] = field(default_factory=dict)
    managed: set[str] = field(default_factory=set)
    doubts: list[Doubt] = field(default_factory=list)
    ref: str = ""
    guards: dict[str, Guard] = field(default_factory=dict)  # of keys declared under a condition

    def add(self, other: Schema) -> None:
        """As StateGraph does: the first schema to declare a key decides its channel."""
        self.keys |= {name: key for name, key in other.keys.items() if name not in self.keys}
        self.managed |= other.managed
        self.doubts += (doubt for doubt in other.doubts if doubt not in self.doubts)
        self.ref = self.ref or other.ref
