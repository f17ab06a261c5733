"""Threads of the zoo's graphs, and what leaves them in a database."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from tests.deployments.zoo import graphs
from tests.support.mongodb import mongodb_saver

SECRET = "s3cret-state-value"
ORDER = {"order": {"item": SECRET}, "note": SECRET}


class Answer(NamedTuple):
    value: object


class Edit(NamedTuple):
    values: dict
    as_node: str | None = None


# By thread, its graph and what has been done to it. Anything but an Answer or an Edit is an input.
THREADS = {
    "asked": ("approval", [ORDER]),
    "answered-once": ("approval", [ORDER, Answer(SECRET)]),
    "approved": ("approval", [ORDER, Answer(40), Answer("yes")]),
    "second-turn": ("approval", [ORDER, Answer(40), Answer("yes"), {"note": None}]),
    "edited": ("approval", [ORDER, Edit({"note": "edited"})]),
    "edited-past": ("approval", [ORDER, Edit({"note": "edited"}, "review")]),
    "second-node": ("twice", [{}, Answer("a"), Answer("b"), Answer("c")]),
    "finished": ("plain", [ORDER]),
    "finished-twice": ("plain", [ORDER, ORDER]),
    "at-breakpoint": ("stopping", [ORDER]),
    "failed": ("failing", [ORDER]),
    "in-error-handler": ("handled", [ORDER]),
    "fanned-out": ("fan_out", [{}]),
    "fanned-in": ("fan_out", [{}, Answer("yes")]),
    "beside-finished": ("parallel", [{}]),
    "half-joined": ("join", [{}]),
    "joined": ("join", [{}, Answer("yes")]),
    "half-joined-deferred": ("deferred_join", [{}]),
    "joined-deferred": ("deferred_join", [{}, Answer("yes")]),
    "past-join": ("past_join", [{}]),
    "stopped-past-join": ("stopping_join", [{}]),
    "failed-past-join": ("failing_join", [{}]),
    "nested-past-joins": ("graph_after_join", [{}]),
    "finished-past-join": ("beside_join", [{}]),
    "joining": ("wide_join", [{}]),
    "deferring": ("deferred", [{}]),
    "in-deferred": ("deferred", [{}, Answer("yes")]),
    "nested": ("nested", [ORDER, Answer(40)]),
    "nested-restarted": ("nested", [ORDER, Answer(40), ORDER]),
    "nested-finished": ("nested", [ORDER, Answer(40), Answer("yes")]),
    "remembering": ("remembering", [ORDER]),
    "second-call": ("two_calls", [{}]),
    "built-inside": ("built_inside", [{}]),
    "sent-subgraphs": ("sent_subgraphs", [{}]),
    "handed-over": ("handing_over", [{}]),
    "streams": ("streams", [{}]),
    "in-entrypoint": ("workflow", [1]),
    "in-task": ("workflow", [1, Answer(2)]),
    "entrypoint-finished": ("workflow", [1, Answer(2), Answer(3)]),
    "graph-in-task": ("delegating", [1]),
    "task-in-node": ("task_in_node", [{}]),
}

# What each thread in flight is doing, as `outline` puts it. The others have finished.
WORK = {
    "asked": "review paused",
    "answered-once": "review paused+1",
    "second-turn": "review paused",
    "edited": "review due",
    "edited-past": "pay due",
    "second-node": "second paused+1",
    "at-breakpoint": "pay due",
    "failed": "charge failed",
    "in-error-handler": "charge failed",
    "fanned-out": "send:item finished, send:item paused",
    "beside-finished": "quick finished, review paused",
    "half-joined": "review paused, join:quick+review:merge has quick",
    "half-joined-deferred": "review paused, join:quick+review:merge has quick",
    "past-join": "merge paused, join:left+right:merge has left+right",
    "stopped-past-join": "merge due, join:left+right:merge has left+right",
    "failed-past-join": "merge failed, join:left+right:merge has left+right",
    "nested-past-joins": "merge paused 0[merge paused, join:left+right:merge has left+right], "
    "join:left+right:merge has left+right",
    "finished-past-join": "merge finished, review paused, join:left+right:merge has left+right",
    "joining": "check finished, review paused, join:quick+check+review:merge has quick",
    "deferring": "review paused, summary deferred",
    "in-deferred": "summary paused",
    "nested": "outer paused 0[middle paused 0[review paused+1]]",
    "nested-restarted": "outer paused 0[middle paused 0[review paused]]",
    "remembering": "outer paused 0[review paused]",
    "second-call": "both paused 0[] 1[review paused]",
    "built-inside": "outer paused 0[inner paused]",
    "sent-subgraphs": "send:item paused 0[review paused], send:item paused 0[review paused]",
    "handed-over": "review paused",
    "streams": "wait paused",
    "in-entrypoint": "workflow paused 0(finished)",
    "in-task": "workflow paused+1 0(finished) 1(paused 0(finished))",
    "graph-in-task": "delegating paused 0(finished) 1(paused 0[review paused])",
    "task-in-node": "work paused 0(finished)",
}


def some(*ids):
    return {id: THREADS[id] for id in ids}


async def drive(saver, thread, name, steps, metadata=None, **options):
    """Returns LangGraph's own view of the thread."""
    graph = getattr(graphs, name).copy({"checkpointer": saver})
    config = {"configurable": {"thread_id": thread}, "metadata": metadata or {}}
    for step in steps:
        with suppress(graphs.Outage):
            if isinstance(step, Edit):
                await graph.aupdate_state(config, *step)
            else:
                given = Command(resume=step.value) if isinstance(step, Answer) else step
                await graph.ainvoke(given, config, **{"durability": "sync"} | options)
    return await graph.aget_state(config)


def fill(url, threads=THREADS, kind=AsyncPostgresSaver, serde=None, **options):
    """`kind` is the saver for PostgreSQL, and `options` go to every run."""
    kind = AsyncSqliteSaver if url.startswith("sqlite") else kind

    async def in_mongodb():
        with mongodb_saver(url, serde=serde) as saver:
            return {id: await drive(saver, id, *how, **options) for id, how in threads.items()}

    async def run():
        async with kind.from_conn_string(url.removeprefix("sqlite:///")) as saver:
            saver.serde = serde or saver.serde
            await saver.setup()
            return {id: await drive(saver, id, *how, **options) for id, how in threads.items()}

    return asyncio.run(in_mongodb() if url.startswith("mongodb") else run())
