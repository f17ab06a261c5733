"""Which threads depend on a member: those that its removal would harm, by the rules themselves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.lifecycle.members import Member, Name
from lgcompat_rules.model.shape import Shape
from lgcompat_rules.obligations import Concern, GraphDiff
from lgcompat_rules.rules import breakpoint_loop, graph_removed, key_removed, node_removed
from lgcompat_rules.simulate.graph_index import GraphIndex


def rehearsal(leaving: Iterable[Member]) -> tuple[list[GraphDiff], Mapping[Concern, Name]]:
    """Surveys of a change that removes these members, and the member behind each concern."""
    concerns: dict[Concern, Name] = {}
    roots: dict[str, Transition] = {}
    for member in leaving:
        graph = member.name.graph
        root = roots.setdefault(graph, Transition(graph, member.root, member.root))
        concerns |= dict.fromkeys(_removal(member, root), member.name)
    diffs = [
        GraphDiff(root, [concern for concern, name in concerns.items() if name.graph == graph])
        for graph, root in roots.items()
    ]
    return diffs, concerns


def _removal(member: Member, root: Transition) -> list[Concern]:
    name, graph = member.name, member.owner
    if name.kind == "graph":
        return [Concern(graph_removed.RULE.name, graph_removed.removal(member.graph, {}), root)]
    if name.kind == "key":
        keys = {own: key for own, key in graph.shape.keys.items() if own != name.own}
        shape = replace(graph.shape, keys=keys)
    else:
        # A thread in a stretch that only old threads run has all of that stretch still to come.
        retired = graph.shape.nodes.keys() - graph.reachable
        upstream = {node for node in retired if name.own in graph.ahead([node])}
        shape = _without(graph.shape, {name.own, *upstream})
    transition = Transition(
        name.graph, graph, GraphIndex(shape, graph.classes), name.path, name.path
    )
    return [
        Concern(rule.RULE.name, change, transition)
        for rule in (node_removed, key_removed, breakpoint_loop)
        for change in rule.changes(transition)
    ]


def _without(shape: Shape, gone: set[str]) -> Shape:
    return replace(
        shape,
        nodes={name: node for name, node in shape.nodes.items() if name not in gone},
        edges=tuple(edge for edge in shape.edges if gone.isdisjoint((edge.source, edge.target))),
        joins=tuple(join for join in shape.joins if gone.isdisjoint((*join.sources, join.target))),
        routers=tuple(router for router in shape.routers if router.source not in gone),
        interrupt_before=shape.interrupt_before - gone,
        interrupt_after=shape.interrupt_after - gone,
    )
