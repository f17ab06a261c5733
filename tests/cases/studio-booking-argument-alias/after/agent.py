from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware

from bookings import book_room, cancel_booking, free_rooms
from fake_model import ScriptedModel


def agent():
    return create_agent(
        ScriptedModel(),
        tools=[free_rooms, book_room, cancel_booking],
        system_prompt="You take bookings for a recording studio.",
        middleware=[HumanInTheLoopMiddleware({"book_room": True, "cancel_booking": True})],
    )
