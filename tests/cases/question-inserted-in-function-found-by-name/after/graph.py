from langgraph.func import entrypoint
from langgraph.types import interrupt


def ask_guest() -> str:
    interrupt("Accept the terms?")
    return interrupt("Which dates?")


@entrypoint()
def booking(request: dict) -> str:
    dates = globals()[f"ask_{request['role']}"]()
    print("booked", dates)
    return dates
