"""How a checkpoint and its pending writes are stored, which shows what wrote them."""

from collections.abc import Iterator
from contextlib import suppress

from lgcompat.deployments.checkpoints import codec
from lgcompat.deployments.checkpoints.checkpoint import Checkpoint, Row
from lgcompat.deployments.checkpoints.codec import PLAIN_JSON, Blob, Undecodable
from lgcompat_rules.model.thread import Encoding, SaverSchema


def encoding(schema: SaverSchema, row: Row, checkpoint: Checkpoint | None) -> Encoding:
    values = list(checkpoint.values.values()) if checkpoint else []
    parts = [*values, *(write.value for write in row.writes)]
    blobs = [
        blob
        for part in parts
        for blob in (part if type(part) is list else [part])  # old Sends come one by one
        if isinstance(blob, Blob)
    ]
    as_json: list[object] = [*values] if row.type == "json" else []
    for blob in blobs:
        with suppress(Undecodable):  # reported when the value is decoded
            as_json += [codec.unpack(blob)] if blob.type == "json" else []
    return Encoding(
        schema,
        checkpoint.format if checkpoint else None,
        frozenset({row.type, *(blob.type for blob in blobs)}) - {PLAIN_JSON},
        frozenset(_classes(as_json)),
        sum(blob.type == PLAIN_JSON for blob in blobs) if row.holds_values else None,
        row.typed_metadata,
        bool(checkpoint and checkpoint.old_triggers),
    )


def _classes(waiting: list[object]) -> Iterator[tuple[int, str]]:
    while waiting:
        part = waiting.pop()
        if isinstance(part, list):
            waiting += part
        elif isinstance(part, dict):
            waiting += part.values()
            path = part.get("id") if part.get("type") == "constructor" else None
            if part.get("lc") in (1, 2) and isinstance(path, list) and path:
                yield part["lc"], f"{'.'.join(map(str, path[:-1]))}:{path[-1]}"
