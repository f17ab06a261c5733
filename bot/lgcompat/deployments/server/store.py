"""The `Store` over an Agent Server: a search lists the threads, and only some need more."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Hashable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from datetime import datetime
from urllib.parse import quote

from langgraph_sdk.client import LangGraphClient

from lgcompat.deployments import limits
from lgcompat.deployments.scanning import Batches, ahead
from lgcompat.deployments.server import rows
from lgcompat.deployments.server.history import names
from lgcompat.deployments.server.http import (
    CONCURRENCY,
    Declined,
    ServerClient,
    expect,
    understood,
)
from lgcompat.deployments.server.inspection import Inspection
from lgcompat.deployments.server.memory import Memory
from lgcompat.deployments.server.paging import Json, Pages, finite, pages
from lgcompat.deployments.server.search import ThreadSearch
from lgcompat.deployments.server.served import Served
from lgcompat.deployments.server.states import STEP_FIELDS
from lgcompat.deployments.store import Deployment, HistoryStep, Query, Store
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import HIDDEN, Frame, Thread

_STUDIO = "https://smith.langchain.com/studio/thread"
_INSPECTED_AT_ONCE = 250


@asynccontextmanager
async def connect(deployment: Deployment, memory: Memory | None = None) -> AsyncIterator[Store]:
    async with ServerClient(deployment) as http:
        client = LangGraphClient(http)
        info: Json = {}
        try:
            info = await expect(dict, client.http.get("/info"))
        except Declined as error:
            if error.status not in (401, 403, 404):  # a gateway may expose only the threads
                raise
        if info.get("name") == "Aegra":
            raise Refusal(
                "Aegra's API shows each caller only their own threads: give the URL of its"
                " PostgreSQL database instead."
            )
        address = str(http.base_url.copy_with(userinfo=b"")).rstrip("/")
        yield _Server(client, address, info, memory)


class _Server:
    kind = "Agent Server"
    saver_schema = None

    def __init__(
        self, client: LangGraphClient, address: str, info: Json, memory: Memory | None
    ) -> None:
        self.address = address
        self._client, self._memory = client, memory
        self._served = Served(client, info)

    def threads(self, query: Query) -> Batches:
        return ahead(self._threads(query))

    async def _threads(self, query: Query) -> Batches:
        listed: set[str] = set()
        with understood():
            async with aclosing(self._listed(query)) as listing:
                async for page in listing:
                    for graph in filter(None, set(map(rows.label, page))):
                        if self._memory is not None or graph in query.sequential:
                            await self._served.drawing(graph)
                    if self._memory is not None:
                        listed.update(row["thread_id"] for row in page)
                    known = [self._at_a_glance(row, query) for row in page]
                    yield _wanted(known, query)
                    rest = [row for row, thread in zip(page, known, strict=True) if not thread]
                    for start in range(0, len(rest), _INSPECTED_AT_ONCE):
                        some = rest[start : start + _INSPECTED_AT_ONCE]
                        yield _wanted(await self._inspect(some, query), query)
        if self._memory is not None and query.ids is None:
            self._memory.forget_all_but(listed)

    async def _listed(self, query: Query) -> Pages:
        needs = query.needs
        glances = bool(self._memory) or _search_can_decide(query)
        search = ThreadSearch(self._client, glances and bool(needs.keys or needs.every_key))
        if query.ids is None:
            async with aclosing(finite(pages(search.page), self._total)) as listing:
                async for page in listing:
                    yield page
            return
        ids = sorted(filter(_is_uuid, query.ids))
        for start in range(0, len(ids), _INSPECTED_AT_ONCE):
            yield await search.named(ids[start : start + _INSPECTED_AT_ONCE])

    def _at_a_glance(self, row: Json, query: Query) -> Thread | None:
        """The thread, if its row settles it, alone or with what the last scan saw."""
        if query.since and rows.updated(row) < query.since:
            return rows.thread(row, Frame(() if rows.is_at_rest(row) else HIDDEN), query)
        values = rows.values(row.get("values"), query.needs)
        if values is HIDDEN:
            return None
        graph = rows.label(row) or ""
        if _search_can_decide(query) and row["status"] == "interrupted":
            served = self._served.drawn.get(graph)
            nodes = query.sequential.get(graph, frozenset())
            if nodes and served and served.nodes == nodes:
                match rows.askers(row, nodes, self._served.version, query.needs):
                    case (task,):
                        only = (replace(task, calls={}, subgraphs={}),)
                        return rows.thread(row, Frame(only, values, plain_json=True), query)

        key = self._key(row, query)
        before = self._memory.recall(row["thread_id"], key) if self._memory and key else None
        if not before or before.root.tasks is HIDDEN:
            return None
        # A search shows only the root's committed values.
        tasks, needs = before.root.tasks, query.needs
        deeper = any(task.subgraphs not in ({}, HIDDEN) or task.writes != {} for task in tasks)
        if (deeper and (needs.keys or needs.every_key)) or (tasks and needs.exchanges):
            return None
        now = rows.thread(row, replace(before.root, values=values), query)
        return replace(before, root=now.root, metadata=now.metadata)

    def _key(self, row: Json, query: Query) -> Hashable | None:
        """All that an inspection depends on. A state is computed through the deployed graph."""
        graph, needs = rows.label(row) or "", query.needs
        served = self._served.drawn.get(graph)
        if row["status"] == "busy" or not served:
            return None
        asked = needs.finished, needs.past or needs.versions, graph in query.sequential
        return rows.stamp(row), served.digest, asked, rows.joins(row, query)

    async def _inspect(self, page: Sequence[Json], query: Query) -> list[Thread | None]:
        waiting = iter(page)
        found: list[Thread | None] = []

        async def work() -> None:
            for row in waiting:
                thread = await Inspection(self._client, row, query, self._served).thread()
                found.append(thread)
                key = self._key(row, query)
                if self._memory is not None and key and thread and not thread.opaque:
                    self._memory.keep(thread, key)

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(CONCURRENCY):
                    workers.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return found

    async def count(self, up_to: int) -> int:
        return min(await self._total(), up_to)

    async def _total(self) -> int:
        return await expect(int, self._client.threads.count())

    async def served_nodes(self, graph: str) -> frozenset[str] | None:
        drawing = await self._served.drawing(graph)
        return drawing.nodes if drawing else None

    async def history(self, thread: str) -> Sequence[HistoryStep]:
        if not _is_uuid(thread):
            return []
        try:
            limit = limits.HISTORY_STEPS
            reply = self._client.threads.get_history(thread, limit=limit, select=STEP_FIELDS)
            states = await expect(list, reply)
        except Declined as error:
            if error.status != 404:
                raise
            return []
        with understood():
            return [
                HistoryStep(datetime.fromisoformat(state["created_at"]), names(state["tasks"]))
                for state in reversed(states)
            ]

    def studio_link(self, thread: str) -> str | None:
        return f"{_STUDIO}/{quote(thread, safe='')}?baseUrl={quote(self.address, safe='')}"


def _search_can_decide(query: Query) -> bool:
    needs = query.needs
    return bool(query.sequential) and not (needs.past or needs.versions or needs.exchanges)


def _wanted(threads: Sequence[Thread | None], query: Query) -> list[Thread]:
    every = query.needs.finished or query.ids is not None
    return [thread for thread in threads if thread and (every or thread.state != "finished")]


def _is_uuid(text: str) -> bool:
    try:
        return str(uuid.UUID(text)) == text.lower()
    except ValueError:
        return False
