from __future__ import annotations

from collections.abc import Mapping

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Graph
from lgcompat_rules.model.thread import Needs


def removal(graph: Graph, added: Mapping[str, Graph]) -> Change:
    """`added` holds the graphs that only head has."""
    same = (new for new in added.values() if new.entry == graph.entry or new.shape == graph.shape)
    successor = next(same, None)
    name = quoted(graph.id)
    hint = f" (renamed to {quoted(successor.id)}?)" if successor else ""
    return Change(
        subject=graph.id,
        message=f"The graph {name} is gone{hint}.",
        consequence="Its threads could be neither loaded nor resumed.",
        fix=f"Keep {name} as a legacy entry until its threads are no longer needed.",
        judge=lambda _: [Harm("crash")],
        place=successor.place if successor else None,
        needs=Needs(finished=True),
        replacement=successor.id if successor else "",
        steps=(
            f"Keep {name} listed, and have clients start new threads elsewhere.",
            "Wait for its threads to finish.",
            f"Remove {name}.",
        ),
        inflow=True,
    )


RULE = Rule(
    name="graph-removed",
    summary="A graph's id is removed or renamed.",
    breaks="A thread is loaded through the graph that it was started on. With that id gone, "
    "every thread of the graph fails to load, finished ones too.",
    example="""\
 "graphs": {
-  "refunds": "./graph.py:graph"
+  "returns": "./graph.py:graph"
 }""",
    safe_way="List both ids. Move clients to the new one, and remove the old one when its "
    "threads are no longer needed.",
    effect=None,
)
