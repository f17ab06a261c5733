"""Which of the names that a search turned up are graphs in their own right."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from lgcompat.reader.discovery.bindings import ARGUMENT, PUT_OFF, UNSEEN, Binding
from lgcompat.reader.discovery.location import Location
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Graph, Shape

_UNSHARED = "only it has "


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
    of_class: bool = False  # the entry is a class, or one of its methods
    subclass: bool = False  # it inherits the code that builds it
    takes_arguments: bool = False
    bindings: frozenset[Binding] = frozenset()
    siblings: tuple[str, ...] = ()  # the labels of the other graphs that the entry makes or holds

    @property
    def origins(self) -> frozenset[object]:
        """Two names that have one of these in common give the same graph, or variants of it."""
        return self.built_at if isinstance(self.graph.shape, Shape) else frozenset({self.at.entry})

    @property
    def is_factory(self) -> bool:
        return self.handed_out and not self.variable

    @property
    def is_open(self) -> bool:
        """Some of its nodes, keys or tools are not known."""
        shape = self.graph.shape
        doubts = shape.doubts if isinstance(shape, Shape) else ()
        return any(doubt.part in ("nodes", "keys", "tools") for doubt in doubts)

    @property
    def is_template(self) -> bool:
        return self.is_factory and self.is_open

    @property
    def is_throwaway(self) -> bool:
        return not self.handed_out and self.saves == "no"

    @property
    def has_options(self) -> bool:
        """A factory whose callers may choose its nodes, what they use, or a checkpointer."""
        shape = self.graph.shape
        optional = isinstance(shape, Shape) and not all(n.certain for n in shape.nodes.values())
        passed_on = any(binding[-1] == ARGUMENT for binding in self.bindings)
        return self.is_factory and (optional or passed_on or self.saves == "maybe")


def distinct(
    candidates: Sequence[Candidate],
    named: Sequence[Candidate],
    wanted: Collection[str],
    before: Mapping[str, frozenset[str]],
) -> tuple[list[Candidate], dict[str, frozenset[str]]]:
    """One name for each graph that is not `named`, and the `Reading.variants` of the rest.

    `wanted` are the other side's entries, and `before` its variants.
    """
    templates = origins(c for c in candidates if c.is_template)

    def rank(c: Candidate) -> tuple[bool, ...]:
        unwanted = c.graph.entry not in wanted
        return unwanted, c.variant, c.is_template, not c.compiled, not c.variable, not c.handed_out

    chosen: list[Candidate] = []
    variants: dict[str, frozenset[str]] = {}
    for candidate in sorted(candidates, key=rank):
        entry, own = candidate.graph.entry, _parts(candidate.graph)
        kin = [c for c in (*named, *chosen) if c.origins & candidate.origins]
        others = [_parts(c.graph) for c in kin]
        # One factory can make several graphs, for several variables or callers.
        filled = candidate.variable and candidate.compiled
        varies = filled or (candidate.origins & templates and not candidate.is_open)
        called = candidate.at.factories or candidate.saves == "yes"
        wider = called and any(part[0] in ("node", "tool") for part in own.difference(*others))
        # A factory's own reading stands for a caller that only fills in its arguments.
        apart = candidate.subclass or (filled and any(c.variable and c.compiled for c in kin))
        bound = _bound(candidate, kin)
        unseen = _hides_changes(candidate, bound, candidates)
        differs = ((varies or apart) and own not in others) or (apart and bound) or unseen
        strays = _strays(candidate, kin, before.get(entry, frozenset()))
        if not kin or entry in wanted or differs or wider or strays:
            chosen.append(candidate)
        else:
            unshared = (f"{_UNSHARED}{binding!r}" for binding in bound)
            variants[entry] = frozenset({*_traits(candidate), *unshared})
    return sorted(chosen, key=lambda c: c.graph.entry), variants


def _bound(candidate: Candidate, kin: Sequence[Candidate]) -> set[Binding]:
    """What its nodes capture, and those of the others do not."""
    known = {binding for binding in candidate.bindings if binding[-1] != ARGUMENT}
    return known.difference(*(other.bindings for other in kin))


def _hides_changes(candidate: Candidate, bound: set[Binding], rest: Sequence[Candidate]) -> bool:
    """Whether what sets it apart could change unnoticed, unless it is compared by itself."""
    calls = {binding for binding in bound if binding[-1].startswith(PUT_OFF)}
    twins = (c for c in rest if c.origins & candidate.origins and c.variable)
    return any(binding[-1].startswith(UNSEEN) for binding in bound) or (
        bool(calls) and candidate.variable and any(calls - c.bindings for c in twins)
    )


def _traits(candidate: Candidate) -> set[str]:
    return {repr(trait) for trait in (*_parts(candidate.graph), *candidate.bindings)}


def _strays(candidate: Candidate, kin: Sequence[Candidate], before: frozenset[str]) -> bool:
    """Whether it has lost something that a comparison of the others would not show."""
    lost = before - _traits(candidate)
    kept = (_traits(other) for other in kin if lost)
    return any(f"{_UNSHARED}{trait}" in before for trait in lost) or any(lost & k for k in kept)


def outermost(
    candidates: Sequence[Candidate], named: Sequence[Candidate], wanted: Collection[str]
) -> list[Candidate]:
    """Without the graphs that are only subgraphs of the others."""
    inner: set[object] = {
        place for candidate in (*candidates, *named) for place in candidate.nested
    }
    inner -= origins(c for c in candidates if c.saves == "yes")
    return [c for c in candidates if c.graph.entry in wanted or not c.origins <= inner]


def with_aliases(one: Candidate, candidates: Sequence[Candidate]) -> Candidate:
    """A change to any other name for a graph can make a different graph of it."""
    same = [one, *(c for c in candidates if c.origins & one.origins)]
    graph = replace(one.graph, files=frozenset[str]().union(*(c.graph.files for c in same)))
    return replace(one, graph=graph, modules=tuple(sorted({m for c in same for m in c.modules})))


def origins(candidates: Iterable[Candidate]) -> set[object]:
    return {origin for candidate in candidates for origin in candidate.origins}


def _parts(graph: Graph) -> set[tuple[object, ...]]:
    """What tells one graph from another of the same origin, without its code."""
    if not isinstance(shape := graph.shape, Shape):
        return {("unread", graph.entry)}
    nodes = shape.nodes.values()
    return {
        *(("node", node.name) for node in nodes),
        *(("function", node.name, node.function) for node in nodes),
        *(("tool", node.name, tool) for node in nodes for tool in node.tools),
        *(("approval", tool, a.decisions) for node in nodes for tool, a in node.approvals.items()),
        *(("edge", edge.source, edge.target) for edge in shape.edges),
        *(("key", key) for key in shape.keys),
        *(("before", name) for name in shape.interrupt_before),
        *(("after", name) for name in shape.interrupt_after),
    }
