from enum import Enum
from typing import Annotated

from pydantic import BaseModel, Field


class Grade(str, Enum):
    NEW = "new"
    OPENED = "opened"
    DAMAGED = "damaged"


class Line(BaseModel):
    sku: str
    price: float
    quantity: int = 1


def merge_grades(left: dict, right: dict | None) -> dict:
    """Parallel inspections each add one entry; None starts a new return."""
    return {} if right is None else {**left, **right}


class ReturnState(BaseModel):
    order_id: str = ""
    skus: list[str] = Field(default_factory=list)
    lines: list[Line] = Field(default_factory=list)
    grades: Annotated[dict[str, Grade], merge_grades] = Field(default_factory=dict)
    refund: float = 0.0
    payout: str = "card"
    returns_made: int = 0
