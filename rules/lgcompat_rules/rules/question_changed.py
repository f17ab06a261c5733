from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.resuming import Routine, edited_routines
from lgcompat_rules.simulate.node_summary import label


def changes(transition: Transition) -> Iterator[Change]:
    for routine in edited_routines(transition):
        before, after = routine.events("ask")
        known = {label(event) for event in before}
        new = [event for event in after if label(event) not in known]
        if new and known - {label(event) for event in after}:
            yield Change(
                subject=routine.subject,
                message=f"A question in {routine.title} is worded differently.",
                consequence="People will answer the question that they were shown, and the code "
                "will take it as the answer to the new one.",
                fix="If the meaning is the same, do nothing. If not, ask it in a new node.",
                judge=partial(_judge, routine),
                place=routine.place(new),
                needs=routine.needs,
                may_block=False,
                inflow=True,
                reroutes_finished=True,
            )


def _judge(routine: Routine, context: ThreadContext) -> Iterator[Harm]:
    yield from routine.judge("wording")(context)
    transition, node = routine.transition, routine.base.node.name
    asks = {label(event) for event in routine.events("ask")[1]}
    if not routine.tool and any(
        nodes == (*transition.path, node) and text.startswith("ask ") and text not in asks
        for nodes, text in context.futures().base.may
    ):
        yield Harm("rerouted", certain=False)  # it will be asked the new question


RULE = Rule(
    name="question-changed",
    summary="An open question is worded differently.",
    breaks="Whoever answers has seen the old question. Only a person can tell whether the new "
    "words ask the same thing, so this warns and lists the threads.",
    example="""\
-approved = interrupt("Approve the refund?") == "yes"
+approved = interrupt("Does this look fraudulent?") != "yes\"""",
    safe_way="Ask a different question in a new node, and keep the old one for its threads.",
    changes=changes,
)
