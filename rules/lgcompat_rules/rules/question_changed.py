from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.resuming import Routine, edited_routines
from lgcompat_rules.simulate.events import Event
from lgcompat_rules.simulate.node_summary import label
from lgcompat_rules.simulate.trace import Use
from lgcompat_rules.simulate.values import origin, root_of, sources_of


def changes(transition: Transition) -> Iterator[Change]:
    for routine in edited_routines(transition):
        before, after = routine.events("ask")
        known = {label(event) for event in before}
        new = [event for event in after if label(event) not in known]
        reworded = bool(new and known - {label(event) for event in after})
        recomputed = [b for a, b in zip(before, after, strict=False) if _is_recomputed(a, b)]
        if reworded or recomputed or (before and routine.is_switched):
            how = (
                "is worded differently"
                if reworded
                else "is filled in from the state in another way"
                if recomputed
                else "is chosen by other conditions"
            )
            yield Change(
                subject=routine.subject,
                message=f"A question in {routine.title} {how}.",
                consequence="People will answer the question that they were shown, and the code "
                "will take it as the answer to the new one.",
                fix="If the meaning is the same, do nothing. If not, ask it in a new node."
                if reworded
                else "Ask the new question in a new node, and keep the old one for its threads.",
                judge=partial(_judge, routine),
                place=routine.place(new or recomputed),
                needs=routine.needs,
                may_block=bool(recomputed),
                inflow=True,
                speculative=not reworded,
                reroutes_finished=reworded,
            )


def _is_recomputed(old: Event, new: Event) -> bool:
    """Whether some stored value goes into both questions, but by another computation."""
    leaves = (Use("ask", (ask.value,), None, frozenset()).leaves() for ask in (old, new))
    before, after = ({origin(leaf.value): leaf.value for leaf in side} for side in leaves)
    lost = sources_of(value for key, value in before.items() if key not in after)
    gained = sources_of(value for key, value in after.items() if key not in before)
    return not set(map(root_of, lost)).isdisjoint(map(root_of, gained))


def _judge(routine: Routine, context: ThreadContext) -> Iterator[Harm]:
    yield from routine.judge("wording", "figures")(context)
    transition, node = routine.transition, routine.base.node.name
    asks = {label(event) for event in routine.events("ask")[1]}
    if not routine.tool and any(
        nodes == (*transition.path, node) and text.startswith("ask ") and text not in asks
        for nodes, text in context.futures().base.may
    ):
        yield Harm("rerouted", certain=False)  # it will be asked the new question


RULE = Rule(
    name="question-changed",
    summary="An open question is worded differently, or shows other figures.",
    breaks="Whoever answers has seen the old question. Only a person can tell whether the new "
    "words ask the same thing, so this warns and lists the threads. If the new code fills in "
    "other figures or names for a thread, someone may approve one thing while another is done. "
    "The verdict is then unknown.",
    example="""\
-approved = interrupt("Approve the refund?") == "yes"
+approved = interrupt("Does this look fraudulent?") != "yes\"""",
    safe_way="Ask a different question in a new node, and keep the old one for its threads.",
    changes=changes,
)
