from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, field_validator


class Stay(BaseModel):
    guest: str
    nights: int = 1
    rooms: int = 1

    @field_validator("nights")
    @classmethod
    def short(cls, v, info):
        if v > 30:
            raise ValueError(f"{v} is too long")
        return v


def confirm(stay: Stay):
    interrupt("Confirm?")
    print("booked")


graph = StateGraph(Stay).add_node(confirm).add_edge(START, "confirm").compile()
