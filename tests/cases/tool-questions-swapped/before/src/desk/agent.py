from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from desk.llm import load_model
from desk.tools import TOOLS

PROMPT = "You are a help desk."


class State(MessagesState):
    tenant: str


async def assistant(state: State, config: RunnableConfig):
    model = load_model().bind_tools(TOOLS)
    reply = await model.ainvoke([SystemMessage(PROMPT), *state["messages"]], config)
    return {"messages": [reply]}


builder = StateGraph(State)
builder.add_node(assistant)
builder.add_node("tools", ToolNode(TOOLS))
builder.add_edge(START, "assistant")
builder.add_conditional_edges("assistant", tools_condition)
builder.add_edge("tools", "assistant")
graph = builder.compile()
