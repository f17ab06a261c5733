from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

from hiring.checks import build_check
from hiring.state import Input, Interview, Output, State

CHECKS = {kind: build_check(kind) for kind in ["identity", "credit"]}


def fan_out(state: State):
    return [
        Send("interview", {"interviewer": who, "candidate": state.candidate}) for who in state.panel
    ]


def interview(task: Interview):
    score = interrupt(f"Score from {task['interviewer']}?")
    print(f"{task['interviewer']} scored {task['candidate']}")
    return {"scores": [score]}


def background(state: State):
    results = []
    for kind, check in CHECKS.items():
        results.append(check.invoke({"subject": state.candidate})["result"])
    return {"checks": results}


def make_offer(state: State):
    salary = interrupt("Salary?")
    print(f"offer to {state.candidate} after {len(state.scores)} interviews")
    return {"offer": salary}


workflow = StateGraph(State, input_schema=Input, output_schema=Output)
for fn in (interview, background, make_offer):
    workflow.add_node(fn.__name__, fn)
workflow.add_conditional_edges(START, fan_out, ["interview"])
workflow.add_edge("interview", "background")
workflow.add_edge("background", "make_offer")
graph = workflow.compile()
