"""Where names live, and where in the source something happens."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import libcst as cst

from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.source import Source
from lgcompat.reader.python.values import ClassValue, Element, Function, Module, Value
from lgcompat_rules.model.place import Place


@dataclass(eq=False, slots=True)
class Scope:
    kind: Literal["module", "class", "function", "comprehension"]
    source: Source
    parent: Scope | None = None
    born: Guard = ALWAYS
    names: dict[str, Value] = field(default_factory=dict)
    outer: dict[str, Scope] = field(default_factory=dict)  # by `global` and `nonlocal`
    stars: list[Value] = field(default_factory=list)  # modules imported with `*`
    imported: list[Module] = field(default_factory=list)  # the project's, in order
    typing_only: set[str] = field(default_factory=set)  # bound under `if TYPE_CHECKING`
    cls: ClassValue | None = None  # whose body this is
    function: Function | None = None  # whose call this is
    returns: list[Element] = field(default_factory=list)
    yields: list[Element] = field(default_factory=list)
    # When control has left: the function, the innermost loop, and that loop's current turn.
    returned: Guard = NEVER
    broken: Guard = NEVER
    continued: Guard = NEVER

    def child(self, kind: Literal["class", "function", "comprehension"], born: Guard) -> Scope:
        return Scope(kind, self.source, self, born)

    @property
    def module(self) -> Scope:
        return self.parent.module if self.parent else self


@dataclass(slots=True, unsafe_hash=True)  # never changed, but a frozen one is slow to make
class Site:
    """A piece of code, with the scope in which its names resolve."""

    node: cst.CSTNode
    scope: Scope

    @property
    def place(self) -> Place:
        return self.scope.source.place(self.node)

    @property
    def text(self) -> str:
        """The code on one short line, for a message."""
        return self.scope.source.excerpt(self.node)
