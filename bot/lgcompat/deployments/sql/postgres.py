"""The tables of `PostgresSaver` and `ShallowPostgresSaver`, and Aegra's labels beside them."""

import os
import socket
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, closing, contextmanager, suppress
from dataclasses import asdict
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import psycopg

from lgcompat.deployments import layout, limits
from lgcompat.deployments.sql import postgres_queries as queries
from lgcompat.deployments.sql.checkpoint import Row, Write, mapping
from lgcompat.deployments.sql.codec import Blob, Unreadable
from lgcompat.deployments.sql.postgres_access import Target, explained, target
from lgcompat.deployments.sql.store import opened
from lgcompat.deployments.sql.threads import thread
from lgcompat.deployments.store import Deployment, Query, Store
from lgcompat.errors import Refusal
from lgcompat_rules.thread import Needs, Thread

FIRST_PAGE, PAGE = 300, 5000  # threads
_OF_THREAD = itemgetter(0, 1, 2, 3)  # the columns that its rows share
_NAMESPACE = attrgetter("namespace")
_AEGRA_COLUMNS = frozenset({"thread_id", "metadata_json"})
_SAVER_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")


class _Table(NamedTuple):
    on_path: bool
    readable: bool
    filtered: bool  # by row-level security
    columns: list[str]


def connect(deployment: Deployment) -> AbstractAsyncContextManager[Store]:
    return opened(_Postgres(target(deployment.url)))


class _Postgres:
    kind = "PostgreSQL"
    _tables: queries.Tables

    def __init__(self, target: Target) -> None:
        self.address = target.address
        self._target = target
        self._schema = target.schema or "pg_catalog"
        self._opened: psycopg.Connection[Any] | None = None
        self._span = FIRST_PAGE

    @property
    def _connection(self) -> psycopg.Connection[Any]:
        assert self._opened
        return self._opened

    def open(self) -> None:
        with explained():
            # A pooler may give each transaction another session, so nothing is prepared.
            self._opened = psycopg.connect(self._target.conninfo, prepare_threshold=None)
            self._opened.read_only = True
            with self._opened.transaction():
                rows = self._opened.execute(queries.TABLES).fetchall()
        schemas: defaultdict[str, dict[str, _Table]] = defaultdict(dict)
        for schema, name, *facts in rows:
            schemas[schema][name] = _Table(*facts)
        self._schema = _checkpoint_schema(schemas, self._target.schema)
        self._tables = _usable(schemas[self._schema])

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        settings = {"schema": self._schema, "timeout": str(int(limits.REQUEST_SECONDS * 1000))}
        with explained(), self._connection.transaction():
            self._connection.execute(queries.SETTINGS, settings)
            yield

    def page(self, query: Query, after: str | None) -> tuple[list[Thread], str | None]:
        span, size, last = min(self._span, PAGE), 0, None
        threads: list[Thread] = []
        with closing(self._stream(query, after, span)) as rows:
            for (position, id, idle, labels), group in groupby(rows, key=_OF_THREAD):
                root, *subgraphs = sorted([_row(*row[4:]) for row in group], key=_NAMESPACE)
                threads.append(thread(id, root, subgraphs, query, idle, _labels(labels)))
                size += root.size + sum([row.size for row in subgraphs])
                last = id if position == span else None
                if size > limits.BATCH_BYTES:
                    span, last = position, id
                    break
        # Ending a page early cancels its statement, so the next one aims at half a batch.
        self._span = max(1, min(4 * span, span * limits.BATCH_BYTES // (2 * size + 1)))
        return threads, last

    def _stream(self, query: Query, after: str | None, span: int) -> Generator[Any, None, None]:
        statement = self._tables.page(
            first=after is None, chosen=query.ids is not None, finished=query.needs.finished
        )
        ids = sorted(id for id in query.ids or () if after is None or id > after)
        arguments = _wanted(query.needs) | {"after": after, "page": span, "ids": ids}
        chunk = 50 if psycopg.capabilities.has_stream_chunked() else 1
        yield from self._connection.cursor(binary=True).stream(statement, arguments, size=chunk)

    def count(self, up_to: int) -> int:
        return int(self._connection.execute(queries.COUNT, (up_to,)).fetchall()[0][0])

    def checkpoints(self, thread: str) -> list[Row]:
        arguments = _wanted(Needs()) | {"thread": thread}
        rows = self._connection.execute(self._tables.history(), arguments, binary=True)
        return [_row(*row) for row in rows]

    def interrupt(self) -> None:
        """Asking a silent server to cancel would hang too, so the socket is shut instead."""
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


def _row(
    namespace: str,
    id: str,
    metadata: str,
    body: str | None,
    brief: Sequence[str] | None,
    values: Sequence[Any],
    writes: Sequence[Any] | None,
    sends: Sequence[Any] | None,
) -> Row:
    """A finished checkpoint comes as `brief`: its time, the version of its input, and its nodes."""
    stored = {channel.decode(): Blob(kind.decode(), data) for channel, kind, data in values}
    row = Row(namespace, id, Blob("json", (body or "").encode()), Blob("json", metadata.encode()))
    if brief:
        at, start, *nodes = brief
        # Of the other channels' versions, it matters only that they have one.
        row.body = {
            "v": layout.NEWEST_FORMAT,
            "ts": at,
            "channel_versions": dict.fromkeys([layout.START, *stored], start),
            "versions_seen": dict.fromkeys(nodes),
        }
    try:
        row.body = mapping(row.body)
    except Unreadable:  # met again, and reported, when the row is read
        return row
    row.body["channel_values"] = {key: blob for key, blob in stored.items() if blob.type != "empty"}
    if sends:
        row.body["pending_sends"] = [Blob(kind.decode(), data) for kind, data in sends]
    if writes:
        row.writes = [
            Write(task.decode(), path.decode(), channel.decode(), Blob(kind.decode(), data))
            for task, path, channel, kind, data in writes
        ]
    row.size = sum([len(parts[-1] or b"") for parts in (*values, *(writes or ()), *(sends or ()))])
    return row


def _labels(text: str | None) -> dict[str, Any] | None:
    try:
        return mapping(Blob("json", text.encode())) if text else None
    except Unreadable:
        return None
