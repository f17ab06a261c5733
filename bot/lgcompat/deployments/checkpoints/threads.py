"""Turns the latest rows of one thread into a `Thread`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from lgcompat.deployments import layout, limits
from lgcompat.deployments.checkpoints import codec
from lgcompat.deployments.checkpoints.attribution import Child, attribute
from lgcompat.deployments.checkpoints.checkpoint import Checkpoint, Row, load, mapping
from lgcompat.deployments.checkpoints.codec import MALFORMED, Undecodable
from lgcompat.deployments.checkpoints.evidence import RowEvidence
from lgcompat.deployments.checkpoints.schedule import Schedule, schedule
from lgcompat.deployments.checkpoints.tasks import tasks
from lgcompat.deployments.store import HistoryStep, Query
from lgcompat_rules.model.thread import (
    HIDDEN,
    Frame,
    Hidden,
    SaverSchema,
    Task,
    Thread,
    ThreadState,
)

_UNDECODABLE = (Undecodable, *MALFORMED)
_NOTHING_DUE = Schedule()


def thread(
    id: str,
    root: Row,
    subgraphs: Sequence[Row],
    query: Query,
    schema: SaverSchema,
    idle: bool,
    labels: dict[str, Any] | None = None,
) -> Thread:
    """`idle` says that it plainly has no work. `labels` win over the checkpoint's metadata."""
    evidence = RowEvidence(query.needs, schema)
    metadata = labels or {}
    updated: datetime | None = None
    several_turns: bool | Hidden = HIDDEN
    try:
        root.metadata = mapping(root.metadata)
        metadata = root.metadata | labels if labels else root.metadata
        checkpoint = load(root)
        updated = _time(checkpoint.at)
        several_turns = layout.had_several_inputs(checkpoint.versions.get(layout.START, 0))
        if idle:
            joined = any(channel.startswith(layout.JOIN) for channel in checkpoint.values)
            due = schedule(checkpoint, ()) if joined else _NOTHING_DUE
            frame = _frame(evidence, root, checkpoint, due)
        else:
            frames = _Frames(evidence, root, subgraphs)
            frame = frames.frame(root, checkpoint)
            updated = max([updated, *frames.times])
    except _UNDECODABLE as error:
        evidence.note(error)
        frame = Frame(HIDDEN, encoding=evidence.encoding(root))
    graph, asked = _labels(metadata, query)
    updated = updated or layout.written_at(root.id)
    state = _state(frame, root)
    return Thread(id, state, frame, graph, updated, asked, several_turns, opaque=evidence.opaque)


def alike(
    model: Thread, id: str, at: str, root: Frame, metadata: dict[str, Any], query: Query
) -> Thread:
    """A finished thread that differs from the model only in its time, its frame and its labels."""
    graph, asked = _labels(metadata, query)
    return Thread(id, model.state, root, graph, _time(at), asked, model.several_turns)


def holding(model: Frame, stored: Iterable[tuple[str, object]]) -> Frame:
    """A finished frame with other values under the same keys. Raises `Undecodable`."""
    assert model.values is not HIDDEN
    values = dict(model.values)
    for key, value in stored:
        if key in values:
            values[key] = codec.decode(value)
    # `dataclasses.replace` would take as long as all the rest.
    waits = model.barriers, model.deferred, model.channels, model.unseen
    return Frame((), values, *waits, model.ran, bare_answer=False, encoding=model.encoding)


def _labels(metadata: dict[str, Any], query: Query) -> tuple[str | None, dict[str, object]]:
    graph = metadata.get("graph_id")
    asked = {key: metadata[key] for key in query.metadata if key in metadata}
    return graph if isinstance(graph, str) else None, asked


def step(row: Row) -> HistoryStep:
    try:
        checkpoint = load(row)
        due = schedule(checkpoint, ())
        return HistoryStep(
            _time(checkpoint.at), (*sorted(due.due), *(node for node, _ in due.sends))
        )
    except _UNDECODABLE:
        return HistoryStep(layout.written_at(row.id), ())


class _Frames:
    def __init__(self, evidence: RowEvidence, root: Row, subgraphs: Sequence[Row]) -> None:
        self._evidence = evidence
        self._children: defaultdict[str, list[Child]] = defaultdict(list)
        self._remembered: defaultdict[tuple[str, ...], list[Child]] = defaultdict(list)
        self.times: list[datetime] = []  # of the subgraphs' checkpoints that were read
        if subgraphs:
            self._nest(root, subgraphs)

    def _nest(self, root: Row, subgraphs: Sequence[Row]) -> None:
        """A run begun at an earlier checkpoint of its parent looks paused, but is abandoned.

        Only under `checkpointer=True` does its node take it up again.
        """
        latest = {row.namespace: row.id for row in (root, *subgraphs)}
        for row in subgraphs:
            row.metadata = mapping(row.metadata)
            parents = row.metadata["parents"]
            levels = layout.segments(row.namespace)
            if len(levels) > limits.NESTING:
                raise Undecodable(f"nested more than {limits.NESTING} subgraphs deep")
            depths = {name: len(layout.segments(name)) for name in parents if name in latest}
            above = [name for name, depth in depths.items() if depth < len(levels)]
            parent = max(above, key=depths.__getitem__, default="")
            if parents.get(parent) == latest[parent]:
                self._children[parent].append((levels[depths[parent] :], row))
            elif not levels[-1].task:
                names = tuple(level.name for level in levels[:-1])
                self._remembered[names].append((levels[-1:], row))

    def frame(self, row: Row, checkpoint: Checkpoint) -> Frame:
        due = schedule(checkpoint, row.writes)
        work: tuple[Task, ...] | Hidden = ()
        if due.due or due.sends or due.unreadable or row.writes or checkpoint.after:
            step = mapping(row.metadata)["step"]
            found = attribute(row, checkpoint, step, due, self._beneath(row, due))
            work = tasks(self._evidence, row.namespace, checkpoint, due, found, self._inner)
        return _frame(self._evidence, row, checkpoint, due, work)

    def _inner(self, row: Row) -> Frame:
        try:
            checkpoint = load(row)
            self.times.append(_time(checkpoint.at))
            return self.frame(row, checkpoint)
        except _UNDECODABLE as error:
            self._evidence.note(error)
            return Frame(HIDDEN, encoding=self._evidence.encoding(row))

    def _beneath(self, row: Row, due: Schedule) -> list[Child]:
        children = self._children.get(row.namespace, [])
        if not self._remembered:
            return children
        nodes = due.due | {node for node, _ in due.sends}
        remembered = self._remembered[tuple(level.name for level in layout.segments(row.namespace))]
        return [child for child in remembered if child[0][0].name in nodes] + children


def _frame(
    evidence: RowEvidence,
    row: Row,
    checkpoint: Checkpoint,
    due: Schedule,
    work: tuple[Task, ...] | Hidden = (),
) -> Frame:
    deferred: frozenset[str] | Hidden = frozenset(due.deferred)
    for channel, reason in due.unreadable.items():
        evidence.note(reason)
        deferred = deferred if channel == layout.SENDS else HIDDEN
    channels, unseen = _versions(checkpoint) if evidence.needs.versions else (HIDDEN, HIDDEN)
    return Frame(
        work,
        _values(evidence, row, checkpoint),
        due.barriers,
        deferred,
        channels,
        unseen,
        _nodes(tuple(checkpoint.seen)),
        after=checkpoint.after,
        bare_answer=any(
            write.task == layout.COMMAND_TASK and write.channel == layout.RESUME
            for write in row.writes
        ),
        encoding=evidence.encoding(row, checkpoint),
    )


def _values(evidence: RowEvidence, row: Row, checkpoint: Checkpoint) -> dict[str, object]:
    needs, stored, metadata = evidence.needs, checkpoint.values, mapping(row.metadata)
    if not needs.every_key and not needs.keys:
        return {}
    asked = filter(layout.is_state, stored) if needs.every_key else needs.keys & stored.keys()
    values = {key: evidence.value(stored[key]) for key in asked}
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


def _names(keys: Iterable[object]) -> frozenset[str]:
    return frozenset([key if type(key) is str else codec.name(key) for key in keys])


@lru_cache(4096)
def _nodes(seen: tuple[object, ...]) -> frozenset[str]:
    """Threads that ran alike share one set, whose hash is then worked out once."""
    return _names(seen) - layout.NOT_NODES


def _versions(checkpoint: Checkpoint) -> tuple[frozenset[str], frozenset[str]]:
    seen, versions = checkpoint.seen.get(layout.INTERRUPT, {}), checkpoint.versions
    unseen = {name: v for name, v in versions.items() if name not in seen or v > seen[name]}
    return _names(versions), _names(unseen)
