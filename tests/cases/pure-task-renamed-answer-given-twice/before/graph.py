from langgraph.func import entrypoint, task
from langgraph.types import interrupt


@task
def tidy(guest: str) -> str:
    return guest.strip()


@task
def confirm(guest: str) -> str:
    return interrupt(f"Charge {guest}?")


@entrypoint()
def booking(request: dict) -> str:
    guest = tidy(request["guest"]).result()
    interrupt("Which dates?")
    interrupt("Which room?")
    print("charged", confirm(guest).result())
    return guest
