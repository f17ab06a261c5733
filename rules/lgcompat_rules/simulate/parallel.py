"""Which nodes can be at work together, to tell when an alias would run a node twice."""

from collections.abc import Iterator
from itertools import combinations, product

from lgcompat_rules.simulate.graph_index import GraphIndex


def merges_triggers(plan: GraphIndex, node: str) -> bool:
    """Whether parallel branches can all trigger it, for a single run.

    After a rename, a branch that has finished holds the old trigger and the rest write the new.
    """
    sources = {source for source in plan.summaries if node in _pulled(plan, source)}
    if not plan.shape.nodes[node].defer:
        return any(a in sources and b in sources for a, b in _together(plan))
    ahead = {n for n in plan.summaries if n in sources or sources & _before(plan, n, node)}
    pairs = (pair for a, b in _together(plan) for pair in ((a, b), (b, a)))
    return any(a in sources | {node} and b in ahead and b != node for a, b in pairs)


def _pulled(plan: GraphIndex, source: str) -> set[str]:
    ways = (way for way, _ in plan.summaries[source].ways)
    return {
        *plan.edges[source],
        *(target.node for way in ways for target in way if not target.sent),
    }


def _before(plan: GraphIndex, start: str, stop: str) -> set[str]:
    """The nodes that follow `start` without passing `stop`."""
    found: set[str] = set()
    waiting = [start]
    while waiting:
        new = plan.successors[waiting.pop()] - found - {stop}
        found |= new
        waiting += new
    return found


def _together(plan: GraphIndex) -> set[tuple[str, str]]:
    """The pairs that one superstep can hold. A node pairs with itself through several `Send`s."""
    waiting = [*_forks(plan), *((node, node) for node in plan.sent_to & plan.summaries.keys())]
    found = set(waiting)
    while waiting:
        a, b = waiting.pop()
        pairs = product(_next(plan, a, b), _next(plan, b, a))
        new = {(x, y) for x, y in pairs if x != y} - found
        found |= new
        waiting += new
    return found


def _forks(plan: GraphIndex) -> Iterator[tuple[str, str]]:
    for node, summary in plan.summaries.items():
        always = {*plan.edges[node], *(join.target for join in plan.joins_from[node])}
        ways = [{target.node for target in way} for way, _ in summary.ways]
        if len(summary.routers) + any(outcome.way for outcome, _ in summary.outcomes) > 1:
            ways = [set(plan.routed(node))]
        for way in ways or [set()]:
            yield from combinations(sorted((always | way) & plan.summaries.keys()), 2)


def _next(plan: GraphIndex, node: str, other: str) -> set[str]:
    """Leaves out what waits for the other branch, since it does not run beside it."""
    awaited = plan.ahead([other]) | {other}
    joined = {j.target for j in plan.joins_from[node] if awaited.isdisjoint(j.sources)}
    following = (plan.routed(node) | set(plan.edges[node]) | joined) & plan.shape.nodes.keys()
    return {name for name in following if not plan.shape.nodes[name].defer}
