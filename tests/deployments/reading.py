"""Reads a store as the gate does, and puts each thread's work in one line."""

import asyncio
import sqlite3
from contextlib import closing

from lgcompat.deployments.connect import connect
from lgcompat.deployments.store import Deployment, Query
from lgcompat_rules.model.thread import HIDDEN, Needs
from tests.support.postgres import execute

EVERYTHING = Needs(finished=True, every_key=True, exchanges=True, versions=True, past=True)


async def scan(url, needs=EVERYTHING, memory=None, **query):
    async with connect(Deployment("test", url), memory) as store:
        threads = [t async for batch in store.threads(Query(needs, **query)) for t in batch]
    assert len(threads) == len({thread.id for thread in threads}), "a thread came twice"
    return {thread.id: thread for thread in threads}


def read(url, needs=EVERYTHING, **query):
    return asyncio.run(scan(url, needs, **query))


def outline(frame):
    """Such as `outer paused 0[review paused+1]`: a subgraph run, in which one answer is given."""
    if frame.tasks is HIDDEN:
        return "?"
    parts = [_task(task) for task in sorted(frame.tasks, key=lambda task: task.node)]
    if frame.barriers is not HIDDEN:
        for channel, arrived in frame.barriers.items():
            parts.append(f"{channel} has {'?' if arrived is HIDDEN else '+'.join(sorted(arrived))}")
    if frame.deferred is not HIDDEN:
        parts += [f"{node} deferred" for node in sorted(frame.deferred)]
    return ", ".join(parts)


def _task(task):
    text = f"{'send:' * task.sent}{task.node} {task.state}".strip()
    if task.answers is not HIDDEN and task.answers:
        text += f"+{len(task.answers)}"
    if task.calls is not HIDDEN:
        text += "".join(f" {n}({_task(call)})" for n, call in task.calls.items())
    if task.subgraphs is not HIDDEN:
        text += "".join(f" {n}[{outline(frame)}]" for n, frame in task.subgraphs.items())
    return text


def ask(url, question):
    """The answer to one call on a store, such as `lambda store: store.count(5)`."""

    async def run():
        async with connect(Deployment("test", url)) as store:
            return await question(store)

    return asyncio.run(run())


def work(threads):
    return {id: outline(thread.root) for id, thread in threads.items() if thread.root.tasks != ()}


def sql(url, statement, parameters=()):
    """Changes either kind of database. `?` stands for a parameter."""
    if url.startswith("postgresql"):
        return execute(url, statement.replace("?", "%s"), parameters or None)
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection, connection:
        return connection.execute(statement, parameters).fetchall()
