"""Fetches one thread's states, with the tasks that the server leaves out put back."""

from collections.abc import Awaitable, Collection, Sequence
from typing import Any, TypeVar

from langgraph_sdk.client import LangGraphClient

from lgcompat.deployments import limits
from lgcompat.deployments.layout import within
from lgcompat.deployments.server import interrupts
from lgcompat.deployments.server.barriers import Barriers
from lgcompat.deployments.server.history import History, names, supersteps
from lgcompat.deployments.server.http import Declined, TooLarge, expect
from lgcompat.deployments.server.paging import Json
from lgcompat.deployments.store import JoinChannel
from lgcompat_rules.model.thread import HIDDEN, Hidden

T = TypeVar("T")

STEP_FIELDS: Any = ["tasks", "metadata", "checkpoint", "parent_checkpoint", "created_at"]
# The server computes a state through the deployed graph, which can fail for one thread alone.
UNLOADABLE = (400, 409, 422, 500)


class States:
    def __init__(self, client: LangGraphClient, row: Json, joins: Collection[JoinChannel]) -> None:
        self._threads, self._row, self._joins = client.threads, row, joins
        self._id = row["thread_id"]
        self._pasts: dict[str, tuple[History | Hidden, Barriers]] = {}

    async def root(self) -> Json:
        try:
            state = await expect(dict, self._threads.get_state(self._id, subgraphs=True))
        except Declined as error:
            if error.status != 500 or not self._joins:
                raise
            state = await self._uncommitted_aside()
        return await self.completed(state, ())

    async def _uncommitted_aside(self) -> Json:
        """The server fails to add a finished task to a barrier, but not when asked by id."""
        (newest,) = await expect(list, self._threads.get_history(self._id, limit=1))
        reply = self._threads.get_state(self._id, newest["checkpoint"], subgraphs=True)
        return await expect(dict, reply)

    async def at(self, namespace: str) -> Json | None:
        at: Any = {"checkpoint_ns": namespace}
        return await optional(dict, self._threads.get_state(self._id, at, subgraphs=True))

    async def history(self, state: Json) -> History | Hidden:
        return (await self._past(state))[0] if state.get("created_at") else ()

    async def _past(self, state: Json) -> tuple[History | Hidden, Barriers]:
        at: Any = {"checkpoint_ns": namespace(state)}
        if namespace(state) not in self._pasts:
            reply = self._threads.get_history(
                self._id, limit=limits.HISTORY_STEPS, checkpoint=at, select=STEP_FIELDS
            )
            barriers = Barriers(self._joins)
            history = supersteps(await optional(list, reply) or (), state, barriers)
            self._pasts[namespace(state)] = history, barriers
        return self._pasts[namespace(state)]

    async def completed(self, state: Json, above: Sequence[Json]) -> Json:
        """With the tasks that joins have started. `above` are the enclosing task's interrupts."""
        if not self._joins or not state.get("created_at"):
            return state
        history, barriers = await self._past(state)
        shown, status = names(state["tasks"]), self._row["status"]
        due = () if history is HIDDEN else barriers.due(shown)
        # An interrupt comes only once the tasks beside it have ended.
        ended = status == "interrupted" and bool(raised(state["tasks"]))
        failed = status == "error" and not any(task.get("error") for task in state["tasks"])
        tasks, open_nodes = list(state["tasks"]), list(state["next"])
        for node in (node for node in barriers.targets() if node not in shown):
            id = barriers.task_id(node, state)
            asked = (self._row.get("interrupts") or {}).get(id) or [
                one for one in above if interrupts.asker([node], id, one["id"], namespace(state))
            ]
            if asked or node in due:
                inner = await self.at(within(namespace(state), f"{node}:{id}"))
                asked = asked or raised((inner or {}).get("tasks", ()))
                tasks.append(
                    {"id": id, "name": node, "interrupts": asked, "error": failed, "state": inner}
                )
                open_nodes += [node] if asked or not ended else []
        return state | {"tasks": tasks, "next": open_nodes}


async def optional(kind: type[T], reply: Awaitable[object]) -> T | None:
    """Evidence that a server's version or its auth rules may withhold."""
    try:
        return await expect(kind, reply)
    except TooLarge:
        return None
    except Declined as error:
        if error.status in (403, 404, 405, 501, *UNLOADABLE):
            return None
        raise


def namespace(state: Json) -> str:
    return state["checkpoint"].get("checkpoint_ns") or ""


def raised(tasks: Sequence[Json]) -> list[Json]:
    return [interrupt for task in tasks for interrupt in task.get("interrupts") or ()]
