import operator
from typing import Annotated

from langchain_core.messages import SystemMessage, ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt

from concierge import folio
from concierge.llm import DeskModel
from concierge.services import CHARGEABLE, SERVICES

PERSONA = SystemMessage("You are the concierge of the Hotel Marisol.")
model = DeskModel()


class Stay(MessagesState):
    charges: Annotated[list[dict], operator.add]
    declined: list[str]


def converse(state: Stay):
    return {"messages": [model.invoke([PERSONA, *state["messages"]])]}


def confirm(state: Stay):
    declined = []
    for call in state["messages"][-1].tool_calls:
        if call["name"] in CHARGEABLE:
            if interrupt(f"May we charge {call['name']} to your room?") != "yes":
                declined.append(call["id"])
    return {"declined": declined}


def arrange(state: Stay):
    replies, charges = [], []
    for call in state["messages"][-1].tool_calls:
        if call["id"] in state["declined"]:
            replies.append(ToolMessage("guest declined", tool_call_id=call["id"]))
            continue
        amount = SERVICES[call["name"]](**call["args"])
        if amount:
            charges.append(folio.line(call["name"], amount))
        replies.append(ToolMessage("arranged", tool_call_id=call["id"]))
    return {"messages": replies, "charges": charges}


def check_out(state: Stay):
    folio.close(state["charges"])


def on_message(state: Stay):
    return "check_out" if "bill" in state["messages"][-1].text else "converse"


def on_reply(state: Stay):
    return "confirm" if state["messages"][-1].tool_calls else END


builder = StateGraph(Stay)
for node in (converse, confirm, arrange, check_out):
    builder.add_node(node)
builder.add_conditional_edges(START, on_message, ["converse", "check_out"])
builder.add_conditional_edges("converse", on_reply, ["confirm", END])
builder.add_edge("confirm", "arrange")
builder.add_edge("arrange", "converse")
graph = builder.compile()
