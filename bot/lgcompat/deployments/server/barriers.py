"""Works out the tasks that a join has started, which the server leaves out of every state.

It loads a barrier's set as a list when it reports a state, so that no barrier looks full.
"""

from collections.abc import Collection

from lgcompat.deployments import layout
from lgcompat.deployments.server.paging import Json
from lgcompat.deployments.store import JoinChannel


class Barriers:
    """Those of one graph or subgraph run, as its supersteps are played through them."""

    def __init__(self, joins: Collection[JoinChannel]) -> None:
        self._arrived: dict[JoinChannel, set[str]] = {join: set() for join in joins}

    def targets(self) -> list[str]:
        return sorted({layout.target(join.channel) for join in self._arrived})

    def due(self, shown: Collection[str]) -> tuple[str, ...]:
        """The nodes that run beside the tasks shown."""
        full = {layout.target(join.channel): join.deferred for join in self._full()}
        started = {
            node
            for node, deferred in full.items()
            if node not in deferred or deferred >= {*shown, *full}
        }
        return tuple(sorted(started - set(shown)))

    def consume(self, nodes: Collection[str]) -> None:
        for join in self._full():
            if layout.target(join.channel) in nodes:
                self._arrived[join] = set()

    def commit(self, nodes: Collection[str]) -> None:
        self.consume(nodes)
        for join, arrived in self._arrived.items():
            arrived.update(set(layout.sources(join.channel)).intersection(nodes))

    def task_id(self, node: str, state: Json) -> str:
        joins = {join.channel for join in self._arrived if layout.target(join.channel) == node}
        at = state["checkpoint"]
        return layout.task_id(
            layout.NEWEST_FORMAT,
            at["checkpoint_id"],
            at.get("checkpoint_ns") or "",
            state["metadata"]["step"],
            node,
            (layout.PULL, *sorted({layout.TRIGGER + node, *joins})),
        )

    def _full(self) -> list[JoinChannel]:
        return [j for j, arrived in self._arrived.items() if layout.is_full(j.channel, arrived)]
