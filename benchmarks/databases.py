"""The whole `check` on 100,000 threads, beside LangGraph's own way to read them."""

import random
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing

import psycopg
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from psycopg.types.string import TextLoader

from benchmarks.checking import KEY_REMOVED, NODE_RENAMED, check
from benchmarks.measure import Ratio, timed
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
        node, key = check(url, NODE_RENAMED, PAUSED), check(url, KEY_REMOVED, HOLDING)
        with PostgresSaver.from_conn_string(url) as saver:
            each = _get_each(saver, [id for (id,) in execute(url, IDS)])
        bare = timed(lambda: _fetch_and_drop(url), repeat=3)
    yield Ratio("PostgreSQL, a node removed", GET_TUPLE, node.seconds, each, target=15)
    yield Ratio("The same", "bare SQL, its rows dropped", node.seconds, bare, target=1 / 1.5)
    yield Ratio("PostgreSQL, a key removed", GET_TUPLE, key.seconds, each, target=8)

    with tempfile.TemporaryDirectory() as scratch:
        path = f"{scratch}/threads.db"
        fill_sqlite(path, THREADS, MESSAGES)
        node = check(f"sqlite:///{path}", NODE_RENAMED, PAUSED)
        with closing(sqlite3.connect(path)) as connection:
            each = _get_each(SqliteSaver(connection), [id for (id,) in connection.execute(IDS)])
    yield Ratio("SQLite, a node removed", GET_TUPLE, node.seconds, each, target=4)


def _get_each(saver: BaseCheckpointSaver[str], ids: list[str]) -> float:
    """Timed on a sample, and scaled to all."""
    sample = sorted(random.Random(0).sample(ids, SAMPLE))

    def get() -> None:
        for id in sample:
            assert saver.get_tuple({"configurable": {"thread_id": id}})

    return timed(get, repeat=2) * len(ids) / SAMPLE


def _fetch_and_drop(url: str) -> None:
    with psycopg.connect(url, options="-c jit=off") as connection:
        for kind in "json", "jsonb":
            connection.adapters.register_loader(kind, TextLoader)
        with connection.cursor("bare") as cursor:
            cursor.execute(BARE)
            while cursor.fetchmany(5000):
                pass
