from langgraph.func import entrypoint, task
from langgraph.types import interrupt


@task
def normalise(guest: str) -> str:
    return guest.strip()


@task
def dates(guest: str) -> str:
    return interrupt(f"Which dates, {normalise(guest).result()}?")


@entrypoint()
def booking(request: dict) -> str:
    print("booked", dates(request["guest"]).result(), interrupt("Which room?"))
    return request["guest"]
