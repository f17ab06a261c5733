"""Walks one parcel with the agronomist and ends in a prescription, or none."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from agronomy.fields import PARCELS, TREATMENTS


class Visit(TypedDict, total=False):
    parcel: str
    finding: str
    prescription: dict


async def scout(visit: Visit):
    return {"finding": interrupt(f"What did you find in {visit['parcel']}?")}


async def prescribe(visit: Visit):
    parcel = PARCELS[visit["parcel"]]
    product, rate = TREATMENTS[visit["finding"]]
    return {
        "prescription": {
            "parcel": visit["parcel"],
            "product": product,
            "litres": rate * parcel["hectares"],
            "position": list(parcel["centre"]),
            "buffer": 10 if parcel["near_water"] else 0,
        }
    }


builder = StateGraph(Visit)
builder.add_node(scout)
builder.add_node(prescribe)
builder.add_edge(START, "scout")
builder.add_conditional_edges(
    "scout", lambda v: "prescribe" if v["finding"] in TREATMENTS else END, ["prescribe", END]
)
scouting = builder.compile()
