"""A checkpoint as the databases store it, and the same brought to the newest format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lgcompat.deployments import layout
from lgcompat.deployments.checkpoints.codec import PLAIN_JSON, Blob, Undecodable, unpack


class PendingWrite(NamedTuple):
    task: str
    path: str  # "" in tables that have no `task_path`
    channel: str
    value: Blob


@dataclass(slots=True, repr=False)
class Row:
    """The latest checkpoint of one namespace. Of its values, those not asked for may be missing."""

    namespace: str
    id: str
    body: Blob | dict[str, Any]
    metadata: Blob | dict[str, Any]
    writes: Sequence[PendingWrite] = ()
    type: str = PLAIN_JSON  # of the body, also once that is unpacked
    holds_values: bool = True  # it has `channel_values`, which older PostgreSQL savers leave out
    typed_metadata: bool = True  # see `Encoding`


@dataclass(slots=True, repr=False)
class Checkpoint:
    format: int
    at: str
    values: dict[str, Any]  # still packed
    versions: dict[str, Any]
    seen: dict[str, Mapping[str, Any]]  # by node, the versions that it has consumed
    after: frozenset[str] = field(default=frozenset())
    old_triggers: bool = False  # see `Encoding`


def mapping(stored: Blob | dict[str, Any]) -> dict[str, Any]:
    found = unpack(stored) if isinstance(stored, Blob) else stored
    if not isinstance(found, dict):
        raise Undecodable("corrupt")
    return found


def load(row: Row) -> Checkpoint:
    body = mapping(row.body)
    if not 1 <= body["v"] <= layout.NEWEST_FORMAT:
        raise Undecodable("in a checkpoint format newer than this lgcompat")
    values = body["channel_values"]
    if body.get("pending_sends"):  # formats 1 to 3
        values = values | {layout.SENDS: body["pending_sends"]}
    loaded = Checkpoint(
        body["v"], body["ts"], values, body["channel_versions"], body["versions_seen"]
    )
    return loaded if loaded.format > 2 else _with_modern_triggers(loaded)


def modern_name(channel: str) -> str:
    """`start:N` and `branch:<source>:<router>:N` have both become `branch:to:N`."""
    if channel.startswith(("start:", "branch:")):
        return layout.TRIGGER + channel.rpartition(":")[2]
    return channel


def _with_modern_triggers(old: Checkpoint) -> Checkpoint:
    """Formats 1 and 2 also give each node a channel of its name, which its successors watch."""
    nodes = old.seen.keys() - layout.NOT_NODES

    def renamed(versions: Mapping[str, Any]) -> dict[str, Any]:
        pairs = [(modern_name(name), version) for name, version in versions.items()]
        pairs += [
            (layout.TRIGGER + successor, versions[source])
            for successor in nodes
            for source in nodes & old.seen[successor].keys() & versions.keys()
        ]
        newest_last = sorted(pairs, key=lambda pair: pair[1])
        return {name: version for name, version in newest_last if name not in nodes}

    return Checkpoint(
        old.format,
        old.at,
        {modern_name(name): value for name, value in old.values.items() if name not in nodes},
        renamed(old.versions),
        {node: renamed(versions) for node, versions in old.seen.items()},
        after=frozenset(nodes & old.values.keys()),
        old_triggers=any(modern_name(name) != name for name in old.values),
    )
