import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

import dms
import playbook
from signoff import signoff


class Review(TypedDict, total=False):
    matter: str
    text: str
    clauses: list[str]
    findings: Annotated[list[dict], operator.add]
    issues: list[dict]
    cleared: bool


def split(state: Review):
    return {"clauses": dms.paragraphs(state["text"])}


def fan_out(state: Review):
    return [Send("check", {"position": n, "clause": c}) for n, c in enumerate(state["clauses"])]


def check(job: dict):
    rule = playbook.match(job["clause"])
    if rule is None:
        return {"findings": []}
    return {"findings": [{"position": job["position"], "topic": rule.topic, "severity": rule.severity}]}


def collate(state: Review):
    return {"issues": sorted(state["findings"], key=lambda f: f["position"])}


def mark_up(state: Review):
    clauses = list(state["clauses"])
    for issue in state["issues"]:
        clauses[issue["position"]] = playbook.fallback_for(issue["topic"])
    dms.save_version(state["matter"], clauses)
    dms.send_to_counterparty(state["matter"], len(state["issues"]))


builder = StateGraph(Review)
builder.add_node("split", split)
builder.add_node("check", check)
builder.add_node("collate", collate)
builder.add_node("signoff", signoff)
builder.add_node("mark_up", mark_up)
builder.add_edge(START, "split")
builder.add_conditional_edges("split", fan_out, ["check"])
builder.add_edge("check", "collate")
builder.add_edge("collate", "signoff")
builder.add_conditional_edges("signoff", lambda s: "mark_up" if s["cleared"] else END, ["mark_up", END])
graph = builder.compile()
