from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from .approval import make_approval


class File(TypedDict, total=False):
    applicant: str
    income: str
    rate: int


class Underwriting:
    def documents(self, state: File):
        return {"income": interrupt("Upload payslip")}

    @staticmethod
    def close(state: File):
        print("file closed with", state["income"])

    @classmethod
    def build(cls):
        me = cls()
        g = StateGraph(File)
        g.add_sequence(
            [me.documents, ("approval", make_approval(["analyst", "director"])), cls.close]
        )
        g.add_edge(START, "documents")
        return g.compile()
