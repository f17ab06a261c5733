"""The work that a checkpoint's channels call for, before any task's writes are looked at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lgcompat.deployments import layout
from lgcompat.deployments.checkpoints import codec
from lgcompat.deployments.checkpoints.checkpoint import Checkpoint, PendingWrite, modern_name
from lgcompat.deployments.checkpoints.codec import Blob, Undecodable
from lgcompat_rules.model.thread import HIDDEN, Hidden

_WAKING = (layout.START, *layout.ROUTING)
_PACKED_WAKING = tuple(prefix.encode() for prefix in _WAKING)
_SPENT: dict[str, tuple[object, ...]] = {
    layout.SENDS: ([],),
    "join": (codec.EMPTY_SET, [codec.EMPTY_SET, False]),
}


@dataclass(slots=True, repr=False)
class Schedule:
    due: set[str] = field(default_factory=set)
    sends: list[tuple[str, object]] = field(default_factory=list)  # payloads still packed
    barriers: dict[str, frozenset[str] | Hidden] = field(default_factory=dict)
    deferred: set[str] = field(default_factory=set)
    unreadable: dict[str, Undecodable] = field(default_factory=dict)  # by channel


def schedule(checkpoint: Checkpoint, writes: Sequence[PendingWrite]) -> Schedule:
    found = Schedule()
    channels = {k: v for k, v in checkpoint.values.items() if k.startswith(layout.ROUTING)}
    if layout.START in checkpoint.values:
        found.due.add(layout.START)

    # What a `Command(goto=...)` wrote is applied again whenever the checkpoint is loaded.
    commanded = [write for write in writes if write.task == layout.COMMAND_TASK]
    if sends := [write.value for write in commanded if write.channel == layout.SENDS]:
        channels[layout.SENDS] = sends
    for write in commanded:
        if write.channel.startswith("branch:"):
            found.due.add(modern_name(write.channel).removeprefix(layout.TRIGGER))

    for channel, stored in channels.items():
        try:
            if channel == layout.SENDS:
                if not _encrypted_to(stored, layout.AES_EMPTY_SENDS):
                    found.sends = [codec.send(packet) for packet in codec.items(stored)]
            elif channel.startswith(layout.JOIN):
                _add_barrier(found, channel, stored)
            elif channel.startswith(layout.TRIGGER):
                _add_trigger(found, checkpoint, channel, stored)
        except Undecodable as reason:
            found.unreadable[channel] = reason
            if channel.startswith(layout.JOIN):
                found.barriers[channel] = HIDDEN
    return found


def is_idle(values: Mapping[str, Any]) -> bool:
    """A quick test that most finished checkpoints of the newest format pass, and no others."""
    waking = [channel for channel in values if channel.startswith(_WAKING)]
    return not waking or all(values[c] in _SPENT.get(c.partition(":")[0], ()) for c in waking)


def is_packed_idle(checkpoint: bytes) -> bool:
    """`is_idle` without unpacking: no channel that calls for work is spelt among the values."""
    # A value may spell `channel_versions` too, so the last place is the safe one.
    end = checkpoint.rfind(layout.PACKED_VERSIONS)
    if end < 0 or not layout.PACKED_HEAD.match(checkpoint):
        return False
    return max(map(checkpoint[:end].find, _PACKED_WAKING)) < 0


def _add_trigger(found: Schedule, checkpoint: Checkpoint, channel: str, stored: object) -> None:
    node = channel.removeprefix(layout.TRIGGER)
    consumed = checkpoint.seen.get(node, {}).get(channel)
    if consumed is None or checkpoint.versions[channel] > consumed:
        _, released = _with_release(codec.decode(stored))
        (found.due if released else found.deferred).add(node)


def _add_barrier(found: Schedule, channel: str, stored: object) -> None:
    if _encrypted_to(stored, layout.AES_EMPTY_BARRIER) or (
        _encrypted_to(stored, layout.AES_EMPTY_DEFERRED_BARRIER)
        and min(map(len, layout.sources(channel))) > 1
    ):
        return
    sources, released = _with_release(codec.decode(stored))
    if arrived := frozenset(
        map(_source, sources if type(sources) is set else codec.items(sources))
    ):
        found.barriers[channel] = arrived
        if layout.is_full(channel, arrived):
            (found.due if released else found.deferred).add(layout.target(channel))


def _source(decoded: object) -> str:
    return codec.name(getattr(decoded, "data", decoded))


def _with_release(value: Any) -> tuple[Any, bool]:
    """A deferred node's trigger also holds whether the rest of the graph has finished."""
    if isinstance(value, list) and len(value) == 2 and isinstance(value[1], bool):
        return value[0], value[1]
    return value, True


def _encrypted_to(stored: object, length: int) -> bool:
    return (
        isinstance(stored, Blob) and stored.type == layout.AES and len(stored.data or b"") == length
    )
