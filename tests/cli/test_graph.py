import pytest

from lgcompat_rules.catalog import RULES
from tests.support.cli import lgcompat
from tests.support.git import write

SOURCE = """
import operator, os
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

class State(TypedDict):
    log: Annotated[list, operator.add]

def ask(state):
    return {"log": [interrupt("Sure?")]}

def route(state):
    return "pay" if state["log"] else END

inner = StateGraph(State).add_node(ask).add_edge(START, "ask").compile()
builder = StateGraph(State).add_node("review", inner)
builder.add_node("pay", lambda state: Command(goto="review"))
builder.add_edge(START, "review").add_conditional_edges("review", route)
if os.environ.get("AUDIT"):
    builder.add_node("audit", lambda state: {})
graph = builder.compile(interrupt_before=["pay"])
"""


@pytest.fixture
def project(tmp_path):
    return write(tmp_path, {"g.py": SOURCE, "langgraph.json": '{"graphs": {"pay": "g.py:graph"}}'})


def test_the_tree_shows_routes_subgraphs_and_doubt(project):
    assert lgcompat("graph", project).out.splitlines()[:16] == [
        "pay  g.py:graph",
        "├── 3 nodes",
        "│   ├── start → `review`",
        "│   ├── `review` → `pay` or end",
        "│   │   └── subgraph",
        "│   │       ├── 1 node",
        "│   │       │   ├── start → `ask`",
        "│   │       │   └── `ask` (interrupts)",
        "│   │       └── 1 key",
        "│   │           └── `log` (reducer operator.add)",
        "│   ├── `pay` (breakpoint before) → `review`",
        "│   └── `audit` (only in some configurations)",
        "└── 1 key",
        "    └── `log` (reducer operator.add)",
    ]


def test_the_tree_shows_a_task_whose_name_is_not_known(project):
    code = """
import os
from langgraph.func import entrypoint, task

@task(name=os.environ["NAME"])
def pay(order): ...

@entrypoint()
def graph(order):
    return pay(order).result()
"""
    assert "── task `?`\n" in lgcompat("graph", write(project, {"g.py": code})).out


def test_mermaid_dots_the_conditional_edges(project):
    out = lgcompat("graph", project, "--format", "mermaid").out
    assert out.startswith('flowchart TD\n  subgraph g0["pay"]\n')
    assert "g0n0 --> g0n1\n    g0n1 -.-> g0n2\n" in out


def test_json_lists_only_the_graph_that_is_named(project):
    (graph,) = lgcompat("graph", project, "--graph", "x=g.py:graph", "--format=json").json["graphs"]
    nodes = {node["name"]: node["certain"] for node in graph["nodes"]}
    assert (graph["id"], graph["complete"]) == ("x", True)
    assert nodes == {"review": True, "pay": True, "audit": False}


def test_the_policy_adds_and_ignores_graphs(project):
    write(project, {".github/lgcompat.yml": "graphs: {pay: {ignore: on}, i: {entry: g.py:inner}}"})
    assert [g["id"] for g in lgcompat("graph", project, "--format=json").json["graphs"]] == ["i"]


def test_a_graph_that_cannot_be_read_is_not_complete(project):
    write(project, {"g.py": "graph = ("})
    result = lgcompat("graph", project, "--format=json")
    (graph,) = result.json["graphs"]
    assert (result.code, graph["complete"], len(graph["doubts"])) == (3, False, 1)


def test_finding_no_graph_says_how_to_name_one(tmp_path):
    code, out, err = lgcompat("graph", tmp_path)
    assert (code, out) == (3, "")
    assert "--graph FILE:NAME" in err


def test_every_rule_is_listed_and_explained():
    listing = lgcompat("explain").out
    for name, rule in RULES.items():
        assert f"{name}  " in listing
        assert rule.safe_way.split()[0] in lgcompat("explain", f"{name}:graph/subject").out
