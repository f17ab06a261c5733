"""What a store is told of the live graphs, to make up for what it does not show."""

from collections.abc import Iterator, Mapping

from lgcompat.deployments.store import Join, Query
from lgcompat.gate.ownership import label_of
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.simulate.graph_index import GraphIndex


def query_about(
    plans: Mapping[str, GraphIndex],
    needs: Needs,
    ids: frozenset[str] | None,
    metadata: frozenset[str],
) -> Query:
    labelled: dict[str, list[GraphIndex]] = {}
    for id, plan in plans.items():
        for label in {id, label_of(id)}:
            labelled.setdefault(label, []).append(plan)
    sequential = {
        label: frozenset(node for plan in same for node in plan.shape.nodes)
        for label, same in labelled.items()
        if all(plan.is_sequential for plan in same)
    }
    joins = {
        label: frozenset(join for plan in same for join in _joins(plan))
        for label, same in labelled.items()
    }
    return Query(needs, ids, metadata, sequential, joins)


def _joins(graph: GraphIndex) -> Iterator[Join]:
    for plan in graph.family():
        deferred = frozenset(node.label for node in plan.shape.nodes.values() if node.defer)
        yield from (Join(channel, deferred) for channel in plan.joins)
