from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.schema import Field
from lgcompat_rules.model.thread import HIDDEN, Needs
from lgcompat_rules.simulate.given import held
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.values import ABSENT, STATE


def changes(transition: Transition) -> Iterator[Change]:
    before = _defaults(transition.base)
    for name, field in _defaults(transition.head).items():
        if name in before and before[name].default != field.default:
            yield Change(
                subject=name,
                message=f"{quoted(name)} has another default.",
                consequence="A thread that never set it would go on with the new one.",
                fix=f"If that matters, have the first node write {quoted(name)}, and change the "
                "default once the older threads have finished.",
                judge=partial(_judge, transition, name),
                place=field.place,
                needs=Needs(keys=transition.deciding_keys | {name}),
                may_block=False,
                inflow=True,
                speculative=True,
            )


def _defaults(graph: GraphIndex) -> dict[str, Field]:
    state = graph.classes.get(graph.shape.state)
    return {field.name: field for field in (state.fields if state else ()) if field.default_known}


def _judge(transition: Transition, key: str, context: ThreadContext) -> Iterator[Harm]:
    summaries = transition.head.summaries.items()
    readers = {((node,), key) for node, summary in summaries if (STATE, key) in summary.touched}
    for position, frame in context.at(transition):
        value = held(frame, key)
        unset = (value is ABSENT or value is HIDDEN) and not position.finished
        if unset and not readers.isdisjoint(context.futures(transition, position).head.sees):
            yield Harm("rerouted", certain=value is ABSENT)


RULE = Rule(
    name="default-changed",
    summary="A field of a pydantic or dataclass state gets another default.",
    breaks="Defaults are not stored. A thread that never set the field began with the old "
    "default, and carries on with the new one. This only warns.",
    example="""\
 class State(BaseModel):
-    currency: str = "EUR"
+    currency: str = "USD\"""",
    safe_way="Have the first node write the value, so that it is stored. Change the default once "
    "the threads that lack it have finished.",
    changes=changes,
)
