from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from patching import advisories, inventory, ops
from patching.state import Rollout


def plan(state: Rollout):
    advisories.check(state["advisory"])
    hosts = inventory.select(state["selector"])
    return {"hosts": hosts, "window": inventory.outage_budget(hosts), "cursor": 0}


def change_board(state: Rollout):
    answer = interrupt(f"Approve {state['advisory']} on {len(state['hosts'])} hosts?")
    return {"approved": answer == "yes"}


def open_window(state: Rollout):
    ops.silence(state["hosts"], state["window"])


def patch_host(state: Rollout):
    host = state["hosts"][state["cursor"]]
    ops.patch(host, state["advisory"])
    return {"patched": [host], "cursor": state["cursor"] + 1}


def health_check(state: Rollout):
    healthy = interrupt(f"Is {state['patched'][-1]} healthy?") == "yes"
    return {"approved": healthy}


def next_host(state: Rollout):
    more = state["cursor"] < len(state["hosts"])
    return "patch_host" if state["approved"] and more else "close"


def close(state: Rollout):
    ops.close_change(state["advisory"], f"{len(state['patched'])} of {len(state['hosts'])} patched")


builder = StateGraph(Rollout)
for step in (plan, change_board, open_window, patch_host, health_check, close):
    builder.add_node(step)
builder.add_edge(START, "plan")
builder.add_edge("plan", "change_board")
builder.add_conditional_edges("change_board", lambda s: "open_window" if s["approved"] else "close", ["open_window", "close"])
builder.add_edge("open_window", "patch_host")
builder.add_edge("patch_host", "health_check")
builder.add_conditional_edges("health_check", next_host, ["patch_host", "close"])
builder.add_edge("close", END)
graph = builder.compile()
