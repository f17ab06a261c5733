from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool

from fake_model import ScriptedModel


@tool
def kill_query(target: int) -> str:
    """Kill a query."""
    print(f"killed {target}")
    return "ok"


graph = create_agent(
    ScriptedModel(), [kill_query], middleware=[HumanInTheLoopMiddleware({"kill_query": True})]
)
