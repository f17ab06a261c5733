"""Which task each pending write and each subgraph run belongs to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lgcompat.deployments import layout
from lgcompat.deployments.checkpoints import codec
from lgcompat.deployments.checkpoints.checkpoint import Checkpoint, PendingWrite, Row
from lgcompat.deployments.checkpoints.codec import Undecodable
from lgcompat.deployments.checkpoints.schedule import Schedule
from lgcompat.deployments.layout import Address, Segment


@dataclass(slots=True, repr=False)
class TaskRecord:
    """What one task has left behind."""

    id: str = ""
    writes: list[PendingWrite] = field(default_factory=list)
    subgraphs: dict[int, Row] = field(default_factory=dict)

    def control(self, channel: str) -> codec.Blob | None:
        return next((write.value for write in self.writes if write.channel == channel), None)

    @property
    def finished(self) -> bool:
        return any(write.channel not in layout.CONTROL for write in self.writes)

    def interrupts(self) -> list[Mapping[str, Any]]:
        stored = self.control(layout.INTERRUPT)
        raised = [] if stored is None else codec.decode(stored)
        listed = raised if isinstance(raised, list) else [raised]
        return [getattr(interrupt, "data", interrupt) for interrupt in listed]


@dataclass(slots=True, repr=False)
class Attribution:
    records: dict[Address, TaskRecord]
    strays: list[TaskRecord]  # whose task could not be told
    stray_subgraphs: bool = False


# A subgraph run, with the levels of its namespace beneath its parent's.
Child = tuple[Sequence[Segment], Row]


def attribute(
    row: Row, checkpoint: Checkpoint, step: int, due: Schedule, children: Sequence[Child]
) -> Attribution:
    by_id: defaultdict[str, list[PendingWrite]] = defaultdict(list)
    for write in row.writes:
        # An error handler's work counts as the failure of its node, whose name it depends on.
        if write.task != layout.COMMAND_TASK and layout.ERROR_HANDLER not in write.path:
            by_id[write.task].append(write)

    addresses = {task: layout.address(writes[0].path) for task, writes in by_id.items()}
    computed: dict[str, Address] = {}
    if children or None in addresses.values():
        computed = dict(_task_ids(row, checkpoint, step, due))

    found = Attribution({}, [])
    for task, writes in by_id.items():
        record = TaskRecord(task, writes)
        address = addresses[task] or computed.get(task) or _old_name(record, checkpoint)
        if address is None:
            found.strays.append(record)
        # Two ids at one address are the work of two versions of the code.
        elif address not in found.records or not record.finished:
            found.records[address] = record
    _adopt_the_only_stray(found, due, checkpoint)

    known = computed | {record.id: address for address, record in found.records.items()}
    for levels, child in children:
        if address := known.get(levels[-1].task) or _by_name(levels, due):
            record = found.records.setdefault(address, TaskRecord(levels[-1].task))
            record.subgraphs[levels[-1].position] = child
        else:
            found.stray_subgraphs = True
    return found


def _task_ids(
    row: Row, checkpoint: Checkpoint, step: int, due: Schedule
) -> Iterator[tuple[str, Address]]:
    """The ids that LangGraph gives the due tasks, unless one has a join that was never written."""
    place = checkpoint.format, row.id, row.namespace, step
    for index, (node, _) in enumerate(due.sends):
        yield layout.task_id(*place, node, (layout.PUSH, str(index))), (index,)
    joins = [channel for channel in checkpoint.versions if channel.startswith(layout.JOIN)]
    for node in due.due:
        triggers = [layout.TRIGGER + node, *(j for j in joins if layout.target(j) == node)]
        yield layout.task_id(*place, node, (layout.PULL, *sorted(triggers))), (node,)


def _old_name(record: TaskRecord, checkpoint: Checkpoint) -> Address | None:
    """In formats 1 and 2 a node signs its output, and an interrupt carries its namespace."""
    if checkpoint.format > 2 or record.control(layout.RETURN):
        return None
    for write in reversed(record.writes):
        with suppress(Undecodable):
            if write.channel not in layout.CONTROL and codec.unpack(write.value) == write.channel:
                return (write.channel,)
    with suppress(Undecodable):
        for interrupt in record.interrupts():
            for level in layout.segments("|".join(interrupt.get("ns") or ())):
                if level.task == record.id:
                    return (level.name,)
    return None


def _adopt_the_only_stray(found: Attribution, due: Schedule, checkpoint: Checkpoint) -> None:
    silent = [node for node in due.due if (node,) not in found.records]
    open_strays = [record for record in found.strays if not record.finished]
    if len(silent) == len(open_strays) == 1 and not checkpoint.after and not due.unreadable:
        found.records[(silent[0],)] = open_strays[0]
        found.strays.remove(open_strays[0])


def _by_name(levels: Sequence[Segment], due: Schedule) -> Address | None:
    if len(levels) > 1:  # within a `@task` that has written nothing, so its position is not known
        return None
    node = levels[0].name
    sent = [index for index, (target, _) in enumerate(due.sends) if target == node]
    if node in due.due or not sent:
        return (node,)
    return (sent[0],) if len(sent) == 1 else None
