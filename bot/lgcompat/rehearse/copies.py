"""Reads copies of threads, with the same read-only access as a scan. They stay in memory."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from lgcompat.deployments.checkpoints.export import ThreadTooLarge
from lgcompat.deployments.checkpoints.store import DatabaseStore
from lgcompat.deployments.connect import connect
from lgcompat.deployments.store import Deployment
from lgcompat.rehearse.trial import Rows
from lgcompat.rehearse.worker import SandboxWorker

_REBUILD = "lgcompat.rehearse.inside.rebuild"


@dataclass(frozen=True)
class Copy:
    rows: Rows = field(repr=False)
    size: int
    exact: bool = True  # otherwise it has the thread's values, but none of its hidden past


# From a graph's id and a thread's. A clause in place of a copy says why there is none.
Fetch = Callable[[str, str], Awaitable[Copy | str]]


@asynccontextmanager
async def copies(deployment: Deployment, base: SandboxWorker) -> AsyncIterator[Fetch]:
    async with connect(deployment) as store:
        if isinstance(store, DatabaseStore):
            yield lambda graph, thread: _exported(store, thread)
            return
    from langgraph_sdk.client import LangGraphClient

    from lgcompat.deployments.server.export import export
    from lgcompat.deployments.server.http import ServerClient

    async def rebuilt(graph: str, thread: str) -> Copy | str:
        shown = await export(client, thread)
        for job in ("by_repeating", "from_values") if shown else ():
            reply = await base.run(f"{_REBUILD}:{job}", graph=graph, thread=shown)
            if isinstance(packed := reply.result, str):
                return Copy({"id": thread, "packed": packed}, len(packed), job == "by_repeating")
        return "the server's API does not show enough to rebuild the checkpoint"

    async with ServerClient(deployment) as http:
        client = LangGraphClient(http)
        yield rebuilt


async def _exported(store: DatabaseStore, thread: str) -> Copy | str:
    try:
        rows = await store.export(thread)
    except ThreadTooLarge:
        return "its history is too large to copy"
    if not rows.checkpoints:
        return "it has been deleted"
    values = (*(r.checkpoint for r in rows.checkpoints), *(r.value for r in rows.blobs))
    size = sum(len(value.data or b"") for value in (*values, *(r.value for r in rows.writes)))
    return Copy(rows.plain(), size)
