"""Which of the names that a search turned up are graphs in their own right."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from lgcompat.reader.discovery.location import Location
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Graph, Shape


@dataclass(frozen=True)
class Candidate:
    at: Location
    graph: Graph
    found: bool = False  # the entry gives a graph, even if it could not be read to the end
    bodies: bool = False  # its nodes' functions were read too
    compiled: bool = False
    variable: bool = False
    handed_out: bool = True  # false when a function only builds and runs it
    # Whether it has a checkpointer of its own. "maybe": that is up to its caller, or to a setting.
    saves: Literal["no", "maybe", "yes"] = "no"
    nested: frozenset[Place | None] = frozenset()  # where its subgraphs' builders are made
    variant: bool = False  # what one caller makes of a factory that is a graph by itself

    @property
    def is_factory(self) -> bool:
        return self.handed_out and not self.variable

    @property
    def is_template(self) -> bool:
        shape = self.graph.shape
        return self.is_factory and isinstance(shape, Shape) and not shape.complete

    @property
    def is_throwaway(self) -> bool:
        return not self.handed_out and self.saves == "no"

    @property
    def has_options(self) -> bool:
        """A factory whose callers may choose its nodes, or give it a checkpointer."""
        shape = self.graph.shape
        optional = isinstance(shape, Shape) and not all(n.certain for n in shape.nodes.values())
        return self.is_factory and (optional or self.saves == "maybe")


def distinct(
    candidates: Sequence[Candidate], named: Sequence[Candidate], wanted: Collection[str]
) -> list[Candidate]:
    """One name for each graph that is not `named`. `wanted` are the other side's entries."""
    templates = {origin(c.graph) for c in candidates if c.is_template}

    def rank(c: Candidate) -> tuple[bool, ...]:
        unwanted = c.graph.entry not in wanted
        return unwanted, c.variant, c.is_template, not c.compiled, not c.variable, not c.handed_out

    chosen: list[Candidate] = []
    for candidate in sorted(candidates, key=rank):
        graph = candidate.graph
        others = [c.graph for c in (*named, *chosen) if origin(c.graph) == origin(graph)]
        # One factory can make several graphs, for several variables or callers.
        filled = candidate.variable and candidate.compiled
        varies = filled or (origin(graph) in templates and not candidate.is_template)
        new = all(_outline(other) != _outline(graph) for other in others)
        called = candidate.variant or candidate.saves == "yes"
        wider = called and _nodes(graph).difference(*map(_nodes, others))
        if not others or graph.entry in wanted or (varies and new) or wider:
            chosen.append(candidate)
    return sorted(chosen, key=lambda c: c.graph.entry)


def outermost(
    candidates: Sequence[Candidate], named: Sequence[Candidate], wanted: Collection[str]
) -> list[Candidate]:
    """Without the graphs that are only subgraphs of the others."""
    inner = {place for candidate in (*candidates, *named) for place in candidate.nested}
    served = {origin(c.graph) for c in candidates if c.saves == "yes"}
    return [
        c for c in candidates if c.graph.entry in wanted or origin(c.graph) not in inner - served
    ]


def with_aliases(graph: Graph, candidates: Sequence[Candidate]) -> Graph:
    """A change to any other name for a graph can make a different graph of it."""
    same = (c.graph.files for c in candidates if origin(c.graph) == origin(graph))
    return replace(graph, files=graph.files.union(*same))


def origin(graph: Graph) -> object:
    """Where its builder is made."""
    return graph.shape.place if isinstance(graph.shape, Shape) else graph.entry


def _nodes(graph: Graph) -> set[str]:
    return set(graph.shape.nodes) if isinstance(graph.shape, Shape) else set()


def _outline(graph: Graph) -> object:
    if not isinstance(shape := graph.shape, Shape):
        return graph.entry
    nodes = {name: (node.function, set(node.tools)) for name, node in shape.nodes.items()}
    edges = {(edge.source, edge.target) for edge in shape.edges}
    return nodes, set(shape.keys), edges, shape.interrupt_before, shape.interrupt_after
