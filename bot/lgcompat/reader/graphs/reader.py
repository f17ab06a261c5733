"""The reading of one graph: its interpreter, and the way from graph values to shapes."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, Protocol

import libcst as cst

from lgcompat.reader.graphs import marks, merging, naming
from lgcompat.reader.graphs.compiled import Compiled, Definition, as_graph
from lgcompat.reader.graphs.records import DescribedTypes
from lgcompat.reader.graphs.schema import Schema
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    FALSE,
    TRUE,
    Call,
    ClassValue,
    Either,
    Element,
    External,
    Lazy,
    Seq,
    Unknown,
    Value,
)
from lgcompat_rules.model.body import Body
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import EVERY_NODE, Doubt, Node, Option, Shape, Signature

_REMEDY = "Write it as a literal, or as a constant of this repository."
_MAX_NESTING = 20  # graphs within graphs


class Tools(Protocol):
    bodies: dict[str, Body | None]
    signatures: dict[str, Signature]
    doubts: list[Doubt]

    def options(self) -> list[Option]: ...


class GraphReader(ABC):
    """`shapes` completes it with what lies above: channels, bodies and prebuilt agents."""

    def __init__(self, py: Interpreter, libraries: Mapping[str, str]) -> None:
        self.py = py
        self.types = DescribedTypes(py)
        self.libraries = libraries
        self.bodies = py.effort.bodies
        self.notes: list[str] = []
        self.origins: list[Place | None] = []  # where its builders are made
        self.nested: list[Place | None] = []  # and those of its subgraphs
        self._shapes: dict[object, Shape] = {}
        self._open: list[Value] = []

    def shape(self, value: Value) -> Shape | None:
        """None if the value is no graph. Of several possible graphs, what they share is certain."""
        py = self.py
        cases, unknown = [], []
        for when, option in py.options(value):
            if graph := as_graph(option):
                with py.under(py.path & when):
                    cases.append((when, self._shape(graph)))
            elif isinstance(option, Unknown):
                unknown.append(option)
        if not cases:
            return None
        shape = cases[0][1]
        if any(other != shape for _, other in cases[1:]):
            shape = merging.merged([(py.only_if(when), case) for when, case in cases])
        doubts = [
            self.doubt(part, other, other.site, "the graph, on some runs,", "Return one graph.")
            for other in unknown
            for part in ("nodes", "keys")
        ]
        return dataclasses.replace(shape, doubts=(*shape.doubts, *doubts)) if doubts else shape

    def _shape(self, graph: Compiled | Definition) -> Shape:
        py = self.py
        if graph in self._open or len(self._open) >= _MAX_NESTING:
            reason, remedy = "the graph runs itself as a subgraph", "Nothing: it is checked once."
            return Shape("graph", {}, {}, doubts=(Doubt("nodes", "itself", reason, remedy),))
        key = graph if isinstance(graph, Compiled) else (graph, py.path)
        if key not in self._shapes:
            self._open.append(graph)
            try:
                if isinstance(graph, Compiled):
                    with py.under(graph.path):
                        self._shapes[key] = self._compiled(graph)
                else:
                    self._shapes[key] = graph.shape(self)
            finally:
                self._open.pop()
        (self.nested if self._open else self.origins).append(self._shapes[key].place)
        return self._shapes[key]

    def _compiled(self, graph: Compiled) -> Shape:
        shape = graph.definition.shape(self)
        doubts: list[Doubt] = []
        before, after = (
            self._breakpoints(graph.settings[f"interrupt_{side}_nodes"], graph.site, doubts)
            for side in ("before", "after")
        )
        # Only a literal can be True or False in practice, and a saver may be costly to follow.
        saver = self.py.ready(graph.settings["checkpointer"])
        return dataclasses.replace(
            shape,
            interrupt_before=shape.interrupt_before | before,
            interrupt_after=shape.interrupt_after | after,
            checkpointer=True if saver is TRUE else False if saver is FALSE else None,
            doubts=tuple(dict.fromkeys((*shape.doubts, *doubts))),
            name=self.py.text(graph.name) or shape.name,
            place=shape.place or graph.site.place,
        )

    def _breakpoints(self, value: Value, site: Site, doubts: list[Doubt]) -> frozenset[str]:
        py, names, sure = self.py, set(), True
        for when, option in py.options(value):
            found = [Element(option)] if py.text(option) == EVERY_NODE else py.items(option, site)
            for item in found:
                for chosen, name in naming.written(py, item.value, site):
                    sure &= (
                        isinstance(name, naming.NodeName)
                        and py.path & ~(when & item.when & chosen) is NEVER
                    )
                    names |= {name.text} if isinstance(name, naming.NodeName) else set()
        if not sure:
            doubts.append(self.doubt("breakpoints", value, site, "the list of breakpoints"))
        return frozenset(names)

    @abstractmethod
    def schema(self, value: Value, site: Site) -> Schema:
        """The keys of a state class. The result is the caller's to change."""

    def follow_validators(self, cls: ClassValue, site: Site) -> None:
        self.types.follow_validators(cls, lambda code: self.body(code, "node", site))

    @abstractmethod
    def library_state(self, base: External, site: Site) -> Schema | None: ...

    def node(self, name: str, action: Value, site: Site, body: Body | None = None) -> Node:
        return Node(
            name,
            name,
            body or self.body(action, "node", site),
            naming.of_function(self.py, action, site),
            mark=marks.commented(site, name) or marks.of_code(self.py, action),
            place=site.place,
        )

    @abstractmethod
    def body(
        self, action: Value, role: Literal["node", "router", "reducer"], site: Site
    ) -> Body | None: ...

    @abstractmethod
    def tools(self, action: Value, site: Site) -> Tools: ...

    def doubt(
        self,
        part: Any,
        cause: Value,
        site: Site | None,
        what: str,
        remedy: str = _REMEDY,
        when: Guard = ALWAYS,
        digest: str = "",
    ) -> Doubt:
        origin, limit = _origin(cause)
        if origin is None and isinstance(cause, External):
            code = cause.name
        else:
            code = shown.text if (shown := origin or site) else ""
        reason = f"{what} comes from `{code}`"
        if limit:
            reason += f", which goes past the limit of {limit}"
        place = site.place if site else None
        # What tools and hooks do inside a thread cannot change which keys the state has.
        digest_of = self.py.built_digest if part == "keys" else self.py.digest
        digest = digest or digest_of(cause, self.py.only_if(when))
        return Doubt(part, digest, reason, remedy, place)

    def escaped(self, into: Unknown, site: Site) -> list[Doubt]:
        """A builder that code beyond reach may have changed."""
        reason = f"the builder is changed by, or handed to, `{site.text}`, which cannot be followed"
        if into.limit:
            reason += f" within the limit of {into.limit}"
        remedy = "Add its nodes and edges with plain calls, in code of this repository."
        digest = self.py.digest(into)
        return [Doubt(part, digest, reason, remedy, site.place) for part in ("nodes", "edges")]


def _origin(cause: Value) -> tuple[Site | None, str]:
    """The code in which an uncertainty began, and the limit behind it, if one is."""
    site, settled, seen = None, False, set[int]()
    waiting: list[object] = [cause]
    while waiting and len(seen) < 200:
        if id(part := waiting.pop()) in seen:
            continue
        seen.add(id(part))
        match part:
            case Unknown():
                if part.limit:
                    return part.site or site, part.limit
                if part.site and not settled:
                    site, settled = part.site, isinstance(part.site.node, cst.Call)
                waiting += reversed(part.parts)
            case Either():
                waiting += (*part.when.subjects(), part.otherwise, part.then)
            case Seq():
                waiting += (item.value for item in reversed(part.items))
            case Lazy():
                waiting.append(part.value)
            case Call():
                waiting += part.values()
    return site, ""
