"""The tasks of one frame: what is due, joined with what each has written."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, Literal

from lgcompat.deployments import layout, limits
from lgcompat.deployments.checkpoints import codec
from lgcompat.deployments.checkpoints.attribution import Attribution, TaskRecord
from lgcompat.deployments.checkpoints.checkpoint import Checkpoint, Row, modern_name
from lgcompat.deployments.checkpoints.codec import Undecodable
from lgcompat.deployments.checkpoints.evidence import RowEvidence
from lgcompat.deployments.checkpoints.schedule import Schedule
from lgcompat.deployments.layout import Address
from lgcompat_rules.model.thread import HIDDEN, Frame, Hidden, Task

ReadFrame = Callable[[Row], Frame]


def tasks(
    evidence: RowEvidence,
    namespace: str,
    checkpoint: Checkpoint,
    due: Schedule,
    found: Attribution,
    frame: ReadFrame,
) -> tuple[Task, ...] | Hidden:
    nodes = due.due | {address[0] for address in found.records if isinstance(address[0], str)}
    # An entrypoint is triggered by `__start__`, and only its writes tell its name.
    if layout.START in nodes and len(nodes) == 2 and (layout.START,) not in found.records:
        nodes.remove(layout.START)
    if any(
        channel == layout.SENDS or layout.target(channel) not in nodes for channel in due.unreadable
    ):
        return HIDDEN
    silent = any((place,) not in found.records for place in (*nodes, *range(len(due.sends))))
    if silent and any(r.finished and not r.control(layout.RETURN) for r in found.strays):
        return HIDDEN  # one of the tasks has finished, and nothing says which

    work = _Work(evidence, namespace, checkpoint, found, frame)
    return (
        *(work.task((node,), node) for node in sorted(nodes)),
        *(work.task((index,), *send) for index, send in enumerate(due.sends)),
    )


class _Work:
    def __init__(
        self,
        evidence: RowEvidence,
        namespace: str,
        checkpoint: Checkpoint,
        found: Attribution,
        frame: ReadFrame,
    ) -> None:
        self._evidence, self._namespace, self._found = evidence, namespace, found
        self._frame = frame
        self._signed = checkpoint.format <= 2
        self._calls: defaultdict[Address, set[int]] = defaultdict(set)
        for address in found.records:
            if len(address) > limits.NESTING:
                raise Undecodable(f"nested more than {limits.NESTING} tasks deep")
            for depth in range(1, len(address)):
                self._calls[address[:depth]].add(int(address[depth]))

    def task(self, address: Address, node: str = "", payload: object = HIDDEN) -> Task:
        record = self._found.records.get(address) or TaskRecord()
        sent = len(address) == 1 and isinstance(address[0], int)
        calls = {n: self.task((*address, n)) for n in sorted(self._calls.get(address, ()))}
        # A finished task never enters its subgraphs again.
        runs = {} if record.finished else record.subgraphs
        subgraphs = {n: self._frame(row) for n, row in sorted(runs.items())}
        unplaced = not record.finished and bool(self._found.strays)
        answers = HIDDEN if unplaced and not record.writes else self._answers(record)
        inner = _inner_states(calls, subgraphs)
        state = self._state(record, node, answers, inner)
        asks = state == "paused" and not inner - {"failed"}
        return Task(
            node,
            state,
            sent,
            self._evidence.exchanged(payload) if sent else HIDDEN,
            self._question(record) if asks else HIDDEN,
            answers,
            self._writes(record, node),
            self._triggers(record),
            self._evidence.exchanged(record.control(layout.RETURN) or HIDDEN),
            HIDDEN if unplaced else calls,
            HIDDEN if self._found.stray_subgraphs and not record.finished else subgraphs,
        )

    def _state(
        self, record: TaskRecord, node: str, answers: tuple[object, ...] | Hidden, inner: set[str]
    ) -> Literal["due", "paused", "failed", "finished"]:
        if record.finished:
            return "finished"
        asked, failed = record.control(layout.INTERRUPT), record.control(layout.ERROR)
        if not (asked and failed):
            return "paused" if asked else "failed" if failed else "due"
        # Neither write clears the other. The question is the newer if it has no answer yet.
        if inner or answers is HIDDEN:
            return "paused" if "paused" in inner else "failed"
        waiting = layout.interrupt_id(self._namespace, node, record.id, len(answers))
        unanswered = any(raised.get("id") == waiting for raised in self._interrupts(record))
        return "paused" if unanswered or (not node and not answers) else "failed"

    def _interrupts(self, record: TaskRecord) -> list[Mapping[str, Any]]:
        try:
            return record.interrupts()
        except Undecodable as reason:
            self._evidence.note(reason)
            return []

    def _question(self, record: TaskRecord) -> object:
        raised = self._interrupts(record) if self._evidence.needs.exchanges else []
        return raised[0]["value"] if raised else HIDDEN

    def _answers(self, record: TaskRecord) -> tuple[object, ...] | Hidden:
        stored = record.control(layout.RESUME)
        try:
            return tuple(map(self._evidence.exchanged, codec.items(stored or [])))
        except Undecodable as reason:
            self._evidence.note(reason)
            return HIDDEN

    def _writes(self, record: TaskRecord, node: str) -> dict[str, object]:
        return {
            key: self._evidence.value(stored) if self._evidence.asked(key) else HIDDEN
            for _, _, key, stored in record.writes
            if layout.is_state(key) and not (self._signed and key == node)
        }

    def _triggers(self, record: TaskRecord) -> frozenset[str] | Hidden:
        try:
            return frozenset(
                f"send:{codec.send(stored)[0]}" if channel == layout.SENDS else modern_name(channel)
                for _, _, channel, stored in record.writes
                if channel.startswith(layout.ROUTING)
            )
        except Undecodable as reason:
            self._evidence.note(reason)
            return HIDDEN


def _inner_states(calls: Mapping[int, Task], subgraphs: Mapping[int, Frame]) -> set[str]:
    states: set[str] = {call.state for call in calls.values()}
    for frame in subgraphs.values():
        states |= {"due"} if frame.tasks is HIDDEN else {task.state for task in frame.tasks}
    return states - {"finished"}
