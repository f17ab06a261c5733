"""The `Store` over a database, whose driver blocks and so works on a thread of its own."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    AbstractContextManager,
    AsyncExitStack,
    aclosing,
    asynccontextmanager,
    suppress,
)
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from lgcompat.deployments import limits
from lgcompat.deployments.checkpoints.checkpoint import Row
from lgcompat.deployments.checkpoints.export import ThreadRows
from lgcompat.deployments.checkpoints.threads import step
from lgcompat.deployments.scanning import Batches, ahead, too_slow
from lgcompat.deployments.store import HistoryStep, Query
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import SaverSchema, Thread

T = TypeVar("T")
Fetched = Callable[[], Thread]  # decodes a thread's rows, which need not hold up the database
Start = Any  # of a page, in the database's own terms; None before the first and after the last
_Pages = AsyncGenerator[Sequence[Fetched], None]
_IDS_AT_ONCE = 200
_LARGEST_INTEGER = 2**63 - 1
SECOND_CONNECTION_SECONDS = 2.0


class SaverDatabase(Protocol):
    kind: str
    address: str
    saver_schema: SaverSchema  # once it is open

    def open(self) -> None: ...

    def snapshot(self) -> AbstractContextManager[object]:
        """A short read-only transaction, which turns the driver's errors into a Refusal."""
        ...

    def page(self, query: Query, start: Start) -> tuple[list[Fetched], Start]:
        """Some threads, perhaps with finished ones, and where the next page starts, if any."""
        ...

    def halves(self) -> "tuple[Start, Start, SaverDatabase] | None":
        """If a second connection would pay: where each half starts, and that connection."""
        ...

    def count(self, up_to: int) -> int: ...

    def checkpoints(self, thread: str) -> list[Row]:
        """The root's most recent, newest first."""
        ...

    def export(self, thread: str) -> ThreadRows: ...

    def interrupt(self) -> None:
        """Ends the statement in progress, from another thread."""
        ...

    def close(self) -> None: ...


@asynccontextmanager
async def opened(database: SaverDatabase) -> AsyncIterator["DatabaseStore"]:
    worker = ThreadPoolExecutor(1, "lgcompat-database")
    try:
        store = DatabaseStore(database, worker)
        await store.call(database.open)
        yield store
    finally:
        database.interrupt()
        worker.submit(database.close)
        worker.shutdown(wait=False)


class DatabaseStore:
    def __init__(self, database: SaverDatabase, worker: ThreadPoolExecutor) -> None:
        self.kind, self.address = database.kind, database.address
        self._database, self._worker = database, worker

    @property
    def saver_schema(self) -> SaverSchema:
        return self._database.saver_schema

    async def call(self, work: Callable[[], T]) -> T:
        try:
            # A little past the server's own timeout, for a server that has gone silent.
            async with asyncio.timeout(limits.REQUEST_SECONDS * 1.1):
                return await asyncio.wrap_future(self._worker.submit(work))
        except TimeoutError:
            self._database.interrupt()
            raise too_slow() from None

    async def _read(self, work: Callable[..., T], *arguments: object) -> T:
        def read() -> T:
            with self._database.snapshot():
                return work(*arguments)

        return await self.call(read)

    async def threads(self, query: Query) -> Batches:
        every = query.needs.finished or query.ids is not None

        def decoded(page: Sequence[Fetched]) -> list[Thread]:
            return [t for decode in page if (t := decode()).state != "finished" or every]

        async with AsyncExitStack() as stack:
            parts = await self._parts(query, stack)
            async for page in await stack.enter_async_context(aclosing(ahead(*parts))):
                if batch := await asyncio.to_thread(decoded, page):
                    yield batch

    async def _parts(self, query: Query, stack: AsyncExitStack) -> list[_Pages]:
        if query.ids is not None:
            return [self._chosen(query, query.ids)]
        # The role may be allowed only one connection, and a pooler makes a second one queue.
        with suppress(Refusal, TimeoutError):
            if halves := await self._read(self._database.halves):
                first, second, database = halves
                async with asyncio.timeout(SECOND_CONNECTION_SECONDS):
                    other = await stack.enter_async_context(opened(database))
                return [self._all(query, first), other._all(query, second)]
        return [self._all(query)]

    async def _all(self, query: Query, start: Start = None) -> _Pages:
        while True:
            page, start = await self._read(self._database.page, query, start)
            yield page
            if start is None:
                return

    async def _chosen(self, query: Query, ids: frozenset[str]) -> _Pages:
        ordered = sorted(id for id in ids if "\0" not in id)
        for start in range(0, len(ordered), _IDS_AT_ONCE):
            some = frozenset(ordered[start : start + _IDS_AT_ONCE])
            chosen = replace(query, ids=some, needs=replace(query.needs, finished=True))
            async for batch in self._all(chosen):
                yield batch

    async def count(self, up_to: int) -> int:
        return await self._read(self._database.count, min(up_to, _LARGEST_INTEGER))

    async def served_nodes(self, graph: str) -> frozenset[str] | None:
        return None

    async def history(self, thread: str) -> Sequence[HistoryStep]:
        rows = await self._read(self._database.checkpoints, thread)
        return [step(row) for row in reversed(rows)]

    async def export(self, thread: str) -> ThreadRows:
        """Its whole history in every namespace. A thread that is not there has no rows."""
        if "\0" in thread:
            return ThreadRows(thread)
        return await self._read(self._database.export, thread)

    def studio_link(self, thread: str) -> str | None:
        return None
