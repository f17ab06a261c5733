from langchain_core.messages import SystemMessage, ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt

from desk import NEEDS_APPROVAL, REGISTRY
from scripted import ScriptedModel

SYSTEM = SystemMessage("You assist the treasury desk in New York.")
model = ScriptedModel().bind_tools(list(REGISTRY.values()))


class State(MessagesState):
    verdicts: dict[str, str]


def think(state: State):
    return {"messages": [model.invoke([SYSTEM, *state["messages"]])]}


def review(state: State):
    verdicts = {}
    for call in state["messages"][-1].tool_calls:
        verdict = "allow"
        if call["name"] in NEEDS_APPROVAL:
            reply = interrupt({"approve": call["name"], "amount": call["args"]["amount"]})
            verdict = "allow" if reply == "yes" else "deny"
        verdicts[call["id"]] = verdict
    return {"verdicts": verdicts}


def act(state: State):
    results = []
    for call in state["messages"][-1].tool_calls:
        if state["verdicts"][call["id"]] == "allow":
            output = REGISTRY[call["name"]](**call["args"])
        else:
            output = "The treasurer declined."
        results.append(ToolMessage(output, tool_call_id=call["id"], name=call["name"]))
    return {"messages": results}


def wants_tools(state: State):
    return "review" if state["messages"][-1].tool_calls else END


builder = StateGraph(State)
builder.add_node(think).add_node(review).add_node(act)
builder.add_edge(START, "think")
builder.add_conditional_edges("think", wants_tools, ["review", END])
builder.add_edge("review", "act")
builder.add_edge("act", "think")
graph = builder.compile()
