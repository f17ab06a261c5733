"""Whether a finished thread's next turn can come upon a value that the thread holds now."""

from __future__ import annotations

from collections.abc import Iterator, Set

from lgcompat_rules.model.shape import START
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.node_summary import NodeSummary
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.values import ABSENT, STATE, Path, options, roots_of, sources


def may_meet(graph: GraphIndex, key: str) -> bool:
    """False only if, on every way from the start, a node replaces it before any code can see it."""
    if not _is_plain(graph, key):
        return True
    others: set[Path] = {(STATE, name) for name in graph.shape.keys if name != key}
    reached = [START]
    for node in reached:
        summary = graph.summaries[node]
        replaces = _replaces(summary, key)
        # Its routers are given what it has written.
        runs = [summary.run] if replaces else summary.runs
        if _is_hidden(graph, node) or any(_sees(run, others) for run in runs):
            return True
        if not replaces:
            reached += graph.successors[node].difference(reached)
    return False


def _is_plain(graph: GraphIndex, key: str) -> bool:
    shape = graph.shape
    declared = shape.keys.get(key)
    # An error's handler goes on without the write, and such a subgraph has a copy of its own.
    handles_errors = any("error_handler__" in name for name in shape.nodes)
    remembers = any(inner.shape.checkpointer is True for inner in graph.family())
    is_known = shape.kind == "graph" and not (shape.doubts or handles_errors or remembers)
    return is_known and declared is not None and declared.channel == "plain"


def _is_hidden(graph: GraphIndex, node: str) -> bool:
    """Whether code that is not simulated here is given the state, or makes an object of it."""
    summary = graph.summaries[node]
    refs = (graph.shape.state, summary.node.input, *(router.input for router in summary.routers))
    converts = any(graph.classes[ref].kind != "typeddict" for ref in refs if ref in graph.classes)
    is_librarys = node != START and summary.node.body is None
    unread = is_librarys or any(router.body is None for router in summary.routers)
    return converts or unread or bool(summary.subgraphs or summary.tools)


def _replaces(summary: NodeSummary, key: str) -> bool:
    written = [outcome.update.get(key, ABSENT) for outcome, _ in summary.outcomes]
    return bool(written) and all(o is not ABSENT for value in written for o in options(value))


def _sees(run: Run, others: Set[Path]) -> bool:
    """The whole state counts, and so does a key that only a run can name."""
    seen = {root for paths in _read_by(run) for root in roots_of(paths) if root[0] == STATE}
    return not (run.whole and seen <= others)


def _read_by(run: Run) -> Iterator[frozenset[Path]]:
    yield frozenset(run.touched)
    yield from (use.sources for use in run.trace.uses())
    yield from map(sources, run.tests)
    yield from (sources(event.value) for event in run.events)
    yield from (sources(value) for value, _ in run.returns)
