"""Scans a SQLite file for the latest checkpoint of each thread."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lgcompat.deployments import layout, limits
from lgcompat.deployments.checkpoints import whole
from lgcompat.deployments.checkpoints.checkpoint import PendingWrite, Row
from lgcompat.deployments.checkpoints.codec import Blob
from lgcompat.deployments.checkpoints.export import ThreadRows
from lgcompat.deployments.checkpoints.store import Fetched, opened
from lgcompat.deployments.checkpoints.threads import thread
from lgcompat.deployments.sqlite.columns import bounded, names
from lgcompat.deployments.sqlite.export import export
from lgcompat.deployments.store import Deployment, Query, Store
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import SaverSchema

PAGE = 5000
LOCKING_PAGE = 200  # outside WAL mode, where a writer waits for each page
_TAIL = 400  # bytes at the end of a checkpoint

_ROW = f"""
    c.checkpoint_ns, c.checkpoint_id, coalesce(c.type, ''),
    {bounded("c.checkpoint")}, {bounded("c.metadata")}"""
# True only of a finished checkpoint. LangGraph itself finds the next tasks by `updated_channels`,
# which comes last, and a routing channel is SENDS or has a colon in its name.
_UPDATED = f"""
    substr(c.checkpoint, nullif(instr(substr(c.checkpoint, -{_TAIL}), :updated), 0)
        + length(:updated) - {_TAIL} - 1)"""
_IDLE = f"""
    c.type = 'msgpack' AND substr(c.checkpoint, 2, 3) = :format
    AND length(c.checkpoint) BETWEEN {_TAIL} AND {limits.VALUE_BYTES}
    AND (SELECT names > x'91' AND names < x'a0' AND NOT instr(names, x'3a')
        AND NOT instr(names, :sends) FROM (SELECT {_UPDATED} AS names))
    AND instr(c.checkpoint, :trigger) > instr(c.checkpoint, :versions)
    AND CASE WHEN json_valid(CAST(c.metadata AS TEXT))
        THEN json_extract(CAST(c.metadata AS TEXT), '$.source') = 'loop' END"""
_PACKED = {
    "format": layout.PACKED_FORMAT,
    "updated": layout.PACKED_UPDATED,
    "versions": layout.PACKED_VERSIONS,
    "trigger": layout.TRIGGER.encode(),
    "sends": layout.SENDS.encode(),
}
# Beside max(), SQLite takes a bare column from the row that has the maximum. So `latest` reads only
# the primary key's index, and no older checkpoint is ever fetched. The driver needs the GIL for
# each row, so finished threads stay behind, but for the one that says where the page ends.
# `+thread_id` forces a sort, so all of that is done before the first row comes.
_ROOTS = f"""
    WITH latest AS (
        SELECT thread_id, at, EXISTS (
            SELECT 1 FROM writes w WHERE (w.thread_id, w.checkpoint_ns, w.checkpoint_id)
                = (newest.thread_id, '', newest.id)) AS has_writes
        FROM (
            SELECT thread_id, rowid AS at, max(checkpoint_id) AS id FROM checkpoints
            WHERE checkpoint_ns = '' AND {{chosen}}
            GROUP BY thread_id ORDER BY thread_id LIMIT :page) newest),
    last AS (SELECT CASE WHEN count(*) = :page THEN max(thread_id) END FROM latest)
    SELECT c.thread_id, {_ROW}, has_writes, c.thread_id IN last, nests FROM (
        SELECT at, has_writes, EXISTS (
            SELECT 1 FROM checkpoints s
            WHERE s.thread_id = latest.thread_id AND s.checkpoint_ns > '') AS nests
        FROM latest WHERE :finished OR has_writes OR thread_id IN last
            OR NOT EXISTS (SELECT 1 FROM checkpoints c WHERE c.rowid = at AND {_IDLE})
        ORDER BY +thread_id LIMIT :page) kept
    CROSS JOIN checkpoints c ON c.rowid = kept.at"""
_SUBGRAPHS = f"""
    SELECT {_ROW} FROM (
        SELECT rowid AS at, max(checkpoint_id) FROM checkpoints
        WHERE thread_id = ? AND checkpoint_ns > '' GROUP BY checkpoint_ns) latest
    CROSS JOIN checkpoints c ON c.rowid = latest.at"""
_WRITES = f"""
    SELECT task_id, {{path}}, channel, coalesce(type, ''), {bounded("value")} FROM writes
    WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ? ORDER BY task_id, idx"""
_HISTORY = f"""
    SELECT {_ROW} FROM checkpoints c WHERE thread_id = ? AND checkpoint_ns = ''
    ORDER BY checkpoint_id DESC LIMIT {limits.HISTORY_STEPS}"""
_COUNT = """
    SELECT count(*) FROM (
        SELECT DISTINCT thread_id FROM checkpoints WHERE checkpoint_ns = '' LIMIT ?)"""

_UNWRITABLE = (
    "The SQLite file cannot be opened: lgcompat must be able to read it, and SQLite to create"
    " its -shm file in the same directory."
)
_CAUSES = {
    sqlite3.SQLITE_NOTADB: "The file is not a SQLite database: check the path in the URL.",
    sqlite3.SQLITE_CORRUPT: "The SQLite file is corrupt: copy a live one with `sqlite3 .backup`.",
    sqlite3.SQLITE_BUSY: "Another program keeps the SQLite file locked: try again.",
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
}


def connect(deployment: Deployment) -> AbstractAsyncContextManager[Store]:
    return opened(SqliteDatabase(deployment.url))


class SqliteDatabase:
    kind = "SQLite"
    saver_schema = SaverSchema("sqlite")

    def __init__(self, url: str) -> None:
        self.address = url.partition("?")[0]
        self.path = Path(unquote(self.address.removeprefix("sqlite:///"))).expanduser()
        self._connection: sqlite3.Connection | None = None
        self._writes = ""
        self._locks = True

    def open(self) -> None:
        if not self.path.is_file():
            raise Refusal(
                "The SQLite file does not exist: check the URL, which is sqlite:///relative/path"
                " or sqlite:////absolute/path."
            )
        with _explained():
            uri = f"{self.path.absolute().as_uri()}?mode=ro"
            self._connection = sqlite3.connect(uri, uri=True, isolation_level=None)
            checkpoints = names(self._connection, "checkpoints")
            writes = names(self._connection, "writes")
            self._locks = self._execute("PRAGMA journal_mode").fetchone() != ("wal",)
        if "checkpoint_ns" not in checkpoints or "value" not in writes:
            raise Refusal(
                "The SQLite file has no LangGraph checkpoint tables: give the file that the"
                " checkpointer writes to."
            )
        self.saver_schema = SaverSchema("sqlite", task_paths="task_path" in writes)
        self._writes = _WRITES.format(path="task_path" if "task_path" in writes else "''")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with _explained():
            self._execute("BEGIN")
            try:
                yield
            finally:
                self._execute("END")

    def halves(self) -> None:
        return None

    def page(self, query: Query, after: str | None) -> tuple[list[Fetched], str | None]:
        chosen = "thread_id >= ''" if after is None else "thread_id > :after"
        if query.ids is not None:
            chosen += " AND thread_id IN (SELECT value FROM json_each(:ids))"
        span = min(PAGE, LOCKING_PAGE) if self._locks else PAGE
        ids, finished = json.dumps(list(query.ids or ())), query.needs.finished
        arguments = {"after": after, "page": span, "ids": ids, "finished": finished, **_PACKED}
        threads: list[Fetched] = []
        size = 0
        rows = self._execute(_ROOTS.format(chosen=chosen), arguments)
        for id, _, checkpoint, kind, body, metadata, has_writes, is_last, nests in rows:
            if found := whole.wanted(Blob(kind, body), has_writes, query.needs.finished):
                loaded, idle = found
                root = Row("", checkpoint, loaded, Blob("json", metadata), type=kind)
                inner = self._execute(_SUBGRAPHS, (id,)) if nests and not idle else ()
                subgraphs = [_row(*row) for row in inner]
                for row in [root, *subgraphs] if has_writes else subgraphs:
                    row.writes = self._writes_of(id, row)
                threads.append(
                    partial(thread, str(id), root, subgraphs, query, self.saver_schema, idle)
                )
                size += len(body or b"")
            if is_last or size > limits.BATCH_BYTES:
                rows.close()
                return threads, id
        return threads, None

    def _writes_of(self, id: str, row: Row) -> list[PendingWrite]:
        found = self._execute(self._writes, (id, row.namespace, row.id))
        return [
            PendingWrite(task, path, channel, Blob(kind, data))
            for task, path, channel, kind, data in found
        ]

    def count(self, up_to: int) -> int:
        return int(self._execute(_COUNT, (up_to,)).fetchone()[0])

    def checkpoints(self, thread: str) -> list[Row]:
        return [_row(*row) for row in self._execute(_HISTORY, (thread,))]

    def export(self, thread: str) -> ThreadRows:
        assert self._connection
        return export(self._connection, thread)

    def interrupt(self) -> None:
        if self._connection:
            with suppress(sqlite3.ProgrammingError):  # already closed
                self._connection.interrupt()

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _execute(self, statement: str, arguments: Any = ()) -> sqlite3.Cursor:
        assert self._connection
        return self._connection.execute(statement, arguments)


def _row(namespace: str, id: str, kind: str, body: bytes | None, metadata: bytes | None) -> Row:
    return Row(namespace, id, Blob(kind, body), Blob("json", metadata), type=kind)


@contextmanager
def _explained() -> Iterator[None]:
    """SQLite's own messages can quote a row."""
    try:
        yield
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "text that is not UTF-8")
        unknown = f"SQLite could not read the checkpoint tables ({name}): check the file."
        raise Refusal(_CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, unknown)) from None
