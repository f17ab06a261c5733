from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Node
from lgcompat_rules.model.thread import HIDDEN, Frame, Needs
from lgcompat_rules.simulate.node_summary import NodeSummary
from lgcompat_rules.simulate.position import Position, task_at


def changes(transition: Transition) -> Iterator[Change]:
    if transition.base.shape.kind == transition.head.shape.kind == "entrypoint":
        return
    for node in transition.base.shape.nodes.values():
        now = transition.head.shape.nodes.get(node.name)
        if now is None or now.label != node.label or now.only_if not in ("", node.only_if):
            yield _change(transition, node, now)


def _change(transition: Transition, node: Node, now: Node | None) -> Change:
    base, head, name = transition.base, transition.head, quoted(node.name)
    successor = head.shape.nodes.get(transition.renames.get(node.name, ""))
    conditional = now is not None and now.label == node.label
    doubts = transition.new_doubts("nodes") if transition.doubts("nodes") else []
    fix = f"Keep {name} and its outgoing edges, with no edge leading to it."
    if conditional:
        which = "another condition" if node.only_if else "a condition"
        message = f"{name} is now added only under {which}, which depends on the run."
        fix = f"Add {name} always, and put the condition on the edges that lead to it."
    elif now is not None:
        message = f"{name} is now stored as {quoted(now.label)}, not as {quoted(node.label)}."
        fix = "Name nodes with plain strings or a `StrEnum`, never with a `(str, Enum)` member."
    elif successor is not None:
        message = f"{name} is gone (renamed to {quoted(successor.name)}?)."
        fix = (
            f"Keep {name} and its outgoing edges, and send new threads to {quoted(successor.name)}."
        )
    else:
        message = f"{name} is gone."
    if base.shape.kind == "agent" and not conditional:
        fix = _for_agent(node)
    if doubts:
        message += f" It may still be added where {doubts[0].reason}."
    # Threads that have yet to get there would miss a step, or be asked something else.
    if successor:
        detours = _questions(base.summaries[node.name]) != _questions(
            head.summaries[successor.name]
        )
    else:
        detours = now is None and any(nodes[0] == node.name for nodes, _ in base.side_effects)
    # A plan or an active agent in the state may name it, long before a thread gets there.
    routes = frozenset(k for p in head.family() for s in p.summaries.values() for k in s.route_keys)
    named = now is None and bool(routes - {"messages"})
    after = (head.shape.nodes[n] for n in sorted(base.successors[node.name]) if n in head.summaries)
    return Change(
        subject=node.name,
        message=message + transition.blame_upgrade(node.body is None),
        consequence="Resuming a thread that waits there would do nothing, with no error.",
        fix=fix,
        judge=partial(_judge, transition, node, not (conditional or doubts), detours, named),
        place=(now or successor or next(after, None) or head.shape).place,
        needs=Needs(
            finished=named,
            keys=transition.deciding_keys | routes if detours or named else frozenset(),
            past=_waits_unseen(transition, node) or ((detours or named) and base.has_waits),
        ),
        replacement=successor.name if successor else "",
        steps=(
            "Merge this with the safe edit, and deploy it.",
            f"Wait until no thread is at {name}.",
            f"Remove {name} in a later pull request.",
        ),
        inflow=node.name in base.reachable,
        reroutes_finished=detours,
        doubt=bool(doubts),
    )


def _for_agent(node: Node) -> str:
    """A prebuilt agent names its own nodes: `<middleware>.<hook>`, or whatever its library does."""
    if middleware := node.name.rpartition(".")[0]:
        return f"Keep the middleware, with the name {quoted(middleware)}, while threads wait there."
    return "Keep the old agent under its graph id, and serve the new one under a new id."


def _questions(summary: NodeSummary) -> set[str]:
    return {label for label in summary.side_effects if label.startswith("ask ")}


def _waits_unseen(transition: Transition, node: Node) -> bool:
    """A server shows neither a deferred node's trigger, nor a task that a join has started."""
    return node.defer or bool(transition.base.joins_into.get(node.name))


def _judge(
    transition: Transition,
    node: Node,
    certain: bool,
    detours: bool,
    named: bool,
    context: ThreadContext,
) -> Iterator[Harm]:
    if not context.position.finished:
        for position, frame in context.at(transition):
            yield from _at_work(transition, node, certain, position, frame)
            yield from _queued(transition, node, certain, position, frame, context)
    if named:
        futures = context.futures()
        if (*transition.head_path, node.name) in futures.head.astray:
            yield Harm("skipped", certain)
        elif futures.hidden and ((*transition.path, node.name), "") in futures.base.may:
            yield Harm("skipped", certain=False)
    if detours:
        nodes, futures = (*transition.path, node.name), context.futures()
        ahead = futures.base.may if node.name in transition.renames else futures.missing
        if context.position.finished and transition.base.shape.kind == "agent":
            # What an agent does in its next turn is up to its model.
            ahead = ahead.intersection(futures.base.must)
        if any(label and path[: len(nodes)] == nodes for path, label in ahead):
            yield Harm("rerouted")


def _at_work(
    transition: Transition, node: Node, certain: bool, position: Position, frame: Frame
) -> Iterator[Harm]:
    still_named = node.name in transition.head.shape.nodes and certain
    for work in position.works:
        if work.node != node.name or (still_named and (work.sent or position.joined(node.name))):
            continue
        task = task_at(frame, work.index)
        wrote = task.writes is HIDDEN or bool(task.writes)
        if work.open:
            yield Harm("skipped", certain)
        elif wrote or transition.base.successors[node.name]:
            yield Harm("lost" if wrote else "skipped", certain)


def _queued(
    transition: Transition,
    node: Node,
    certain: bool,
    position: Position,
    frame: Frame,
    context: ThreadContext,
) -> Iterator[Harm]:
    may_wait = _waits_unseen(transition, node) and not (position.waits_known or position.finished)
    # The oldest formats record a plain edge by the node that it leaves.
    surely = node.name in position.queued or node.label in frame.after
    if not (surely or node.name in position.maybe_queued or may_wait):
        return
    if position.shown and (successor := transition.renames.get(node.name)):
        # Work that is still open may trigger it again, under its new name.
        futures = context.futures(transition, position)
        runs = futures.head.must[(successor,), ""]
        if node.label not in frame.after and runs >= max(1, futures.base.must[(node.name,), ""]):
            return
    yield Harm("skipped", certain and surely)


RULE = Rule(
    name="node-removed",
    summary="A node is removed or renamed.",
    breaks="A thread records the name of the node that it waits for. If no node has that name, "
    "the resumed run ends at once and reports success: the answer is dropped and the rest never "
    "runs. That holds wherever a thread waits: at an interrupt or a breakpoint, after a failure, "
    "in a `Send`, at a deferred node, or inside a subgraph, whose parent then carries on. It "
    "also holds when the state has the name, as in a plan, and a route is taken from there. A "
    "parallel branch that has finished loses its output. Renaming a function or a middleware "
    "class renames its node, and so can upgrading a prebuilt agent's library. Threads that have "
    "yet to reach a removed step are rerouted, which only warns.",
    example="""\
-builder.add_node("review", review)
+builder.add_node("manager_review", review)""",
    safe_way="Add the new name beside the old one. Keep the old node's outgoing edges, and move "
    "its incoming edges to the new node. Remove it once no thread waits there.",
    changes=changes,
    effect="skipped",
)
