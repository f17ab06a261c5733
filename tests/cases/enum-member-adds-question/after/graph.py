import json
from enum import Enum
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.prebuilt.interrupt import ActionRequest, HumanInterrupt
from langgraph.types import interrupt
from pydantic import BaseModel, Field


class Contact(BaseModel):
    name: str = Field(description="Your name?")
    email: str = Field(description="Your email?")


class Reviewer(Enum):
    LEGAL = "legal"
    PRIVACY = "privacy"
    BRAND = "brand"


class State(TypedDict, total=False):
    topic: str
    contact: dict


def collect(state):
    return {"contact": {name: interrupt(f.description) for name, f in Contact.model_fields.items()}}


def review(state):
    for who in Reviewer:
        request = HumanInterrupt(
            action_request=ActionRequest(action=who.value, args={}), description="Review"
        )
        interrupt([request])


def send(state):
    when = interrupt(json.dumps({"ask": "When to send?"}))
    print("sent", when)


graph = StateGraph(State).add_sequence([collect, review, send]).add_edge(START, "collect").compile()
