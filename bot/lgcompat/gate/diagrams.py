"""The part of a graph around its changed nodes and edges."""

from collections.abc import Mapping
from typing import Literal

from lgcompat.report.model import Diagram
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.simulate.graph_index import GraphIndex

Status = Literal["kept", "added", "removed"]


def diagram(transition: Transition, waiting: Mapping[str, int]) -> Diagram | None:
    base, head = transition.base, transition.head
    before, after = _edges(base), _edges(head)
    changed = {node for edge in before ^ after for node in edge}
    if not changed or not head.shape.nodes:
        return None
    edges = {
        edge: _status(edge in before, edge in after)
        for edge in sorted(before | after)
        if changed.issuperset(edge)
    }
    nodes = {
        node: _status(node in base.summaries, node in head.summaries) for node in sorted(changed)
    }
    return Diagram(transition.graph, nodes, edges, {n: waiting[n] for n in nodes if waiting.get(n)})


def _edges(index: GraphIndex) -> set[tuple[str, str]]:
    return {(node, target) for node, targets in index.successors.items() for target in targets}


def _status(in_base: bool, in_head: bool) -> Status:
    return "kept" if in_base and in_head else "added" if in_head else "removed"
