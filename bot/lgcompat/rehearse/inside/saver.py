"""A checkpointer over the rows of one thread, in the form that `ThreadRows.plain` gives.

Rows stay serialized, as in a database, so each side decodes them with its own classes.
"""

import base64
import json
import pickle
import random
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    Checkpoint,
    CheckpointTuple,
)

PLAIN_JSON = "plain-json"
SENDS = "__pregel_tasks"

Row = dict[str, Any]


def packed(rows: Row) -> str:
    """For rows that are made in one sandbox, and that only another will open."""
    return base64.b64encode(pickle.dumps(rows, protocol=4)).decode()


class CopySaver(BaseCheckpointSaver[str]):
    def __init__(self, rows: Row, serde: Any = None) -> None:
        super().__init__(serde=serde)
        if "packed" in rows:
            rows = pickle.loads(base64.b64decode(rows["packed"]))
        self.settings: dict[str, Any] = rows.get("settings", {})  # of its latest run, on a server
        self.thread: str = rows["id"]
        self.checkpoints: dict[str, dict[str, Row]] = {}  # by namespace, then id
        self.writes: dict[tuple[str, str], dict[tuple[str, int], Row]] = {}
        self.blobs = {
            (r["namespace"], r["channel"], r["version"]): r for r in rows.get("blobs", ())
        }
        for row in rows.get("checkpoints", ()):
            self.checkpoints.setdefault(row["namespace"], {})[row["id"]] = row
        for row in rows.get("writes", ()):
            own = self.writes.setdefault((row["namespace"], row["checkpoint"]), {})
            own[row["task"], row["position"]] = row

    def rows(self) -> Row:
        return {
            "id": self.thread,
            **({"settings": self.settings} if self.settings else {}),
            "checkpoints": [row for own in self.checkpoints.values() for row in own.values()],
            "blobs": [*self.blobs.values()],
            "writes": [row for own in self.writes.values() for row in own.values()],
        }

    def decoded(self, stored: Any) -> Any:
        if isinstance(stored, dict):
            return {key: self.decoded(part) for key, part in stored.items()}
        kind, data = stored
        return json.loads(data) if kind == PLAIN_JSON else self.serde.loads_typed((kind, data))

    def config(self, namespace: str = "", checkpoint: str | None = None) -> Any:
        at = {"checkpoint_id": checkpoint} if checkpoint else {}
        return {"configurable": {"thread_id": self.thread, "checkpoint_ns": namespace, **at}}

    def writes_at(self, namespace: str, checkpoint: str) -> Sequence[Row]:
        own = self.writes.get((namespace, checkpoint), {}).values()
        return sorted(own, key=lambda row: (row["path"], row["task"], row["position"]))

    def get_tuple(self, config: Any) -> CheckpointTuple | None:
        where = config["configurable"]
        namespace = where.get("checkpoint_ns", "")
        own = self.checkpoints.get(namespace, {})
        row = own.get(where.get("checkpoint_id") or max(own, default=""))
        if row is None:
            return None
        writes = self.writes_at(namespace, row["id"])
        return CheckpointTuple(
            self.config(namespace, row["id"]),
            self._checkpoint(row),
            self.decoded(row["metadata"]),
            self.config(namespace, row["parent"]) if row["parent"] else None,
            [(write["task"], write["channel"], self.decoded(write["value"])) for write in writes],
        )

    def _checkpoint(self, row: Row) -> Any:
        checkpoint, namespace = self.decoded(row["checkpoint"]), row["namespace"]
        values = checkpoint["channel_values"] = checkpoint.get("channel_values") or {}
        if row["checkpoint"][0] != PLAIN_JSON:
            return checkpoint
        # PostgreSQL keeps most values apart, and before format 4 a Send with the step that made it.
        versions = checkpoint["channel_versions"]
        for channel, version in versions.items():
            blob = self.blobs.get((namespace, channel, str(version)))
            blob = blob or self.blobs.get((namespace, channel, None))
            if blob and blob["value"][0] != "empty":
                values[channel] = self.decoded(blob["value"])
        if checkpoint["v"] < 4:
            earlier = self.writes_at(namespace, row["parent"])
            sends = [self.decoded(w["value"]) for w in earlier if w["channel"] == SENDS]
            checkpoint["pending_sends"] = sends
            if sends and "pending_sends" not in _CHECKPOINT_FIELDS:
                values[SENDS], versions[SENDS] = sends, max(versions.values())
        return checkpoint

    def list(self, config: Any, **_: Any) -> Iterator[CheckpointTuple]:
        namespace = config["configurable"].get("checkpoint_ns", "")
        for id in sorted(self.checkpoints.get(namespace, {}), reverse=True):
            yield from filter(None, [self.get_tuple(self.config(namespace, id))])

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        where = config["configurable"]
        namespace = where.get("checkpoint_ns", "")
        self.checkpoints.setdefault(namespace, {})[checkpoint["id"]] = {
            "namespace": namespace,
            "id": checkpoint["id"],
            "parent": where.get("checkpoint_id"),
            "checkpoint": self.serde.dumps_typed(checkpoint),
            "metadata": self.serde.dumps_typed(metadata),
        }
        return self.config(namespace, checkpoint["id"])

    def put_writes(
        self, config: Any, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        where = config["configurable"]
        namespace, checkpoint = where.get("checkpoint_ns", ""), where["checkpoint_id"]
        own = self.writes.setdefault((namespace, checkpoint), {})
        for index, (channel, value) in enumerate(writes):
            position = WRITES_IDX_MAP.get(channel, index)
            if position < 0 or (task_id, position) not in own:
                own[task_id, position] = {
                    "namespace": namespace,
                    "checkpoint": checkpoint,
                    "task": task_id,
                    "position": position,
                    "path": task_path,
                    "channel": channel,
                    "value": self.serde.dumps_typed(value),
                }

    def get_next_version(self, current: Any, channel: Any = None) -> Any:
        if isinstance(current, int):
            return current + 1
        return f"{int(str(current or 0).partition('.')[0]) + 1:032}.{_versions.random():016}"

    async def aget_tuple(self, config: Any) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def alist(self, config: Any, **_: Any) -> AsyncIterator[CheckpointTuple]:
        for each in self.list(config):
            yield each

    async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        return self.put(config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: Any, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        self.put_writes(config, writes, task_id, task_path)


_versions = random.Random()  # the project's own draws must not depend on ours
_CHECKPOINT_FIELDS = Checkpoint.__annotations__
