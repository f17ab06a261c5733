from typing import NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    HumanInTheLoopMiddleware,
    after_agent,
)
from langgraph.types import interrupt

SENSITIVE = ["send_wire", "freeze_card"]


class KycState(AgentState):
    verified: NotRequired[str]


class Kyc(AgentMiddleware):
    state_schema = KycState

    def before_agent(self, state, runtime):
        if not state.get("verified"):
            return {"verified": interrupt("Date of birth?")}


@after_agent
def survey(state, runtime):
    print("rated", interrupt("Rate this chat?"))


def stack():
    approvals = HumanInTheLoopMiddleware(
        interrupt_on={name: {"allowed_decisions": ["approve", "reject"]} for name in SENSITIVE}
    )
    return [Kyc(), approvals, survey]
