import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, interrupt


class State(TypedDict, total=False):
    route: str
    coupon: str
    log: Annotated[list, operator.add]


def intake(state: State):
    return {"log": [interrupt("Which order?") if state["route"] == "intake" else "intake"]}


def route(state: State):
    if state["route"] == "items":
        return [Send("inspect", {"item": "cheap"}), Send("inspect", {"item": "dear"})]
    if state["route"] == "checks":
        return ["stock", "fraud"]
    return state["route"]


def inspect(packet: dict):
    return {"log": [interrupt("Damaged?") if packet["item"] == "dear" else "inspected"]}


def review(state: State):
    return {"log": [interrupt("How much?"), interrupt("Sure?")]}


def sign(state: State):
    return {"log": [interrupt("Sign?")]}


def note(state: State):
    return {"log": ["noted"]}


legal = StateGraph(State)
legal.add_node("read", note)
legal.add_node("sign", sign)
legal.add_edge(START, "read")
legal.add_edge("read", "sign")

builder = StateGraph(State)
builder.add_node("intake", intake)
builder.add_node("inspect", inspect)
builder.add_node("draft", note)
builder.add_node("review", review)
builder.add_node("stock", note)
builder.add_node("fraud", note)
builder.add_node("escalate", sign)
builder.add_node("decide", note)
builder.add_node("legal", legal.compile())
builder.add_node("prepare", note)
builder.add_node("ship", note)
builder.add_node("close", note)
builder.add_edge(START, "intake")
builder.add_conditional_edges(
    "intake", route, ["inspect", "draft", "stock", "fraud", "escalate", "legal", "prepare", "close"]
)
builder.add_edge("draft", "review")
builder.add_edge("fraud", "escalate")
builder.add_edge(["stock", "escalate"], "decide")
builder.add_edge("prepare", "ship")
builder.add_edge("close", END)
graph = builder.compile()
