"""Decodes the columns that `queries` selects for each checkpoint."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

from lgcompat.deployments import layout
from lgcompat.deployments.checkpoints import threads
from lgcompat.deployments.checkpoints.checkpoint import Row, Write, mapping
from lgcompat.deployments.checkpoints.codec import MALFORMED, Blob, Unreadable
from lgcompat.deployments.store import Query
from lgcompat_rules.model.thread import SaverSchema, Thread

Columns = Sequence[Any]  # the arguments of `row`

_NAMESPACE = attrgetter("namespace")


class Page:
    """Finished threads mostly stand alike, so the first of a kind is the model for the rest."""

    def __init__(self, query: Query, schema: SaverSchema) -> None:
        self._query, self._schema = query, schema
        self._models: dict[Hashable, Thread] = {}

    def thread(self, id: str, idle: bool, labels: str | None, rows: Sequence[Columns]) -> Thread:
        _, _, metadata, _, brief, values, _, _ = rows[0]
        kind = None
        if brief:
            with suppress(Unreadable, *MALFORMED):
                own = _json(metadata)
                kind = _kind(brief, values, own)
                if model := self._models.get(kind):
                    return threads.alike(model, id, brief[0], own | _labels(labels), self._query)
        root, *subgraphs = sorted([row(*columns) for columns in rows], key=_NAMESPACE)
        thread = threads.thread(
            id, root, subgraphs, self._query, self._schema, idle, _labels(labels)
        )
        if kind and not thread.opaque:
            self._models[kind] = thread
        return thread


def _kind(brief: Sequence[str], values: Sequence[Any], metadata: dict[str, Any]) -> Hashable:
    """All that is read of a finished checkpoint, apart from its time and its labels."""
    _, start, *nodes = brief
    deltas = tuple(metadata.get(layout.DELTA_COUNTERS) or ())
    return layout.had_several_inputs(start), tuple(nodes), tuple(map(tuple, values)), deltas


def row(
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
    found = Row(namespace, id, Blob("json", (body or "").encode()), Blob("json", metadata.encode()))
    if brief:
        at, start, *nodes = brief
        # Of the other channels' versions, it matters only that they have one.
        found.body = {
            "v": layout.NEWEST_FORMAT,
            "ts": at,
            "channel_versions": dict.fromkeys([layout.START, *stored], start),
            "versions_seen": dict.fromkeys(nodes),
        }
    try:
        found.body = mapping(found.body)
    except Unreadable:  # met again, and reported, when the row is read
        return found
    found.holds_values = bool(brief) or "channel_values" in found.body
    found.body["channel_values"] = {k: blob for k, blob in stored.items() if blob.type != "empty"}
    if sends:
        found.body["pending_sends"] = [Blob(kind.decode(), data) for kind, data in sends]
    if writes:
        found.writes = [
            Write(task.decode(), path.decode(), channel.decode(), Blob(kind.decode(), data))
            for task, path, channel, kind, data in writes
        ]
    return found


def size(rows: Sequence[Columns]) -> int:
    """In bytes, about."""
    total = 0
    for _, _, metadata, body, _, values, writes, sends in rows:
        total += len(metadata) + len(body or "")
        for parts in (*values, *(writes or ()), *(sends or ())):
            total += len(parts[-1] or b"")
    return total


def _json(text: str) -> dict[str, Any]:
    return mapping(Blob("json", text.encode()))


def _labels(text: str | None) -> dict[str, Any]:
    try:
        return _json(text) if text else {}
    except Unreadable:
        return {}
