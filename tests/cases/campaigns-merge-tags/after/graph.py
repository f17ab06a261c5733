from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

import audience
import copywriter
import esp
from state import Campaign

OFFICE_UTC_OFFSET = 1


async def build_audience(state: Campaign):
    return {"recipients": audience.select(state["segment"])}


async def confirm_audience(state: Campaign):
    left_out = interrupt(f"Anyone to leave out of {state['campaign']}?")
    return {"recipients": [key for key in state["recipients"] if key not in left_out]}


async def write_copy(state: Campaign):
    drafts = {c: copywriter.draft(c, state["campaign"], state["discount"]) for c in state["channels"]}
    return {"drafts": drafts}


async def brand_review(state: Campaign):
    return {"verdict": interrupt(f"Brand review of {state['campaign']}: approve or reject?")}


def after_review(state: Campaign):
    return "schedule" if state["verdict"] == "approve" else END


async def schedule(state: Campaign):
    hour = interrupt(f"At what hour (office time) should {state['campaign']} go out?")
    return {"send_hour": int(hour) - OFFICE_UTC_OFFSET}


async def dispatch(state: Campaign):
    for key in state["recipients"]:
        contact = audience.CONTACTS[key]
        for channel, body in state["drafts"].items():
            await esp.enqueue(contact[channel], copywriter.personalise(body, contact), state["send_hour"])


builder = StateGraph(Campaign)
builder.add_sequence([build_audience, confirm_audience, write_copy, brand_review])
builder.add_sequence([schedule, dispatch])
builder.add_edge(START, "build_audience")
builder.add_conditional_edges("brand_review", after_review, ["schedule", END])
graph = builder.compile()
