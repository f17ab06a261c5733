"""What a thread's row in a search tells, with no further request."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from lgcompat.deployments import layout
from lgcompat.deployments.server import interrupts
from lgcompat.deployments.server.paging import Json
from lgcompat.deployments.store import JoinChannel, Query
from lgcompat_rules.model.thread import HIDDEN, Frame, Hidden, Needs, Task, Thread, ThreadState

FIELDS = ["thread_id", "status", "updated_at", "state_updated_at", "metadata", "interrupts"]
_BY_STATUS: dict[str, ThreadState] = {"interrupted": "paused", "error": "failed"}


def label(row: Json) -> str | None:
    graph = (row.get("metadata") or {}).get("graph_id")
    return graph if isinstance(graph, str) else None


def joins(row: Json, query: Query) -> frozenset[JoinChannel]:
    """Those that its graph may have."""
    own = query.joins.get(label(row) or "")
    return frozenset().union(*query.joins.values()) if own is None else own


def stamp(row: Json) -> tuple[object, ...]:
    """Changes whenever the thread does, except while a run is under way."""
    return row["status"], row["updated_at"], row.get("state_updated_at")


def is_at_rest(row: Json) -> bool:
    """By its status alone, which copies and cancelled runs get wrong."""
    return row["status"] == "idle" and not row.get("interrupts")


def updated(row: Json) -> datetime:
    at = datetime.fromisoformat(row.get("state_updated_at") or row["updated_at"])
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def thread(row: Json, root: Frame, query: Query) -> Thread:
    metadata = row.get("metadata") or {}
    return Thread(
        row["thread_id"],
        _state(row, root),
        root,
        label(row),
        updated(row),
        {key: metadata[key] for key in query.metadata if key in metadata},
    )


def _state(row: Json, root: Frame) -> ThreadState:
    if root.tasks is HIDDEN:
        return "paused" if row.get("interrupts") else _BY_STATUS.get(row["status"], "running")
    states = {task.state for task in root.tasks}
    if "failed" in states or "paused" in states:
        return "failed" if "failed" in states else "paused"
    return "finished" if not states else "failed" if row["status"] == "error" else "running"


def values(shown: object, needs: Needs) -> Mapping[str, object] | Hidden:
    if not needs.keys and not needs.every_key:
        return {}
    if not isinstance(shown, dict):
        return HIDDEN
    # The API shows an entrypoint's last output in place of its input and of what it saved.
    found: dict[str, object] = {key: HIDDEN for key in needs.keys if key.startswith("__")}
    asked = shown.keys() if needs.every_key else needs.keys & shown.keys()
    return found | {key: shown[key] for key in asked if key != layout.INTERRUPT}


def askers(row: Json, nodes: Collection[str], version: object, needs: Needs) -> tuple[Task, ...]:
    """The paused tasks, if the id of every interrupt names one of these nodes."""
    tasks = []
    for task, raised in (row.get("interrupts") or {}).items():
        found = len(raised) == 1 and interrupts.asker(nodes, task, raised[0].get("id"))
        if not found:
            return ()
        node, answers = found
        counted = answers > 0 or interrupts.ids_count_answers(version)
        tasks.append(
            Task(
                node,
                "paused",
                question=raised[0]["value"] if needs.exchanges else HIDDEN,
                answers=(HIDDEN,) * answers if counted else HIDDEN,
                writes={},
                triggers=frozenset(),
            )
        )
    return tuple(tasks)
