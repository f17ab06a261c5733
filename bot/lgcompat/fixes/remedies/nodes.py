"""A node that is gone stays, under its old name, for the threads that wait there."""

from collections.abc import Iterator
from functools import partial

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.remedies.remedy import Problem, Remedy, placed
from lgcompat.fixes.renames import rolled_back
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import END, EVERY_NODE, Node
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.parallel import merges_triggers

_BREAKPOINTS = ("interrupt_before", "interrupt_after")


def for_removed(problem: Problem) -> Iterator[Remedy]:
    transition, name = problem.transition, problem.subject
    base, head = transition.base, transition.head
    if name in head.shape.nodes or not base.shape.kind == head.shape.kind == "graph":
        return
    older = rolled_back(name, base.shape.nodes, head.shape.nodes)
    successor = head.shape.nodes.get(older or transition.renames.get(name, ""))
    if successor is None and name not in base.reachable:
        raise Refusal("no new thread reaches it, so it only has to drain")
    if base.joins_into[name] or base.joins_from[name]:
        raise Refusal("it is part of a join, whose stored name an alias cannot keep")
    if successor and any(inner.shape.checkpointer for inner in base.subgraphs(name)):
        raise Refusal("its subgraph keeps a memory under that name, which would not follow it")
    if successor and merges_triggers(base, name):
        raise Refusal("parallel branches meet there, so a thread could run it under both names")
    for ((there, *_), _), ((was, *_), _) in transition.moved_side_effects.items():
        if was == name and transition.origins.get(there) in base.ahead([name]):
            raise Refusal(f"{quoted(there)} now does its work, which a thread would then repeat")
    # An answer belongs to the question that was asked, so new wording needs the old code.
    if successor and _questions(base, name) <= _questions(head, successor.name):
        yield _alias(problem, head, successor, successor.name)
    yield _alias(problem, base, base.shape.nodes[name], successor.name if successor else "")


def _questions(plan: GraphIndex, node: str) -> set[str]:
    return {
        label for nodes, label in plan.side_effects if nodes[0] == node and label.startswith("ask ")
    }


def for_lost_edges(problem: Problem) -> Iterator[Remedy]:
    """For a node that was kept by hand, but now leads nowhere."""
    transition = problem.transition
    base, head = transition.base, transition.head
    for name in base.shape.nodes:
        retired = name in head.shape.nodes and name not in head.reachable
        if retired and base.successors[name] and not head.successors[name]:
            twins = (n for n, old in transition.origins.items() if old == name and n != name)
            yield _alias(problem, base, base.shape.nodes[name], next(twins, ""), name)


def _alias(
    problem: Problem, side: GraphIndex, like: Node, successor: str, kept: str = ""
) -> Remedy:
    transition, name = problem.transition, kept or problem.subject
    head, in_base = transition.head.shape, side is transition.base
    renames = transition.renames if in_base else {}
    targets = tuple(
        (renames.get(edge.target, edge.target), None if in_base else edge.place)
        for edge in side.shape.edges
        if edge.source == like.name
    )
    routers = tuple(placed(router.place) for router in side.summaries[like.name].routers)
    stops = tuple(
        keyword
        for keyword in _BREAKPOINTS
        if {like.name, EVERY_NODE} & getattr(side.shape, keyword)
        and not {name, EVERY_NODE} & getattr(head, keyword)
    )
    beside = [head.nodes[successor]] if successor else []
    beside += (node for node in head.nodes.values() if node.certain)
    edit = edits.KeepNode(
        problem.files,
        name,
        edits.Original(like.name, like.function, placed(like.place), in_base, routers),
        "# For the threads that still wait there." if kept else problem.mark(successor),
        near=tuple(node.place for node in beside if node.place),
        builder=placed(head.place),
        targets=targets,
        breakpoints=stops,
        present=bool(kept),
    )
    if kept:
        summary = f"Gave {quoted(name)} its outgoing edges back."
    elif in_base:
        summary = f"Kept {quoted(name)} with its old code and edges, out of new threads' way."
    else:
        summary = f"Kept {quoted(name)} as a deprecated alias of {quoted(successor)}."
    return Remedy(summary, edit, partial(_is_alias, edit, side, transition.head))


def _is_alias(
    edit: edits.KeepNode, side: GraphIndex, before: GraphIndex, fixed: Transition
) -> bool:
    """It does what its original does, and new threads go exactly as the author left them."""
    after, name = fixed.head, edit.name
    if name not in after.shape.nodes:
        return False
    original, alias = side.summaries[edit.like.name], after.summaries[name]
    same_work = edit.present or all(
        getattr(original.node, part) == getattr(alias.node, part)
        for part in ("body", "defer", "tools", "only_if")
    )
    same_exits = [r.body for r in original.routers] == [r.body for r in alias.routers] and set(
        after.edges[name]
    ) == {target for target, _ in edit.targets} - {END}
    return (
        same_work
        and (alias.node.body is not None or alias.node.function == original.node.function)
        and same_exits
        and all(name in getattr(after.shape, keyword) for keyword in edit.breakpoints)
        and all(after.shape.nodes.get(n) == node for n, node in before.shape.nodes.items())
        and set(before.shape.edges) <= set(after.shape.edges)
        and after.reachable - {name} == before.reachable - {name}
        and len(after.shape.doubts) <= len(before.shape.doubts)
    )


def for_join(problem: Problem) -> Iterator[Remedy]:
    transition, target = problem.transition, problem.subject
    stored = {frozenset(join.sources): join for join in transition.base.joins_into[target]}
    for join in transition.head.joins_into[target]:
        old = stored.get(frozenset(join.sources))
        if old and old.sources != join.sources:
            edit = edits.OrderJoin(problem.files, placed(join.place), join.sources, old.sources)
            yield Remedy(f"Put the sources of {quoted(target)} back in their stored order.", edit)
