import operator
import typing as t

import langgraph.graph as lg
import langgraph.types as lt
from shapes import Job, Reply, Risk

Notes = t.Annotated[t.List[str], operator.add]


def latest(old, new):
    return new if new is not None else old


State = t.TypedDict(
    "State",
    {
        "hosts": t.List[str],
        "notes": Notes,
        "owner": t.Annotated[str, latest],
        "seen": t.List[str],
        "count": t.Annotated[int, operator.add],
    },
    total=False,
)


def plan(state):
    return lt.Command(
        update={"owner": "sec"},
        goto=[
            lt.Send("scan", {"host": h, "risk": Risk.HIGH if h == "db" else Risk.LOW})
            for h in state["hosts"]
        ]
        + ["inventory"],
    )


def scan(job):
    if job["risk"] is Risk.HIGH:
        reply = Reply.model_validate(lt.interrupt(f"Scan {job['host']}?"))
        window = lt.interrupt("Which window?")
        print("scanned", job["host"], reply.ok, window)
    else:
        print("scanned", job["host"])
    return {"notes": [job["host"]], "count": 1}


def inventory(state):
    print("listed")
    return {"seen": state["hosts"]}


def report(state):
    print("report", sorted(state["notes"]), state["seen"])
    return {"notes": ["report"]}


def file(state):
    print("filed for", state["owner"])


b = lg.StateGraph(State)
b.add_node(plan, destinations=("scan", "inventory"))
b.add_node(scan)
b.add_node(inventory)
b.add_node(report, defer=True)
b.add_node(file)
b.add_edge(lg.START, "plan")
b.add_edge("scan", "report")
b.add_edge("inventory", "report")
b.add_edge("report", "file")
graph = b.compile(interrupt_after=["report"])
