"""Payouts to sellers, which wait for a person between being worked out and being sent."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt


class Payout(TypedDict, total=False):
    seller: str
    sales: list[float]
    total: float
    approved: bool


def add_up(state: Payout) -> Payout:
    return {"total": sum(state["sales"])}


def ask_for_approval(state: Payout) -> Payout:
    return {"approved": interrupt(f"Pay {state['seller']}?") == "yes"}


def send(state: Payout) -> None:
    if state["approved"]:
        euros = state["total"]
        print(f"Sent {euros:.2f} EUR to {state['seller']}")


builder = StateGraph(Payout)
builder.add_sequence([add_up, ask_for_approval, send])
builder.add_edge(START, "add_up")
builder.add_edge("send", END)
graph = builder.compile()
