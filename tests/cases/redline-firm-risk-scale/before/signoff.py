from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

import playbook


class SignOff(TypedDict, total=False):
    matter: str
    issues: list[dict]
    cleared: bool


def associate(state: SignOff):
    return {"cleared": interrupt(f"Associate: accept the markup of {state['matter']}?") == "yes"}


def partner(state: SignOff):
    return {"cleared": interrupt(f"Partner: release {state['matter']}?") == "yes"}


def escalate(state: SignOff):
    return "partner" if state["cleared"] and playbook.needs_partner(state["issues"]) else END


flow = StateGraph(SignOff)
flow.add_node("associate", associate)
flow.add_node("partner", partner)
flow.add_edge(START, "associate")
flow.add_conditional_edges("associate", escalate, ["partner", END])
signoff = flow.compile()
