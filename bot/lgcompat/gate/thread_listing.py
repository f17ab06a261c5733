"""Lists one deployment's threads with the nodes that they wait at."""

from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import cast

from lgcompat.deployments.store import Connect, Store
from lgcompat.errors import Refusal
from lgcompat.gate.lifecycle.standings import Live
from lgcompat.gate.ownership import Owners
from lgcompat.gate.queries import query_about
from lgcompat.gate.sight import Sight
from lgcompat.policy.model import Policy
from lgcompat.report.model import Scan
from lgcompat.report.overview import Sighting
from lgcompat_rules.context import ForecastCache
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.shape import Shape
from lgcompat_rules.model.thread import Frame, Needs, Thread
from lgcompat_rules.obligations import GraphDiff
from lgcompat_rules.simulate.data import is_empty
from lgcompat_rules.simulate.given import held, pending_writes
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.position import Position
from lgcompat_rules.simulate.values import ABSENT


@dataclass(frozen=True)
class Filter:
    """A thread must match one value of each field that is given."""

    ids: frozenset[str] = frozenset()
    nodes: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()
    states: frozenset[str] = frozenset()  # none: those in flight, or any for chosen ids
    older_than: timedelta | None = None  # a thread of unknown age is not older


class ThreadListing:
    def __init__(self, live: Live, policy: Policy, wanted: Filter) -> None:
        self._live, self._wanted = live, wanted
        self._owners = Owners(live.reading, policy.graphs)
        indexes = {"": GraphIndex(Shape("graph", {}, {}), {})}  # for a thread of no known graph
        for id, graph in live.reading.graphs.items():
            if isinstance(shape := graph.shape, Shape):
                stops = policy.graphs[id].interrupt_before if id in policy.graphs else ()
                shape = replace(shape, interrupt_before=shape.interrupt_before.union(stops))
                indexes[id] = GraphIndex(shape, graph.classes)
        self._diffs = {id: GraphDiff(Transition(id, g, g), ()) for id, g in indexes.items()}
        self._known = {id: ForecastCache(d.transition, Needs()) for id, d in self._diffs.items()}
        needs = Needs(
            finished="finished" in wanted.states,
            keys=wanted.keys,
            past=any(index.has_waits for index in indexes.values()),
        )
        del indexes[""]
        self._query = query_about(indexes, needs, wanted.ids or None, self._owners.metadata)

    async def look(self, connect: Connect) -> tuple[Scan, list[Sighting]]:
        """After a failure, which the scan records, the threads are those seen before it."""
        scan, found = Scan(self._live.deployment.name, datetime.now(UTC)), list[Sighting]()
        sight = Sight(self._owners, self._live.wanted)
        try:
            async with connect(self._live.deployment) as store:
                scan = replace(scan, kind=store.kind, address=store.address)
                batches = cast(AsyncGenerator[Sequence[Thread], None], store.threads(self._query))
                async with aclosing(batches):
                    async for batch in batches:
                        scan = replace(scan, threads=scan.threads + len(batch))
                        for thread in batch:
                            sight.note(thread)
                        found += filter(None, map(self._sighting, batch))
                if self._wanted.ids:
                    found = [await _with_history(thread, store) for thread in found]
                else:
                    await sight.prove(store, bool(self._live.reading.behind_auth))
        except Refusal as refusal:
            scan = replace(scan, failure=str(refusal))
        return scan, found

    def _sighting(self, thread: Thread) -> Sighting | None:
        wanted, owners = self._wanted, self._owners.of(thread)
        idle = datetime.now(UTC) - thread.updated if thread.updated else timedelta()
        if wanted.older_than and idle <= wanted.older_than:
            return None
        graph = next((id for id in owners if id in self._diffs), "")
        thread = self._diffs[graph].settled(thread)
        position = self._known[graph].position(thread.root)
        nodes = () if thread.state == "finished" else tuple(sorted(set(_waits(position))))
        in_flight = thread.state != "finished" or bool(wanted.ids)
        if not (thread.state in wanted.states if wanted.states else in_flight):
            return None
        if wanted.nodes and not any(is_at(name, node) for name in wanted.nodes for node in nodes):
            return None
        if wanted.keys:
            frames = (inner.frame(thread.root) for inner in position.family())
            if not any(_holds(frame, key) for frame in frames for key in wanted.keys):
                return None
        label, name = ", ".join(owners) or thread.graph or "", self._live.deployment.name
        return Sighting(
            name, thread.id, label, thread.state, nodes, thread.updated, thread.stranded
        )


def is_at(name: str, path: str) -> bool:
    """A node's name finds it at any depth, and all that is inside it."""
    return f"/{name}/" in f"/{path}/"


def _waits(position: Position) -> Iterator[str]:
    for work in position.works:
        if work.open:
            inside = [node for inner in work.positions() for node in _waits(inner)]
            yield from [f"{work.node}/{node}" for node in inside] or [work.node]
    yield from position.queued


def _holds(frame: Frame, key: str) -> bool:
    """A value that the store hides counts, since it may be there."""
    values = held(frame, key), *pending_writes(frame, key)
    return any(value is not ABSENT and not is_empty(value) for value in values)


async def _with_history(thread: Sighting, store: Store) -> Sighting:
    steps = await store.history(thread.id)
    return replace(thread, history=tuple((step.at, step.nodes) for step in steps))
