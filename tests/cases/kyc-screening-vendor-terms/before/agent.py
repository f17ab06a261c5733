from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware
from langchain_core.messages import ToolMessage

from llm import ScriptedModel
from tools import OnboardingState, open_account, order_card, screen_customer, verify_document

SYSTEM_PROMPT = "You onboard retail customers. Verify a document and screen them before opening an account."


class ComplianceGate(AgentMiddleware):
    """Refuses account actions for customers with a screening hit."""

    def __init__(self, guarded: set[str]):
        super().__init__()
        self.guarded = guarded

    def refusal(self, request) -> ToolMessage | None:
        call = request.tool_call
        if call["name"] not in self.guarded:
            return None
        customer = call["args"]["customer"]
        if request.state.get("screening", {}).get(customer) == "hit":
            print(f"compliance case raised for {customer}")
            return ToolMessage("Blocked by compliance.", tool_call_id=call["id"])
        return None

    def wrap_tool_call(self, request, handler):
        return self.refusal(request) or handler(request)

    async def awrap_tool_call(self, request, handler):
        return self.refusal(request) or await handler(request)


APPROVALS = {
    "open_account": {"allowed_decisions": ["approve", "reject"], "description": "Open this account?"},
    "order_card": {"allowed_decisions": ["approve", "reject"], "description": "Order this card?"},
}

agent = create_agent(
    ScriptedModel(),
    tools=[verify_document, screen_customer, open_account, order_card],
    system_prompt=SYSTEM_PROMPT,
    state_schema=OnboardingState,
    middleware=[ComplianceGate({"open_account", "order_card"}), HumanInTheLoopMiddleware(APPROVALS)],
)
