from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.values import ABSENT, PAYLOAD, STATE, Path, RecordValue, options


def changes(transition: Transition) -> Iterator[Change]:
    for base, head in transition.kept:
        node = base.node.name
        if node not in transition.base.sent_to | transition.head.sent_to:
            continue
        attributes = ((STATE, f".{name}") for name in head.run.attributes - base.run.attributes)
        reads = [*(head.run.reads.keys() - base.run.reads.keys()), *attributes]
        new = sorted(
            (p for p in reads if p[0] == STATE and not _always_sent(transition.base, node, p)),
            key=str,
        )
        if new:
            field = quoted(str(new[0][1]).lstrip("."))
            yield Change(
                subject=node,
                message=f"{quoted(node)} now reads {field} from the payload of its `Send`.",
                consequence="A thread that stores a payload in the old form would crash.",
                fix=f"Have {quoted(node)} accept the old form of its payload too.",
                judge=partial(_judge, transition, node),
                place=head.run.reads.get(new[0]) or head.node.place,
                needs=Needs(keys=transition.deciding_keys, exchanges=True),
                inflow=node in transition.base.reachable,
            )


def _always_sent(graph: GraphIndex, node: str, path: Path) -> bool:
    ways = (way for summary in graph.summaries.values() for way, _ in summary.ways)
    payloads = [t.payload for way in ways for t in way if t.sent and t.node == node]
    name = str(path[-1])
    return bool(payloads) and all(
        isinstance(payload, RecordValue)
        and len(path) == 2
        and bool(payload.ref) == name.startswith(".")
        and ABSENT not in options(payload.fields.get(name.removeprefix("."), ABSENT))
        for payload in payloads
    )


def _judge(transition: Transition, node: str, context: ThreadContext) -> Iterator[Harm]:
    for position, _ in context.at(transition):
        # A finished task's Sends are stored, but their payloads are not fetched.
        if node in position.queued | position.maybe_queued:
            yield Harm("crash", certain=False)
        elif any(work.node == node and work.open for work in position.works):
            for nodes, failure in context.futures(transition, position).failures:
                if nodes == (node,) and failure.path[0] in (PAYLOAD, STATE):
                    yield Harm("crash", certain=not failure.hidden)


RULE = Rule(
    name="send-changed",
    summary="A node expects another form of its `Send` payload.",
    breaks="Pending `Send` packets are stored with their payloads. Changing the sender does not "
    "change those, so a receiver that reads a new field crashes.",
    example="""\
 def pay(payment):
-    transfer(payment["invoice"])
+    transfer(payment["invoice_id"])""",
    safe_way="Have the receiver accept both forms until the old packets are gone.",
    changes=changes,
)
