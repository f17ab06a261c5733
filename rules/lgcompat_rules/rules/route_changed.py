from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.futures import Futures
from lgcompat_rules.diff.moved_writes import MovedWrite, moved_writes
from lgcompat_rules.diff.slots import subgraph_call
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import START
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.simulate.events import Guards
from lgcompat_rules.simulate.graph_index import GraphIndex, SideEffect
from lgcompat_rules.simulate.node_summary import NodeSummary, label, node_names, state_keys
from lgcompat_rules.simulate.position import Position
from lgcompat_rules.simulate.values import ANSWER, ARGUMENTS, origin, sources


def changes(transition: Transition) -> Iterator[Change]:
    yield from _rerouting(transition)
    yield from (_moving(transition, moved) for moved in moved_writes(transition))


def _moving(transition: Transition, moved: MovedWrite) -> Change:
    def judge(context: ThreadContext) -> Iterator[Harm]:
        for position, _ in context.at(transition):
            if any(work.open and work.node in moved.between for work in position.works):
                yield Harm(moved.effect, certain=False)

    key, old, new = map(quoted, (moved.key, moved.old, moved.new))
    return Change(
        subject=moved.key,
        message=f"An update of {key} has moved from {old} to {new}.",
        consequence="A thread between the two would "
        + ("never get it." if moved.effect == "skipped" else "get it twice."),
        fix="Stamp a `flow_version` in the first node, and make the update in the old place for "
        "a thread that has no stamp.",
        judge=judge,
        place=transition.head.summaries[transition.renames.get(moved.new, moved.new)].node.place,
        inflow=True,
    )


def _rerouting(transition: Transition) -> Iterator[Change]:
    base, head = transition.base, transition.head
    pairs = [(old, new) for new, old in transition.origins.items()]
    rewired = [pair for pair in pairs if _is_rewired(transition, *pair)]
    decided = [pair for pair in pairs if _decides_otherwise(transition, *pair)]
    reworked = [pair for pair in pairs if _works_otherwise(transition, *pair)]
    if not (changed := rewired or decided or reworked):
        return
    old, new = changed[0]
    reordered = bool(transition.moved_side_effects) or any(
        _reorders(transition, *p) for p in rewired
    )
    unsettled = reordered or bool(decided)
    may_block = reordered or _may_fall_between(transition, decided)
    # In another order, a node may read a key before the node that writes it has run.
    read = state_keys(frozenset(path for s in head.summaries.values() for path in s.reads))
    unwritten = frozenset(k for k in read & head.writers.keys() if k != "messages" and unsettled)
    retested = [a for a, b in decided if _tests(base.summaries[a]) != _tests(head.summaries[b])]
    routers = head.summaries[new].routers
    edges = (edge.place for edge in head.shape.edges if edge.source == new and rewired)
    yield Change(
        subject=old,
        message=_message(transition, changed, rewired=bool(rewired)),
        consequence="A thread under way would go on by another route than the one it started on.",
        fix="To keep the old route for it, stamp a `flow_version` in the first node and "
        "branch on it, taking a missing stamp as the old version.",
        judge=partial(_judge, transition, retested, reordered),
        place=routers[0].place if routers else next(edges, head.summaries[new].node.place),
        needs=Needs(
            finished=may_block,
            keys=transition.deciding_keys | unwritten,
            exchanges=bool(base.sent_to) or any(_tests_answers(head, n) for _, n in changed),
            past=unsettled or base.has_waits,
        ),
        steps=(
            "Stamp `flow_version` in the first node, and keep the old route for the rest.",
            "Wait for the threads on the old route to finish.",
            "Remove the old route.",
        ),
        may_block=may_block,
        inflow=True,
        speculative=not (rewired and reordered),
        fallback=True,
        reroutes_finished=True,
    )


def _message(transition: Transition, changed: list[tuple[str, str]], rewired: bool) -> str:
    def names(nodes: frozenset[str]) -> str:
        return " or ".join(map(quoted, sorted(nodes))) or "the end"

    old, new = changed[0]
    name = "The start" if new == START else quoted(new)
    others = ", ".join(quoted(node) for _, node in changed[1:4]) + " and more" * (len(changed) > 4)
    before, after = transition.base.successors[old], transition.head.successors[new]
    if rewired and before != after:
        more = f" The edges from {others} change too." if others else ""
        return f"{name} now leads to {names(after)}; it led to {names(before)}.{more}"
    more = f" So has that of {others}." if others else ""
    what = "The first router" if new == START else f"The code of {name} or of its router"
    return f"{what} has changed.{more}"


def _next(graph: GraphIndex, node: str, name: Callable[[str], str | None]) -> frozenset[Hashable]:
    """A node's edges, by base's names, looking through nodes that `name` leaves out."""
    found: set[Hashable] = set()
    pending, seen = [(node, "edge")], {node}
    while pending:
        source, how = pending.pop()
        targets = [(target, how) for target in graph.edges.get(source, ())]
        targets += [(target, "route") for target in graph.routed(source)]
        targets += [(join.target, "join") for join in graph.joins_from.get(source, ())]
        for target, kind in targets:
            if known := name(target):
                found.add((known, kind))
            elif target not in seen and target in graph.summaries:
                seen.add(target)
                pending.append((target, kind))
    return frozenset(found)


def _is_rewired(transition: Transition, old: str, new: str) -> bool:
    """Leaves out removed nodes, which have their own rule, and new ones that do nothing."""
    head, origins = transition.head, transition.origins

    def in_head(node: str) -> str | None:
        acts = any(nodes[0] == node for nodes, _ in head.side_effects)
        return origins.get(node) or (node if acts else None)

    kept = set(origins.values())
    before = _next(transition.base, old, lambda node: node if node in kept else None)
    deferred = transition.base.summaries[old].node.defer != head.summaries[new].node.defer
    return deferred or before != _next(head, new, in_head)


def _reorders(transition: Transition, old: str, new: str) -> bool:
    """Whether the nodes that both sides use no longer follow one another as they did."""
    base, head, origins = transition.base, transition.head, transition.origins
    live = {origins[node] for node in head.reachable if node in origins}
    after = {origins.get(node) for node in head.ahead([new])}
    joined = bool(base.joins_from.get(old)) != bool(head.joins_from.get(new))
    return joined or after & live != base.ahead([old]) & live


def _tests(summary: NodeSummary) -> set[int]:
    return {origin(test) for run in (summary.run, *summary.router_runs) for test in run.tests}


def _on_state(guards: Guards) -> frozenset[Hashable]:
    return frozenset((origin(test), truth) for test, truth in guards if sources(test))


def _may_fall_between(transition: Transition, decided: list[tuple[str, str]]) -> bool:
    """Whether a thread can meet one decision as it was and another as it is, or fail on one.

    A lone new decision on what threads have always held only sends them the way of a new thread.
    """
    base, head = transition.base, transition.head
    return any(
        len(decided) > 1
        or not all(map(transition.written_alike, head.summaries[new].tested))
        or _refusals(head.summaries[new]) != _refusals(base.summaries[old])
        for old, new in decided
        if _chooses_otherwise(transition, old, new)
    )


def _refusals(summary: NodeSummary) -> Hashable:
    """What it raises on: its own tests, and a stored value that a path map or a table lacks."""
    runs = (summary.run, *summary.router_runs)
    raises = (_on_state(e.guards) for run in runs for e in run.events if e.kind == "raise")
    routes = (value for run in summary.router_runs for value, _ in run.returns)
    looked_up = any(sources(name) for route in routes for name in node_names(route))
    listed = (name for router in summary.routers if looked_up for name in router.targets or ())
    tables = (origin(lookup) for run in runs for lookup in run.lookups if sources(lookup))
    return frozenset(filter(None, raises)), frozenset(listed), frozenset(tables)


def _decides_otherwise(transition: Transition, old: str, new: str) -> bool:
    """Or leaves other values for later decisions."""
    deciding = transition.deciding_keys & transition.head.shape.keys.keys() - {"messages"}
    before, after = transition.base.summaries[old].written, transition.head.summaries[new].written
    restamped = any(before.get(key) != after.get(key) for key in deciding)
    return restamped or _chooses_otherwise(transition, old, new)


def _chooses_otherwise(transition: Transition, old: str, new: str) -> bool:
    def decisions(graph: GraphIndex, node: str, name: Callable[[str], str]) -> Hashable:
        summary = graph.summaries[node]
        ways = [(frozenset(name(t.node) for t in way), _on_state(on)) for way, on in summary.ways]
        return tuple(ways), tuple(map(origin, summary.choices)), _refusals(summary)

    def guards(
        graph: GraphIndex, node: str, side_effect: Callable[[SideEffect], SideEffect]
    ) -> dict[SideEffect, Hashable]:
        events = filter(label, graph.summaries[node].run.events)
        return {side_effect(((node,), label(event))): _on_state(event.guards) for event in events}

    before = guards(transition.base, old, lambda side_effect: side_effect)
    after = guards(transition.head, new, transition.base_side_effect)
    if any(
        before[side_effect] != after[side_effect] for side_effect in before.keys() & after.keys()
    ):
        return True
    origins = transition.origins
    theirs = decisions(transition.head, new, lambda node: origins.get(node, node))
    return decisions(transition.base, old, lambda node: node) != theirs


def _works_otherwise(transition: Transition, old: str, new: str) -> bool:
    """An edit to a node is no change of route, unless it concerns questions, tasks or versions."""
    shared = set(transition.base.side_effects) & set(
        map(transition.base_side_effect, transition.head.side_effects)
    )

    def notable(
        graph: GraphIndex, node: str, side_effect: Callable[[SideEffect], SideEffect]
    ) -> list[SideEffect]:
        found: list[SideEffect] = []
        for event in graph.summaries[node].run.events:
            own = side_effect(((node,), label(event)))
            matters = event.kind == "ask" or len(event.slot) > 1 or _on_state(event.guards)
            if event.kind == "graph":
                inner = subgraph_call(event)[2]
                found += (side_effect(((node, *nodes), text)) for nodes, text in inner[:1])
            elif own[1] and (matters or own in shared):
                found.append(own)
        return found

    before = notable(transition.base, old, lambda side_effect: side_effect)
    return before != notable(transition.head, new, transition.base_side_effect)


def _tests_answers(graph: GraphIndex, node: str) -> bool:
    return any(
        path[0] == ANSWER for test in graph.summaries[node].run.tests for path in sources(test)
    )


def _judge(
    transition: Transition, retested: list[str], reordered: bool, context: ThreadContext
) -> Iterator[Harm]:
    for position, _ in context.at(transition):
        if position.shown and not position.finished:
            futures = context.futures(transition, position)
            yield from futures.remembered(_out_of_step, position)
    futures = context.futures()
    for _, failure in futures.failures:
        if failure.path[0] not in (ANSWER, ARGUMENTS) and not (failure.hidden or failure.tool):
            yield Harm("crash", certain=failure.sure)
    deciding = any(((*transition.path, node), "") in futures.base.may for node in retested)
    if context.position.finished:  # its next turn is a new run, on an input that is not known
        may_differ = (
            bool(futures.missing or futures.extra) and transition.base.shape.kind != "agent"
        )
    else:
        may_differ = futures.may_differ or (deciding and futures.decided_otherwise)
    if futures.surely_differ or may_differ or (reordered and futures.may_swap):
        yield Harm("rerouted", certain=futures.surely_differ)


def _out_of_step(futures: Futures, position: Position) -> Iterator[Harm]:
    """Work that the thread misses though a new one would do it, or does for the second time."""
    base, certain = futures.base, futures.whole and position.waits_known and not futures.hidden
    waiting = {work.node for work in position.works if work.open}
    done = {work.node for work in position.works if not work.open}
    ran = None if position.ran is None else position.ran | done
    earlier, expected = futures.fresh_around(waiting)
    for side_effect in futures.missing & expected:
        # A loop that head no longer has is a new route, not a missed step.
        if side_effect in base.must or side_effect[0][0] not in (ran or ()):
            yield Harm("skipped", certain)
    for side_effect in (base.must & futures.fresh_must) - futures.head_must:
        # A step that has moved behind the thread is missed, even if a loop may come round to it.
        if not certain or side_effect in earlier:
            yield Harm("skipped", certain)
    for side_effect in futures.extra.intersection(position.graph.side_effects):
        node = side_effect[0][0]
        passed = node in ran if ran is not None else bool(waiting & position.graph.ahead([node]))
        looped_back = side_effect in earlier and side_effect not in futures.head_must
        if passed and node not in waiting and not looped_back:
            yield Harm("repeated", certain and ran is not None)


RULE = Rule(
    name="route-changed",
    summary="Edges, routers or the work in a node change for threads that are under way.",
    breaks="A thread goes on from where it stands, by the new edges. It skips a step that has "
    "moved behind it, and repeats one that has moved ahead; both block. The same goes for an "
    "update of a key, such as a counter's, that moves to another node. When it merely takes a "
    "new route, such as through an inserted step, it is rerouted and the check warns. That "
    "includes a `flow_version` stamped by a node that old threads have yet to pass, and a "
    "version's branch removed while its threads remain.",
    example="""\
-builder.add_edge("review", "confirm")
-builder.add_edge("confirm", "pay")
+builder.add_edge("confirm", "review")
+builder.add_edge("review", "pay")""",
    safe_way="Stamp `flow_version` in the first node and branch on it, taking a missing stamp as "
    "the old version. Remove the old branch when its threads have finished.",
    changes=changes,
    effect="skipped",
)
