"""A shape, indexed for the questions that rules ask of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from lgcompat_rules.model.schema import Class
from lgcompat_rules.model.shape import END, EVERY_NODE, START, Join, Node, Router, Shape
from lgcompat_rules.simulate.helpers import HelperResults
from lgcompat_rules.simulate.node_summary import NodeSummary, state_keys
from lgcompat_rules.simulate.reducers import accumulates
from lgcompat_rules.simulate.values import Sym, Value, constants_in, options

# The nodes from the outermost graph inwards, and the label of a question or side effect there.
# With an empty label it is the visit to the node itself.
SideEffect = tuple[tuple[str, ...], str]


class GraphIndex:
    def __init__(self, shape: Shape, classes: Mapping[str, Class]) -> None:
        self.shape, self.classes = shape, classes
        self.edges: dict[str, list[str]] = defaultdict(list)
        self.joins_from: dict[str, list[Join]] = defaultdict(list)
        self.joins_into: dict[str, list[Join]] = defaultdict(list)
        routers: dict[str, list[Router]] = defaultdict(list)
        for edge in shape.edges:
            if edge.target != END:
                self.edges[edge.source].append(edge.target)
        self.joins = {join.channel: join for join in shape.joins if join.target != END}
        for join in self.joins.values():
            self.joins_into[join.target].append(join)
            for source in join.sources:
                self.joins_from[source].append(join)
        for router in shape.routers:
            routers[router.source].append(router)
        nodes = {START: Node(START, START), **shape.nodes}
        self.summaries = {
            n: NodeSummary(node, shape, tuple(routers[n]), classes) for n, node in nodes.items()
        }
        self.names = {node.label: name for name, node in shape.nodes.items()}
        self.helpers = HelperResults()
        self._inner: dict[int, GraphIndex] = {}

    def inner(self, shape: Shape) -> GraphIndex:
        if id(shape) not in self._inner:
            self._inner[id(shape)] = GraphIndex(shape, self.classes)
        return self._inner[id(shape)]

    def subgraphs(self, node: str) -> list[GraphIndex]:
        summary = self.summaries.get(node)
        return [self.inner(shape) for shape in summary.subgraphs] if summary else []

    @cached_property
    def unseen(self) -> GraphIndex:
        """Stands for a subgraph that a thread is in but that the reader did not find."""
        return GraphIndex(Shape("graph", {}, {}), self.classes)

    def family(self) -> Iterator[GraphIndex]:
        """Itself and its subgraphs at every depth."""
        yield self
        for graph in {id(p): p for node in self.summaries for p in self.subgraphs(node)}.values():
            yield from graph.family()

    def input_class(self, node: str) -> Class | None:
        return self.classes.get(self.summaries[node].node.input or self.shape.state)

    def routed(self, node: str) -> frozenset[str]:
        """Where its commands, routers and subgraphs may send a thread."""
        own = {t.node for way, _ in self.summaries[node].ways for t in way if not t.parent}
        inner = (summary for graph in self.subgraphs(node) for summary in graph.summaries.values())
        escapes = {t.node for summary in inner for way, _ in summary.ways for t in way if t.parent}
        return frozenset(own | escapes) & self.shape.nodes.keys()

    @cached_property
    def successors(self) -> Mapping[str, frozenset[str]]:
        return {
            node: self.routed(node).union(
                (target for target in self.edges[node] if target in self.shape.nodes),
                (join.target for join in self.joins_from[node] if join.target in self.shape.nodes),
            )
            for node in self.summaries
        }

    def ahead(self, nodes: Iterable[str], until: str = "") -> frozenset[str]:
        """The nodes that can follow these, up to one that is not gone beyond."""
        found: set[str] = set()
        pending = list(nodes)
        while pending:
            new = self.successors.get(pending.pop(), frozenset()) - found
            found |= new
            pending += new - {until}
        return frozenset(found)

    @cached_property
    def reachable(self) -> frozenset[str]:
        if any(doubt.part == "edges" for doubt in self.shape.doubts):
            return frozenset(self.shape.nodes)
        return self.ahead([START])

    @cached_property
    def sent_to(self) -> frozenset[str]:
        ways = (way for summary in self.summaries.values() for way, _ in summary.ways)
        return frozenset(target.node for way in ways for target in way if target.sent)

    @cached_property
    def writers(self) -> Mapping[str, frozenset[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for node, summary in self.summaries.items():
            inner = (key for graph in self.subgraphs(node) for key in graph.writers)
            for key in (*summary.written, *inner):
                found[key].add(node)
        return {key: frozenset(nodes) for key, nodes in found.items()}

    @cached_property
    def accumulating(self) -> Mapping[str, str]:
        """The keys whose reducers keep old entries, each with "list" or "dict"."""
        return {name: kind for name, key in self.shape.keys.items() if (kind := accumulates(key))}

    @cached_property
    def read_keys(self) -> frozenset[str]:
        summaries = (summary for graph in self.family() for summary in graph.summaries.values())
        return state_keys(frozenset().union(*(summary.touched for summary in summaries)))

    @cached_property
    def outputs(self) -> frozenset[str]:
        """The keys that are there for a client: the messages, and those that no code reads."""
        return frozenset(k for k in self.shape.keys if "messages" in k or k not in self.read_keys)

    @cached_property
    def tested_keys(self) -> frozenset[str]:
        summaries = (summary for graph in self.family() for summary in graph.summaries.values())
        return frozenset().union(*(summary.tested for summary in summaries))

    @cached_property
    def tools(self) -> frozenset[str]:
        return frozenset(tool for node in self.shape.nodes.values() for tool in node.tools)

    @cached_property
    def breakpoints(self) -> frozenset[str]:
        before = self.shape.interrupt_before
        return frozenset(self.shape.nodes) if EVERY_NODE in before else before

    @cached_property
    def channels(self) -> frozenset[str]:
        triggers = (f"branch:to:{node.label}" for node in self.shape.nodes.values())
        return frozenset({*self.shape.keys, *self.joins, *triggers})

    @cached_property
    def has_waits(self) -> bool:
        """Whether a thread can wait at a join or a deferred node, which a server does not show."""
        nodes = (node for graph in self.family() for node in graph.shape.nodes.values())
        return any(graph.joins for graph in self.family()) or any(node.defer for node in nodes)

    @cached_property
    def is_sequential(self) -> bool:
        """Whether a thread always has a single task, and is never inside a subgraph or `@task`."""

        def single(node: str, summary: NodeSummary) -> bool:
            commands = any(outcome.way for outcome, _ in summary.outcomes)
            exits = len(self.edges.get(node, ())) + len(summary.routers) + commands
            # A router whose result is unknown may return several nodes.
            open_ended = any(r.body is None for r in summary.routers) or any(
                isinstance(option, Sym)
                for run in summary.router_runs
                for value, _ in run.returns
                for option in options(value)
            )
            nested = summary.subgraphs or any(e.kind == "task" for e in summary.run.events)
            narrow = all(len(way) <= 1 for way, _ in summary.ways)
            return exits <= 1 and narrow and not (open_ended or nested)

        plain = not (self.shape.doubts or self.has_waits or self.sent_to)
        return plain and all(single(node, summary) for node, summary in self.summaries.items())

    @cached_property
    def takes_turns(self) -> bool:
        """Whether it carries a conversation from one run to the next."""
        keys = self.shape.keys.values()
        saves = any(summary.run.uses_previous for summary in self.summaries.values())
        return saves or any("messages" in key.name + key.reducer for key in keys)

    @cached_property
    def constants(self) -> frozenset[Value]:
        """The words and numbers of its own that its code may write or hand out."""
        summaries = [summary for index in self.family() for summary in index.summaries.values()]
        runs = [run for s in summaries for run in (*s.runs, *map(s.tool_run, s.tools))]
        given = [part for run in runs for u in run.trace.outputs.values() for part in u.operands]
        given += [value for run in runs for value, _ in run.returns]
        return frozenset[Value]().union(*(constants_in([value]) for value in given))

    @cached_property
    def side_effects(self) -> tuple[SideEffect, ...]:
        found: list[SideEffect] = []
        for node, summary in self.summaries.items():
            found += [((node,), label) for label in summary.side_effects]
            inner = (
                side_effect for graph in self.subgraphs(node) for side_effect in graph.side_effects
            )
            found += [((node, *path), label) for path, label in inner]
        return tuple(dict.fromkeys(found))
