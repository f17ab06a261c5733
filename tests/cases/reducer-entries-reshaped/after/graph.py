import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class State(TypedDict):
    service: str
    log: Annotated[list[dict], operator.add]


def deploy(env):
    def node(state: State):
        interrupt(f"Deploy to {env}?")
        return {"log": [{"env": env}]}

    return node


def report(state: State):
    print("deployed to", ", ".join(entry["env"] for entry in state["log"]))


builder = StateGraph(State).add_edge(START, "staging")
builder.add_sequence([("staging", deploy("staging")), ("prod", deploy("prod")), report])
graph = builder.compile()
