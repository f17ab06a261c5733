"""All the rows of one thread."""

import sqlite3
from collections.abc import Iterator

from lgcompat.deployments.checkpoints.codec import Blob
from lgcompat.deployments.checkpoints.export import (
    PLAIN_JSON,
    CheckpointRow,
    ExportedRow,
    ThreadRows,
    WriteRow,
    collect,
)
from lgcompat.deployments.sqlite.columns import bounded, names

_CHECKPOINTS = f"""
    SELECT checkpoint_ns, checkpoint_id, parent_checkpoint_id, coalesce(type, ''),
        {bounded("coalesce(checkpoint, '')")}, {bounded("coalesce(metadata, '{}')")}
    FROM checkpoints WHERE thread_id = ?"""
_WRITES = f"""
    SELECT checkpoint_ns, checkpoint_id, task_id, idx, {{path}}, channel, coalesce(type, ''),
        {bounded("coalesce(value, '')")}
    FROM writes WHERE thread_id = ?"""


def export(connection: sqlite3.Connection, thread: str) -> ThreadRows:
    """Call it inside a transaction, so that both tables are read at one moment."""
    path = "task_path" if "task_path" in names(connection, "writes") else "''"

    def rows() -> Iterator[ExportedRow]:
        for namespace, id, parent, kind, body, metadata in connection.execute(
            _CHECKPOINTS, (thread,)
        ):
            yield CheckpointRow(namespace, id, parent, Blob(kind, body), Blob(PLAIN_JSON, metadata))
        for *key, kind, data in connection.execute(_WRITES.format(path=path), (thread,)):
            yield WriteRow._make((*key, Blob(kind, data)))

    return collect(thread, rows())
