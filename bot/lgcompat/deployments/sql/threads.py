"""Turns the latest rows of one thread into a `Thread`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from lgcompat.deployments import layout, limits
from lgcompat.deployments.sql import codec
from lgcompat.deployments.sql.attribution import Child, attribute
from lgcompat.deployments.sql.checkpoint import Checkpoint, Row, load, mapping
from lgcompat.deployments.sql.codec import MALFORMED, Unreadable
from lgcompat.deployments.sql.evidence import Evidence
from lgcompat.deployments.sql.schedule import Schedule, schedule
from lgcompat.deployments.sql.tasks import tasks
from lgcompat.deployments.store import Query, Step
from lgcompat_rules.thread import HIDDEN, Frame, Hidden, Task, Thread, ThreadState

_UNDECODABLE = (Unreadable, *MALFORMED)


def thread(
    id: str, root: Row, subgraphs: Sequence[Row], query: Query, labels: dict[str, Any] | None = None
) -> Thread:
    """`labels` is metadata kept beside the checkpoints, which wins over theirs."""
    evidence = Evidence(query.needs)
    frames = _Frames(evidence)
    metadata = labels or {}
    try:
        root.metadata = mapping(root.metadata)
        metadata = root.metadata | labels if labels else root.metadata
        if subgraphs:
            frames.nest(root, subgraphs)
        frame = frames.read(root)
    except _UNDECODABLE as error:
        evidence.note(error)
        frame = Frame(HIDDEN)
    graph = metadata.get("graph_id")
    return Thread(
        id,
        _state(frame, root),
        frame,
        graph if isinstance(graph, str) else None,
        frames.updated or layout.written_at(root.id),
        {key: metadata[key] for key in query.metadata if key in metadata},
        frames.several_turns,
        opaque=evidence.opaque,
    )


def step(row: Row) -> Step:
    try:
        checkpoint = load(row)
        due = schedule(checkpoint, ())
        return Step(_time(checkpoint.at), (*sorted(due.due), *(node for node, _ in due.sends)))
    except _UNDECODABLE:
        return Step(layout.written_at(row.id), ())


class _Frames:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._children: defaultdict[str, list[Child]] = defaultdict(list)
        self._remembered: defaultdict[tuple[str, ...], list[Child]] = defaultdict(list)
        self.updated: datetime | None = None
        self.several_turns: bool | Hidden = HIDDEN

    def nest(self, root: Row, subgraphs: Sequence[Row]) -> None:
        """A run begun at an earlier checkpoint of its parent looks paused, but is abandoned.

        Only under `checkpointer=True` does its node take it up again.
        """
        latest = {row.namespace: row.id for row in (root, *subgraphs)}
        for row in subgraphs:
            row.metadata = mapping(row.metadata)
            parents = row.metadata["parents"]
            levels = layout.segments(row.namespace)
            if len(levels) > limits.NESTING:
                raise Unreadable(f"nested more than {limits.NESTING} subgraphs deep")
            depths = {name: len(layout.segments(name)) for name in parents if name in latest}
            above = [name for name, depth in depths.items() if depth < len(levels)]
            parent = max(above, key=depths.__getitem__, default="")
            if parents.get(parent) == latest[parent]:
                self._children[parent].append((levels[depths[parent] :], row))
            elif not levels[-1].task:
                names = tuple(level.name for level in levels[:-1])
                self._remembered[names].append((levels[-1:], row))

    def read(self, row: Row) -> Frame:
        try:
            return self._frame(row)
        except _UNDECODABLE as error:
            self._evidence.note(error)
            return Frame(HIDDEN)

    def _frame(self, row: Row) -> Frame:
        checkpoint, metadata = load(row), mapping(row.metadata)
        at = _time(checkpoint.at)
        self.updated = max(at, self.updated or at)
        if not row.namespace:
            self.several_turns = layout.had_several_inputs(checkpoint.versions.get(layout.START, 0))

        due = schedule(checkpoint, row.writes)
        for reason in due.unreadable.values():
            self._evidence.note(reason)
        work: tuple[Task, ...] | Hidden = ()
        if due.due or due.sends or due.unreadable or row.writes or checkpoint.after:
            found = attribute(row, checkpoint, metadata["step"], due, self._beneath(row, due))
            work = tasks(self._evidence, row.namespace, checkpoint, due, found, self.read)
        wanted = self._evidence.needs.versions
        channels, unseen = _versions(checkpoint) if wanted else (HIDDEN, HIDDEN)
        return Frame(
            work,
            self._values(row, checkpoint, metadata),
            due.barriers,
            HIDDEN if due.unreadable.keys() - {layout.SENDS} else frozenset(due.deferred),
            channels,
            unseen,
            _names(checkpoint.seen) - layout.NOT_NODES,
            after=checkpoint.after,
        )

    def _beneath(self, row: Row, due: Schedule) -> list[Child]:
        children = self._children.get(row.namespace, [])
        if not self._remembered:
            return children
        nodes = due.due | {node for node, _ in due.sends}
        remembered = self._remembered[tuple(level.name for level in layout.segments(row.namespace))]
        return [child for child in remembered if child[0][0].name in nodes] + children

    def _values(
        self, row: Row, checkpoint: Checkpoint, metadata: Mapping[str, Any]
    ) -> dict[str, object]:
        evidence = self._evidence
        values = {
            key: evidence.value(stored)
            for key, stored in checkpoint.values.items()
            if evidence.asked(key) and layout.is_state(key)
        }
        # Between snapshots a DeltaChannel's value lives in earlier writes. Not every kind of
        # `update_state` carries on the counters that say which keys those are.
        edited = metadata.get("source") == "update"
        for key in checkpoint.versions if edited else metadata.get(layout.DELTA_COUNTERS) or ():
            written = key in checkpoint.versions and key != layout.START
            if written and evidence.asked(key) and layout.is_state(key):
                values.setdefault(key, HIDDEN)
        # The update of a `Command` has yet to pass through the key's reducer.
        for task, _, key, _ in row.writes:
            if task == layout.COMMAND_TASK and evidence.asked(key) and layout.is_state(key):
                values[key] = HIDDEN
        return values


def _state(frame: Frame, root: Row) -> ThreadState:
    if frame.tasks == () and not frame.after:
        return "finished"
    states = set() if frame.tasks is HIDDEN else {task.state for task in frame.tasks}
    if "failed" in states or "paused" in states:
        return "failed" if "failed" in states else "paused"
    # The writes may be those of a task that has no name, or of a node whose router raised.
    if any(write.channel == layout.ERROR for write in root.writes):
        return "failed"
    asked = {write.task for write in root.writes if write.channel == layout.INTERRUPT}
    finished = {write.task for write in root.writes if write.channel not in layout.CONTROL}
    return "paused" if asked - finished else "running"


def _time(text: str) -> datetime:
    parsed = datetime.fromisoformat(text)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def _names(keyed: Mapping[Any, object]) -> frozenset[str]:
    return frozenset([key if type(key) is str else codec.name(key) for key in keyed])


def _versions(checkpoint: Checkpoint) -> tuple[frozenset[str], frozenset[str]]:
    seen, versions = checkpoint.seen.get(layout.INTERRUPT, {}), checkpoint.versions
    unseen = {name: v for name, v in versions.items() if name not in seen or v > seen[name]}
    return _names(versions), _names(unseen)
