from langchain_core.tools import StructuredTool
from langgraph.types import interrupt


def _make(name, verb):
    def run(target: str) -> str:
        print(f"{verb} {target}")
        return "ok"

    return StructuredTool.from_function(run, name=name, description=verb)


def _raise_limit(target: str) -> str:
    limit = interrupt("New limit?")
    print(f"limit of {target} is {limit}")
    return "ok"


def toolkit():
    actions = {"send_wire": "wired", "freeze_card": "froze", "get_balance": "read"}
    return [
        *(_make(n, v) for n, v in actions.items()),
        StructuredTool.from_function(_raise_limit, name="raise_limit", description="Raise"),
    ]
