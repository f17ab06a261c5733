from datetime import datetime
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage
from langchain_core.prompts import PromptTemplate
from langgraph.graph import START, StateGraph, add_messages
from pydantic import BaseModel
from storage import saver


class Guest(BaseModel):
    room: int


class Stay(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    kept: Any


def reply(state):
    said = state["messages"][-1].content
    if said == "model":
        return {"kept": Guest(room=12)}
    if said == "time":
        return {"kept": datetime(2026, 1, 2, 3, 4)}
    if said == "prompt":
        return {"kept": PromptTemplate.from_template("Dear {name}")}
    if said == "number":
        return {"kept": 12}
    return {"messages": [AIMessage(f"{len(state['messages'])} {type(state.get('kept')).__name__}")]}


builder = StateGraph(Stay)
builder.add_node("reply", reply)
builder.add_edge(START, "reply")
graph = builder.compile(checkpointer=saver)
