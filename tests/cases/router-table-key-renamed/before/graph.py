from dataclasses import dataclass, field
from typing import Annotated, Literal

from langgraph.channels import Topic
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt


@dataclass
class Ticket:
    text: str
    tier: str = "free"
    status: str = "new"
    attempts: int = 0
    tags: list[str] = field(default_factory=list)


class Router:
    TABLE = {"free": "bot", "pro": "agent"}

    def __call__(self, ticket: Ticket) -> str:
        return self.TABLE.get(ticket.tier, "bot")


def classify(t: Ticket):
    interrupt("Describe the problem")
    return {"status": "open", "tags": ["x"]}


def bot(t: Ticket):
    solved = interrupt("Did that help?") == "yes"
    return {"attempts": t.attempts + 1, "status": "solved" if solved else "open"}


def agent(t: Ticket):
    interrupt("Agent reply")
    return {"status": "solved"}


def note(t: Ticket):
    interrupt("Anything else?")


def close(t: Ticket):
    print("closed")


def outcome(t: Ticket):
    return t.status


g = StateGraph(Ticket)
for f in (classify, bot, agent, note, close):
    g.add_node(f)
g.set_entry_point("classify")
g.add_conditional_edges("classify", Router(), ["bot", "agent"])
g.add_edge("bot", "note")
g.add_edge("agent", "note")
g.add_conditional_edges("note", outcome, {"solved": "close", "open": "agent"})
g.set_finish_point("close")
graph = g.compile()
