from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class State(TypedDict):
    host: str


def confirm(state: State) -> None:
    interrupt("Start the audit?")


def inventory(state: State) -> None:
    print(f"listed {state['host']}")


def scan(state: State) -> None:
    interrupt("Scan now?")


def report(state: State) -> None:
    print(f"reported on {state['host']}")


builder = StateGraph(State)
builder.add_node(confirm)
builder.add_node(inventory)
builder.add_node(scan)
builder.add_node("check", confirm)
builder.add_node("report", report)
builder.add_node("summary", report)
builder.add_edge(START, "confirm")
builder.add_edge("confirm", "inventory")
builder.add_edge("confirm", "scan")
builder.add_edge("scan", "check")
builder.add_edge(["inventory", "check"], "summary")
graph = builder.compile()
