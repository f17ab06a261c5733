"""Finds the checkpoints that a thread would resume from, and where each goes under head."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lgcompat.migrate.inside.channels import ChannelMap, Section
from lgcompat.migrate.inside.graphs import SENDS, TRIGGER, Wiring, best_fit
from lgcompat.migrate.inside.packing import Extension, Unmovable, name_in, unpack
from lgcompat.migrate.inside.stored import Head, StoredThread, next_id
from lgcompat.migrate.inside.tasks import StoredTask, Superstep

INTERRUPT, RESUME, RETURN = "__interrupt__", "__resume__", "__return__"
CONTROL = (INTERRUPT, RESUME, "__error__", "__error_source_node__")
COMMAND_TASK = "00000000-0000-0000-0000-000000000000"  # writes what a `Command` input asks for


@dataclass(frozen=True)
class GraphPair:
    """Both versions of one graph, and the plan for it."""

    base: Sequence[Wiring]  # as `graphs.describe` gives them
    head: Sequence[Wiring]
    sections: Mapping[tuple[str, ...], Section]  # by the path of nodes, as base names them
    blank: Section
    task_names: Sequence[str]  # base's
    breakpoints: bool  # its callers set some


@dataclass
class LiveFrame:
    old: Head
    namespace: str  # under head
    path: tuple[str, ...]
    channels: ChannelMap
    graph: int  # among base's
    tasks: dict[str, tuple[StoredTask, StoredTask]] = field(default_factory=dict)  # old id first
    rekeyed: bool = False  # head would look for a task's rows under another id

    @property
    def id(self) -> str:
        return next_id(self.old.id)

    @property
    def unstored(self) -> list[str]:
        """The keys that base rebuilds from the thread's history, as a DeltaChannel does."""
        old = self.old
        return [k for k in old.versions if self.channels.base.replays(k) and k not in old.values]

    def finished(self, task: str) -> bool:
        return any(w["task"] == task and w["channel"] not in CONTROL for w in self.old.writes)


class AlreadyFits(Exception):
    """Its pending writes are those of head's tasks."""


def live_frames(thread: StoredThread, change: GraphPair) -> Iterator[LiveFrame]:
    section = change.sections.get((), change.blank)
    root = LiveFrame(
        thread.head(""), "", (), ChannelMap(change.base[0], change.head[0], section), 0
    )
    known = root.channels.base.channels.keys() | root.channels.head.channels.keys()
    if 2 * len(known.intersection(root.old.versions)) < len(root.old.versions):
        raise Unmovable("foreign")
    yield from _with_subgraphs(root, thread, change)
    # Under `checkpointer=True` a subgraph has one namespace for all its runs, with no id in it.
    for namespace in (each for each in thread.namespaces if each and ":" not in each):
        if frame := _memory(namespace, root, thread, change):
            yield from _with_subgraphs(frame, thread, change)


def _with_subgraphs(
    frame: LiveFrame, thread: StoredThread, change: GraphPair
) -> Iterator[LiveFrame]:
    _match_tasks(frame, thread, change)
    yield frame
    for old, new in frame.tasks.values():
        for namespace in () if frame.finished(old.id) else thread.namespaces:
            run = namespace.removeprefix(old.namespace)  # "|1" for a task's second subgraph
            if run != namespace and (not run or run[1:].isdecimal()):
                inner = _inner(frame, old.node, thread.head(namespace), new.namespace + run, change)
                yield from _with_subgraphs(inner, thread, change)


def _inner(outer: LiveFrame, node: str, old: Head, namespace: str, change: GraphPair) -> LiveFrame:
    path, around = (*outer.path, node), outer.channels
    section = change.sections.get(path, change.blank)
    graph = best_fit(change.base, around.base.subgraphs.get(node, ()), old.versions)
    # By all that base has, since the few channels of one checkpoint can fit several graphs.
    base = change.base[graph]
    names = {section["keys"].get(channel) or channel for channel in base.channels}
    names |= {f"{TRIGGER}{new}" for new in section["nodes"].values()}
    likely = around.head.subgraphs.get(around.node(node) or "", ())
    head = change.head[best_fit(change.head, likely, names)]
    return LiveFrame(old, namespace, path, ChannelMap(base, head, section), graph)


def _memory(
    namespace: str, root: LiveFrame, thread: StoredThread, change: GraphPair
) -> LiveFrame | None:
    """None if base no longer has the node."""
    frame, old, parts = root, thread.head(namespace), list[str]()
    for label in namespace.split("|"):
        if label.isdecimal():
            parts.append(label)
            continue
        node = frame.channels.base.node(label)
        if node not in frame.channels.base.labels:
            return None
        parts.append(frame.channels.head.labels[frame.channels.required_node(node)])
        frame = _inner(frame, node, old, "|".join(parts), change)
    frame.namespace = "|".join(parts)
    if frame.namespace != namespace and frame.namespace in thread.namespaces:
        if thread.head(frame.namespace).id > old.id:
            return None  # it has been copied there before
        raise Unmovable("memory", frame.path[-1])
    return frame


def _match_tasks(frame: LiveFrame, thread: StoredThread, change: GraphPair) -> None:
    old, channels = frame.old, frame.channels
    before = Superstep(channels.base, old.namespace, old.id, old.metadata.get("step", -1) + 1)
    ids = {write["task"] for write in old.writes} - {COMMAND_TASK}
    found = _tasks(before, old, change.task_names, ids, thread)
    if ids - found.keys():
        names = [*change.task_names, *filter(None, channels.section["tasks"].values())]
        if ids <= _tasks(replace(before, graph=channels.head), old, names, ids, thread).keys():
            raise AlreadyFits
        raise Unmovable("writes")
    unmoved = replace(before, graph=channels.head)
    after = replace(unmoved, namespace=frame.namespace, checkpoint=frame.id)
    for task in found.values():
        frame.tasks[task.id] = task, _counterpart(task, after, channels)
        frame.rekeyed |= _counterpart(task, unmoved, channels).namespace != task.namespace


def _tasks(
    step: Superstep, old: Head, names: Sequence[str], ids: set[str], thread: StoredThread
) -> dict[str, StoredTask]:
    """Those that have a write, a subgraph's run, or a call with either."""
    outer = [step.pulled(node) for node in step.graph.labels]
    for index, packet in enumerate(sends(old)):
        stored = packet.content[0]
        node = name_in(stored)
        label = step.graph.labels.get(node, node) if isinstance(stored, Extension) else node
        outer += [step.sent(index, node, label)] if node in step.graph.labels else []
    spaces = (part for namespace in thread.namespaces for part in namespace.split("|"))
    wanted = ids | {part.rpartition(":")[2] for part in spaces}
    found = {task.id: task for task in outer if task.id in wanted}
    if left := ids - found.keys():
        callers = [*found.values(), *(task for task in outer if task.id not in found)]
        found |= {call.id: call for call in step.calls(callers, names, left)}
    return found


def _counterpart(task: StoredTask, step: Superstep, channels: ChannelMap) -> StoredTask:
    if task.caller and task.index is not None:
        if (name := channels.section["tasks"].get(task.name, task.name)) is None:
            raise Unmovable("open", task.name)
        return step.called(_counterpart(task.caller, step, channels), task.index, name)
    node = channels.required_node(task.name)
    if task.index is None:
        return step.pulled(node)
    spelt = task.namespace.rpartition("|")[2].rpartition(":")[0]
    return step.sent(task.index, node, spelt if node == task.name else node)


def sends(head: Head) -> list[Any]:
    return list(unpack(head.values[SENDS]) or ()) if SENDS in head.values else []
