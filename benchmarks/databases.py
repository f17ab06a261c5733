"""The whole `check` on 100,000 threads, beside LangGraph's own way to read them."""

import random
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import psycopg
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from psycopg.types.string import TextLoader

from benchmarks.checking import (
    FORM_CHANGED,
    KEY_REMOVED,
    NODE_RENAMED,
    PROJECT,
    READ_FIRST,
    check,
    edited,
)
from benchmarks.measure import Ratio, in_turns, timed
from benchmarks.stores import fill_postgres, fill_sqlite, postgres
from tests.support.postgres import execute

THREADS = 100_000
PAUSED, HOLDING = THREADS // 10, THREADS // 5
MESSAGES = 3
SAMPLE = 10_000
GET_TUPLE = "the saver's `get_tuple` for each thread"
IDS = "SELECT DISTINCT thread_id FROM checkpoints"

# Each latest checkpoint with its channels and pending writes, in one pass over the tables.
BARE = """
    SELECT c.thread_id, c.checkpoint_ns, c.checkpoint_id, c.checkpoint, c.metadata,
        (SELECT json_agg(json_build_array(b.channel, b.type, CASE
                WHEN b.channel ~ '^(branch:|join:|__pregel_tasks$)' THEN encode(b.blob, 'hex') END))
            FROM checkpoint_blobs b
            WHERE b.thread_id = c.thread_id AND b.checkpoint_ns = c.checkpoint_ns
                AND b.type <> 'empty'
                AND b.version = c.checkpoint -> 'channel_versions' ->> b.channel),
        (SELECT json_agg(json_build_array(w.task_id, w.task_path, w.channel))
            FROM checkpoint_writes w
            WHERE w.thread_id = c.thread_id AND w.checkpoint_ns = c.checkpoint_ns
                AND w.checkpoint_id = c.checkpoint_id)
    FROM checkpoints c JOIN (
        SELECT thread_id, checkpoint_ns, max(checkpoint_id) AS checkpoint_id
        FROM checkpoints GROUP BY thread_id, checkpoint_ns
    ) latest USING (thread_id, checkpoint_ns, checkpoint_id)"""


def run() -> Iterator[Ratio]:
    with postgres() as server:
        url = server.database()
        fill_postgres(url, THREADS, MESSAGES)
        yield from on_postgres(url)
    with tempfile.TemporaryDirectory() as scratch:
        fill_sqlite(f"{scratch}/threads.db", THREADS, MESSAGES)
        yield on_sqlite(f"{scratch}/threads.db")


def on_postgres(url: str) -> Iterator[Ratio]:
    ids = [id for (id,) in execute(url, IDS)]
    with PostgresSaver.from_conn_string(url) as saver, tempfile.TemporaryDirectory() as scratch:
        reading = edited(PROJECT, READ_FIRST, Path(scratch, "base"))
        node, each, form, every_form, key, bare = in_turns(
            lambda: check(url, NODE_RENAMED, PAUSED).seconds,
            lambda: get_each(saver, ids),
            lambda: check(url, FORM_CHANGED, PAUSED).seconds,
            lambda: check(url, FORM_CHANGED, PAUSED, reading).seconds,
            lambda: check(url, KEY_REMOVED, HOLDING).seconds,
            lambda: timed(lambda: _fetch_and_drop(url)),
        )
    yield Ratio("PostgreSQL, a node removed", GET_TUPLE, node, each, target=15)
    yield Ratio("The same", "bare SQL, its rows dropped", node, bare, target=1 / 1.5)
    yield Ratio("PostgreSQL, a value's form changed", GET_TUPLE, form, each, target=8)
    yield Ratio("The same, where each turn reads the old value", GET_TUPLE, every_form, each, 8)
    yield Ratio("PostgreSQL, a key removed", GET_TUPLE, key, each, target=8)


def on_sqlite(path: str) -> Ratio:
    with closing(sqlite3.connect(path)) as connection:
        ids = [id for (id,) in connection.execute(IDS)]
        node, each = in_turns(
            lambda: check(f"sqlite:///{path}", NODE_RENAMED, PAUSED).seconds,
            lambda: get_each(SqliteSaver(connection), ids),
        )
    return Ratio("SQLite, a node removed", GET_TUPLE, node, each, target=4)


def get_each(saver: BaseCheckpointSaver[str], ids: list[str]) -> float:
    """Timed on a sample, and scaled to all."""
    sample = sorted(random.Random(0).sample(ids, SAMPLE))

    def get() -> None:
        for id in sample:
            assert saver.get_tuple({"configurable": {"thread_id": id}})

    return timed(get) * len(ids) / SAMPLE


def _fetch_and_drop(url: str) -> None:
    with psycopg.connect(url, options="-c jit=off") as connection:
        for kind in "json", "jsonb":
            connection.adapters.register_loader(kind, TextLoader)
        with connection.cursor("bare") as cursor:
            cursor.execute(BARE)
            while cursor.fetchmany(5000):
                pass
