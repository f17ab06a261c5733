from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt


class Approval(TypedDict, total=False):
    applicant: str
    memo: str
    rate: int


def make_approval(roles, *, escalate_to=None):
    def write_memo(state: Approval):
        print("memo written")
        return {"memo": f"memo on {state['applicant']}"}

    builder = StateGraph(Approval)
    builder.add_node(write_memo)
    builder.add_edge(START, "write_memo")
    previous = "write_memo"
    for role in roles:

        def sign(state: Approval, role=role):
            reply = interrupt({"role": role, "memo": state["memo"]})
            if reply == "escalate" and escalate_to:
                return Command(goto=escalate_to, graph=Command.PARENT)
            return {"rate": 5}

        builder.add_node(f"sign_{role}", sign)
        builder.add_edge(previous, f"sign_{role}")
        previous = f"sign_{role}"
    return builder.compile()
