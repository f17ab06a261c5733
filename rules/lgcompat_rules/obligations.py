"""All that one change to a repository does to one graph, ready to judge its threads."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_

from lgcompat_rules.catalog import RULES
from lgcompat_rules.change import Change, Harm
from lgcompat_rules.context import ForecastCache, ThreadContext
from lgcompat_rules.diff.sharing import SharedCode
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import EFFECTS
from lgcompat_rules.model.shape import Graph, Reading, Shape
from lgcompat_rules.model.thread import Needs, Thread
from lgcompat_rules.rules.graph_removed import removal
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.tool_calls import needs_for_calls

_NOTHING = Shape("graph", {}, {})


@dataclass(frozen=True, eq=False)
class Concern:
    """A change, with the rule that found it and where."""

    rule: str
    change: Change
    transition: Transition

    @property
    def id(self) -> str:
        where = (self.transition.graph, *self.transition.path, self.change.subject)
        return f"{self.rule}:{'/'.join(where)}"


Harms = list[tuple[Concern, Harm]]


@dataclass(frozen=True)
class GraphDiff:
    transition: Transition
    concerns: Sequence[Concern]

    @cached_property
    def needs(self) -> Needs:
        needs = [concern.change.needs for concern in self.concerns]
        # Which of several inner agents a thread is in shows only in the tools that it calls.
        inner = (c.transition.base for c in self.concerns if c.transition.path)
        # Which of several subgraphs a node has called may show in the values that it tests.
        if any(concern.transition.path for concern in self.concerns):
            summaries = (
                s for graph in self.transition.base.family() for s in graph.summaries.values()
            )
            needs += [Needs(keys=summary.tested) for summary in summaries if summary.subgraphs[1:]]
        return reduce(or_, [*needs, *(needs_for_calls(p) for p in inner if p.tools)], Needs())

    @cached_property
    def _known(self) -> ForecastCache:
        return ForecastCache(self.transition, self.needs)

    @cached_property
    def _for_finished(self) -> list[Concern]:
        return [c for c in self.concerns if c.change.needs.finished or c.change.reroutes_finished]

    def settled(self, thread: Thread) -> Thread:
        """A checkpoint does not tell a breakpoint from a running node, but the graph does."""
        if thread.state != "running":
            return thread
        position = self._known.position(thread.root)
        if position.finished and thread.root.after:
            return replace(thread, state="finished")
        at_rest = any(inner.at_breakpoint(thread.breakpoints) for inner in position.family())
        return replace(thread, state="paused") if at_rest else thread

    def waits_at(self, thread: Thread) -> set[str]:
        return {work.node for work in self._known.position(thread.root).works if work.open}

    def harms(self, thread: Thread, waived: Set[Concern]) -> Harms:
        """What people have `waived` must not hide a further harm that they have not seen."""
        finished = thread.state == "finished"
        context = ThreadContext(thread, self._known)
        found: Harms = []
        for concern in self._for_finished if finished else self.concerns:
            if thread.stranded and not concern.change.incidental:
                continue
            if concern.change.fallback and any(_explains(*known, waived) for known in found):
                continue
            harms = _judged(concern, context)
            if harms:
                harm = harms[0] if len(harms) == 1 else min(harms, key=_gravity)
                if not (concern.change.fallback and found and not harm.blocks):
                    found.append((concern, harm))
        return found


def _judged(concern: Concern, context: ThreadContext) -> list[Harm]:
    """What the store hides is never taken to be absent, whether or not a rule thinks of that."""
    change, effect = concern.change, RULES[concern.rule].effect
    harms = list(change.judge(context))
    at_stake = change.needs.finished or not context.position.finished
    if effect and change.may_block and at_stake and not change.incidental:
        harms += [Harm(effect, certain=False)] * context.hides(concern.transition)
    return harms


def _explains(concern: Concern, harm: Harm, waived: Set[Concern]) -> bool:
    if concern in waived and concern.rule != "node-removed":  # after which nothing more runs
        return False
    return harm.blocks and harm.certain and harm.weight == "full"


def _gravity(harm: Harm) -> tuple[bool, bool, bool, int]:
    return not harm.blocks, harm.weight == "minor", not harm.certain, EFFECTS.index(harm.effect)


def diffs(
    base: Reading,
    head: Reading,
    breakpoints: Mapping[str, frozenset[str]] | None = None,
    rules: Container[str] = RULES,
) -> Iterator[GraphDiff]:
    """One for each graph of base that could be read, and that head has lost or could be read in.

    `breakpoints` are those that a graph's runs bring along, by its id.
    """
    added = {name: graph for name, graph in head.graphs.items() if name not in base.graphs}
    shared = SharedCode()
    for name, before in base.graphs.items():
        after = head.graphs.get(name)
        shapes = before.shape, _NOTHING if after is None else after.shape
        if after is None and not isinstance(before.shape, Shape):
            shapes = _NOTHING, _NOTHING
        if not isinstance(shapes[0], Shape) or not isinstance(shapes[1], Shape):
            continue
        shapes = shared.pair(shapes[0], shapes[1])
        stops = (breakpoints or {}).get(name, frozenset())
        graphs = _graph(shapes[0], before, stops), _graph(shapes[1], after or before, stops)
        langgraph = (after or before).libraries.get("langgraph", "")
        runtimes = before.runtime, (after or before).runtime
        transition = Transition(
            name, *graphs, (), (), _upgrades(before, after), langgraph, runtimes
        )
        same_runtime = not transition.upgrades and runtimes[0] == runtimes[1]
        if after is None:
            yield GraphDiff(
                transition, [Concern("graph-removed", removal(before, added), transition)]
            )
        elif (shapes[0], before.classes) == (shapes[1], after.classes) and same_runtime:
            yield GraphDiff(transition, ())
        else:
            yield GraphDiff(transition, _concerns(transition, rules))


def _graph(shape: Shape, graph: Graph, stops: frozenset[str]) -> GraphIndex:
    return GraphIndex(
        replace(shape, interrupt_before=shape.interrupt_before | stops), graph.classes
    )


def _upgrades(before: Graph, after: Graph | None) -> tuple[tuple[str, str, str], ...]:
    old, new = before.libraries, after.libraries if after else before.libraries
    return tuple(
        (name, old.get(name, "unlocked"), new.get(name, "unlocked"))
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    )


def _concerns(root: Transition, rules: Container[str]) -> list[Concern]:
    found = [
        Concern(rule.name, change, transition)
        for transition in root.family()
        for rule in RULES.values()
        for change in (rule.changes(transition) if rule.changes and rule.name in rules else ())
    ]
    causes = [concern.change for concern in found if not concern.change.incidental]
    if not causes:
        return []
    if not any(change.may_block for change in causes):
        found = [concern for concern in found if not concern.change.may_block]
    return sorted(found, key=lambda concern: concern.change.fallback)
