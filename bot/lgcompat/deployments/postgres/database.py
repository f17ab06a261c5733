"""Finds the saver's tables and Aegra's labels beside them, and scans them page by page."""

import os
import socket
import threading
from collections import defaultdict
from collections.abc import Generator, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import AbstractAsyncContextManager, closing, contextmanager, suppress
from dataclasses import asdict
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import psycopg

from lgcompat.deployments import limits
from lgcompat.deployments.checkpoints.checkpoint import Row
from lgcompat.deployments.checkpoints.export import ThreadRows
from lgcompat.deployments.checkpoints.store import Fetched, opened
from lgcompat.deployments.postgres import queries
from lgcompat.deployments.postgres import rows as postgres_rows
from lgcompat.deployments.postgres.access import ConnectionTarget, explained, target
from lgcompat.deployments.postgres.export import export
from lgcompat.deployments.store import Deployment, Query, Store
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import Needs, SaverSchema

FIRST_PAGE, PAGE = 300, 10_000  # threads
HALVED_FROM = 20_000  # checkpoints
_OF_THREAD = itemgetter(0, 1, 2, 3)  # the columns that its rows share
_AEGRA_COLUMNS = frozenset({"thread_id", "metadata_json"})
_SAVER_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")


class _Table(NamedTuple):
    on_path: bool
    view: bool
    readable: bool
    filtered: bool  # by row-level security
    columns: list[str]


class _Ids(NamedTuple):
    """The threads that are left to read, from the greatest id down."""

    below: str | None = None
    least: str | None = None


def connect(deployment: Deployment) -> AbstractAsyncContextManager[Store]:
    return opened(PostgresDatabase(target(deployment.url)))


class PostgresDatabase:
    kind = "PostgreSQL"
    tables: queries.Tables
    saver_schema: SaverSchema

    def __init__(self, target: ConnectionTarget) -> None:
        self.address = target.address
        self._target = target
        self.schema = target.schema or "pg_catalog"
        self._opened: psycopg.Connection[Any] | None = None
        self._connecting: Future[psycopg.Connection[Any]] = Future()
        self._viewed = False
        self._span = FIRST_PAGE

    @property
    def _connection(self) -> psycopg.Connection[Any]:
        assert self._opened
        return self._opened

    def open(self) -> None:
        threading.Thread(target=self._connect, daemon=True).start()
        with explained():
            self._opened = self._connecting.result()
            self._opened.read_only = True
            with self._opened.transaction():
                rows = self._opened.execute(queries.TABLES).fetchall()
        schemas: defaultdict[str, dict[str, _Table]] = defaultdict(dict)
        for schema, name, *facts in rows:
            schemas[schema][name] = _Table(*facts)
        self.schema = _checkpoint_schema(schemas, self._target.schema)
        self.tables = _usable(schemas[self.schema])
        self._viewed = any(schemas[self.schema][name].view for name in _SAVER_TABLES)
        self.saver_schema = SaverSchema(
            "shallow-postgres" if self.tables.shallow else "postgres",
            self.tables.task_paths,
            self._migration(schemas[self.schema].get("checkpoint_migrations")),
        )

    def _migration(self, table: _Table | None) -> int | None:
        if not (table and table.readable and "v" in table.columns) or table.filtered:
            return None
        with self.snapshot():
            last: int | None = self._connection.execute(queries.MIGRATION).fetchall()[0][0]
        return last

    def _connect(self) -> None:
        """This cannot be interrupted, so it has a thread that the process does not wait for."""
        try:
            # A pooler may give each transaction another session, so nothing is prepared.
            connection = psycopg.connect(self._target.conninfo, prepare_threshold=None)
        except Exception as error:
            with suppress(InvalidStateError):
                self._connecting.set_exception(error)
            return
        try:
            self._connecting.set_result(connection)
        except InvalidStateError:
            connection.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        settings = {
            "schema": self.schema,
            "timeout": str(int(limits.REQUEST_SECONDS * 1000)),
            # A view hides its tables' policies. Off, a statement fails rather than be filtered.
            "row_security": "off" if self._viewed else "on",
        }
        with explained(), self._connection.transaction():
            self._connection.execute(queries.SETTINGS, settings)
            yield

    def halves(self) -> "tuple[_Ids, _Ids, PostgresDatabase] | None":
        found = self._connection.execute(queries.MIDDLE, (self.schema, HALVED_FROM)).fetchone()
        return found and (
            _Ids(least=found[0]),
            _Ids(below=found[0]),
            PostgresDatabase(self._target),
        )

    def page(self, query: Query, start: _Ids | None) -> tuple[list[Fetched], _Ids | None]:
        ids, span, size, last = start or _Ids(), min(self._span, PAGE), 0, None
        threads: list[Fetched] = []
        page = postgres_rows.Page(query, self.saver_schema)
        with closing(self._stream(query, ids, span)) as rows:
            for (position, id, idle, labels), group in groupby(rows, key=_OF_THREAD):
                fetched = [row[4:] for row in group]
                threads.append(partial(page.thread, id, idle, labels, fetched))
                size += postgres_rows.size(fetched)
                last = id if position == span else None
                if size > limits.BATCH_BYTES:
                    span, last = position, id
                    break
        # Ending a page early cancels its statement, so the next one aims at half a batch.
        self._span = max(1, min(4 * span, span * limits.BATCH_BYTES // (2 * size + 1)))
        return threads, None if last is None else ids._replace(below=last)

    def _stream(self, query: Query, ids: _Ids, span: int) -> Generator[Any, None, None]:
        statement = self.tables.page(
            first=ids.below is None,
            bounded=ids.least is not None,
            chosen=query.ids is not None,
            finished=query.needs.finished,
        )
        chosen = [id for id in query.ids or () if ids.below is None or id < ids.below]
        arguments = _wanted(query.needs) | ids._asdict()
        arguments |= {"page": span, "ids": sorted(chosen, reverse=True)}
        chunk = 50 if psycopg.capabilities.has_stream_chunked() else 1
        yield from self._connection.cursor(binary=True).stream(statement, arguments, size=chunk)

    def count(self, up_to: int) -> int:
        return int(self._connection.execute(queries.COUNT, (up_to,)).fetchall()[0][0])

    def checkpoints(self, thread: str) -> list[Row]:
        arguments = _wanted(Needs()) | {"thread": thread}
        rows = self._connection.execute(self.tables.history(), arguments, binary=True)
        return [postgres_rows.row(*row) for row in rows]

    def export(self, thread: str) -> ThreadRows:
        return export(self._connection, self.tables, thread)

    def interrupt(self) -> None:
        """Asking a silent server to cancel would hang too, so the socket is shut instead."""
        self._connecting.cancel()
        with suppress(OSError, psycopg.Error):
            if self._opened and self._opened.info.transaction_status:
                with socket.socket(fileno=os.dup(self._opened.fileno())) as duplicate:
                    duplicate.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self._opened:
            self._opened.close()


def _checkpoint_schema(schemas: dict[str, dict[str, _Table]], named: str) -> str:
    """The one that the URL names, else the one on the search path, else the only one."""
    whole = [name for name, tables in schemas.items() if tables.keys() >= set(_SAVER_TABLES)]
    on_path = [name for name in whole if schemas[name]["checkpoints"].on_path]
    candidates = [name for name in whole if name == named] if named else on_path or whole
    if len(candidates) > 1:
        raise Refusal("Several schemas have checkpoint tables: add `?schema=NAME` to the URL.")
    if not candidates:
        raise Refusal(
            f"The {'schema' if named else 'database'} has no LangGraph checkpoint tables: give"
            " the URL that the checkpointer uses."
        )
    return candidates[0]


def _usable(tables: dict[str, _Table]) -> queries.Tables:
    if not all(tables[name].readable for name in _SAVER_TABLES):
        raise Refusal(
            "The role may not read the checkpoints: grant it USAGE on their schema and SELECT on"
            " checkpoints, checkpoint_blobs and checkpoint_writes."
        )
    if any(tables[name].filtered for name in _SAVER_TABLES):
        raise Refusal(
            "Row-level security may hide checkpoints from the role: give it BYPASSRLS, or a"
            " SELECT policy `USING (true)`."
        )
    aegra = tables.get("thread")
    return queries.Tables(
        shallow="checkpoint_id" not in tables["checkpoints"].columns,
        task_paths="task_path" in tables["checkpoint_writes"].columns,
        labelled=bool(aegra and aegra.readable and _AEGRA_COLUMNS.issubset(aegra.columns)),
    )


def _wanted(needs: Needs) -> dict[str, object]:
    keys = [key for key in needs.keys if "\0" not in key]
    return asdict(needs) | {"keys": keys}
