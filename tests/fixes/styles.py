"""One refund flow, built in the ways that projects build theirs."""

import re

STATE = """\
from typing import TypedDict


class State(TypedDict, total=False):
    order: str
    reason: str
"""

STEPS = """\
def collect(state):
    return {"reason": interrupt("Why?")}


def review(state):
    interrupt("Approve?")
    print("reviewed", state["order"], state["reason"])
    return {}


def pay(state):
    print("paid", state["order"], state["reason"])
    return {}
"""

IMPORTS = """\
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send, interrupt
"""


def module(build, state=STATE, steps=STEPS):
    return {"graph.py": f"{IMPORTS}{state}\n\n{steps}\n\n{build}"}


BUILD = """\
builder = StateGraph(State)
builder.add_node("collect", collect)
builder.add_node("review", review)
builder.add_node("pay", pay)
builder.add_edge(START, "collect")
builder.add_edge("collect", "review")
builder.add_edge("review", "pay")
graph = builder.compile()
"""
PLAIN = module(BUILD)

CHAINED = module("""\
graph = (
    StateGraph(State)
    .add_node("collect", collect)
    .add_node("review", review)
    .add_node("pay", pay)
    .add_edge(START, "collect")
    .add_edge("collect", "review")
    .add_edge("review", "pay")
    .compile(interrupt_after=["review"])
)
""")

ONE_LINE = module("""\
def graph():
    steps = StateGraph(State).add_node("collect", collect).add_node("review", review).add_node(pay)
    return steps.add_edge(START, "collect").add_edge("collect", "review").add_edge("review", "pay")
""")

SEQUENCE = module("""\
flow = StateGraph(State).add_sequence([collect, ("review", review), pay])
flow.set_entry_point("collect")
graph = flow.compile()
""")

TABLE = module("""\
STEPS = {"collect": collect, "review": review, "pay": pay}
STOPS = ["review"]


def graph(config):
    builder = StateGraph(State)
    previous = START
    for name, step in STEPS.items():
        builder.add_node(name, step, metadata={"step": name})
        builder.add_edge(previous, name)
        previous = name
    return builder.compile(interrupt_after=STOPS)
""")

HELPER = module("""\
def add_step(builder, after, name, step):
    label = name.lower()
    builder.add_node(label, step)
    builder.add_edge(after, label)


builder = StateGraph(State)
add_step(builder, START, "collect", collect)
add_step(builder, "collect", "review", review)
add_step(builder, "review", "pay", pay)
graph = builder.compile()
""")

ON_SELF = module(
    """\
class Refunds:
    def __init__(self):
        self.builder = StateGraph(State)
        self.add_steps()
        self.add_routes()

    def review(self, state):
        interrupt(self.question())
        print("reviewed", state["order"])
        return {}

    def question(self):
        return "Approve?"

    def add_steps(self):
        self.builder.add_node("collect", collect)
        self.builder.add_node("review", self.review)
        self.builder.add_node("pay", pay)

    def add_routes(self):
        routes = {True: "pay", False: END}
        self.builder.add_edge(START, "collect")
        self.builder.add_edge("collect", "review")
        self.builder.add_conditional_edges("review", lambda state: bool(state["order"]), routes)


graph = Refunds().builder.compile()
""",
    steps=STEPS.replace("def review", "def unused"),
)

PACKAGE = {
    "langgraph.json": '{"dependencies": ["."], "graphs": {"refunds": "./src/shop/flow.py:graph"}}',
    "src/shop/__init__.py": "",
    "src/shop/names.py": 'COLLECT = "collect"\nREVIEW = "review"\nPAY = "pay"\n',
    "src/shop/state.py": STATE,
    "src/shop/audit.py": 'def record(order):\n    print("audited", order)\n',
    "src/shop/steps.py": "from langgraph.types import interrupt\n\n"
    "from .audit import record\nfrom .state import State\n\n\n"
    + STEPS.replace('"Approve?")\n', '"Approve?")\n    record(state["order"])\n'),
    "src/shop/flow.py": """\
from langgraph.graph import END, START, StateGraph

from shop import names, steps
from shop.state import State


def after_review(state):
    return "pay" if state["order"] else "stop"


def graph(config):
    builder = StateGraph(State)
    builder.add_node(names.COLLECT, steps.collect)
    builder.add_node(names.REVIEW, steps.review)
    builder.add_node(names.PAY, steps.pay)
    builder.add_edge(START, names.COLLECT)
    builder.add_edge(names.COLLECT, names.REVIEW)
    builder.add_conditional_edges(
        names.REVIEW,
        after_review,
        {"pay": names.PAY, "stop": END},
    )
    return builder.compile()
""",
}


def by_attribute(code):
    return re.sub(r'state\["(\w+)"\]', r"state.\1", code)


PYDANTIC = module(
    BUILD,
    "from pydantic import BaseModel\n\n\n"
    "class State(BaseModel):\n    order: str\n    reason: str = 'none'\n",
    by_attribute(STEPS),
)
DATACLASS = module(
    BUILD,
    "from dataclasses import dataclass\n\n\n"
    "@dataclass\nclass State:\n    order: str\n    reason: str | None = None\n",
    by_attribute(STEPS),
)
