from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import interrupt


class State(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    coupon: str
    amount: int
    approved: bool
    paid: bool


def draft(state: State):
    return {"amount": 40, "messages": [("ai", "I have drafted a refund.")]}


def review(state: State):
    return {"approved": interrupt({"question": "Refund?", "amount": state["amount"]})}


def pay(state: State):
    return {"paid": state["approved"], "messages": [("ai", "It is settled.")]}


builder = StateGraph(State)
builder.add_node("draft", draft)
builder.add_node("review", review)
builder.add_node("pay", pay)
builder.add_edge(START, "draft")
builder.add_edge("draft", "review")
builder.add_edge("review", "pay")
builder.add_edge("pay", END)
graph = builder.compile()
