from langgraph.graph import START, StateGraph

from desk import ReturnsDesk
from schema import Return
from services import Payments, Warehouse

STEPS = ("authorise", "inspect", "supervise", "refund", "shelve")


def make_graph():
    desk = ReturnsDesk(Payments(), Warehouse())
    builder = StateGraph(Return)
    for name in STEPS:
        builder.add_node(name, getattr(desk, name))
    builder.add_edge(START, "authorise")
    return builder.compile()
