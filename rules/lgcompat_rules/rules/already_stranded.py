from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import START


def changes(transition: Transition) -> Iterator[Change]:
    if transition.base.shape.complete and not transition.path:
        yield Change(
            subject=transition.graph,
            message=f"Threads of {quoted(transition.graph)} wait at nodes that were already gone.",
            consequence="Resuming such a thread does nothing, with or without this change.",
            fix="Bring those nodes back to revive them, or delete the threads.",
            judge=partial(_judge, transition),
            may_block=False,
            speculative=True,
            incidental=True,
        )


def _judge(transition: Transition, context: ThreadContext) -> Iterator[Harm]:
    if context.thread.stranded:
        yield Harm("skipped", weight="review")
    for work in context.position.works:
        known = work.node in transition.base.summaries or work.node in transition.head.summaries
        if work.open and not known and work.node != START:
            yield Harm("skipped", weight="review")


RULE = Rule(
    name="already-stranded",
    summary="Threads wait at a node that the target branch has already lost.",
    breaks="An earlier change stranded them. They are not this change's fault, so they only "
    "warn, and only when the deployment is read for another reason.",
    example="""\
 # An earlier pull request:
-builder.add_node("review", review)""",
    safe_way="Add the node again under its old name. A thread at the top level of its graph "
    "comes back to life, even if someone has tried to resume it since.",
    changes=changes,
)
