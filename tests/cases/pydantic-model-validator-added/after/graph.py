from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, model_validator


class Stay(BaseModel):
    guest: str
    nights: int = 1
    rooms: int = 1

    @model_validator(mode="after")
    def small(self):
        assert self.nights * self.rooms < 9, "too big"
        return self


def confirm(stay: Stay):
    interrupt("Confirm?")
    print("booked")


graph = StateGraph(Stay).add_node(confirm).add_edge(START, "confirm").compile()
