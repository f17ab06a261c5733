"""Where a thread stands in the base graph, without its values.

What a store hides is inferred here, from the thread's history and the base graph.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from lgcompat_rules.model.shape import EVERY_NODE, START
from lgcompat_rules.model.thread import HIDDEN, Frame, Task
from lgcompat_rules.simulate.graph_index import GraphIndex

# From the root frame down: a task's index, the positions of its `@task` calls, then a subgraph's.
Address = tuple[tuple[int, tuple[int, ...], int], ...]
Barriers = Mapping[str, frozenset[str]]


@dataclass(frozen=True, eq=False)
class Work:
    """A task of the open superstep, or a `@task` call that one made."""

    node: str
    state: str
    sent: bool
    index: int  # among the frame's tasks; -1 if only the base graph's edges show it
    answers: int | None  # None when hidden, like the rest
    calls: Mapping[int, Work] | None
    inner: Mapping[int, Position] | None

    @property
    def open(self) -> bool:
        return self.state != "finished"

    def call(self, slot: tuple[int, ...]) -> Work | None:
        work: Work | None = self
        for position in slot:
            work = work.calls.get(position) if work and work.calls else None
        return work

    def positions(self) -> Iterator[Position]:
        yield from (self.inner or {}).values()
        for call in (self.calls or {}).values():
            yield from call.positions()


@dataclass(frozen=True, eq=False)
class Position:
    """Threads that stand alike share one of these, so it serves as a key."""

    graph: GraphIndex
    address: Address
    works: tuple[Work, ...] = ()
    shown: bool = True  # false when the store hides the tasks themselves
    barriers: Barriers = field(default_factory=dict)  # as committed
    arrivals: Barriers = field(default_factory=dict)  # from finished tasks, not yet committed
    queued: frozenset[str] = frozenset()  # deferred, or chosen by a finished task
    maybe_queued: frozenset[str] = frozenset()  # by a router whose choice is hidden
    waits_known: bool = True  # false when barriers and deferred nodes are anyone's guess
    ran: frozenset[str] | None = None
    twins: tuple[GraphIndex, ...] = ()  # other subgraphs that it may just as well be a run of

    @property
    def finished(self) -> bool:
        return self.shown and not self.works

    def frame(self, root: Frame) -> Frame:
        for index, slot, position in self.address:
            task = task_at(root, index, slot)
            assert task.subgraphs is not HIDDEN
            root = task.subgraphs[position]
        return root

    def family(self) -> Iterator[Position]:
        yield self
        for work in self.works:
            for position in work.positions() if work.open else ():
                yield from position.family()

    def at_breakpoint(self, per_run: frozenset[str]) -> bool:
        graph, due = self.graph, {work.node for work in self.works}
        after = graph.shape.interrupt_after
        stops = graph.breakpoints.union(per_run, *(graph.successors.get(n, ()) for n in after))
        untouched = all(work.state == "due" for work in self.works)
        return bool(due) and untouched and (EVERY_NODE in after | per_run or bool(due & stops))

    def joined(self, node: str) -> list[str]:
        """The full barriers that have made this node due."""
        joins = self.graph.joins_into.get(node, ())
        return [j.channel for j in joins if self.barriers.get(j.channel) == frozenset(j.sources)]


def task_at(frame: Frame, index: int, slot: tuple[int, ...] = ()) -> Task:
    if frame.tasks is HIDDEN or index < 0:
        return Task("")
    task = frame.tasks[index]
    for position in slot:
        task = Task("") if task.calls is HIDDEN else task.calls.get(position, Task(""))
    return task


def signature(frame: Frame) -> Hashable:
    """All that `position_of` depends on."""
    tasks = frame.tasks if frame.tasks is HIDDEN else tuple(map(_task_signature, frame.tasks))
    barriers = frame.barriers if frame.barriers is HIDDEN else tuple(frame.barriers.items())
    return tasks, barriers, frame.deferred, frame.ran, frame.history, frame.after


def _task_signature(task: Task) -> Hashable:
    calls, frames = task.calls, task.subgraphs
    return (
        task.node,
        task.state,
        task.sent,
        task.triggers,
        -1 if task.answers is HIDDEN else len(task.answers),
        None if calls is HIDDEN else tuple((i, _task_signature(t)) for i, t in calls.items()),
        None if frames is HIDDEN else tuple((i, signature(f)) for i, f in frames.items()),
    )


def names_in(frame: Frame) -> frozenset[str]:
    """The nodes that a frame shows, as it spells them."""
    names = set(frame.after)
    names.update(() if frame.tasks is HIDDEN else (task.node for task in frame.tasks))
    names.update(() if frame.ran is HIDDEN else frame.ran)
    names.update(() if frame.history is HIDDEN else (n for step in frame.history for n in step))
    return frozenset(names - {START, "__interrupt__", "__input__", ""})


def position_of(frame: Frame, graph: GraphIndex, address: Address = ()) -> Position:
    ran = _ran(frame, graph)
    if frame.tasks is HIDDEN:
        return Position(graph, address, shown=False, waits_known=False, ran=ran)
    works = [
        _work(task, _name(task.node, graph), index, (), graph, address)
        for index, task in enumerate(frame.tasks)
    ]
    due = {target for source in frame.after for target in graph.edges.get(source, ())}
    works += [Work(n, "due", False, -1, 0, {}, {}) for n in sorted(due - {w.node for w in works})]
    barriers, deferred, maybe, known = _waits(frame, graph)
    arrivals: dict[str, frozenset[str]] = {}
    for work in works:
        if not work.open and work.node in graph.summaries:
            chosen, perhaps, joins = _chosen(task_at(frame, work.index), work.node, graph)
            deferred, maybe = deferred | chosen, maybe | perhaps
            arrivals |= {join: arrivals.get(join, frozenset()) | {work.node} for join in joins}
    queued = deferred - {work.node for work in works if work.open and _defers(work.node, graph)}
    return Position(
        graph, address, tuple(works), True, barriers, arrivals, queued, maybe, known, ran
    )


def _defers(node: str, graph: GraphIndex) -> bool:
    return node in graph.shape.nodes and graph.shape.nodes[node].defer


def _name(spelt: str, graph: GraphIndex) -> str:
    if spelt == START and graph.shape.kind == "entrypoint":
        return next(iter(graph.shape.nodes))
    return graph.names.get(spelt, spelt)


def _ran(frame: Frame, graph: GraphIndex) -> frozenset[str] | None:
    if frame.ran is not HIDDEN:
        return frozenset(graph.names.get(node, node) for node in frame.ran)
    if frame.history is not HIDDEN:
        return frozenset(graph.names.get(node, node) for step in frame.history for node in step)
    return None


def _work(
    task: Task, node: str, index: int, slot: tuple[int, ...], graph: GraphIndex, address: Address
) -> Work:
    calls = inner = None
    if task.calls is not HIDDEN:
        calls = {
            i: _work(t, node, index, (*slot, i), graph, address) for i, t in task.calls.items()
        }
    if task.subgraphs is not HIDDEN:
        inner = {}
        for i, frame in task.subgraphs.items():
            likeliest, *twins = _fitting(frame, i, node, graph)
            position = position_of(frame, likeliest, (*address, (index, slot, i)))
            inner[i] = replace(position, twins=tuple(twins))
    answers = None if task.answers is HIDDEN else len(task.answers)
    return Work(node, task.state, task.sent, index, answers, calls, inner)


def _fitting(frame: Frame, position: int, node: str, graph: GraphIndex) -> list[GraphIndex]:
    """The node's subgraphs that a frame can belong to: by its names, then by call order."""
    names, subgraphs = names_in(frame), graph.subgraphs(node)
    fits = [len(names & (inner.names.keys() | inner.shape.nodes.keys())) for inner in subgraphs]
    best = [inner for inner, fit in zip(subgraphs, fits, strict=True) if fit == max(fits)]
    if len(best) > 1 and (called := graph.summaries[node].subgraph_at(position)):
        return [graph.inner(called)] if graph.inner(called) in best else best
    return best or [graph.unseen]


def _chosen(
    task: Task, node: str, graph: GraphIndex
) -> tuple[frozenset[str], frozenset[str], list[str]]:
    """What a finished task has triggered, what it may have, and the joins that it has reached."""
    if task.triggers is HIDDEN:
        joins = [join.channel for join in graph.joins_from.get(node, ())]
        return frozenset(graph.edges.get(node, ())), graph.routed(node), joins
    spelt = [t.removeprefix("branch:to:").removeprefix("send:") for t in task.triggers]
    joins = [name for name in spelt if name.startswith("join:")]
    return frozenset(_name(name, graph) for name in spelt if name not in joins), frozenset(), joins


def _waits(
    frame: Frame, graph: GraphIndex
) -> tuple[Barriers, frozenset[str], frozenset[str], bool]:
    """The barriers, the deferred nodes that wait, those that may, and whether that is known."""
    if frame.barriers is not HIDDEN and frame.deferred is not HIDDEN:
        shown = {name: seen for name, seen in frame.barriers.items() if seen is not HIDDEN}
        deferred = frozenset(_name(node, graph) for node in frame.deferred)
        return shown, deferred, frozenset(), len(shown) == len(frame.barriers)
    if frame.history is HIDDEN:
        return {}, frozenset(), frozenset(), not graph.has_waits
    barriers: dict[str, frozenset[str]] = {}
    waiting: set[str] = set()
    maybe: set[str] = set()
    for step in frame.history:
        nodes = {graph.names.get(node, node) for node in step} & graph.summaries.keys()
        waiting, maybe = (set(), set()) if START in nodes else (waiting - nodes, maybe - nodes)
        for join in (join for node in nodes for join in graph.joins_into.get(node, ())):
            if barriers.get(join.channel) == frozenset(join.sources):
                del barriers[join.channel]
        for node in nodes:
            waiting.update(n for n in graph.edges.get(node, ()) if _defers(n, graph))
            maybe.update(n for n in graph.routed(node) if _defers(n, graph))
            for join in graph.joins_from.get(node, ()):
                barriers[join.channel] = barriers.get(join.channel, frozenset()) | {node}
    return barriers, frozenset(waiting), frozenset(maybe if frame.tasks else ()), True
