"""Graphs with more routes than can be followed one by one."""

from tests.gate.conftest import listed

WIDE = """\
import random
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class State(TypedDict, total=False):
    order: str
    note: str

def ask(state):
    interrupt("Go on?")

def work(state):
    if random.random() < 0.5:
        return {}
    return {"note": "done"}

def finish(state):
    print("finished")

builder = StateGraph(State)
builder.add_node(ask)
builder.add_node(finish)
builder.add_edge(START, "ask")
for n in range(14):
    builder.add_node(f"work{n}", work)
    builder.add_node(f"more{n}", work)
    builder.add_edge("ask", f"work{n}")
    builder.add_edge(f"work{n}", "finish")
graph = builder.compile()
"""
BRANCHING = WIDE.replace(
    '    builder.add_edge(f"work{n}", "finish")',
    '    builder.add_conditional_edges(f"work{n}", random.choice, [f"more{n}", "finish"])',
)


def reading_order(source):
    return source.replace('print("finished")', 'print("finished", state["order"])')


def test_parallel_tasks_that_only_write_differently_are_followed_to_the_end(project):
    project.source = WIDE
    project.start("waiting")
    report = project.check(reading_order(WIDE))
    assert (report["verdict"], listed(report)) == ("clear", {})


def test_too_many_routes_are_unknown_and_name_the_limit(project):
    project.source = BRANCHING
    project.start("waiting", source=WIDE)
    report = project.check(reading_order(BRANCHING))
    assert (report["verdict"], listed(report)) == ("unknown", {"waiting": True})
    assert "pass the limit" in report["findings"][0]["message"]
