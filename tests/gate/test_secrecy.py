"""No state value, question or answer leaves the gate."""

import logging

import pytest

from tests.gate.conftest import listed

MARKER = "zq7marker"
SOURCE = """\
from typing import Literal
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel

class State(BaseModel):
    order: str
    coupon: str = ""
    details: dict = {}

def ask(state):
    day = interrupt(f"Which day for {state.order}?")
    hour = interrupt({"question": "Which hour?", "day": day})
    return {"details": {day: hour}}

def route(state):
    return "pay" if state.coupon else state.order

def pay(state):
    print("paid", state.order)

builder = StateGraph(State)
builder.add_node("review", ask)
builder.add_node("pay", pay)
builder.add_edge(START, "review")
builder.add_conditional_edges("review", route)
graph = builder.compile()
"""
EDITS = {
    "node-removed": ('"review"', '"manager_review"'),
    "key-removed": ("coupon", "voucher"),
    "schema-tightened": ("order: str", "order: Literal['a', 'b']"),
    "key-missing": ('"paid", state.order', '"paid", int(state.order["id"])'),
    "interrupt-moved": ("    day = ", "    interrupt('Really?')\n    day = "),
    "answer-changed": ('"day": day}', '"day": day["name"]}'),
    "route-changed": ('"pay" if state.coupon else state.order', "state.coupon"),
}


@pytest.mark.parametrize("rule", EDITS)
def test_no_value_is_shown(project, tmp_path, caplog, rule):
    caplog.set_level(logging.DEBUG)
    project.source = SOURCE
    values = {"order": MARKER, "coupon": MARKER, "details": {MARKER: [MARKER]}}
    project.start("waiting", MARKER, metadata={"owner": MARKER}, **values)
    head = SOURCE.replace(*EDITS[rule])
    env = {"HOME": tmp_path / "home", "GITHUB_STEP_SUMMARY": tmp_path / "summary.md"}
    report = project.check(head, env=env)
    assert "waiting" in listed(report)
    assert rule in [finding["rule"] for finding in report["findings"] if finding["threads"]]
    formats = ("text", "markdown", "sarif", "github") if rule == "schema-tightened" else ("text",)
    shown = [project.run(head, "--format", format, env=env) for format in formats]
    written = [p.read_bytes() for p in tmp_path.rglob("*") if p.is_file() and "live" not in p.name]
    assert MARKER not in repr((report, shown, written, caplog.text))
