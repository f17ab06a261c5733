"""One thread, seen against one graph's transition."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, TypeVar

from lgcompat_rules.diff.futures import Futures
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.body import RunGraph
from lgcompat_rules.model.thread import Frame, Needs, Thread
from lgcompat_rules.simulate.forecast import MAX_TASKS
from lgcompat_rules.simulate.given import FetchedParts
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.lens import Lens, Memo
from lgcompat_rules.simulate.position import Position, Work, position_of, signature
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.tool_calls import open_calls

MAX_POSITIONS = 10_000
# A forecast of this many tasks is always made. Larger ones share an allowance for the whole scan.
SMALL_FORECAST, ALLOWANCE = 1_000, 10 * MAX_TASKS

T = TypeVar("T")


class ForecastCache:
    """What has been worked out for earlier threads of one transition."""

    def __init__(self, root: Transition, needs: Needs) -> None:
        self.root = root
        self.keys = None if needs.every_key else needs.keys
        self.watched = frozenset(root.rereads)
        self.memo: Memo[Any] = Memo()
        self._positions: dict[Hashable, Position] = {}
        self._last: tuple[Frame, Position] | None = None
        self._allowance = ALLOWANCE

    def foresee(
        self, transition: Transition, position: Position, lens: Lens, evidence: FetchedParts
    ) -> Futures:
        budget = MAX_TASKS if self._allowance > 0 else SMALL_FORECAST
        futures = Futures(transition, position, budget, lens, evidence)
        self._allowance -= max(0, futures.cost - SMALL_FORECAST)
        return futures

    def position(self, frame: Frame) -> Position:
        if self._last and self._last[0] is frame:
            return self._last[1]
        key = signature(frame)
        position = self._positions.get(key)
        if position is None:
            position = position_of(frame, self.root.base)
            if len(self._positions) < MAX_POSITIONS:
                self._positions[key] = position
        self._last = frame, position
        return position


class ThreadContext:
    __slots__ = ("_futures", "_known", "position", "thread")

    def __init__(self, thread: Thread, known: ForecastCache) -> None:
        self.thread, self._known = thread, known
        self.position = known.position(thread.root)
        self._futures: dict[tuple[Transition, Position], Futures] = {}

    @property
    def root(self) -> Transition:
        return self._known.root

    @property
    def exhausted(self) -> bool:
        """Whether some rule has relied on a forecast that ran out of budget."""
        return not all(futures.whole for futures in self._futures.values())

    def at(self, transition: Transition) -> Iterator[tuple[Position, Frame]]:
        """The thread's saved runs of this graph or subgraph."""
        if not transition.path:
            yield self.position, self.thread.root
            return
        for position in self.position.family():
            if transition.base is position.graph or transition.base in position.twins:
                frame = position.frame(self.thread.root)
                if not position.twins or transition.base in self._candidates(position, frame):
                    yield position, frame

    def _candidates(self, position: Position, frame: Frame) -> list[GraphIndex]:
        """Of subgraphs with the same nodes, those that this can be a run of."""
        able = _able(position, frame)
        for outer in self.position.family():
            for work in outer.works:
                if position in work.positions():
                    called = self.recall((_called, work), partial(_called, outer, work))
                    return [graph for graph in able if graph in called] or able
        return able

    def hides(self, transition: Transition) -> bool:
        """Whether the store may hide tasks that the thread has in this graph or subgraph."""
        hidden = any(not position.shown for position, _ in self.at(transition))
        return hidden or self.may_be_within(transition)

    def may_be_within(self, transition: Transition) -> bool:
        """Whether the thread could have a run of this subgraph that the store does not show."""
        position = self.position
        if not transition.path or next(self.at(transition), None):
            return False
        if transition.base.shape.checkpointer is True:  # its state outlasts each call
            return position.ran is None or transition.path[0] in position.ran
        inside = [position]
        for node in transition.path:
            works = [w for p in inside for w in p.works if w.node == node and w.open]
            started = [w for w in works if w.state != "due" or self.thread.state != "paused"]
            if any(p.twins or not p.shown for p in inside) or any(w.inner is None for w in started):
                return True
            inside = [inner for work in works for inner in work.positions()]
        return False

    def recall(self, key: Hashable, work: Callable[[Lens, FetchedParts], T]) -> T:
        """The result of `work`, which may see the thread's data only through the lens."""
        evidence = FetchedParts(self._known.keys, self.thread.root.plain_json, self._known.watched)
        result: T = self._known.memo.recall(
            (key, evidence.plain_json), self.thread.root, lambda lens: work(lens, evidence)
        )
        return result

    def futures(
        self, transition: Transition | None = None, position: Position | None = None
    ) -> Futures:
        """Of the whole thread, or of one of its runs of a subgraph."""
        key = transition or self.root, position or self.position
        if key not in self._futures:
            self._futures[key] = self.recall(key, partial(self._known.foresee, *key))
        return self._futures[key]

    def futures_through(self) -> Iterator[Futures]:
        """Of the whole thread, and of each run that a tool has started, which that leaves out."""
        yield self.futures()
        for inner in self.root.family() if self.root.base.tools else ():
            if inner.outer and inner.outer.base.summaries[inner.path[-1]].node.tools:
                yield from (self.futures(inner, position) for position, _ in self.at(inner))


def _called(position: Position, work: Work, lens: Lens, evidence: FetchedParts) -> list[GraphIndex]:
    """The subgraphs that a task may call, given its input. Empty if that is not known."""
    graph = position.graph
    summary = graph.summaries[work.node]
    if summary.node.body is None or summary.node.tools:
        return []
    given = evidence.given(position, work, graph, work.node, evidence.state(position, graph))
    run = Run(lens).of(summary.node.body, given, evidence.previous(position))
    if not run.whole or any(event.kind == "unfollowed" for event in run.events):
        return []
    return [graph.inner(e.step.graph) for e in run.events if isinstance(e.step, RunGraph)]


def _able(position: Position, frame: Frame) -> list[GraphIndex]:
    """Agents all have the same nodes, but only some have the tools that a run has called."""
    graphs = [position.graph, *position.twins]
    called = {call.name for call in open_calls(frame, position.graph) or ()}
    return [graph for graph in graphs if called <= graph.tools] or graphs
