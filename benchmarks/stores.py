"""Databases of many threads: a few are written by LangGraph, and the rest are copies of those."""

import sqlite3
import uuid
from contextlib import closing

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from benchmarks.project.graph import builder
from tests.support.postgres import Postgres, execute

ORIGINALS = 10  # of which the first is paused
_WRITE = "checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type"
_COLUMNS = {
    "checkpoints": "checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata",
    "checkpoint_blobs": "checkpoint_ns, channel, version, type, blob",
    "checkpoint_writes": f"{_WRITE}, blob",
    "writes": f"{_WRITE}, value",
}
# Equal values would be decoded only once.
_OWN_VALUES = """ replace(replace(checkpoint::text, 'SPRING', 'SPRING' || n || thread_id),
    '"amount": 40', '"amount": ' || n || thread_id)::jsonb,"""
_PRUNE = """
    DELETE FROM checkpoints WHERE checkpoint_id NOT IN (
        SELECT max(checkpoint_id) FROM checkpoints GROUP BY thread_id);
    DELETE FROM checkpoint_writes WHERE checkpoint_id NOT IN (
        SELECT checkpoint_id FROM checkpoints);
    DELETE FROM checkpoint_blobs b USING checkpoints c WHERE c.thread_id = b.thread_id
        AND (b.type = 'empty' OR b.version <> c.checkpoint -> 'channel_versions' ->> b.channel)"""


def postgres() -> Postgres:
    """With the memory of a small production server, and no log of the bulk load."""
    quiet = {"wal_level": "minimal", "max_wal_senders": 0, "autovacuum": "off"}
    return Postgres(shared_buffers="1GB", maintenance_work_mem="256MB", **quiet)


def request(number: int, messages: int) -> dict[str, object]:
    """A first input, with a conversation so far. Two threads in ten hold a coupon."""
    said = [
        ("ai" if n % 2 else "user", f"Line {n} about order {number}. " * 4) for n in range(messages)
    ]
    return {"messages": said, "coupon": "SPRING" if number < 2 else ""}


def write_originals(saver: BaseCheckpointSaver[str], messages: int) -> None:
    graph = builder.compile(checkpointer=saver)
    for number in range(ORIGINALS):
        config = {"configurable": {"thread_id": str(number)}}
        graph.invoke(request(number, messages), config, durability="sync")
        if number:
            graph.invoke(Command(resume=True), config, durability="sync")


def fill_postgres(url: str, threads: int, messages: int, history: bool = True) -> None:
    """Ids are random, as UUIDs are, so the order of the index is not that of the table."""
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        write_originals(saver, messages)
    if not history:
        execute(url, _PRUNE)
    for table in "checkpoints", "checkpoint_blobs", "checkpoint_writes":
        indexes = "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s"
        definitions = execute(url, indexes, [table])
        execute(
            url,
            f"""ALTER TABLE {table} RENAME TO originals;
            CREATE TABLE {table} (LIKE originals INCLUDING DEFAULTS);
            INSERT INTO {table} (thread_id, {_COLUMNS[table]})
            SELECT md5(n || thread_id)::uuid, {_COLUMNS[table].replace(" checkpoint,", _OWN_VALUES)}
            FROM generate_series(1, {threads // ORIGINALS}) n,
                LATERAL (SELECT * FROM originals WHERE n > 0 OFFSET 0) o;
            DROP TABLE originals;
            {";".join(definition for _, definition in definitions)}""",
        )
    execute(url, "VACUUM ANALYZE")


def fill_sqlite(path: str, threads: int, messages: int) -> None:
    with SqliteSaver.from_conn_string(path) as saver:
        saver.setup()
        write_originals(saver, messages)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -300000;"
            "CREATE TEMP TABLE copies (id, original)"
        )
        copies = (
            (str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))), str(n % ORIGINALS))
            for n in range(threads - ORIGINALS)
        )
        connection.executemany("INSERT INTO copies VALUES (?, ?)", copies)
        for table in "checkpoints", "writes":
            connection.executescript(
                f"""CREATE TEMP TABLE originals AS SELECT * FROM {table};
                INSERT INTO {table} (thread_id, {_COLUMNS[table]}) SELECT id, {_COLUMNS[table]}
                FROM copies CROSS JOIN originals ON thread_id = original;
                DROP TABLE originals"""
            )
        connection.executescript("PRAGMA journal_mode = WAL")
