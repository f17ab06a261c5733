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
class Use:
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


def uses(member: Member) -> list[Use]:
    """None for a graph, since its clients are not in the source."""
    name, found = member.name, list[Use]()
    if name.kind == "node":
        found += _routes(member.plan, name.path, name.own)
    elif name.kind == "key":
        replacement = member.mark.replacement if member.mark else ""
        found += _accesses(member.plan, name.path, name.own, replacement, True)
    return list(dict.fromkeys(sorted(found, key=lambda use: not use.live)))


def _routes(plan: GraphIndex, path: tuple[str, ...], node: str) -> Iterator[Use]:
    live = {START, *plan.reachable}
    for edge in plan.shape.edges:
        if edge.target == node:
            yield Use((*path, edge.source), "routes to", edge.place, live=edge.source in live)
    for join in plan.joins_into.get(node, ()):
        for source in join.sources:
            yield Use((*path, source), "routes to", join.place, live=source in live)
    for source, summary in plan.summaries.items():
        if node not in (routed := plan.routed(source)):
            continue
        declaring = [
            router for router in summary.routers if node in (router.targets or {}).values()
        ]
        routers = declaring or summary.routers
        code = routers[0] if routers else summary.node
        named = declaring or node in summary.node.destinations or routed != plan.shape.nodes.keys()
        verb: Literal["routes to", "may route to"] = "routes to" if named else "may route to"
        yield Use((*path, source), verb, code.place, code.function, source in live)
    for doubt in plan.shape.doubts:
        if doubt.part == "edges":
            yield Use((START,), "may route to", doubt.place)


def _accesses(
    plan: GraphIndex, path: tuple[str, ...], key: str, replacement: str, reached: bool
) -> Iterator[Use]:
    for source, summary in plan.summaries.items():
        user, live = (*path, source), reached and (source == START or source in plan.reachable)
        if _fills(summary, key):
            yield Use(user, "writes", summary.node.place, summary.node.function, live)
        codes: list[Router | Node] = [summary.node, *summary.routers]
        for code, run in zip(codes, (summary.run, *summary.router_runs), strict=True):
            if key in (read := state_keys(frozenset(run.touched))):
                fallback = replacement in read or replacement in summary.written
                yield Use(user, "reads", code.place, code.function, live and not fallback)
        for inner in plan.subplans(source):
            if shares(plan, inner, key):
                yield from _accesses(inner, user, key, replacement, live)


def _fills(summary: NodeSummary, key: str) -> bool:
    """Writing None clears the key, which helps it to drain."""
    written = (outcome.update[key] for outcome, _ in summary.outcomes if key in outcome.update)
    return any(each is not None and each is not ABSENT for w in written for each in options(w))
