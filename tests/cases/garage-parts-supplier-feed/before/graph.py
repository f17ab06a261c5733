import json

from langchain_core.messages import ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt

from fake_model import ScriptedModel
from tools import TOOLS

model = ScriptedModel().bind_tools(list(TOOLS.values()))


def think(state: MessagesState):
    return {"messages": [model.invoke(state["messages"])]}


def quoted(messages, part):
    found = [json.loads(m.content) for m in messages if m.type == "tool" and m.name == "find_part"]
    latest = [f for f in found if f["part"] == part][-1]
    return latest


def act(state: MessagesState):
    replies = []
    for call in state["messages"][-1].tool_calls:
        name, args = call["name"], call["args"]
        if name != "find_part" and interrupt({"confirm": name, **args}) != "yes":
            result = "the owner declined"
        else:
            if name == "order_part":
                offer = quoted(state["messages"], args["part"])
                print(f"purchase order: {offer['sku']} at {offer['price']}")
            result = TOOLS[name].invoke(args)
        replies.append(ToolMessage(result, name=name, tool_call_id=call["id"]))
    return {"messages": replies}


builder = StateGraph(MessagesState)
builder.add_node(think)
builder.add_node(act)
builder.add_edge(START, "think")
builder.add_conditional_edges("think", lambda s: "act" if s["messages"][-1].tool_calls else END)
builder.add_edge("act", "think")
graph = builder.compile()
