import operator
from dataclasses import dataclass, field
from typing import Annotated, TypedDict


def merge_scores(left: dict, right: dict) -> dict:
    return {**left, **right}


@dataclass(kw_only=True)
class Input:
    candidate: str
    panel: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class State(Input):
    scores: Annotated[dict, merge_scores] = field(default_factory=dict)
    checks: Annotated[list, operator.add] = field(default_factory=list)
    offer: str = ""


class Output(TypedDict):
    offer: str


class Interview(TypedDict):
    interviewer: str
    candidate: str


class Check(TypedDict, total=False):
    subject: str
    consent: str
    result: str
