from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.thread import HIDDEN, Frame, Needs
from lgcompat_rules.simulate.position import Position


def changes(transition: Transition) -> Iterator[Change]:
    for base, head in transition.kept:
        node, name = head.node, quoted(head.node.name)
        if base.node.defer == node.defer:
            continue
        joined = any(
            j.channel in transition.head.joins for j in transition.base.joins_into[node.name]
        )
        yield Change(
            subject=node.name,
            message=f"{name} is {'now' if node.defer else 'no longer'} deferred.",
            consequence="A thread stores its trigger for that node in a form that the new code "
            "misreads.",
            fix=f"Keep {name} as it was, and give the changed node a new name.",
            judge=partial(_judge, transition, node.name, node.defer, joined),
            place=node.place,
            needs=Needs(finished=joined, versions=joined, past=joined or not node.defer),
            inflow=node.name in transition.base.reachable,
        )


def _judge(
    transition: Transition, node: str, deferred: bool, joined: bool, context: ThreadContext
) -> Iterator[Harm]:
    for position, frame in context.at(transition):
        pulled = any(work.node == node and not work.sent for work in position.works)
        if joined and not position.waits_known:
            yield Harm("crash", certain=False)
        elif (joined and _stores_barrier(position, frame, node)) or (deferred and pulled):
            yield Harm("crash")
        elif not deferred and node in position.queued | position.maybe_queued:
            # A trigger that was stored for a deferred node no longer starts it.
            stored = (
                frame.deferred is HIDDEN
                or transition.base.shape.nodes[node].label in frame.deferred
            )
            yield Harm("skipped", node in position.queued) if stored else Harm("rerouted")


def _stores_barrier(position: Position, frame: Frame, node: str) -> bool:
    """A join's channel is stored as a set or, for a deferred node, as a pair; even when empty."""
    joins = position.graph.joins_into[node]
    if any(join.channel in position.barriers for join in joins):
        return True
    if frame.channels is not HIDDEN:
        return any(join.channel in frame.channels for join in joins)
    return position.ran is None or any(position.ran.intersection(j.sources) for j in joins)


RULE = Rule(
    name="defer-changed",
    summary="A node gains or loses `defer=True`.",
    breaks="A deferred node's trigger, and any join that leads to it, is stored in another form. "
    "A thread that holds the old form fails to load, or runs the node early.",
    example="""\
-builder.add_node("sign", sign)
+builder.add_node("sign", sign, defer=True)""",
    safe_way="Add the deferred node under a new name, and keep the old one for the threads that "
    "wait at it.",
    changes=changes,
)
