from typing import Annotated

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware

from llm import ScriptedModel
from tools import TOOLS


def merge(old: dict, new: dict) -> dict:
    return {**old, **new}


class BuyerState(AgentState):
    plans: Annotated[dict, merge]


APPROVALS = {
    "buy_media": {"allowed_decisions": ["approve", "reject"], "description": "Commits budget"},
    "pause_campaign": {"allowed_decisions": ["approve", "reject"], "description": "Stops delivery"},
    "share_report": {"allowed_decisions": ["approve", "edit", "reject"], "description": "Sends data out"},
}

graph = create_agent(
    ScriptedModel(),
    tools=TOOLS,
    system_prompt="You buy media for the growth team. Always draft a plan before buying.",
    state_schema=BuyerState,
    middleware=[HumanInTheLoopMiddleware(APPROVALS)],
)
