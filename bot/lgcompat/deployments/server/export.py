"""All that an Agent Server shows of one thread. Its rows must be rebuilt from this."""

import re
from typing import Any

from langgraph_sdk.client import LangGraphClient

from lgcompat.deployments import limits
from lgcompat.deployments.server.http import expect, understood
from lgcompat.deployments.server.paging import Json
from lgcompat.deployments.server.states import optional

MAX_RUNS = 100

_INTERRUPT_ID = re.compile(r"[0-9a-f]{32}")
# The server puts the caller's headers and identity among a run's settings.
_PRIVATE = re.compile(
    r"^(x-|__|langgraph_|langsmith)|auth|cookie|key|token|secret|password|credential", re.IGNORECASE
)


async def export(client: LangGraphClient, thread: str) -> Json | None:
    """None if the server cannot load it."""
    state = await optional(dict, client.threads.get_state(thread, subgraphs=True))
    if state is None:
        return None
    with understood():
        listed = await optional(list, client.runs.list(thread, limit=MAX_RUNS)) or []
        started = (run for run in listed if run["status"] != "pending")
        runs = [_run(run) for run in sorted(started, key=lambda run: run["created_at"])]
        questions = {}
        if any(run["by_id"] for run in runs):
            reply = client.threads.get_history(thread, limit=limits.HISTORY_STEPS)
            tasks = (task for each in await expect(list, reply) for task in each["tasks"])
            questions = {i["id"]: i["value"] for task in tasks for i in task["interrupts"]}
    return {"id": thread, "state": state, "runs": runs, "questions": questions}


def _run(run: Json) -> Json:
    given: dict[str, Any] = run["kwargs"]
    command = given.get("command") or {}
    resume = command.get("resume")
    settings = ((given.get("config") or {}).get("configurable") or {}) | (
        given.get("context") or {}
    )
    return {
        "at": run["created_at"],
        "input": given.get("input"),
        "resume": resume,
        "update": command.get("update"),
        "by_id": isinstance(resume, dict) and any(map(_INTERRUPT_ID.fullmatch, resume)),
        "breakpoints": {
            k: given[k] for k in ("interrupt_before", "interrupt_after") if given.get(k)
        },
        "settings": {
            name: value
            for name, value in settings.items()
            if isinstance(value, str | int | float) and not _PRIVATE.search(name)
        },
    }
