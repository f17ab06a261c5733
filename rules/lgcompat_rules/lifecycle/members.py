"""The nodes, keys and graphs of a reading, each of which may carry a mark."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Graph, Mark, Reading, Shape
from lgcompat_rules.simulate.graph_index import GraphIndex


class Name(NamedTuple):
    """Tells a member from all others, in any revision."""

    kind: Literal["node", "key", "graph"]
    graph: str
    path: tuple[str, ...]  # the nodes that hold its subgraph
    own: str

    @property
    def whole(self) -> str:
        """As a finding's id spells it."""
        return f"{self.graph}/{self.inner}"

    @property
    def inner(self) -> str:
        """Within its graph."""
        return "/".join((*self.path, self.own))

    @property
    def holder(self) -> Name | None:
        if self.path:
            return Name("node", self.graph, self.path[:-1], self.path[-1])
        return None if self.kind == "graph" else Name("graph", self.graph, (), self.graph)

    def __str__(self) -> str:
        return f"{self.kind} {quoted(self.inner)}"


@dataclass(frozen=True, eq=False)
class Member:
    name: Name
    mark: Mark | None
    place: Place | None
    graph: Graph
    root: GraphIndex
    owner: GraphIndex  # the graph or subgraph that declares it

    @property
    def tier(self) -> str | None:
        return self.mark.tier if self.mark else None

    @property
    def is_leaving(self) -> bool:
        """Its removal is announced. An internal name has no lifecycle."""
        return self.tier in ("pending", "deprecated") and not self.name.own.startswith("_")

    @property
    def marked_at(self) -> Place | None:
        return (self.mark and self.mark.place) or self.place


Members = Mapping[Name, Member]


def members(reading: Reading) -> Members:
    return {member.name: member for graph in reading.graphs.values() for member in _of(graph)}


def _of(graph: Graph) -> Iterator[Member]:
    shape = graph.shape if isinstance(graph.shape, Shape) else Shape("graph", {}, {})
    root = GraphIndex(shape, graph.classes)

    def within(
        owner: GraphIndex, outer: GraphIndex | None, path: tuple[str, ...]
    ) -> Iterator[Member]:
        for key in owner.shape.keys.values():
            if outer is None or not shares(outer, owner, key.name):
                name = Name("key", graph.id, path, key.name)
                yield Member(name, key.mark, key.place, graph, root, owner)
        for node in owner.shape.nodes.values():
            # An entrypoint's only node is the graph itself.
            mark = None if owner.shape.kind == "entrypoint" else node.mark
            name = Name("node", graph.id, path, node.name)
            yield Member(name, mark, node.place, graph, root, owner)
            for inner in owner.subgraphs(node.name):
                yield from within(inner, owner, (*path, node.name))

    yield Member(Name("graph", graph.id, (), graph.id), graph.mark, graph.place, graph, root, root)
    yield from within(root, None, ())


def shares(outer: GraphIndex, inner: GraphIndex, key: str) -> bool:
    """Whether a graph and its subgraph have a key from one declaration."""
    ours, theirs = outer.shape.keys.get(key), inner.shape.keys.get(key)
    return ours is not None and theirs is not None and ours.place == theirs.place


def in_beta(among: Members, whole: str) -> bool:
    """Whether what a finding's id names is in beta, or lies within something that is."""
    return any(
        member.tier == "beta"
        and f"{whole}/".startswith(f"{name.graph if name.kind == 'graph' else name.whole}/")
        for name, member in among.items()
    )
