from fake import ScriptedModel
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, wrap_model_call
from langchain.tools import tool
from langgraph.types import interrupt


@tool
def drop_table(target: str):
    """Drop."""
    print("dropped", target, interrupt("Keep a backup?"))


@tool
def restart_db(target: str):
    """Restart."""
    print("restarted", target)


class Gate(AgentMiddleware):
    def __init__(self, *risky):
        super().__init__()
        self.risky = set(risky)

    async def awrap_tool_call(self, request, handler):
        name = request.tool_call["name"]
        if name in self.risky:
            interrupt(f"Allow {name}?")
        return await handler(request)


@wrap_model_call
async def budget(request, handler):
    if len(request.state["messages"]) == 1:
        interrupt("Spend tokens?")
    return await handler(request)


graph = create_agent(
    ScriptedModel(), [drop_table, restart_db], middleware=[budget, Gate("restart_db")]
)
