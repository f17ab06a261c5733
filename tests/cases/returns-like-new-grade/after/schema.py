from enum import IntEnum
from typing import TypedDict


class Grade(IntEnum):
    NEW = 1
    LIKE_NEW = 2
    OPENED = 3
    DAMAGED = 4


class Return(TypedDict, total=False):
    rma: str
    sku: str
    price: float
    grade: int
    location: str
