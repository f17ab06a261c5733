"""Which of the names that a search turned up are graphs in their own right."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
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
    modules: tuple[str, ...] = ()  # the files whose code it needs
    compiled: bool = False
    variable: bool = False
    handed_out: bool = True  # false when a function only builds and runs it
    # Whether it has a checkpointer of its own. "maybe": that is up to its caller, or to a setting.
    saves: Literal["no", "maybe", "yes"] = "no"
    built_at: frozenset[Place | None] = frozenset()  # several, if a run decides which it gives
    nested: frozenset[Place | None] = frozenset()  # where its subgraphs' builders are made
    variant: bool = False  # what one caller makes of a factory that is a graph by itself

    @property
    def origins(self) -> frozenset[object]:
        """Two names that have one of these in common give the same graph, or variants of it."""
        return self.built_at if isinstance(self.graph.shape, Shape) else frozenset({self.at.entry})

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
    templates = origins(c for c in candidates if c.is_template)

    def rank(c: Candidate) -> tuple[bool, ...]:
        unwanted = c.graph.entry not in wanted
        return unwanted, c.variant, c.is_template, not c.compiled, not c.variable, not c.handed_out

    chosen: list[Candidate] = []
    for candidate in sorted(candidates, key=rank):
        graph = candidate.graph
        others = [c.graph for c in (*named, *chosen) if c.origins & candidate.origins]
        # One factory can make several graphs, for several variables or callers.
        filled = candidate.variable and candidate.compiled
        varies = filled or (candidate.origins & templates and not candidate.is_template)
        new = not any(_stands_for(other, graph) for other in others)
        called = candidate.variant or candidate.saves == "yes"
        wider = called and _nodes(graph).difference(*map(_nodes, others))
        if not others or graph.entry in wanted or (varies and new) or wider:
            chosen.append(candidate)
    return sorted(chosen, key=lambda c: c.graph.entry)


def outermost(
    candidates: Sequence[Candidate], named: Sequence[Candidate], wanted: Collection[str]
) -> list[Candidate]:
    """Without the graphs that are only subgraphs of the others."""
    inner: set[object] = {
        place for candidate in (*candidates, *named) for place in candidate.nested
    }
    inner -= origins(c for c in candidates if c.saves == "yes")
    return [c for c in candidates if c.graph.entry in wanted or not c.origins <= inner]


def with_aliases(one: Candidate, candidates: Sequence[Candidate]) -> Graph:
    """A change to any other name for a graph can make a different graph of it."""
    same = (c.graph.files for c in candidates if c.origins & one.origins)
    return replace(one.graph, files=one.graph.files.union(*same))


def origins(candidates: Iterable[Candidate]) -> set[object]:
    return {origin for candidate in candidates for origin in candidate.origins}


def _nodes(graph: Graph) -> set[str]:
    return set(graph.shape.nodes) if isinstance(graph.shape, Shape) else set()


def _stands_for(other: Graph, graph: Graph) -> bool:
    """Whether they are alike, or `graph` only picks among the options and gaps of the other."""
    wide, narrow = other.shape, graph.shape
    if not isinstance(wide, Shape) or not isinstance(narrow, Shape) or narrow.complete:
        return _outline(other) == _outline(graph)
    certain = {name for name, node in wide.nodes.items() if node.certain}
    return certain <= narrow.nodes.keys() and _parts(narrow) <= _parts(wide)


def _parts(shape: Shape) -> set[object]:
    nodes = shape.nodes.values()
    return {
        *((node.name, node.function, tool) for node in nodes for tool in (None, *node.tools)),
        *((edge.source, edge.target) for edge in shape.edges),
        *((doubt.part, doubt.place) for doubt in shape.doubts if doubt.part != "tools"),
        *shape.keys,
        (shape.interrupt_before, shape.interrupt_after),
    }


def _outline(graph: Graph) -> object:
    return _parts(graph.shape) if isinstance(graph.shape, Shape) else graph.entry
