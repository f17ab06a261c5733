"""Decodes the columns that `queries` selects for each checkpoint."""

from collections.abc import Hashable, Sequence
from operator import attrgetter
from typing import Any

from lgcompat.deployments import layout
from lgcompat.deployments.checkpoints import threads
from lgcompat.deployments.checkpoints.checkpoint import PendingWrite, Row, mapping
from lgcompat.deployments.checkpoints.codec import MALFORMED, Blob, Undecodable
from lgcompat.deployments.store import Query
from lgcompat_rules.model.thread import Frame, SaverSchema, Thread

Columns = Sequence[Any]  # the arguments of `row`

_JOIN = layout.JOIN.encode()
_NAMESPACE = attrgetter("namespace")


class Page:
    """Finished threads mostly stand alike, so the first of a kind is the model for the rest."""

    def __init__(self, query: Query, schema: SaverSchema) -> None:
        self._query, self._schema = query, schema
        # With each model, the frames by their values. Threads that share one are judged once.
        self._models: dict[Hashable, tuple[Thread, dict[Hashable, Frame]]] = {}

    def thread(self, id: str, idle: bool, labels: str | None, rows: Sequence[Columns]) -> Thread:
        _, _, metadata, _, brief, values, _, _ = rows[0]
        kind = None
        try:
            if brief:
                own = _json(metadata)
                kind = _kind(brief, values, own)
                if kind in self._models:
                    own = own | _labels(labels) if labels else own
                    return self._alike(*self._models[kind], id, brief[0], values, own)
        except (Undecodable, *MALFORMED):  # met again below, and reported
            kind = None
        root, *subgraphs = sorted([row(*columns) for columns in rows], key=_NAMESPACE)
        thread = threads.thread(
            id, root, subgraphs, self._query, self._schema, idle, _labels(labels)
        )
        if kind and thread.state == "finished" and not thread.opaque:
            self._models[kind] = thread, {_held(values): thread.root}
        return thread

    def _alike(
        self,
        model: Thread,
        frames: dict[Hashable, Frame],
        id: str,
        at: str,
        values: Sequence[Any],
        metadata: dict[str, Any],
    ) -> Thread:
        if (frame := frames.get(held := _held(values))) is None:
            stored = [
                (c.decode(), Blob(k.decode(), data)) for c, k, data in values if k != b"empty"
            ]
            frame = frames[held] = threads.holding(model.root, stored)
        return threads.alike(model, id, at, frame, metadata, self._query)


def _held(values: Sequence[Any]) -> Hashable:
    return tuple([data for _, _, data in values])


def _kind(brief: Sequence[str], values: Sequence[Any], metadata: dict[str, Any]) -> Hashable:
    """All that is read of a finished checkpoint, apart from its time, its state and its labels."""
    # A join's sources decide the frame's barriers, and the classes in `json` rows its encoding.
    channels = [
        (channel, kind, data if kind == b"json" or channel.startswith(_JOIN) else None)
        for channel, kind, data in values
    ]
    deltas = metadata.get(layout.DELTA_COUNTERS) or ()
    return layout.had_several_inputs(brief[1]), tuple(brief[2:]), tuple(channels), tuple(deltas)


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
    except Undecodable:  # met again, and reported, when the row is read
        return found
    found.holds_values = bool(brief) or "channel_values" in found.body
    found.body["channel_values"] = {k: blob for k, blob in stored.items() if blob.type != "empty"}
    if sends:
        found.body["pending_sends"] = [Blob(kind.decode(), data) for kind, data in sends]
    if writes:
        found.writes = [
            PendingWrite(task.decode(), path.decode(), channel.decode(), Blob(kind.decode(), data))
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
    except Undecodable:
        return {}
