"""The note that a move leaves in its checkpoint's metadata. Undoing and the id map rest on it.

Stored records must stay readable: add fields, and never change one.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from lgcompat.deployments.checkpoints.codec import Blob
from lgcompat.deployments.checkpoints.export import CheckpointRow, ThreadRows, WriteRow
from lgcompat.gate.moved import RECORD


@dataclass(frozen=True)
class MoveRecord:
    plan: str
    graph: str
    proved_for: str  # head's `code_digest`, if the proof leaves the rules nothing to judge
    at: str
    checkpoint: str  # the one that holds this record
    step: object  # of that checkpoint
    interrupts: Mapping[str, str]
    checkpoints: list[list[str]]  # that were added: namespace and id
    blobs: list[list[str | None]]  # namespace, channel and version
    writes: str  # a digest of those that were added
    source: str  # a digest of the rows that the move was computed from

    def added(self, rows: ThreadRows) -> ThreadRows:
        """Its rows, with whatever has since been written to its checkpoints."""
        own = {tuple(key) for key in self.checkpoints}
        return ThreadRows(
            rows.id,
            [row for row in rows.checkpoints if row[:2] in own],
            [row for row in rows.blobs if list(row[:3]) in self.blobs],
            [row for row in rows.writes if row[:2] in own],
        )

    def is_latest(self, rows: ThreadRows) -> bool:
        """No run has built on the move."""
        added = self.added(rows)
        heads = {row.namespace: row.id for row in rows.checkpoints}
        later = (row for row in rows.checkpoints if row.id > self.checkpoint)
        return (
            all(heads.get(namespace) == id for namespace, id in self.checkpoints)
            and _digest(added.writes) == self.writes
            and not any(self._is_child(row) for row in later if row not in added.checkpoints)
        )

    def _is_child(self, row: CheckpointRow) -> bool:
        parents = _metadata(row).get("parents")
        return isinstance(parents, dict) and parents.get("") == self.checkpoint

    def source_of(self, rows: ThreadRows) -> CheckpointRow | None:
        """The checkpoint that it was computed from, unless that has been pruned."""
        root = {row.id: row for row in rows.checkpoints if not row.namespace}
        return root.get(root[self.checkpoint].parent or "")

    def is_overtaken(self, rows: ThreadRows) -> bool:
        """A run that began before the move has written to the old checkpoints since."""
        source = self.source_of(rows)
        if source is None or not self.is_latest(rows):
            return False
        return _since(without(rows, self.added(rows)), source.id) != self.source


class Origin(NamedTuple):
    """The first fields of a record."""

    plan: str
    graph: str
    proved_for: str


def recorded(
    origin: Origin, rows: ThreadRows, added: ThreadRows, interrupts: Mapping[str, str]
) -> ThreadRows:
    """`added`, with its record."""
    root, *inner = added.checkpoints
    record = MoveRecord(
        *origin,
        datetime.now(UTC).isoformat(),
        root.id,
        _metadata(root).get("step"),
        dict(interrupts),
        [list(row[:2]) for row in added.checkpoints],
        [list(row[:3]) for row in added.blobs],
        _digest(added.writes),
        _since(rows, root.parent or ""),
    )
    assert isinstance(root.metadata, Blob)
    text = json.dumps(_metadata(root) | {RECORD: vars(record)}, ensure_ascii=False)
    root = root._replace(metadata=root.metadata._replace(data=text.encode()))
    return replace(added, checkpoints=[root, *inner])


def records(rows: ThreadRows, plan: str) -> Iterator[MoveRecord]:
    """Oldest first."""
    for row in rows.checkpoints:
        stored = row.metadata.data if isinstance(row.metadata, Blob) else None
        found = _metadata(row).get(RECORD) if stored and RECORD.encode() in stored else None
        # `update_state` can copy one checkpoint's metadata to the next.
        if isinstance(found, dict) and (found["plan"], found["checkpoint"]) == (plan, row.id):
            yield MoveRecord(**{name: found[name] for name in MoveRecord.__annotations__})


def interrupt_map(moves: Iterable[MoveRecord]) -> dict[str, str]:
    """From every earlier id of a question to its latest."""
    found: dict[str, str] = {}
    for move in moves:
        found = {old: move.interrupts.get(new, new) for old, new in found.items()}
        found |= move.interrupts
    return found


def without(rows: ThreadRows, some: ThreadRows) -> ThreadRows:
    checkpoints, blobs, writes = set(some.checkpoints), set(some.blobs), set(some.writes)
    return ThreadRows(
        rows.id,
        [row for row in rows.checkpoints if row not in checkpoints],
        [row for row in rows.blobs if row not in blobs],
        [row for row in rows.writes if row not in writes],
    )


def _metadata(row: CheckpointRow) -> dict[str, object]:
    assert isinstance(row.metadata, Blob)
    try:
        found = json.loads(row.metadata.data or b"")
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _since(rows: ThreadRows, checkpoint: str) -> str:
    ids = [row[:2] for row in rows.checkpoints if row.id >= checkpoint]
    return _digest((row for row in rows.writes if row.checkpoint >= checkpoint), repr(ids))


def _digest(writes: Iterable[WriteRow], more: str = "") -> str:
    """Without `task_path`, which a saver's upgrade adds to its table."""
    parts = [(*row[:4], row.channel, *row.value) for row in writes]
    return hashlib.sha256((repr(parts) + more).encode()).hexdigest()[:32]
