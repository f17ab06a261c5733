import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

from . import it


class Hire(TypedDict, total=False):
    person: str
    courses: list[str]
    done: Annotated[list[str], operator.add]


class Course(TypedDict, total=False):
    course: str
    done: Annotated[list[str], operator.add]


def enrol(s: Course):
    interrupt(f"Enrol in {s['course']}?")


def exam(s: Course):
    interrupt(f"Passed {s['course']}?")
    return {"done": [s["course"]]}


training = (
    StateGraph(Course, output_schema=TypedDict("Out", {"done": Annotated[list[str], operator.add]}))
    .add_sequence([enrol, exam])
    .add_edge(START, "enrol")
    .compile()
)


def welcome(s):
    print("welcomed", sorted(s["done"]))


g = StateGraph(Hire)
g.add_node("it", it.make(pause=["image", "ship"]))
g.add_node("training", training)
g.add_node(welcome)
g.add_edge(START, "it")
g.add_conditional_edges(
    "it", lambda s: [Send("training", {"course": c}) for c in s["courses"]], ["training"]
)
g.add_edge("training", "welcome")
graph = g.compile()
