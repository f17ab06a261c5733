from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.simulate.parallel import merges_triggers


def changes(transition: Transition) -> Iterator[Change]:
    base, head = transition.base, transition.head
    for new, old in transition.origins.items():
        retired = old in head.shape.nodes and old in base.reachable - head.reachable
        if new != old and retired and merges_triggers(base, old):
            yield Change(
                subject=old,
                message=f"{quoted(new)} replaces {quoted(old)}, where parallel branches meet.",
                consequence="A thread with only some branches finished would run both.",
                fix=f"Keep the name {quoted(old)}, or merge this when no such thread is in flight.",
                judge=partial(_judge, transition, old, new),
                place=head.shape.nodes[new].place,
                needs=Needs(keys=transition.deciding_keys, past=True),
                inflow=True,
            )


def _judge(transition: Transition, old: str, new: str, context: ThreadContext) -> Iterator[Harm]:
    for position, _ in context.at(transition):
        if position.finished:
            continue
        if not position.waits_known:
            yield Harm("repeated", certain=False)
        elif old in position.queued | position.maybe_queued:
            futures = context.futures(transition, position)
            if ((new,), "") in futures.head.may:
                yield Harm("repeated", certain=old in position.queued)


RULE = Rule(
    name="node-doubled",
    summary="A node where parallel branches meet is kept beside its new name.",
    breaks="Branches that lead to one node trigger a single run of it. After the usual safe "
    "rename, a branch that has finished holds a trigger for the old name and the rest trigger "
    "the new one, so the work is done twice.",
    example="""\
 builder.add_node("report", report)
+builder.add_node("summary", report)
-builder.add_edge("scan", "report")
+builder.add_edge("scan", "summary")""",
    safe_way="Keep the name. Or give the branches new names too, so that a thread stays wholly "
    "on the old nodes or wholly on the new.",
    changes=changes,
    effect="repeated",
)
