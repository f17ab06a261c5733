from langchain_core.tools import tool
from langgraph.types import interrupt


@tool
def reset_password(target: str) -> str:
    """Reset a password."""
    how = interrupt({"action": "choose channel", "user": target})
    who = interrupt({"action": "verify identity", "user": target})
    print(f"reset {target} {who} {how}")
    return "done"


@tool("close_account")
async def close(target: str) -> str:
    """Close an account."""
    if interrupt({"action": "confirm closing", "user": target}) == "yes":
        print(f"closed {target}")
    return "done"


@tool
def lookup_user(target: str) -> str:
    """Find a user."""
    print(f"looked up {target}")
    return "found"


TOOLS = [reset_password, close, lookup_user]
