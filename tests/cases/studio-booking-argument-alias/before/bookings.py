import os

from langchain_core.tools import tool
from pydantic import BaseModel, Field

HOURLY = {"live": 45, "booth": 20}


class Session(BaseModel):
    room: str
    day: str
    length: int = Field(description="Hours")


@tool
def free_rooms(day: str) -> str:
    """Which rooms are free on a day."""
    if os.getenv("CALENDAR_DOWN"):
        raise ConnectionError("calendar unavailable")
    return ", ".join(HOURLY)


@tool(args_schema=Session)
def book_room(room: str, day: str, length: int) -> str:
    """Book a recording room."""
    print(f"{room} room on {day} for {length} h, {HOURLY[room] * length}")
    return "booked"


@tool
def cancel_booking(reference: str) -> str:
    """Cancel a booking."""
    print(f"cancelled {reference}")
    return "cancelled"
