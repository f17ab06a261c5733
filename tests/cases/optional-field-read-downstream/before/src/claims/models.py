from __future__ import annotations

import operator
from enum import Enum
from typing import Annotated, Literal, Optional

from pydantic import BaseModel, Field


class Severity(str, Enum):
    LOW = "low"
    HIGH = "high"


class Item(BaseModel):
    name: str
    cost: float


class Assessment(BaseModel):
    severity: Severity
    items: list[Item] = Field(default_factory=list)

    @property
    def total(self) -> float:
        return sum(i.cost for i in self.items)


class ClaimState(BaseModel):
    claimant: str
    amount: float = 0
    channel: Literal["web", "phone", "fax"] = "web"
    note: Optional[str] = None
    assessment: Assessment | None = None
    log: Annotated[list[str], operator.add] = []
    approved: bool = False
