"""Which nodes can be at work together, to tell when an alias would run a node twice."""

from collections.abc import Iterator
from itertools import combinations, product

from lgcompat_rules.simulate.graph_index import GraphIndex


def merges_triggers(graph: GraphIndex, node: str) -> bool:
    """Whether parallel branches can all trigger it, for a single run.

    After a rename, a branch that has finished holds the old trigger and the rest write the new.
    """
    sources = {source for source in graph.summaries if node in _pulled(graph, source)}
    if not graph.shape.nodes[node].defer:
        return any(a in sources and b in sources for a, b in _together(graph))
    ahead = {n for n in graph.summaries if n in sources or sources & _before(graph, n, node)}
    pairs = (pair for a, b in _together(graph) for pair in ((a, b), (b, a)))
    return any(a in sources | {node} and b in ahead and b != node for a, b in pairs)


def _pulled(graph: GraphIndex, source: str) -> set[str]:
    ways = (way for way, _ in graph.summaries[source].ways)
    return {
        *graph.edges[source],
        *(target.node for way in ways for target in way if not target.sent),
    }


def _before(graph: GraphIndex, start: str, stop: str) -> set[str]:
    """The nodes that follow `start` without passing `stop`."""
    found: set[str] = set()
    waiting = [start]
    while waiting:
        new = graph.successors[waiting.pop()] - found - {stop}
        found |= new
        waiting += new
    return found


def _together(graph: GraphIndex) -> set[tuple[str, str]]:
    """The pairs that one superstep can hold. A node pairs with itself through several `Send`s."""
    waiting = [*_forks(graph), *((node, node) for node in graph.sent_to & graph.summaries.keys())]
    found = set(waiting)
    while waiting:
        a, b = waiting.pop()
        pairs = product(_next(graph, a, b), _next(graph, b, a))
        new = {(x, y) for x, y in pairs if x != y} - found
        found |= new
        waiting += new
    return found


def _forks(graph: GraphIndex) -> Iterator[tuple[str, str]]:
    for node, summary in graph.summaries.items():
        always = {*graph.edges[node], *(join.target for join in graph.joins_from[node])}
        ways = [{target.node for target in way} for way, _ in summary.ways]
        if len(summary.routers) + any(outcome.way for outcome, _ in summary.outcomes) > 1:
            ways = [set(graph.routed(node))]
        for way in ways or [set()]:
            yield from combinations(sorted((always | way) & graph.summaries.keys()), 2)


def _next(graph: GraphIndex, node: str, other: str) -> set[str]:
    """Leaves out what waits for the other branch, since it does not run beside it."""
    awaited = graph.ahead([other]) | {other}
    joined = {j.target for j in graph.joins_from[node] if awaited.isdisjoint(j.sources)}
    following = (graph.routed(node) | set(graph.edges[node]) | joined) & graph.shape.nodes.keys()
    return {name for name in following if not graph.shape.nodes[name].defer}
