"""What a store is told of the live graphs, to make up for what it does not show."""

from collections.abc import Iterator, Mapping

from lgcompat.deployments.store import Join, Query
from lgcompat_rules.foresight.plan import Plan
from lgcompat_rules.thread import Needs


def query_about(
    plans: Mapping[str, Plan], needs: Needs, ids: frozenset[str] | None, metadata: frozenset[str]
) -> Query:
    sequential = {
        id: frozenset(plan.shape.nodes) for id, plan in plans.items() if plan.is_sequential
    }
    joins = {id: frozenset(_joins(plan)) for id, plan in plans.items()}
    return Query(needs, ids, metadata, sequential, joins)


def _joins(graph: Plan) -> Iterator[Join]:
    for plan in graph.family():
        deferred = frozenset(node.label for node in plan.shape.nodes.values() if node.defer)
        yield from (Join(channel, deferred) for channel in plan.joins)
