"""The supersteps that led to a checkpoint, from the states that the history endpoint lists."""

from collections.abc import Sequence
from itertools import pairwise

from lgcompat.deployments import layout
from lgcompat.deployments.server.barriers import Barriers
from lgcompat.deployments.server.paging import Json
from lgcompat_rules.model.thread import HIDDEN, Hidden

History = tuple[tuple[str, ...], ...]


def supersteps(states: Sequence[Json], latest: Json, barriers: Barriers) -> History | Hidden:
    """Also plays them through `barriers`. Any gap hides the whole."""
    lineage = _lineage(states, latest)
    if not lineage:
        return HIDDEN
    steps: list[tuple[str, ...]] = [(layout.START,)]
    for parent, state in pairwise(lineage):
        shown = names(parent["tasks"])
        ran = shown + barriers.due(shown)
        match state["metadata"].get("source"):
            case "input":  # which discards the parent's tasks
                barriers.consume(ran)
                steps.append((layout.START,))
                continue
            case "update":
                ran = names([task for task in parent["tasks"] if task.get("result") is not None])
                if not ran and shown != names(state["tasks"]):
                    return HIDDEN  # made as some node that is not recorded
            case source if source != "loop":
                continue
        barriers.commit(ran)
        if ran and ran != (layout.START,):
            steps.append(ran)
    return tuple(steps)


def _lineage(states: Sequence[Json], latest: Json) -> list[Json]:
    """From the first input on, without forks. Empty after pruning or `durability="exit"`."""
    by_id = {state["checkpoint"]["checkpoint_id"]: state for state in states}
    state = by_id.pop(latest["checkpoint"]["checkpoint_id"], None)
    lineage: list[Json] = []
    while state:
        lineage.append(state)
        step = state["metadata"].get("step")
        if (state["metadata"].get("source"), step) == ("input", -1):
            return lineage[::-1]
        state = by_id.pop((state.get("parent_checkpoint") or {}).get("checkpoint_id"), None)
        if state and state["metadata"].get("step", 0) + 1 != step:
            break
    return []


def names(tasks: Sequence[Json]) -> tuple[str, ...]:
    return tuple(task["name"] for task in tasks)
