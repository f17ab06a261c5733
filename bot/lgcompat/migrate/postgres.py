"""Moves in PostgreSQL. A thread's lock is the advisory lock on the hash of its id."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

import psycopg

from lgcompat.deployments import limits
from lgcompat.deployments.checkpoints.codec import Blob
from lgcompat.deployments.checkpoints.export import ThreadRows
from lgcompat.deployments.postgres.access import explained, target
from lgcompat.deployments.postgres.database import PostgresDatabase
from lgcompat.deployments.postgres.export import export
from lgcompat.errors import Refusal
from lgcompat.gate.moved import RECORD
from lgcompat.migrate import tables

# When a connection is cut, the driver would print its own failures ahead of our explanation.
logging.getLogger("psycopg").addHandler(logging.NullHandler())

# Local to the transaction, so they are safe behind a connection pooler. A migrator that hangs
# must not keep a thread locked, and a move that was reported must survive a crash.
_SETTINGS = """
    SELECT set_config('search_path', quote_ident(%s), true),
        set_config('statement_timeout', %s, true),
        set_config('lock_timeout', %s, true),
        set_config('idle_in_transaction_session_timeout', '60s', true),
        set_config('synchronous_commit', CASE current_setting('synchronous_commit')
            WHEN 'off' THEN 'on' ELSE current_setting('synchronous_commit') END, true)"""
_LOCK = ", pg_advisory_xact_lock(hashtextextended(%s, 0))"  # once `lock_timeout` is set
_SERVERS_OWN = """
    SELECT FROM pg_attribute WHERE attrelid = 'checkpoints'::regclass
        AND (attname = 'run_id' OR (attname = 'thread_id' AND atttypid = 'uuid'::regtype))"""
_MOVED = f"""
    SELECT thread_id, min(metadata -> '{RECORD}' ->> 'at') FROM checkpoints
    WHERE metadata -> '{RECORD}' ->> 'plan' = %s GROUP BY thread_id ORDER BY thread_id"""
_IDS = "SELECT DISTINCT thread_id FROM checkpoints {} ORDER BY thread_id DESC LIMIT %(most)s"
_ADD_CHECKPOINT = """
    INSERT INTO checkpoints
        (thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id, checkpoint, metadata)
    VALUES (%s, %s, %s, %s, %s::jsonb, %s::jsonb)"""
_ADD_BLOB = """
    INSERT INTO checkpoint_blobs (thread_id, checkpoint_ns, channel, version, type, blob)
    VALUES (%s, %s, %s, %s, %s, %s)"""
_ADD_WRITE = """
    INSERT INTO checkpoint_writes
        (thread_id, checkpoint_ns, checkpoint_id, task_id, idx, channel, type, blob{})
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s{})"""
_REMOVE = "DELETE FROM {} WHERE thread_id = %s AND checkpoint_ns = %s AND checkpoint_id = %s"
_REMOVE_BLOB = """
    DELETE FROM checkpoint_blobs
    WHERE thread_id = %s AND checkpoint_ns = %s AND channel = %s AND version = %s"""


class PostgresTables:
    def __init__(self, url: str, writes: bool) -> None:
        where = target(url)
        with closing(PostgresDatabase(where)) as found:
            found.open()
        self._schema, self._tables = found.schema, found.tables
        if self._tables.shallow:
            raise Refusal(
                "A shallow saver keeps one checkpoint, so a move would overwrite the only copy "
                "and could not be undone. Keep the alias that `lgcompat fix` writes, or give up "
                "on the last threads with `give_up` in the policy."
            )
        with explained():
            self._connection = psycopg.connect(where.conninfo, prepare_threshold=None)
        self._connection.read_only = not writes
        # What is read after the lock must include all that its last holder committed.
        self._connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        with self.reading():
            servers_own = self._connection.execute(_SERVERS_OWN).rowcount
        if servers_own:
            self.close()
            raise Refusal(tables.AGENT_SERVER)

    @contextmanager
    def reading(self) -> Iterator[None]:
        with explained(), self._connection.transaction():
            self._connection.execute(_SETTINGS, self._settings(limits.REQUEST_SECONDS))
            yield

    @contextmanager
    def writing(self, thread: str) -> Iterator[None]:
        with explained():
            try:
                with self._connection.transaction():
                    settings = self._settings(limits.REQUEST_SECONDS)
                    self._connection.execute(_SETTINGS + _LOCK, (*settings, thread))
                    yield
            except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
                raise tables.Busy from None
            except (psycopg.IntegrityError, psycopg.DataError):
                raise tables.RowsRejected from None
            except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction):
                raise Refusal(
                    "The role may not write there: use the primary, and a role with INSERT and "
                    "DELETE on checkpoints, checkpoint_blobs and checkpoint_writes."
                ) from None

    def _settings(self, seconds: float) -> tuple[str, ...]:
        return self._schema, str(int(seconds * 1000)), str(int(tables.LOCK_SECONDS * 1000))

    def ids(self, below: str | None) -> list[str]:
        query = _IDS.format("" if below is None else "WHERE thread_id < %(below)s")
        with self.reading():
            found = self._connection.execute(query, {"below": below, "most": tables.PAGE_THREADS})
            return [id for (id,) in found]

    def export(self, thread: str) -> ThreadRows:
        return export(self._connection, self._tables, thread)

    def moved_by(self, plan: str) -> Mapping[str, str]:
        with explained(), self._connection.transaction():
            self._connection.execute(_SETTINGS, self._settings(0))  # it reads the whole table
            return dict(self._connection.execute(_MOVED, (plan,)).fetchall())

    def add(self, rows: ThreadRows) -> None:
        paths, execute = self._tables.task_paths, self._connection.execute
        add_write = _ADD_WRITE.format(*((", task_path", ", %s") if paths else ("", "")))
        with self._connection.pipeline():
            for blob in rows.blobs:
                execute(_ADD_BLOB, (rows.id, *blob[:3], *blob.value))
            for write in rows.writes:
                path = [write.path] if paths else []
                execute(add_write, (rows.id, *write[:4], write.channel, *write.value, *path))
            for row in rows.checkpoints:
                execute(_ADD_CHECKPOINT, (rows.id, *row[:3], *map(_text, row[3:])))

    def remove(self, rows: ThreadRows) -> None:
        with self._connection.pipeline():
            for table in ("checkpoints", "checkpoint_writes"):
                for row in rows.checkpoints:
                    self._connection.execute(_REMOVE.format(table), (rows.id, *row[:2]))
            for blob in rows.blobs:
                self._connection.execute(_REMOVE_BLOB, (rows.id, *blob[:3]))

    def close(self) -> None:
        self._connection.close()


def _text(stored: object) -> str:
    assert isinstance(stored, Blob) and stored.data
    return stored.data.decode()
