import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Overwrite, interrupt
from storage import saver


def extend(entries, batches):
    return [*entries, *(entry for batch in batches for entry in batch)]


try:
    from langgraph.channels import DeltaChannel

    ENTRIES = DeltaChannel(extend)
except ImportError:
    ENTRIES = operator.add


class Journal(TypedDict, total=False):
    writers: list[str]
    entries: Annotated[list[str], ENTRIES]
    tags: Annotated[list[str], operator.add]


def writer(name):
    return lambda state: {"entries": [name]}


def reset(state):
    return {"tags": Overwrite(["fresh"])}


def review(state):
    return {"tags": [interrupt("Publish?")]}


builder = StateGraph(Journal)
for name in "abcdef":
    builder.add_node(name, writer(name))
builder.add_node("reset", reset)
builder.add_node("review", review)
builder.add_conditional_edges(START, lambda state: state["writers"], [*"abcdef", "reset", "review"])
graph = builder.compile(checkpointer=saver)
