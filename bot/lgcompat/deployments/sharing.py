"""Lets the checks of a long-running App share their scans of a deployment."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import or_

from lgcompat.deployments import limits
from lgcompat.deployments.connect import connect
from lgcompat.deployments.scanning import Batches, too_slow
from lgcompat.deployments.server.memory import Memory
from lgcompat.deployments.store import Deployment, HistoryStep, Query, Store
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import Thread

GATHER_SECONDS = 0.1
Open = Callable[[], AbstractAsyncContextManager[Store]]


class SharedScans:
    """A deployment has one scan at a time, for every check that asked before it began.

    No check joins a scan under way, whose first pages are older than its question.
    """

    def __init__(self) -> None:
        self._memories: dict[Hashable, Memory] = {}
        self._lines: dict[Hashable, _Line] = {}

    @asynccontextmanager
    async def connect(self, deployment: Deployment) -> AsyncIterator[Store]:
        # Other credentials may see other threads.
        key = deployment.url, deployment.api_key, tuple(sorted(deployment.headers.items()))
        opened = partial(connect, deployment, self._memories.setdefault(key, Memory()))
        line = self._lines.setdefault((key, asyncio.get_running_loop()), _Line(opened))
        async with opened() as store:
            shared = _Shared(store, line)
            try:
                yield shared
            finally:
                for listener in shared.listeners:
                    line.leave(listener)


@dataclass(eq=False)
class _Listener:
    query: Query
    # Batches, and at last None or what went wrong.
    inbox: asyncio.Queue[Sequence[Thread] | Exception | None] = field(default_factory=asyncio.Queue)
    caught_up: asyncio.Event = field(default_factory=asyncio.Event)


class _Line:
    """The checks that wait for one deployment."""

    def __init__(self, opened: Open) -> None:
        self._open = opened
        self._waiting: list[_Listener] = []
        self._listening: list[_Listener] = []
        self._server: asyncio.Task[None] | None = None

    def join(self, listener: _Listener) -> None:
        self._waiting.append(listener)
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())

    def leave(self, listener: _Listener) -> None:
        self._waiting = [other for other in self._waiting if other is not listener]
        self._listening = [other for other in self._listening if other is not listener]
        listener.caught_up.set()
        if self._server and not self._waiting and not self._listening:
            self._server.cancel()
            self._server = None

    async def _serve(self) -> None:
        while self._waiting:
            await asyncio.sleep(GATHER_SECONDS)
            self._listening, self._waiting = self._waiting, []
            ending = None
            try:
                await self._scan(_merged([listener.query for listener in self._listening]))
            except Exception as error:
                ending = error
            for listener in self._listening:
                listener.inbox.put_nowait(ending)
            self._listening = []

    async def _scan(self, query: Query) -> None:
        async with self._open() as store:
            async for batch in store.threads(query):
                for listener in self._listening:
                    listener.caught_up.clear()
                    listener.inbox.put_nowait(batch)
                # At the pace of the slowest, so that batches do not pile up in memory.
                for listener in self._listening:
                    try:
                        await asyncio.wait_for(listener.caught_up.wait(), limits.REQUEST_SECONDS)
                    except TimeoutError:
                        listener.inbox.put_nowait(too_slow())
                        self.leave(listener)
                if not self._listening:
                    return


def _merged(queries: Sequence[Query]) -> Query:
    first, *others = queries
    starts = [query.since for query in queries if query.since]
    return Query(
        reduce(or_, (query.needs for query in queries)),
        metadata=frozenset().union(*(query.metadata for query in queries)),
        sequential={
            graph: nodes
            for graph, nodes in first.sequential.items()
            if all(other.sequential.get(graph) == nodes for other in others)
        },
        joins={
            graph: frozenset().union(*(query.joins.get(graph, ()) for query in queries))
            for query in queries
            for graph in query.joins
        },
        since=min(starts) if len(starts) == len(queries) else None,
    )


class _Shared:
    def __init__(self, store: Store, line: _Line) -> None:
        self.kind, self.address = store.kind, store.address
        self.saver_schema = store.saver_schema
        self.listeners: list[_Listener] = []
        self._store, self._line = store, line

    def threads(self, query: Query) -> AsyncIterator[Sequence[Thread]]:
        return self._listen(query) if query.ids is None else self._store.threads(query)

    async def _listen(self, query: Query) -> Batches:
        listener = _Listener(query)
        self.listeners.append(listener)
        self._line.join(listener)
        try:
            while (batch := await listener.inbox.get()) is not None:
                listener.caught_up.set()
                if isinstance(batch, Exception):
                    raise Refusal(str(batch)) if isinstance(batch, Refusal) else batch
                if wanted := [t for t in batch if query.needs.finished or t.state != "finished"]:
                    yield wanted
        finally:
            self._line.leave(listener)

    async def count(self, up_to: int) -> int:
        return await self._store.count(up_to)

    async def served_nodes(self, graph: str) -> frozenset[str] | None:
        return await self._store.served_nodes(graph)

    async def history(self, thread: str) -> Sequence[HistoryStep]:
        return await self._store.history(thread)

    def studio_link(self, thread: str) -> str | None:
        return self._store.studio_link(thread)
