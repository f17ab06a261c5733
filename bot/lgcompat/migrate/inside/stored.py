"""The latest checkpoint of each namespace, from a thread's rows and back, for either database."""

import json
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from lgcompat.migrate.inside.packing import Packed, Unmovable, is_snapshot, pack, unpack

PLAIN_JSON = "plain-json"
FORMAT = 4

Row = dict[str, Any]


@dataclass
class Head:
    namespace: str
    id: str
    parent: str | None
    body: dict[str, Any]  # the checkpoint, without its values
    metadata: dict[str, Any]
    values: dict[str, Packed]
    writes: list[Row]
    blobs: set[str] | None  # the channels whose values PostgreSQL keeps apart; None in SQLite
    inlines: bool  # its saver keeps simple values in the checkpoint itself

    @property
    def versions(self) -> dict[str, Any]:
        versions: dict[str, Any] = self.body["channel_versions"]
        return versions


class StoredThread:
    def __init__(self, rows: Row) -> None:
        self._rows = rows
        self._latest = {row["namespace"]: row for row in rows["checkpoints"]}  # they come sorted
        self._blobs = {(r["namespace"], r["channel"], r["version"]): r for r in rows["blobs"]}
        self.namespaces = list(self._latest)

    def head(self, namespace: str) -> Head:
        row = self._latest[namespace]
        apart = row["checkpoint"][0] == PLAIN_JSON
        body = json.loads(row["checkpoint"][1]) if apart else unpack(row["checkpoint"])
        if body["v"] != FORMAT:
            raise Unmovable("format")
        inlines = "channel_values" in body
        values = {key: pack(value) for key, value in (body.pop("channel_values", 0) or {}).items()}
        blobs = {
            channel: blob["value"]
            for channel, version in body["channel_versions"].items()
            if (blob := self._blobs.get((namespace, channel, str(version))))
            if blob["value"][0] != "empty"
        }
        at = namespace, row["id"]
        writes = [
            each for each in self._rows["writes"] if (each["namespace"], each["checkpoint"]) == at
        ]
        metadata = json.loads(row["metadata"][1])
        return Head(
            *at,
            row["parent"],
            body,
            metadata,
            values | blobs,
            writes,
            set(blobs) if apart else None,
            inlines,
        )


def next_id(checkpoint: str) -> str:
    """The smallest id that becomes the head, so that any real step taken meanwhile wins over it."""
    return str(UUID(int=UUID(checkpoint).int + 1))


def rows_of(new: Head, old: Head) -> dict[str, list[Row]]:
    """What must be added to the tables for `new`, which follows or copies `old`."""
    inline, blobs = dict[str, Any](), list[Row]()
    for channel, packed in new.values.items():
        version = new.versions.get(channel)
        kept = version == old.versions.get(channel)
        value = unpack(packed)
        simple = value is None or isinstance(value, str | int | float)
        if new.blobs is None or (channel not in new.blobs if kept else simple and new.inlines):
            inline[channel] = value
            continue
        if is_snapshot(value):
            inline[channel] = True  # how the saver finds a snapshot without opening it
        if not kept or new.namespace != old.namespace:
            key = {"namespace": new.namespace, "channel": channel, "version": str(version)}
            blobs.append(key | {"value": packed})
    body = new.body | {"id": new.id} | ({"channel_values": inline} if new.inlines else {})
    body = {key: body[key] for key in (*_ORDER, *body) if key in body}
    checkpoint = {
        "namespace": new.namespace,
        "id": new.id,
        "parent": new.parent,
        "checkpoint": pack(body) if new.blobs is None else _json(body),
        "metadata": _json(new.metadata),
    }
    return {"checkpoints": [checkpoint], "blobs": blobs, "writes": new.writes}


_ORDER = ("v", "ts", "id", "channel_values")  # as LangGraph packs them, which a scan relies on


def _json(value: object) -> Packed:
    return PLAIN_JSON, json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
