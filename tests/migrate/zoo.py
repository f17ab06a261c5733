"""One project with a graph for each kind of stored thing, before and after a wide renaming.

Each graph records what it does in `DONE`. A moved thread must go on exactly as one that has run
on the new code from its start.
"""

import importlib
import json
import sys
from contextlib import contextmanager

from langgraph.types import Command

from tests.fixes.cases import edited

SOURCE = """\
import operator
from typing import Annotated, TypedDict

from langgraph.channels import DeltaChannel
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt
from old_models import Address

DONE = []


def extend(items, updates):
    return [*items, *(item for update in updates for item in update)]


def replace(items, updates):
    return updates[-1]


class State(TypedDict, total=False):
    order: str
    old_reason: str
    address: Address
    log: Annotated[list, operator.add]
    trail: Annotated[list, DeltaChannel(extend)]
    notes: Annotated[list, DeltaChannel(replace)]


def chain(*steps):
    builder, last = StateGraph(State), START
    for name, action in steps:
        builder.add_node(name, action)
        builder.add_edge(last, name)
        last = name
    return builder


def begin(state):
    DONE.append("began")
    return {"address": Address(city="Oslo"), "trail": ["begun"], "notes": ["noted"]}


def ask_twice(state):
    first = interrupt("Why?")
    return {"old_reason": first + interrupt("Sure?"), "trail": ["asked"]}


def finish(state):
    interrupt("Finish?")
    DONE.append(f"finished {state.get('old_reason')} {state['address'].city} {state['trail']}")


def write(state):
    DONE.append("wrote")
    return {"log": ["written"]}


def publish(state):
    DONE.append(f"published {state['log']} {state['notes']}")


questions = chain(("a1", begin), ("old_ask", ask_twice), ("a3", finish)).compile()

stops = chain(("b1", begin), ("old_write", write), ("old_publish", publish))
stops = stops.compile(interrupt_before=["old_publish"])

innermost = chain(("c1", write), ("old_deep", ask_twice)).compile()
inner = chain(("c2", begin), ("old_middle", innermost)).compile()
nested = chain(("old_outer", inner), ("c3", finish)).compile()

keeping = chain(("d1", begin), ("old_kept", ask_twice)).compile(checkpointer=True)
memory = chain(("old_keeper", keeping), ("d2", finish)).compile()


def fan_out(state):
    return [Send("old_item", {"old_reason": name}) for name in ("small", "large")]


def item(state):
    if state["old_reason"] == "large":
        interrupt("Pay the large one?")
    DONE.append(f"paid {state['old_reason']}")
    return {"log": [state["old_reason"]], "trail": [state["old_reason"]]}


sends = chain(("e1", begin))
sends.add_node("old_item", item)
sends.add_node("e2", finish)
sends.add_conditional_edges("e1", fan_out, ["old_item"])
sends.add_edge("old_item", "e2")
sends = sends.compile()


def quick(state):
    DONE.append("checked")
    return {"log": ["checked"]}


def wait(state):
    interrupt("Go on?")


joined = chain(("f1", begin), ("old_quick", quick))
joined.add_node("f2", wait)
joined.add_node("old_slow", ask_twice)
joined.add_node("f3", finish)
joined.add_node("old_last", publish, defer=True)
joined.add_edge("f1", "f2")
joined.add_edge("f2", "old_slow")
joined.add_edge(["old_quick", "old_slow"], "f3")
joined.add_edge("old_quick", "old_last")
joined = joined.compile()


@task
def old_charge(order):
    DONE.append(f"charged {order}")
    return Address(city="Rome")


@task
def old_confirm(order):
    where = old_charge(order + " again").result()
    return interrupt("Confirm?") + where.city


@entrypoint()
def old_flow(request):
    where = old_charge(request["order"]).result()
    answer = interrupt("Ship?")
    DONE.append(f"shipped {answer} {where.city} {old_confirm(request['order']).result()}")


flow = old_flow
"""
MODELS = "from pydantic import BaseModel\n\n\nclass Address(BaseModel):\n    city: str\n"
GRAPHS = ("questions", "stops", "nested", "memory", "sends", "joined", "flow")
MANIFEST = {"langgraph.json": json.dumps({"graphs": {g: f"./zoo_graph.py:{g}" for g in GRAPHS}})}

BASE = MANIFEST | {"zoo_graph.py": SOURCE, "old_models.py": MODELS}
HEAD = MANIFEST | {"new_models.py": MODELS}
HEAD |= edited(
    {"zoo_graph.py": SOURCE},
    ("old_", "new_"),
    ("Annotated[list, DeltaChannel(replace)]", "list"),
    ('["new_quick", "new_slow"]', '["new_slow", "new_quick"]'),
)
# By graph, each number of steps after which a thread of it rests. The last has finished.
STEPS = {"questions": 4, "stops": 2, "nested": 4, "memory": 4, "sends": 3, "joined": 5, "flow": 3}
THREADS = {f"{g}-{n}": (g, n) for g, most in STEPS.items() for n in range(1, most + 1)}


@contextmanager
def imported(directory):
    """The project's module, which is forgotten afterwards with all that it has imported."""
    sys.path.insert(0, str(directory))
    try:
        yield importlib.import_module("zoo_graph")
    finally:
        sys.path.remove(str(directory))
        for name in ("zoo_graph", "old_models", "new_models"):
            sys.modules.pop(name, None)


def step(graph, thread, ids=None):
    """Starts a turn, or answers what is open: by `ids`, or else by the ids that it shows."""
    config = {"configurable": {"thread_id": thread}}
    state = graph.get_state(config)
    ids = [each.id for each in state.interrupts] if ids is None else ids
    given = Command(resume=dict.fromkeys(ids, "yes")) if ids else None
    graph.invoke(given if state.tasks else {"order": "A-17"}, config, durability="sync")
    return graph.get_state(config)


def rest(module, graph, thread, ids=None):
    """All that it asks and does until it next finishes."""
    module.DONE.clear()
    for _ in range(8):
        state, ids = step(graph, thread, ids), None
        module.DONE.extend(each.value for each in state.interrupts)
        if not state.tasks:
            return sorted(module.DONE), repr(state.values)
    return "it never finishes"
