from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import EVERY_NODE, START
from lgcompat_rules.model.thread import HIDDEN, Frame, Needs
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.position import Position

_TRIGGER = "branch:to:"
_LANGGRAPH_OWN = ("__", "start:")


def changes(transition: Transition) -> Iterator[Change]:
    base, head = transition.base, transition.head
    gone = sorted(transition.gone_channels)
    added = sorted(n for n in head.breakpoints if transition.origins.get(n) not in base.breakpoints)
    if not gone and not added:
        return
    # A run can bring its own breakpoints, so a graph without any is asked about too.
    declared = bool(head.breakpoints or transition.doubts("breakpoints"))
    subject = gone[0].removeprefix(_TRIGGER) if gone else added[0]
    stops = ", ".join(map(quoted, sorted(head.breakpoints))) or "a run's breakpoints"
    if gone:
        names = ", ".join(quoted(channel.removeprefix(_TRIGGER)) for channel in gone[:5])
        message = f"{names} left a graph that stops before {stops}."
        fix = f"Keep {names} declared, or replace `interrupt_before` with `interrupt()`."
    else:
        message = f"The graph now stops before {quoted(subject)}."
        fix = "Use `interrupt()` in the node, or declare again the keys and nodes that are gone."
    yield Change(
        subject=subject,
        message=message,
        consequence="A thread that still stores a name that is gone would pause there on every "
        "resume, for ever.",
        fix=fix,
        judge=partial(_judge, transition),
        place=next(
            (head.shape.nodes[n].place for n in sorted(head.breakpoints) if n in head.shape.nodes),
            head.shape.place,
        ),
        needs=Needs(
            finished=True,
            keys=transition.deciding_keys | (transition.gone_channels & base.shape.keys.keys()),
            versions=True,
        )
        if declared
        else Needs(),
        inflow=bool(gone) and declared,
        speculative=not gone or not head.breakpoints,
        may_block=declared,
    )


def _judge(transition: Transition, context: ThreadContext) -> Iterator[Harm]:
    base, head = transition.base, transition.head
    per_run = frozenset() if transition.path else context.thread.breakpoints
    guessed = bool(transition.doubts("breakpoints"))
    if not (per_run or guessed or head.breakpoints):
        return
    for position, frame in context.at(transition):
        surely, perhaps = _unseen(position, frame, per_run)
        # A resume marks as seen only the channels that the graph still has.
        stale = {c for c in surely | perhaps if _is_stale(c, head)}
        if not stale:
            continue
        futures = context.futures(transition, position)
        stuck_before = any(_is_stale(c, base) for c in surely)
        # A task that has finished is still part of the superstep that a resume stops before.
        now = {((work.node,), "") for work in position.works}
        if stuck_before and _stops(base, per_run, futures.base.may | now):
            continue
        if _stops(head, per_run, futures.head.may | now) or not position.shown:
            yield Harm("stuck", certain=position.shown and bool(stale & surely))
        elif guessed and any(work.state == "due" for work in position.works):
            yield Harm("stuck", certain=False)


def _is_stale(channel: str, graph: GraphIndex) -> bool:
    if channel in graph.channels or channel.startswith(_LANGGRAPH_OWN):
        return False
    # The oldest formats have a channel for each node, which LangGraph migrates while it exists.
    node = channel.rpartition(":")[2]
    migrated = not channel.startswith((_TRIGGER, "join:")) and node in graph.names
    return not migrated and (graph.shape.complete or channel.startswith("join:"))


def _stops(
    graph: GraphIndex, per_run: frozenset[str], side_effects: set[tuple[tuple[str, ...], str]]
) -> bool:
    stops = graph.shape.nodes.keys() if EVERY_NODE in per_run else graph.breakpoints | per_run
    return any(((node,), "") in side_effects for node in stops)


def _unseen(
    position: Position, frame: Frame, per_run: frozenset[str]
) -> tuple[frozenset[str], frozenset[str]]:
    """The channels that have surely changed since the last resume, and those that may have."""
    if frame.unseen is not HIDDEN:
        return frame.unseen, frozenset()
    graph = position.graph
    if frame.history is HIDDEN:
        return frozenset(), graph.channels
    steps = [[graph.names.get(node, node) for node in step] for step in frame.history]
    stops = graph.breakpoints | per_run

    def since(resumes: list[bool], sure: bool) -> frozenset[str]:
        start = max((index for index, resumed in enumerate(resumes) if resumed), default=0)
        nodes = {node for step in steps[start:] for node in step}
        due = {work.node for work in position.works} | position.queued
        return _changed(graph, frame, nodes, due, from_the_start=not any(resumes), sure=sure)

    def resumed(index: int, maybe: bool) -> bool:
        summaries = [graph.summaries[node] for node in steps[index] if node in graph.summaries]
        asks = [e for summary in summaries for e in summary.run.events if e.kind == "ask"]
        opaque = any(summary.subgraphs or summary.node.approvals for summary in summaries)
        after = index > 0 and not graph.shape.interrupt_after.isdisjoint(steps[index - 1])
        asked = any(maybe or not ask.guards for ask in asks) or (maybe and opaque)
        return after or asked or not stops.isdisjoint(steps[index])

    indexes = range(len(steps))
    surely = since([resumed(index, maybe=True) for index in indexes], sure=True)
    return surely, since([resumed(index, maybe=False) for index in indexes], sure=False)


def _changed(
    graph: GraphIndex, frame: Frame, ran: set[str], due: set[str], from_the_start: bool, sure: bool
) -> frozenset[str]:
    nodes = graph.shape.nodes
    spelt = (nodes[node].label if node in nodes else node for node in (ran | due) - {START})
    channels = {_TRIGGER + label for label in spelt}
    channels.update(join.channel for node in ran for join in graph.joins_from.get(node, ()))
    channels.update(join.channel for node in ran for join in graph.joins_into.get(node, ()))
    unsure = START in ran or any(
        graph.summaries[n].writes_unknown for n in ran & graph.summaries.keys()
    )
    for key in graph.shape.keys if frame.values is HIDDEN else frame.values:
        written = from_the_start or not ran.isdisjoint(graph.writers.get(key, ()))
        if (written and frame.values is not HIDDEN) or (not sure and (written or unsure)):
            channels.add(key)
    return frozenset(channels)


RULE = Rule(
    name="breakpoint-loop",
    summary="A key, node or join leaves a graph that uses `interrupt_before`.",
    breaks="LangGraph stops at a breakpoint whenever any stored channel has changed since the "
    "last resume, and a resume clears only the channels that the graph still has. One that is "
    "gone stays changed for ever, even if it is null or belongs to a node that the thread has "
    "passed, so the thread pauses again on every resume. Adding a breakpoint does the same to "
    "threads that carry something removed long ago.",
    example="""\
 class State(TypedDict):
     text: str
-    campaign: str

 graph = builder.compile(interrupt_before=["publish"])""",
    safe_way="Keep the key or node declared, even if nothing uses it, or pause with `interrupt()` "
    "instead of `interrupt_before`.",
    changes=changes,
    effect="stuck",
)
