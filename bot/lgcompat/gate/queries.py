"""What a store is told of the live graphs, to make up for what it does not show."""

from collections.abc import Iterator, Mapping

from lgcompat.deployments.store import JoinChannel, Query
from lgcompat.gate.ownership import label_of
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.simulate.graph_index import GraphIndex


def query_about(
    indexes: Mapping[str, GraphIndex],
    needs: Needs,
    ids: frozenset[str] | None,
    metadata: frozenset[str],
) -> Query:
    labelled: dict[str, list[GraphIndex]] = {}
    for id, index in indexes.items():
        for label in {id, label_of(id)}:
            labelled.setdefault(label, []).append(index)
    sequential = {
        label: frozenset(node for index in same for node in index.shape.nodes)
        for label, same in labelled.items()
        if all(index.is_sequential for index in same)
    }
    joins = {
        label: frozenset(join for index in same for join in _joins(index))
        for label, same in labelled.items()
    }
    return Query(needs, ids, metadata, sequential, joins)


def _joins(graph: GraphIndex) -> Iterator[JoinChannel]:
    for index in graph.family():
        deferred = frozenset(node.label for node in index.shape.nodes.values() if node.defer)
        yield from (JoinChannel(channel, deferred) for channel in index.joins)
