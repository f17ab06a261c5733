"""Every row of one thread, still serialized, in a form that does not depend on the database."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lgcompat.deployments import limits
from lgcompat.deployments.checkpoints.codec import PLAIN_JSON as PLAIN_JSON
from lgcompat.deployments.checkpoints.codec import Blob
from lgcompat.errors import Refusal

Metadata = Blob | dict[str, "Metadata"]  # MongoDB serializes each leaf by itself


class CheckpointRow(NamedTuple):
    namespace: str
    id: str
    parent: str | None
    checkpoint: Blob
    metadata: Metadata


class BlobRow(NamedTuple):
    """A value kept beside its checkpoints, as in PostgreSQL. The type "empty" means no value."""

    namespace: str
    channel: str
    version: str | None  # None under a shallow saver, which keeps one
    value: Blob


class WriteRow(NamedTuple):
    namespace: str
    checkpoint: str
    task: str
    position: int  # the savers' `idx`
    path: str  # "" in tables that have no `task_path`
    channel: str
    value: Blob


ExportedRow = CheckpointRow | BlobRow | WriteRow


class ThreadTooLarge(Refusal):
    """Only this thread is lost: the store can still export others."""


@dataclass(frozen=True)
class ThreadRows:
    """Each list is sorted by its rows' keys, so a namespace's last checkpoint is its head."""

    id: str
    checkpoints: list[CheckpointRow] = field(default_factory=list, repr=False)
    blobs: list[BlobRow] = field(default_factory=list, repr=False)
    writes: list[WriteRow] = field(default_factory=list, repr=False)

    def plain(self) -> dict[str, Any]:
        """Builtins only, for a process that does not have lgcompat. A Blob is (type, bytes)."""
        tables = {"checkpoints": self.checkpoints, "blobs": self.blobs, "writes": self.writes}
        return {"id": self.id} | {name: _plain(rows) for name, rows in tables.items()}


def collect(id: str, rows: Iterable[ExportedRow]) -> ThreadRows:
    """A Blob with no data was left in the database for its size."""
    found, size = ThreadRows(id), 0
    for row in rows:
        if isinstance(row, CheckpointRow):
            found.checkpoints.append(row)
        elif isinstance(row, BlobRow):
            found.blobs.append(row)
        else:
            found.writes.append(row)
        size += _size(row)
        if size > limits.EXPORT_BYTES:
            raise ThreadTooLarge(
                f"The thread holds more than {limits.EXPORT_BYTES // 2**20} MiB, or a value of"
                f" more than {limits.VALUE_BYTES // 2**20} MiB: prune its history."
            )
    found.checkpoints.sort(key=lambda row: row[:2])
    found.blobs.sort(key=lambda row: (row.namespace, row.channel, row.version or ""))
    found.writes.sort(key=lambda row: row[:4])
    return found


def _size(part: object) -> int:
    if isinstance(part, Blob):
        return limits.EXPORT_BYTES + 1 if part.data is None else len(part.data)
    if isinstance(part, tuple | dict):
        return sum(map(_size, part.values() if isinstance(part, dict) else part))
    return len(part) if isinstance(part, str) else 0


def _plain(part: Any) -> Any:
    if isinstance(part, Blob):
        return tuple(part)
    if isinstance(part, list):
        return [_plain(row._asdict()) for row in part]
    return {key: _plain(value) for key, value in part.items()} if isinstance(part, dict) else part
