from langchain_core.messages import ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt

from bench import HANDLERS, NEEDS_SIGNATURE, SCHEMAS
from llm import ScriptedModel

model = ScriptedModel().bind_tools(SCHEMAS)


class State(MessagesState):
    refused: list[str]


def think(state: State):
    return {"messages": [model.invoke(state["messages"])]}


def urgency(call) -> int:
    return 0 if call["name"] == "redraw_sample" else 1


def sign(state: State):
    refused = []
    for call in sorted(state["messages"][-1].tool_calls, key=urgency):
        if call["name"] in NEEDS_SIGNATURE:
            verb = call["name"].split("_")[0]
            if interrupt(f"Technician: {verb} {call['args']['sample']}?") != "yes":
                refused.append(call["id"])
    return {"refused": refused}


def act(state: State):
    replies = []
    for call in state["messages"][-1].tool_calls:
        if call["id"] in state["refused"]:
            content = "The technician refused."
        else:
            content = HANDLERS[call["name"]](state["messages"], **call["args"])
        replies.append(ToolMessage(content, name=call["name"], tool_call_id=call["id"]))
    return {"messages": replies}


def route(state: State):
    return "sign" if state["messages"][-1].tool_calls else END


builder = StateGraph(State)
builder.add_node("think", think)
builder.add_node("sign", sign)
builder.add_node("act", act)
builder.add_edge(START, "think")
builder.add_conditional_edges("think", route, ["sign", END])
builder.add_edge("sign", "act")
builder.add_edge("act", "think")
graph = builder.compile()
