from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from .underwriting import Underwriting


class Request(TypedDict):
    applicant: str


class Loan(Request, total=False):
    rate: int


class Contract(TypedDict):
    contract_id: str
    rate: int


def draft(state: Loan) -> dict:
    return {"contract_id": "K1"}


def signature(state: Contract):
    interrupt(f"Sign {state['contract_id']}?")
    print("funded at", state["rate"])


root = StateGraph(Loan, input_schema=Request)
inner = Underwriting.build()


def underwrite(state: Loan):
    interrupt("Consent?")
    return {"rate": inner.invoke(state)["rate"]}


root.add_node("underwriting", underwrite)
root.add_node(draft)
root.add_node(signature)
root.add_edge(START, "underwriting")
root.add_edge("underwriting", "draft")
root.add_edge("draft", "signature")
graph = root.compile()
