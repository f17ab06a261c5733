from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted


def changes(transition: Transition) -> Iterator[Change]:
    if not transition.base.shape.kind == transition.head.shape.kind == "entrypoint":
        return
    for old, new in transition.renames.items():
        yield Change(
            subject=old,
            message=f"The entrypoint {quoted(old)} is now named {quoted(new)}.",
            consequence="An open run would start again from nothing and repeat its tasks and "
            "questions, or crash.",
            fix=f"Keep the function's name, and add {quoted(f'{new} = {old}')} below it.",
            judge=partial(_judge, transition),
            place=transition.head.shape.nodes[new].place,
            replacement=new,
            inflow=True,
        )


def _judge(transition: Transition, context: ThreadContext) -> Iterator[Harm]:
    for position, _ in context.at(transition):
        if not position.finished:
            yield Harm("repeated", certain=position.shown)


RULE = Rule(
    name="entrypoint-renamed",
    summary="An `@entrypoint` function is renamed.",
    breaks="The function's name is part of the id of everything that an open run has saved. "
    "Under a new name the run finds nothing, and repeats its tasks and questions.",
    example="""\
 @entrypoint()
-def booking(request): ...
+def book_stay(request): ...""",
    safe_way="Keep the function's name, and bind the new name to it: `book_stay = booking`.",
    changes=changes,
    effect="repeated",
)
