"""What in the code leads to a node, or reads or writes a key."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from lgcompat_rules.lifecycle.members import Member, shares
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import START, Node, Router
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.node_summary import NodeSummary, state_keys
from lgcompat_rules.simulate.values import ABSENT, options


@dataclass(frozen=True)
class MemberUse:
    user: tuple[str, ...]  # a node, after the nodes that hold its subgraph
    # "may route to" is a router or a command whose target the source leaves open.
    verb: Literal["routes to", "may route to", "writes", "reads"]
    place: Place | None = field(default=None, compare=False)
    function: str = field(default="", compare=False)  # whose body holds it, unless it is an edge
    # New threads get to it, and it is more than a fallback for the member's replacement.
    live: bool = field(default=True, compare=False)

    def __str__(self) -> str:
        user = "the start" if self.user == (START,) else quoted("/".join(self.user))
        return f"{user} {self.verb}"


def uses(member: Member) -> list[MemberUse]:
    """None for a graph, since its clients are not in the source."""
    name, found = member.name, list[MemberUse]()
    if name.kind == "node":
        found += _routes(member.owner, name.path, name.own)
    elif name.kind == "key":
        replacement = member.mark.replacement if member.mark else ""
        found += _accesses(member.owner, name.path, name.own, replacement, True)
    return list(dict.fromkeys(sorted(found, key=lambda use: not use.live)))


def _routes(graph: GraphIndex, path: tuple[str, ...], node: str) -> Iterator[MemberUse]:
    live = {START, *graph.reachable}
    for edge in graph.shape.edges:
        if edge.target == node:
            yield MemberUse((*path, edge.source), "routes to", edge.place, live=edge.source in live)
    for join in graph.joins_into.get(node, ()):
        for source in join.sources:
            yield MemberUse((*path, source), "routes to", join.place, live=source in live)
    for source, summary in graph.summaries.items():
        if node not in (routed := graph.routed(source)):
            continue
        declaring = [
            router for router in summary.routers if node in (router.targets or {}).values()
        ]
        routers = declaring or summary.routers
        code = routers[0] if routers else summary.node
        named = declaring or node in summary.node.destinations or routed != graph.shape.nodes.keys()
        verb: Literal["routes to", "may route to"] = "routes to" if named else "may route to"
        yield MemberUse((*path, source), verb, code.place, code.function, source in live)
    for doubt in graph.shape.doubts:
        if doubt.part == "edges":
            yield MemberUse((START,), "may route to", doubt.place)


def _accesses(
    graph: GraphIndex, path: tuple[str, ...], key: str, replacement: str, reached: bool
) -> Iterator[MemberUse]:
    for source, summary in graph.summaries.items():
        user, live = (*path, source), reached and (source == START or source in graph.reachable)
        if _fills(summary, key):
            yield MemberUse(user, "writes", summary.node.place, summary.node.function, live)
        codes: list[Router | Node] = [summary.node, *summary.routers]
        for code, run in zip(codes, (summary.run, *summary.router_runs), strict=True):
            if key in (read := state_keys(frozenset(run.touched))):
                fallback = replacement in read or replacement in summary.written
                yield MemberUse(user, "reads", code.place, code.function, live and not fallback)
        for inner in graph.subgraphs(source):
            if shares(graph, inner, key):
                yield from _accesses(inner, user, key, replacement, live)


def _fills(summary: NodeSummary, key: str) -> bool:
    """Writing None clears the key, which helps it to drain."""
    written = (outcome.update[key] for outcome, _ in summary.outcomes if key in outcome.update)
    return any(each is not None and each is not ABSENT for w in written for each in options(w))
