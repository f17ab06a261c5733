"""Turns the saver's documents into rows. Any field may be missing, or of another type."""

from collections.abc import Iterable, Mapping
from typing import Any

from bson import ObjectId

from lgcompat.deployments import layout, limits
from lgcompat.deployments.checkpoints import codec
from lgcompat.deployments.checkpoints.checkpoint import PendingWrite, Row
from lgcompat.deployments.checkpoints.codec import Blob, Undecodable
from lgcompat.deployments.checkpoints.export import CheckpointRow, Metadata, WriteRow
from lgcompat.errors import Refusal

Document = Mapping[str, Any]

CORRUPT = Blob("msgpack", b"")
_METADATA = frozenset({"source", "step", "parents", "graph_id", layout.DELTA_COUNTERS})
_WRITE = {"task_id": str, "channel": str, "idx": int}


def thread_id(stored: object) -> object:
    """Older savers store whatever the application gave as an id."""
    if not isinstance(stored, str | int | ObjectId):
        raise Refusal("A checkpoint's `thread_id` is neither text, a number nor an ObjectId.")
    return stored


def spellings(id: str) -> list[object]:
    found: list[object] = [id]
    if id.isascii() and id.isdigit() and len(id) < 19 and id == str(int(id)):
        found.append(int(id))
    return [*found, ObjectId(id)] if ObjectId.is_valid(id) else found


def blob(kind: object, data: object) -> Blob:
    return Blob(kind, data) if isinstance(kind, str) and isinstance(data, bytes) else CORRUPT


def body(document: Document) -> Blob:
    return blob(document.get("type"), document.get("checkpoint"))


def row(document: Document, writes: Iterable[Document], labels: frozenset[str]) -> Row:
    """Of its metadata, only what lgcompat reads and the `labels` are decoded."""
    stored = body(document)
    namespace, id = str(document.get("checkpoint_ns", "")), str(document.get("checkpoint_id"))
    found = Row(namespace, id, stored, CORRUPT, type=stored.type)
    metadata = document.get("metadata")
    if isinstance(metadata, dict):
        found.typed_metadata = not any(isinstance(leaf, bytes) for leaf in metadata.values())
        wanted = (_METADATA | labels) & metadata.keys()
        try:
            found.metadata = {key: _decoded(_leaves(metadata[key])) for key in wanted}
        except Undecodable:
            found.metadata = CORRUPT if stored.type in ("msgpack", "json") else stored
    try:
        ordered = sorted(map(write_row, writes), key=lambda write: write[:4])
        found.writes = [PendingWrite(w.task, w.path, w.channel, w.value) for w in ordered]
    except Refusal:
        found.metadata = CORRUPT
    return found


def checkpoint_row(document: Document) -> CheckpointRow:
    namespace, id = str(document.get("checkpoint_ns", "")), str(document.get("checkpoint_id"))
    parent, metadata = document.get("parent_checkpoint_id"), _leaves(document.get("metadata"))
    return CheckpointRow(namespace, id, parent and str(parent), body(document), metadata)


def write_row(document: Document) -> WriteRow:
    if not all(isinstance(document.get(name), kind) for name, kind in _WRITE.items()):
        raise Refusal("A pending write is corrupt: it lacks its task, its channel or its index.")
    return WriteRow(
        str(document.get("checkpoint_ns", "")),
        str(document.get("checkpoint_id")),
        document["task_id"],
        int(document["idx"]),
        str(document.get("task_path") or ""),
        document["channel"],
        blob(document.get("type"), document.get("value")),
    )


def _leaves(stored: object, depth: int = 0) -> Metadata:
    if isinstance(stored, dict) and depth < limits.VALUE_DEPTH:
        return {key: _leaves(part, depth + 1) for key, part in stored.items()}
    if isinstance(stored, bytes):  # before the saver's 0.2.2
        return Blob("json", stored)
    return blob(*stored) if isinstance(stored, list) and len(stored) == 2 else CORRUPT


def _decoded(stored: Metadata) -> Any:
    if isinstance(stored, dict):
        return {key: _decoded(part) for key, part in stored.items()}
    return codec.decode(stored)
