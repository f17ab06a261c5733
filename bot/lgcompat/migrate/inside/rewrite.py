"""One thread's next checkpoint in each live namespace, in the form that head expects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lgcompat.migrate.inside.channels import is_empty
from lgcompat.migrate.inside.frames import (
    COMMAND_TASK,
    CONTROL,
    INTERRUPT,
    RESUME,
    RETURN,
    GraphPair,
    LiveFrame,
)
from lgcompat.migrate.inside.graphs import SENDS, is_key
from lgcompat.migrate.inside.packing import (
    Extension,
    Packed,
    Unmovable,
    name_in,
    pack,
    snapshot,
    unpack,
    with_objects,
    without_snapshot,
)
from lgcompat.migrate.inside.stored import Head, Row, rows_of
from lgcompat.migrate.inside.values import Converter

START, NO_WRITES = "__start__", "__no_writes__"
_DELTA_COUNTERS, _SNAPSHOT_BUMPS = "counters_since_delta_snapshot", "__snapshot_bumps__"

Replayed = Mapping[str, Mapping[str, Packed]]  # by namespace and key, as base rebuilds them


class NeedsReplay(Exception):
    """Only base's reducers can say what some of its keys hold."""


@dataclass(frozen=True)
class Rewritten:
    rows: dict[str, list[Row]]  # to be added, by table
    interrupts: dict[str, str]  # those that people can answer now: from the old id to the new


def rewrite(
    frames: list[LiveFrame], change: GraphPair, converter: Converter, replayed: Replayed | None
) -> Rewritten | None:
    """None if head can resume it as it is. A move changes its interrupt ids, so it must matter."""
    edits = [_FrameEdit(f, converter, (replayed or {}).get(f.old.namespace, {})) for f in frames]
    matters = any(edit.matters(change.breakpoints) for edit in edits)
    missing = ((edit, key) for edit in edits for key in edit.frame.unstored)
    if replayed is None and any(matters or edit.may_reshape(key) for edit, key in missing):
        raise NeedsReplay
    if not matters:
        return None
    ids = {old: new for edit in edits for old, new in edit.interrupt_ids()}
    places = {(f.old.namespace, f.old.id): (f.namespace, f.id) for f in frames}
    rows: dict[str, list[Row]] = {"checkpoints": [], "blobs": [], "writes": []}
    used = [answer for edit in edits for answer in edit.answers()]
    for edit in edits:
        for table, added in rows_of(edit.head(ids, places, used), edit.frame.old).items():
            rows[table] += added
    return Rewritten(rows, {id: ids[id] for id in edits[0].open_interrupts() if id in ids})


class _FrameEdit:
    def __init__(
        self, frame: LiveFrame, converter: Converter, replayed: Mapping[str, Packed]
    ) -> None:
        self.frame, self._converter, self._map = frame, converter, frame.channels
        old, self._section = frame.old, frame.channels.section
        held = {c: without_snapshot(v) if is_key(c) else v for c, v in old.values.items()}
        held |= replayed
        self._changed = frame.rekeyed or frame.namespace != old.namespace
        rebuilt = (self._map.name(key) for key in held if held[key] != old.values.get(key))
        self._changed |= any(key and not self._map.head.replays(key) for key in rebuilt)
        self._sources: dict[str, str] = {}  # head's channels, each with the one that it continues
        self._values: dict[str, Packed] = {}
        # A channel that keeps its name comes first, and a renamed one may then replace it.
        for channel in sorted(old.versions, key=lambda name: self._map.name(name) != name):
            self._carry(channel, held.get(channel))
        self._fill(held)
        self._writes = [new for write in old.writes for new in self._write(write)]
        for value in (*self._values.values(), *(write["value"] for write in self._writes)):
            converter.require_loadable(value)

    def matters(self, callers_break: bool) -> bool:
        old, head = self.frame.old, self._map.head
        seen = old.body["versions_seen"].get(INTERRUPT, {})
        # A version that head cannot mark as seen brings a thread back to its breakpoint for ever.
        unseen = (c for c, version in old.versions.items() if seen.get(c) != version)
        loops = (head.breakpoints or callers_break) and any(c not in head.channels for c in unseen)
        return self._changed or loops

    def may_reshape(self, key: str) -> bool:
        planned = key in self._section["convert"] or self._converter.moves_classes
        return planned or self._map.name(key) != key or not self._map.head.replays(key)

    def _carry(self, channel: str, value: Packed | None) -> None:
        name = self._map.name(channel)
        if name is None:
            waits = channel not in self._map.base.joins or (
                value and self._map.arrived(channel, value)
            )
            self._changed |= bool(
                value and waits and self._map.may_lose(channel, value) and not is_empty(value)
            )
            return
        if value is None:
            self._sources.setdefault(name, channel)
            return
        new = self._value(channel, name, value)
        if name in self._values:
            new = self._merged(channel, name, new)
        if name in self._values and new == self._values[name]:
            self._changed |= not self._is_idle(channel, value)
            return
        self._changed |= new != value or (name != channel and not self._is_idle(channel, value))
        self._sources[name], self._values[name] = channel, new

    def _is_idle(self, channel: str, value: Packed) -> bool:
        """Losing it would make no difference."""
        if channel in self._map.base.joins:
            return not self._map.arrived(channel, value)
        return channel == SENDS or (
            is_key(channel) and self._map.name(channel) in self._values and is_empty(value)
        )

    def _merged(self, channel: str, name: str, older: Packed) -> Packed:
        """Base has both names, as it does after `lgcompat fix`."""
        newer = self._values[name]
        if channel in self._map.base.joins:
            waiting = [value for value in (newer, older) if self._map.arrived(channel, value)]
            if len(waiting) < 2:
                return next(iter(waiting), newer)
        if not is_key(channel):
            raise Unmovable("twice", name.rpartition(":")[2])
        if is_empty(older) or is_empty(newer):
            return newer if is_empty(older) else older
        lists = isinstance(unpack(older), list) and isinstance(unpack(newer), list)
        if lists and self._map.head.replays(name):
            return pack(unpack(older) + unpack(newer))
        if older == newer or self._section["drop"].get(channel) == "always":
            return newer
        raise Unmovable("both", channel)

    def _value(self, channel: str, name: str, value: Packed) -> Packed:
        if channel == SENDS:
            packets = unpack(value) or []
            moved = [self._send(packet) for packet in packets]
            return value if moved == packets else pack(moved)
        if not is_key(channel):
            under_way = any(write["channel"] == channel for write in self.frame.old.writes)
            return self._map.routing_value(channel, name, value, under_way)
        value = self._converter.reclassed(value)
        if channel == START and START in self._map.base.labels:  # an input that is still unread
            return self._converter.payload(self._section, START, value)
        return self._converter.converted(self._section["convert"], name, value)

    def _send(self, packet: Extension) -> Extension:
        stored, payload, *rest = packet.content
        old = name_in(stored)
        node = self._map.required_node(old) if old in self._map.base.labels else old
        moved = self._converter.payload(
            self._section, node, self._converter.reclassed(pack(payload))
        )
        content = [stored if node == old else node, unpack(moved), *rest]
        return packet if content == packet.content else packet.holding(content)

    def _fill(self, held: Mapping[str, Packed]) -> None:
        gone = {
            key: self._converter.reclassed(v) for key, v in held.items() if not self._map.name(key)
        }
        state = {key: value for key, value in (gone | self._values).items() if is_key(key)}
        for key, value in self._converter.filled(self._section, state).items():
            self._changed, self._values[key] = True, value
            self._sources.setdefault(key, "")

    def _write(self, write: Row) -> Iterator[Row]:
        channel, value = write["channel"], write["value"]
        task = self.frame.tasks[write["task"]][1] if write["task"] != COMMAND_TASK else None
        name: str | None = channel
        if channel in (*CONTROL, RETURN, NO_WRITES):
            new = self._converter.reclassed(value)
            if task and channel in (RESUME, RETURN):
                functions = self._section["answers" if channel == RESUME else "results"]
                new = self._converter.converted(functions, task.name, new)
        elif (name := self._map.name(channel)) is None:
            self._changed |= self._map.may_lose(channel, value) and not is_empty(value)
            # Without any output, a finished task would run again.
            name, new = NO_WRITES, pack(None)
        elif channel == SENDS:
            packet = unpack(value)
            new = value if (moved := self._send(packet)) == packet else pack(moved)
        elif channel in self._map.base.joins:
            source = name_in(unpack(value))
            renamed = self._map.required_node(source)
            new = value if renamed == source else pack(renamed)
        elif is_key(channel) and name != channel and self._is_clearing(write, name):
            name, new = NO_WRITES, pack(None)
        else:
            new = self._value(channel, name, value) if is_key(channel) else value
        self._changed |= name != NO_WRITES and (name, new) != (channel, value)
        place = {"task": task.id, "path": write["path"] and task.path} if task else {}
        at = {"namespace": self.frame.namespace, "checkpoint": self.frame.id}
        yield write | at | place | {"channel": name, "value": new}

    def _is_clearing(self, write: Row, name: str) -> bool:
        """After `lgcompat fix`, a node that writes a key's new name empties its old one."""
        own = (w["channel"] for w in self.frame.old.writes if w["task"] == write["task"])
        return name in own and is_empty(write["value"])

    def answers(self) -> Iterator[object]:
        for write in self.frame.old.writes:
            if write["channel"] == RESUME and write["task"] != COMMAND_TASK:
                yield from _listed(unpack(self._converter.reclassed(write["value"])))

    def interrupt_ids(self) -> Iterator[tuple[str, str]]:
        before, after = _answer_counts(self.frame.old.writes), _answer_counts(self._writes)
        for old, new in self.frame.tasks.values():
            given = before.get(old.id, 0)
            yield from ((old.interrupt(count), new.interrupt(count)) for count in range(given))
            yield old.interrupt(given), new.interrupt(after.get(new.id, 0))

    def open_interrupts(self) -> Iterator[str]:
        for write in self.frame.old.writes:
            if write["channel"] == INTERRUPT and not self.frame.finished(write["task"]):
                yield from (raised.content.get("id") for raised in _listed(unpack(write["value"])))

    def head(
        self,
        ids: Mapping[str, str],
        places: Mapping[tuple[str, str], tuple[str, str]],
        used: list[object],
    ) -> Head:
        old, frame = self.frame.old, self.frame
        values = {name: self._stored_form(name, value) for name, value in self._values.items()}
        # PostgreSQL files a value under its version, and keeps the first that it was given.
        versions = {
            name: old.versions[name]
            if name == source and values.get(name) == old.values.get(name)
            else _next_version(old)
            for name, source in self._sources.items()
        }
        body = old.body | {"channel_versions": versions, "versions_seen": self._seen(versions)}
        if (updated := old.body.get("updated_channels")) is not None:
            body["updated_channels"] = sorted(set(filter(None, map(self._map.name, updated))))
        metadata = {key: value for key, value in old.metadata.items() if key != _DELTA_COUNTERS}
        parents = old.metadata.get("parents", {}).items()
        metadata["parents"] = dict(places.get(parent, parent) for parent in parents)
        return replace(
            old,
            namespace=frame.namespace,
            id=frame.id,
            parent=old.id if frame.namespace == old.namespace else None,
            body=body,
            metadata=metadata,
            values=values,
            writes=[_with_ids(write, ids) for write in self._writes if not _is_spent(write, used)],
        )

    def _stored_form(self, name: str, value: Packed) -> Packed:
        """A DeltaChannel gets its whole value, or the old checkpoint's writes would apply twice."""
        return snapshot(value) if self._map.head.channels[name] == "DeltaChannel" else value

    def _seen(self, versions: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Each node has seen a channel's new version if it had seen the old one."""
        old, found = self.frame.old, dict[str, dict[str, Any]]()
        for node, seen in old.body["versions_seen"].items():
            if node == _SNAPSHOT_BUMPS:
                continue
            own = found.setdefault(self._map.node(node) or node, {})
            for name, source in self._sources.items():
                if source in seen and seen[source] >= old.versions[source]:
                    own[name] = versions[name]
                elif source in seen:
                    own.setdefault(name, seen[source])
        return found


def _next_version(old: Head) -> Any:
    latest = max(old.versions.values())
    if not isinstance(latest, str):
        return latest + 1
    # The savers end a version with a random fraction, so that two forks do not share a blob.
    return f"{int(latest.partition('.')[0]) + 1:032}.0.{int(old.id[-12:], 16):016}"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _answer_counts(writes: list[Row]) -> dict[str, int]:
    return {w["task"]: len(_listed(unpack(w["value"]))) for w in writes if w["channel"] == RESUME}


def _is_spent(write: Row, used: list[object]) -> bool:
    """An answer that came with no id stays after use, and could reach a later question."""
    bare = (write["task"], write["channel"]) == (COMMAND_TASK, RESUME)
    return bare and unpack(write["value"]) in used


def _with_ids(write: Row, ids: Mapping[str, str]) -> Row:
    def renumbered(found: Extension) -> Extension:
        if found.ref != "langgraph.types:Interrupt" or found.content.get("id") not in ids:
            return found
        return found.holding(found.content | {"id": ids[found.content["id"]]})

    if write["channel"] != INTERRUPT:
        return write
    return write | {"value": pack(with_objects(unpack(write["value"]), renumbered))}
