"""Which of the names that a search turned up are graphs in their own right."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from lgcompat.reader.discovery.location import Location
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Graph, Shape


@dataclass
class Candidate:
    at: Location
    graph: Graph
    found: bool = False  # the entry gives a graph, even if it could not be read to the end
    compiled: bool = False
    variable: bool = False
    handed_out: bool = True  # false when a function only builds and runs it
    saves: bool = False  # has a checkpointer of its own, so it is more than a subgraph
    nested: frozenset[Place | None] = frozenset()  # where its subgraphs' builders are made

    @property
    def is_template(self) -> bool:
        shape = self.graph.shape
        factory = self.handed_out and not self.variable
        return factory and isinstance(shape, Shape) and not shape.complete


def distinct(
    candidates: Sequence[Candidate], named: Iterable[Graph], wanted: Collection[str]
) -> list[Candidate]:
    """One name for each graph that can have threads. `wanted` are the other side's entries."""
    known = {_origin(graph) for graph in named}
    templates = {_origin(c.graph) for c in candidates if c.is_template}
    any_handed_out = any(c.handed_out for c in candidates)

    def rank(c: Candidate) -> tuple[bool, ...]:
        entry = c.graph.entry
        return entry not in wanted, c.is_template, not c.compiled, not c.variable, not c.handed_out

    chosen: dict[object, list[Candidate]] = {}
    for candidate in sorted(outermost(candidates, wanted), key=rank):
        origin, is_wanted = _origin(candidate.graph), candidate.graph.entry in wanted
        throwaway = any_handed_out and not (candidate.handed_out or candidate.saves or is_wanted)
        if origin in known or throwaway:
            continue
        others = chosen.setdefault(origin, [])
        # One factory can make several graphs, for several variables or callers.
        filled = candidate.variable and candidate.compiled and all(c.variable for c in others)
        varies = filled or (origin in templates and not candidate.is_template)
        new = all(_outline(c.graph) != _outline(candidate.graph) for c in others)
        if not others or is_wanted or (varies and new):
            others.append(candidate)
    return sorted((c for group in chosen.values() for c in group), key=lambda c: c.graph.entry)


def outermost(candidates: Sequence[Candidate], wanted: Collection[str]) -> list[Candidate]:
    """Without the graphs that are only subgraphs of the others."""
    inner = {place for candidate in candidates for place in candidate.nested}
    return [
        c for c in candidates if c.saves or c.graph.entry in wanted or _origin(c.graph) not in inner
    ]


def _outline(graph: Graph) -> object:
    if not isinstance(shape := graph.shape, Shape):
        return graph.entry
    return {name: set(node.tools) for name, node in shape.nodes.items()}, set(shape.keys)


def _origin(graph: Graph) -> object:
    """Where its builder is made."""
    return graph.shape.place if isinstance(graph.shape, Shape) else graph.entry
