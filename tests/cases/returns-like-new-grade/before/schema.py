from enum import IntEnum
from typing import TypedDict


class Grade(IntEnum):
    NEW = 1
    OPENED = 2
    DAMAGED = 3


class Return(TypedDict, total=False):
    rma: str
    sku: str
    price: float
    grade: int
    location: str
