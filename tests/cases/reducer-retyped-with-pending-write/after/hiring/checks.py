from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from .state import Check


def build_check(kind: str):
    def consent(state: Check):
        return {"consent": interrupt(f"Consent to {kind} check?")}

    def verify(state: Check):
        result = interrupt(f"Result of {kind} check?")
        print(f"{kind} check of {state['subject']} with {state['consent']}")
        return {"result": result}

    sub = StateGraph(Check)
    sub.add_sequence([(f"{kind}_consent", consent), (f"{kind}_verify", verify)])
    sub.add_edge(START, f"{kind}_consent")
    return sub.compile(name=kind)
