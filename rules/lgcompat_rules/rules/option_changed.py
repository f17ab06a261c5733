from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import VARIANTS, Option
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.simulate.data import ABSENT, is_empty
from lgcompat_rules.simulate.given import held
from lgcompat_rules.simulate.position import task_at
from lgcompat_rules.simulate.tool_calls import needs_for_calls, open_calls


def changes(transition: Transition) -> Iterator[Change]:
    for option, new in (*_changed_options(transition), *_changed_tools(transition)):
        yield Change(
            subject=f"{option.owner}.{option.name}",
            message=f"The tool {quoted(option.name)} or its approval now has another condition."
            if option.owner == VARIANTS
            else f"{quoted(option.owner)} is given another {quoted(option.name)}.",
            consequence="A thread that has begun under the old one may not find what it saved.",
            fix="Keep the old value until those threads have finished. Or settle it on copies of "
            "them, with `lgcompat check --rehearse`.",
            judge=partial(_judge, transition, option),
            place=(new and new.place) or transition.head.shape.place,
            needs=Needs(finished=bool(option.keys), keys=option.keys)
            | (needs_for_calls(transition.base) if option.tools else Needs()),
            inflow=True,
            speculative=True,
            fallback=True,
        )


def _changed_options(transition: Transition) -> Iterator[tuple[Option, Option | None]]:
    """Each with head's, if it still has one."""
    sides = transition.base.shape.options, transition.head.shape.options
    before, after = ({(option.owner, option.name): option for option in side} for side in sides)
    owners = {owner for owner, _ in before} & {owner for owner, _ in after} - {VARIANTS}
    for key in sorted(key for key in before.keys() | after.keys() if key[0] in owners):
        old, new = before.get(key), after.get(key)
        if (old and old.digest) != (new and new.digest) and key[1]:
            yield old or after[key], new


def _changed_tools(transition: Transition) -> Iterable[tuple[Option, Option]]:
    """Base's tools that head has under a new condition. One that it always has is safe."""
    base = transition.base
    new = (o for o in transition.head.shape.options if o not in base.shape.options)
    return {o.name: (o, o) for o in new if o.owner == VARIANTS and o.name in base.tools}.values()


def _judge(transition: Transition, option: Option, context: ThreadContext) -> Iterator[Harm]:
    for position, frame in context.at(transition):
        values = (held(frame, key) for key in option.keys)
        depends = any(value is not ABSENT and not is_empty(value) for value in values)
        for work in (work for work in position.works if work.open):
            task = task_at(frame, work.index)
            calls = open_calls(frame, position.graph, task) if option.tools else []
            depends |= work.node in option.nodes and work.state == "paused"
            depends |= calls is None or any(call.name in option.tools for call in calls)
        if depends:
            yield Harm("lost", certain=False)


RULE = Rule(
    name="option-changed",
    summary="A middleware or a prebuilt agent is given another option, such as a backend.",
    breaks="An option can decide where a library keeps a thread's data, or what it makes of an "
    "answer. lgcompat knows that models, prompts, descriptions and limits do not. Any other option "
    "that changes makes the verdict unknown for the threads that depend on its middleware: those "
    "that wait in it, hold a value in one of its keys, or have an open call to one of its tools. "
    "It is also reported, as `variants.TOOL`, for a tool or an approval that only some runs have, "
    "when the condition for it changes, or the arguments or decisions that one such run has.",
    example="""\
-agent = create_deep_agent(model, backend=StateBackend())
+agent = create_deep_agent(model, backend=StoreBackend())""",
    safe_way="Serve the changed agent under a new graph id, until the old one's threads are done.",
    changes=changes,
    effect="lost",
)
