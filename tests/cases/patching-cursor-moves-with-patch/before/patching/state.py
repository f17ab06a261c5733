import operator
from typing import Annotated, TypedDict


class Rollout(TypedDict, total=False):
    advisory: str
    selector: str
    hosts: list[str]
    window: int
    approved: bool
    cursor: int
    patched: Annotated[list[str], operator.add]
