import os

from langchain_core.tools import tool
from pydantic import BaseModel, Field, model_validator

HOURLY = {"live": 45, "booth": 20}


class Session(BaseModel):
    room: str
    day: str
    hours: int = Field(description="Length of the session")
    engineer: bool = Field(False, description="Whether the house engineer is needed")

    @model_validator(mode="before")
    @classmethod
    def accept_length(cls, data):
        if isinstance(data, dict) and "length" in data:
            data.setdefault("hours", data.pop("length"))
        return data


@tool
def free_rooms(day: str) -> str:
    """Which rooms are free on a day."""
    if os.getenv("CALENDAR_DOWN"):
        raise ConnectionError("calendar unavailable")
    return ", ".join(HOURLY)


@tool(args_schema=Session)
def book_room(room: str, day: str, hours: int, engineer: bool = False) -> str:
    """Book a recording room."""
    rate = HOURLY[room] + (30 if engineer else 0)
    print(f"{room} room on {day} for {hours} h, {rate * hours}")
    return "booked"


@tool
def cancel_booking(reference: str) -> str:
    """Cancel a booking."""
    print(f"cancelled {reference}")
    return "cancelled"
