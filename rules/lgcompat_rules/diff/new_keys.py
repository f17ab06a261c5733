"""Whether the readers of a new key do without it just what they did before."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from lgcompat_rules.diff.proof import Proof, Unproven
from lgcompat_rules.diff.sides import Account, ThreadSides
from lgcompat_rules.diff.stale import Stale, Staleness
from lgcompat_rules.model.body import Body
from lgcompat_rules.simulate.access import Setting
from lgcompat_rules.simulate.blank_runs import Code, tool_run
from lgcompat_rules.simulate.given import node_input, starts_empty
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import NO_THREAD
from lgcompat_rules.simulate.node_summary import NodeSummary, label
from lgcompat_rules.simulate.outcome import routes
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.trace import Trace, joined
from lgcompat_rules.simulate.validation import Classes
from lgcompat_rules.simulate.values import (
    ABSENT,
    ARGUMENTS,
    PAYLOAD,
    STATE,
    Path,
    Value,
    record,
    stored,
    unknown,
    variant,
)


def is_never_missed(
    root: Path,
    staleness: Staleness,
    readers: Iterable[tuple[GraphIndex, str]],
    origins: Mapping[str, str],
) -> bool:
    """False for a key that is not new. `readers` are head's nodes, each with its graph."""
    base, name = staleness.base, str(root[-1])
    if root[0] == STATE:
        known = any(name in index.shape.keys for index in base.family())
    else:
        known = root[0] != PAYLOAD or not staleness.before.keys().isdisjoint([root, (PAYLOAD,)])
    if known:
        return False
    for graph, node in dict.fromkeys(readers):
        old = origins.get(node, node)
        twin = next((index for index in base.family() if old in index.summaries), None)
        if graph.shape.kind == "entrypoint":
            return False
        same = _unchanged(root, graph, node, twin.summaries[old]) if twin else set()
        after = _without(root, graph, node, same)
        if after.fails:
            return False
        before = _without(root, twin, old, same) if twin else _Effects(Trace(), set(), False)
        accounts = Account({node: before.trace}), Account({node: after.trace})
        skips = len(after.done) < len(before.done)
        sides = ThreadSides(*accounts, Lens(NO_THREAD), skips, strays=False)
        if isinstance(Proof(sides, root, Stale(), absent=True).result(), Unproven):
            return False
    return True


class _Effects(NamedTuple):
    trace: Trace
    done: set[Hashable]  # the side effects and routes that it may bring about
    fails: bool


def _unchanged(root: Path, graph: GraphIndex, node: str, old: NodeSummary) -> set[Code]:
    """Code that base has too. If it sees nothing in the key's place, it does what it did."""
    if _in_its_place(root, graph) is not ABSENT or node_input({}, graph, node).ref:
        return set()
    ours, theirs = ({s.code, *s.wrappers, *s.tools.values()} for s in (graph.summaries[node], old))
    return ours & theirs


def _without(root: Path, graph: GraphIndex, node: str, skipped: set[Code]) -> _Effects:
    """What a node's code does on a state that lacks a key."""
    summary, held = graph.summaries[node], _in_its_place(root, graph)
    state: dict[str, Value] = {name: stored((STATE, name)) for name in graph.shape.keys}
    key = str(root[-1])
    if declared := key in state and root[0] == STATE:
        state[key] = stored((STATE, key), lambda _: held)
    given = node_input(state, graph, node)
    if root[0] == PAYLOAD:
        given = record({key: stored(root, lambda _: ABSENT)}, rest=stored(root[:1]), path=root[:1])
    # Graphs with the same keys share these runs, unless pydantic converts by a graph's classes.
    lacks = (root, repr(held)) if declared or root[0] == PAYLOAD else None
    like = lacks, variant(given), given.ref, graph if given.given else None

    def run_of(code: Code, is_tool: bool = False) -> Run:
        work = partial(_run, code.body, given, is_tool=is_tool)
        return code.once((*like, is_tool), graph.classes, work)

    runs = [run_of(code) for code in (summary.code, *summary.wrappers) if code not in skipped]
    tools = (summary.tools[tool] for tool in summary.stateful_tools)
    runs += (run_of(code, is_tool=True) for code in tools if code not in skipped)
    done: set[Hashable] = {id(event.step) for run in runs for event in run.events if label(event)}
    for router in (router for router in summary.routers if router.body):
        run = _run(router.body or (), node_input(state, graph, node, router.input), graph.classes)
        done.update(
            way for value, _ in run.returns for way in routes(value, router, graph.shape, run)
        )
        runs.append(run)
    return _Effects(joined([run.trace for run in runs]), done, any(run.failures for run in runs))


def _in_its_place(root: Path, graph: GraphIndex) -> object:
    key = graph.shape.keys.get(str(root[-1]))
    if key is None or not starts_empty(key):
        return ABSENT
    return {"dict": {}, "int": 0, "str": ""}.get(key.type.name, [])


def _run(body: Body, given: Value, classes: Classes, is_tool: bool = False) -> Run:
    run = Run(Lens(NO_THREAD), Setting(classes, watched=None))
    return tool_run(run, body, unknown(ARGUMENTS), given) if is_tool else run.of(body, given)
