import enum

from pydantic import BaseModel, ConfigDict


class Risk(enum.Enum):
    LOW = 1
    HIGH = 2


class Job(BaseModel):
    host: str
    risk: Risk = Risk.LOW


class Reply(BaseModel):
    ok: bool
    comment: str = ""
