"""Refunds that wait, sometimes for days, until a person approves them."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt


class Refund(TypedDict, total=False):
    order: str
    amount: int
    coupon: str
    approved: bool
    outcome: str


def ask_for_approval(state: Refund) -> Refund:
    answer = interrupt(f"Refund {state['amount']} for order {state['order']}?")
    return {"approved": answer == "yes"}


def settle(state: Refund) -> Refund:
    return {"outcome": "paid" if state["approved"] else "declined"}


builder = StateGraph(Refund)
builder.add_node("approve", ask_for_approval)
builder.add_node("settle", settle)
builder.add_edge(START, "approve")
builder.add_edge("approve", "settle")
builder.add_edge("settle", END)
graph = builder.compile()
