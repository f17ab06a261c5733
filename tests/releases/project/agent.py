from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from storage import EFFECTS, saver


class Scripted(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        call = {"name": "refund", "args": {"order": "A-17"}, "id": "call-1"}
        calls = [call] if messages[-1].content == "refund" else []
        message = AIMessage(f"{len(messages)} so far", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


@tool
def refund(order: str) -> str:
    """Pay an order back."""
    EFFECTS.append(f"refund {order}")
    return "refunded"


approval = HumanInTheLoopMiddleware(interrupt_on={"refund": True})
graph = create_agent(Scripted(), tools=[refund], middleware=[approval], checkpointer=saver)
