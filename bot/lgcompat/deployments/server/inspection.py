"""Asks the server about one thread, as far as the changes at hand need."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from langgraph_sdk.client import LangGraphClient

from lgcompat.deployments import layout, limits
from lgcompat.deployments.server import interrupts, rows
from lgcompat.deployments.server.history import History, supersteps
from lgcompat.deployments.server.http import Declined, TooLarge, expect
from lgcompat.deployments.server.paging import Json
from lgcompat.deployments.store import Query
from lgcompat_rules.thread import HIDDEN, Frame, Hidden, Task, Thread

T = TypeVar("T")

STEP_FIELDS: Any = ["tasks", "metadata", "checkpoint", "parent_checkpoint", "created_at"]
_RECENT_RUNS = 100
_MOST_SUBGRAPH_RUNS = 100
# The server computes a state through the deployed graph, which can fail for one thread alone.
_UNLOADABLE = (400, 409, 422, 500)


class Inspection:
    def __init__(self, client: LangGraphClient, row: Json, query: Query, version: object) -> None:
        """`row` is the thread as a search lists it, and `version` the server's LangGraph."""
        self._client, self._row, self._query, self._version = client, row, query, version
        self._id, self._needs = row["thread_id"], query.needs
        self._simple = rows.label(row) in query.sequential
        self._runs: list[Json] | None = None
        self._past = query.needs.past or query.needs.versions

    async def thread(self) -> Thread | None:
        """None if it has been deleted."""
        try:
            state = await expect(dict, self._client.threads.get_state(self._id, subgraphs=True))
        except TooLarge:
            return self._opaque(f"larger than {limits.REPLY_BYTES // 2**20} MiB")
        except Declined as error:
            if error.status in _UNLOADABLE:
                return self._opaque(f"more than the server can load (HTTP {error.status})")
            if error.status != 404:
                raise
            return await self._without_tasks(None)
        if not state["tasks"] and not rows.is_at_rest(self._row):
            return await self._without_tasks(state)

        statically_paused = any(_is_untouched(task) for task in _open_tasks(state))
        breakpoints: frozenset[str] = frozenset()
        if state["tasks"] and (self._past or statically_paused):
            breakpoints = _breakpoints(await self._recent_runs())
            self._past = self._past or bool(breakpoints)
        root = await self._frame(state)
        if self._row["status"] == "busy" and root.tasks is not HIDDEN:
            root = replace(root, tasks=root.tasks + _queued(await self._recent_runs()))
        found = rows.thread(self._row, root, self._query)
        return replace(found, several_turns=await self._turns(state, root), breakpoints=breakpoints)

    def _opaque(self, reason: str) -> Thread:
        return replace(rows.thread(self._row, Frame(HIDDEN), self._query), opaque=reason)

    async def _without_tasks(self, state: Json | None) -> Thread | None:
        """It has moved on since the search, or it waits for code that is no longer deployed."""
        try:
            row = await expect(dict, self._client.threads.get(self._id))
        except Declined as error:
            if error.status == 404:
                return None
            raise
        if rows.stamp(row) != rows.stamp(self._row) and "looked_again" not in self._row:
            again = Inspection(self._client, row | {"looked_again": 1}, self._query, self._version)
            return await again.thread()

        values = rows.values((state or row).get("values"), self._needs)
        never_ran = state is not None and not state.get("created_at") and not row.get("values")
        if rows.is_at_rest(row) or (never_ran and row["status"] == "error"):
            return rows.thread(row, Frame((), values, plain_json=True), self._query)
        tasks = HIDDEN if row["status"] == "busy" else await self._lost_tasks(row)
        found = rows.thread(row, Frame(tasks, values, plain_json=True), self._query)
        loaded = state is None or bool(state.get("created_at"))
        return replace(found, stranded=loaded and row["status"] != "busy")

    async def _lost_tasks(self, row: Json) -> tuple[Task, ...] | Hidden:
        if not row.get("interrupts"):
            return HIDDEN
        # The names of a thread's channels outlive its nodes.
        storage = await _optional(dict, self._client.http.get(f"/threads/{self._id}/storage"))
        channels = (storage or {}).get("channel_values", {}).get("by_channel", ())
        nodes = {layout.target(channel) for channel in channels if not layout.is_state(channel)}
        nodes.update(self._query.sequential.get(rows.label(row) or "", ()))
        return rows.askers(row, nodes, self._version, self._needs) or HIDDEN

    async def _frame(self, state: Json) -> Frame:
        tasks = tuple([await self._task(task, state) for task in state["tasks"]])
        history = await self._history(state) if self._past else HIDDEN
        return Frame(
            tasks,
            rows.values(state["values"], self._needs),
            ran=HIDDEN if history is HIDDEN else frozenset().union(*history) - {layout.START},
            history=history,
            plain_json=True,
        )

    async def _task(self, task: Json, state: Json) -> Task:
        node, sent = task["name"], (task.get("path") or [""])[0] == layout.PUSH
        calls: Mapping[int, Task] | Hidden = {} if self._simple else HIDDEN
        if node not in state["next"] or task.get("result") is not None:
            writes = _writes(task.get("result"), self._query)
            return Task(node, "finished", sent, writes=writes, calls=calls, subgraphs={})

        namespace = state["checkpoint"].get("checkpoint_ns") or ""
        raised = task.get("interrupts") or []
        own = raised and interrupts.asker([node], task["id"], raised[0].get("id"), namespace)
        status: Literal["due", "paused", "failed"] = "paused" if raised else "due"
        if task.get("error") and not (raised and self._row["status"] == "interrupted"):
            status = "failed"
        counted = own[1] if own and status == "paused" else None
        return Task(
            node,
            status,
            sent,
            question=raised[0]["value"]
            if counted is not None and self._needs.exchanges
            else HIDDEN,
            answers=() if status == "due" else await self._answers(task, state, counted),
            writes={},
            triggers=frozenset(),
            calls=calls,
            subgraphs=await self._subgraphs(task, explained=counted is not None),
        )

    async def _answers(
        self, task: Json, state: Json, counted: int | None
    ) -> tuple[object, ...] | Hidden:
        """`counted` is what the id of the task's own question says, if it is waiting at one."""
        versions = self._version, state["metadata"].get("langgraph_version", self._version)
        sure = bool(counted) or (counted == 0 and all(map(interrupts.ids_count_answers, versions)))
        known = (HIDDEN,) * (counted or 0) if sure else HIDDEN
        if known == () or not self._needs.exchanges:
            return known
        resumes = interrupts.resumes_since(await self._recent_runs(), state)
        if resumes is HIDDEN:
            return known
        namespace = state["checkpoint"].get("checkpoint_ns") or ""
        answers, by_id = interrupts.answers_to(resumes, namespace, task["name"], task["id"])
        if sure:
            return tuple(answers) if len(answers) == counted else known
        return tuple(answers) if by_id or (self._simple and counted is not None) else HIDDEN

    async def _subgraphs(self, task: Json, explained: bool) -> Mapping[int, Frame] | Hidden:
        """`explained` says that the task waits at a question of its own."""
        first = task.get("state")
        if not first:  # a graph built inside the node's function is never shown
            return {} if self._simple else HIDDEN
        if not first.get("created_at"):
            return {} if explained or not task.get("interrupts") else HIDDEN

        states = [first]
        while len(states) < _MOST_SUBGRAPH_RUNS:
            at: Any = {"checkpoint_ns": f"{first['checkpoint']['checkpoint_ns']}|{len(states)}"}
            reply = self._client.threads.get_state(self._id, at, subgraphs=True)
            if (later := await _optional(dict, reply)) is None:
                return HIDDEN
            if not later.get("created_at"):
                break
            states.append(later)
        else:
            return HIDDEN

        # Every run of a node is read through one graph, which shows nothing of another's run.
        shown = {raised.get("id") for state in states for raised in _raised(state["tasks"])}
        asked = {raised.get("id") for raised in _raised([task])}
        explained = explained or (asked <= shown if asked else bool(states[-1]["tasks"]))
        frames = [await self._frame(state) for state in states]
        return {
            position: frame if frame.tasks else _doubted(frame, self._query, finished=explained)
            for position, frame in enumerate(frames)
        }

    async def _history(self, state: Json) -> History | Hidden:
        if not state.get("created_at"):
            return ()
        at: Any = {"checkpoint_ns": state["checkpoint"].get("checkpoint_ns") or ""}
        reply = self._client.threads.get_history(
            self._id, limit=limits.HISTORY_STEPS, checkpoint=at, select=STEP_FIELDS
        )
        return supersteps(await _optional(list, reply) or (), state)

    async def _turns(self, state: Json, root: Frame) -> bool | Hidden:
        if root.history is not HIDDEN:
            return root.history.count((layout.START,)) > 1
        if (state.get("metadata") or {}).get("step", 0) <= 0:
            return False
        if state["tasks"] or not self._needs.finished:
            return HIDDEN
        # Runs, since `durability="exit"` leaves no checkpoint of an input.
        runs = await self._recent_runs()
        inputs = sum(run["kwargs"].get("input") is not None for run in runs)
        return inputs > 1 or (False if inputs and len(runs) < _RECENT_RUNS else HIDDEN)

    async def _recent_runs(self) -> list[Json]:
        """Newest first."""
        if self._runs is None:
            listed = await _optional(list, self._client.runs.list(self._id, limit=_RECENT_RUNS))
            self._runs = sorted(listed or (), key=lambda run: run["created_at"], reverse=True)
        return self._runs


async def _optional(kind: type[T], reply: Awaitable[object]) -> T | None:
    """Evidence that a server's version or its auth rules may withhold."""
    try:
        return await expect(kind, reply)
    except TooLarge:
        return None
    except Declined as error:
        if error.status in (403, 404, 405, 501, *_UNLOADABLE):
            return None
        raise


def _open_tasks(state: Json) -> list[Json]:
    return [task for task in state["tasks"] if task.get("result") is None]


def _is_untouched(task: Json) -> bool:
    return not task.get("interrupts") and not task.get("error")


def _raised(tasks: Sequence[Json]) -> list[Json]:
    return [raised for task in tasks for raised in task.get("interrupts") or ()]


def _writes(result: object, query: Query) -> Mapping[str, object] | Hidden:
    if not isinstance(result, dict):
        return HIDDEN
    needs = query.needs
    return {
        # Several writes to one key come as a list under `$writes`.
        key: (value["$writes"][-1] if isinstance(value, dict) and "$writes" in value else value)
        if needs.every_key or key in needs.keys
        else HIDDEN
        for key, value in result.items()
    }


def _doubted(frame: Frame, query: Query, finished: bool) -> Frame:
    """A subgraph run that shows no task may have been read through the wrong graph."""
    values = HIDDEN if frame.values is HIDDEN or query.needs.every_key else frame.values
    if values is not HIDDEN:
        values = dict.fromkeys(query.needs.keys, HIDDEN) | dict(values)
    return Frame(() if finished else HIDDEN, values, plain_json=True)


def _breakpoints(runs: Sequence[Json]) -> frozenset[str]:
    nodes = runs[0]["kwargs"].get("interrupt_before") or () if runs else ()
    return frozenset([nodes] if isinstance(nodes, str) else nodes)


def _queued(runs: Sequence[Json]) -> tuple[Task, ...]:
    """Where the runs that have yet to start will send the thread by name."""
    commands = [run["kwargs"].get("command") or {} for run in runs if run["status"] == "pending"]
    gotos = [command["goto"] for command in commands if command.get("goto")]
    targets = [to for goto in gotos for to in (goto if isinstance(goto, list) else [goto])]
    return tuple(
        Task(to["node"] if isinstance(to, dict) else to, sent=isinstance(to, dict), answers=())
        for to in targets
        if to != "__end__"
    )
