"""A crop-walking round on one farm.

The agronomist scouts, the farmer agrees and a contractor sprays.
"""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from agronomy import contractor
from agronomy.scouting import scouting


class Round(TypedDict, total=False):
    farm: str
    parcels: list[str]
    plan: list[dict]
    agreed: bool


async def walk_fields(state: Round):
    plan = []
    for parcel in state["parcels"]:
        visit = await scouting.ainvoke({"parcel": parcel})
        if "prescription" in visit:
            plan.append(visit["prescription"])
    return {"plan": plan}


async def ask_farmer(state: Round):
    return {"agreed": interrupt(f"Spray {len(state['plan'])} parcels at {state['farm']}?") == "yes"}


async def book_jobs(state: Round):
    for item in state["plan"]:
        lat, lon = item["position"]
        await contractor.book(item["product"], item["litres"], lat, lon, item["buffer"])


async def close_round(state: Round):
    if interrupt(f"Has the contractor finished at {state['farm']}?") == "yes":
        await contractor.file_record(state["farm"], [item["parcel"] for item in state["plan"]])


builder = StateGraph(Round)
for node in (walk_fields, ask_farmer, book_jobs, close_round):
    builder.add_node(node)
builder.add_edge(START, "walk_fields")
builder.add_conditional_edges("walk_fields", lambda s: "ask_farmer" if s["plan"] else END, ["ask_farmer", END])
builder.add_conditional_edges("ask_farmer", lambda s: "book_jobs" if s["agreed"] else END, ["book_jobs", END])
builder.add_edge("book_jobs", "close_round")
graph = builder.compile()
