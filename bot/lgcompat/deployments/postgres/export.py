"""All the rows of one thread. It is one statement, so they are of one moment."""

from contextlib import closing
from itertools import starmap
from typing import Any

import psycopg

from lgcompat.deployments.checkpoints.codec import Blob
from lgcompat.deployments.checkpoints.export import (
    PLAIN_JSON,
    BlobRow,
    CheckpointRow,
    ExportedRow,
    ThreadRows,
    WriteRow,
    collect,
)
from lgcompat.deployments.postgres.queries import Tables


def export(connection: psycopg.Connection[Any], tables: Tables, thread: str) -> ThreadRows:
    """The connection's search path must lead to the saver's tables."""
    stream = connection.cursor(binary=True).stream(tables.export(), {"thread": thread})
    with closing(stream):  # type: ignore[type-var]
        return collect(thread, starmap(_row, stream))


def _row(table: str, namespace: str, names: list[Any], data: bytes, metadata: bytes) -> ExportedRow:
    if table == "checkpoints":
        id, parent = names
        body = Blob(PLAIN_JSON, data)
        return CheckpointRow(namespace, id, parent, body, Blob(PLAIN_JSON, metadata))
    if table == "blobs":
        channel, version, kind = names
        return BlobRow(namespace, channel, version, Blob(kind, data))
    id, task, position, path, channel, kind = names
    return WriteRow(namespace, id, task, int(position), path, channel, Blob(kind, data))
