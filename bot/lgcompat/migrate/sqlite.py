"""Moves in SQLite. One lock serves all threads: `flock` on a file beside the database."""

import fcntl
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from lgcompat.deployments.checkpoints.codec import Blob
from lgcompat.deployments.checkpoints.export import ThreadRows
from lgcompat.deployments.sqlite.columns import names
from lgcompat.deployments.sqlite.database import SqliteDatabase
from lgcompat.deployments.sqlite.export import export
from lgcompat.errors import Refusal
from lgcompat.gate.moved import RECORD
from lgcompat.migrate import tables
from lgcompat_rules.model.finding import quoted

_POLL_SECONDS = 0.005
_MOVED = f"""
    SELECT thread_id, min(json_extract(text, '$.{RECORD}.at'))
    FROM (SELECT thread_id, CAST(metadata AS TEXT) AS text FROM checkpoints)
    WHERE CASE WHEN instr(text, '{RECORD}') AND json_valid(text)
        THEN json_extract(text, '$.{RECORD}.plan') END = ?
    GROUP BY thread_id ORDER BY thread_id"""
_IDS = "SELECT DISTINCT thread_id FROM checkpoints {} ORDER BY thread_id DESC LIMIT :most"
_ADD_CHECKPOINT = """
    INSERT INTO checkpoints
        (thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata)
    VALUES (?, ?, ?, ?, ?, ?, ?)"""
_ADD_WRITE = """
    INSERT INTO writes
        (thread_id, checkpoint_ns, checkpoint_id, task_id, idx, channel, type, value{})
    VALUES (?, ?, ?, ?, ?, ?, ?, ?{})"""
_REMOVE = "DELETE FROM {} WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"


class SqliteTables:
    def __init__(self, url: str, writes: bool, locks: bool) -> None:
        with closing(SqliteDatabase(url)) as found:
            found.open()
        self._lock = Path(f"{found.path}.lock") if locks else None
        if self._lock and not self._lock.exists():
            raise Refusal(
                f"There is no {quoted(self._lock.name)} beside the database, so the application "
                "does not take the lock. Deploy that first, or stop it and pass `--offline`."
            )
        with _explained():
            self._connection = sqlite3.connect(
                f"{found.path.absolute().as_uri()}?mode={'rw' if writes else 'ro'}",
                timeout=tables.LOCK_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )

    @contextmanager
    def reading(self) -> Iterator[None]:
        with _explained(), self._connection:
            self._connection.execute("BEGIN")
            yield

    @contextmanager
    def writing(self, thread: str) -> Iterator[None]:
        with _locked(self._lock) if self._lock else nullcontext(), _explained():
            try:
                with self._connection:
                    self._connection.execute("BEGIN IMMEDIATE")
                    yield
            except sqlite3.IntegrityError:
                raise tables.RowsRejected from None
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                    raise tables.Busy from None
                raise

    def ids(self, below: str | None) -> list[str]:
        query = _IDS.format("" if below is None else "WHERE thread_id < :below")
        with self.reading():
            found = self._connection.execute(query, {"below": below, "most": tables.PAGE_THREADS})
            return [id for (id,) in found]

    def export(self, thread: str) -> ThreadRows:
        return export(self._connection, thread)

    def moved_by(self, plan: str) -> Mapping[str, str]:
        with self.reading():
            return dict(self._connection.execute(_MOVED, (plan,)))

    def add(self, rows: ThreadRows) -> None:
        paths, execute = "task_path" in names(self._connection, "writes"), self._connection.execute
        add_write = _ADD_WRITE.format(*((", task_path", ", ?") if paths else ("", "")))
        for write in rows.writes:
            path = [write.path] if paths else []
            execute(add_write, (rows.id, *write[:4], write.channel, *write.value, *path))
        for row in rows.checkpoints:
            assert isinstance(row.metadata, Blob)
            execute(_ADD_CHECKPOINT, (rows.id, *row[:3], *row.checkpoint, row.metadata.data))

    def remove(self, rows: ThreadRows) -> None:
        for table in ("checkpoints", "writes"):
            keys = [(rows.id, *row[:2]) for row in rows.checkpoints]
            self._connection.executemany(_REMOVE.format(table), keys)

    def close(self) -> None:
        self._connection.close()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    deadline = time.monotonic() + tables.LOCK_SECONDS
    with path.open("rb") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise tables.Busy from None
                time.sleep(_POLL_SECONDS)
        yield


@contextmanager
def _explained() -> Iterator[None]:
    """SQLite's own messages can quote a row."""
    try:
        yield
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", type(error).__name__)
        raise Refusal(
            f"SQLite failed with {name}: check that the file is writable and the disk has room."
        ) from None
