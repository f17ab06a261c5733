from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel


class Stay(BaseModel):
    guest: str
    nights: int = 1
    rooms: int = 1


def confirm(stay: Stay):
    interrupt("Confirm?")
    print("booked")


graph = StateGraph(Stay).add_node(confirm).add_edge(START, "confirm").compile()
