"""The supersteps that led to a checkpoint, from the states that the history endpoint lists."""

from collections.abc import Sequence

from lgcompat.deployments import layout
from lgcompat.deployments.server.paging import Json
from lgcompat_rules.thread import HIDDEN, Hidden

History = tuple[tuple[str, ...], ...]


def supersteps(states: Sequence[Json], latest: Json) -> History | Hidden:
    """Follows the parents, so that forks stay out. Any gap hides the whole."""
    by_id = {state["checkpoint"]["checkpoint_id"]: state for state in states}
    state = by_id.pop(latest["checkpoint"]["checkpoint_id"], None)
    steps: list[tuple[str, ...]] = []
    while state:
        source, step = state["metadata"].get("source"), state["metadata"].get("step")
        if source == "input":  # which discards the parent's tasks
            steps.append((layout.START,))
            if step == -1:
                return tuple(reversed(steps))
        parent = by_id.pop((state.get("parent_checkpoint") or {}).get("checkpoint_id"), None)
        if not parent or parent["metadata"].get("step", 0) + 1 != step:
            break  # pruned, or run with `durability="exit"`
        ran = names(parent["tasks"])
        if source == "update":
            ran = names([task for task in parent["tasks"] if task.get("result") is not None])
            if not ran and names(parent["tasks"]) != names(state["tasks"]):
                break  # made as some node that is not recorded
        if source in ("loop", "update") and ran and ran != (layout.START,):
            steps.append(ran)
        state = parent
    return HIDDEN


def names(tasks: Sequence[Json]) -> tuple[str, ...]:
    return tuple(task["name"] for task in tasks)
