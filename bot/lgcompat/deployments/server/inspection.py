"""Asks the server about one thread, as far as the changes at hand need."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from langgraph_sdk.client import LangGraphClient

from lgcompat.deployments import layout
from lgcompat.deployments.server import interrupts, rows
from lgcompat.deployments.server.http import Declined, TooLarge, expect
from lgcompat.deployments.server.paging import Json
from lgcompat.deployments.server.served import Served
from lgcompat.deployments.server.states import UNLOADABLE, States, namespace, optional, raised
from lgcompat.deployments.store import Query
from lgcompat_rules.model.thread import HIDDEN, Frame, Hidden, Task, Thread

_RECENT_RUNS = 100
_MOST_SUBGRAPH_RUNS = 100


class Inspection:
    def __init__(self, client: LangGraphClient, row: Json, query: Query, served: Served) -> None:
        """`row` is the thread as a search lists it."""
        self._client, self._row, self._query, self._served = client, row, query, served
        self._id, self._needs = row["thread_id"], query.needs
        self._simple = rows.label(row) in query.sequential
        self._runs: list[Json] | None = None
        self._joins = rows.joins(row, query)
        self._states = States(client, row, self._joins)
        self._past = query.needs.past or query.needs.versions or bool(self._joins)

    async def thread(self) -> Thread | None:
        """None if it has been deleted."""
        try:
            state = await self._states.root()
        except TooLarge as error:
            return self._opaque(f"larger than {error.limit}")
        except Declined as error:
            if error.status in UNLOADABLE:
                return self._opaque(f"more than the server can load (HTTP {error.status})")
            if error.status != 404:
                raise
            return await self._without_tasks(None)
        if not state["tasks"] and not rows.is_at_rest(self._row):
            return await self._without_tasks(state)

        statically_paused = any(
            _is_untouched(task) and _is_open(task, state) for task in state["tasks"]
        )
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
            if error.status != 404:
                raise
            # An auth rule that lets a thread be listed but not read looks like a deletion.
            listed = await expect(list, self._client.threads.search(ids=[self._id], limit=1))
            return self._opaque("closed to these credentials") if listed else None
        if state is None and rows.label(row) in self._query.joins:  # so base has that graph
            return self._opaque("of a graph that the server does not find")
        if rows.stamp(row) != rows.stamp(self._row) and "looked_again" not in self._row:
            again = Inspection(self._client, row | {"looked_again": 1}, self._query, self._served)
            return await again.thread()

        tasks, stranded = await self._unshown(row, state)
        values = rows.values((state or row).get("values"), self._needs)
        found = rows.thread(row, Frame(tasks, values, plain_json=True), self._query)
        return replace(found, stranded=stranded)

    async def _unshown(
        self, row: Json, state: Json | None
    ) -> tuple[tuple[Task, ...] | Hidden, bool]:
        """The tasks of a thread whose state has none, and whether their code is surely gone."""
        if rows.is_at_rest(row):
            return (), False
        if row["status"] == "busy":
            return HIDDEN, False
        channels = await self._routing_channels()
        nodes = set(map(layout.target, channels))
        known = nodes.union(*self._query.sequential.values())
        named = rows.askers(row, known, self._served.version, self._needs)
        if named or state is None:  # by a node's name, the rules can tell whether it is gone
            return named or HIDDEN, state is None
        if not state.get("created_at"):
            never_ran = row["status"] == "error" and not row.get("values")
            return () if never_ran else HIDDEN, False
        joins = {channel for channel in channels if channel.startswith(layout.JOIN)}
        unforeseen = joins - {join.channel for join in self._joins}
        drawing = await self._served.drawing(rows.label(row) or "")
        if drawing and nodes - drawing.names:
            return HIDDEN, True
        if unforeseen or (self._joins and await self._states.history(state) is HIDDEN):
            return HIDDEN, False  # a join may have started a task
        # Its last run may have ended before it began a step, which leaves it as it was.
        return HIDDEN if row.get("interrupts") else (), False

    async def _routing_channels(self) -> set[str]:
        """The triggers and barriers that it has ever had, whose names outlive the nodes."""
        storage = await optional(dict, self._client.http.get(f"/threads/{self._id}/storage"))
        channels = (storage or {}).get("channel_values", {}).get("by_channel", ())
        return {name for name in channels if name.startswith((layout.TRIGGER, layout.JOIN))}

    async def _frame(self, state: Json) -> Frame:
        tasks = tuple([await self._task(task, state) for task in state["tasks"]])
        history = await self._states.history(state) if self._past else HIDDEN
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
        if not _is_open(task, state):
            writes = _writes(task.get("result"), self._query)
            return Task(node, "finished", sent, writes=writes, calls=calls, subgraphs={})

        asked = raised([task])
        own = asked and interrupts.asker([node], task["id"], asked[0]["id"], namespace(state))
        status: Literal["due", "paused", "failed"] = "paused" if asked else "due"
        if task.get("error") and not (asked and self._row["status"] == "interrupted"):
            status = "failed"
        counted = own[1] if own and status == "paused" else None
        return Task(
            node,
            status,
            sent,
            question=asked[0]["value"] if counted is not None and self._needs.exchanges else HIDDEN,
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
        version = self._served.version
        versions = version, state["metadata"].get("langgraph_version", version)
        sure = bool(counted) or (counted == 0 and all(map(interrupts.ids_count_answers, versions)))
        known = (HIDDEN,) * (counted or 0) if sure else HIDDEN
        if known == () or not self._needs.exchanges:
            return known
        resumes = interrupts.resumes_since(await self._recent_runs(), state)
        if resumes is HIDDEN:
            return known
        answers, by_id = interrupts.answers_to(resumes, namespace(state), task["name"], task["id"])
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

        asked = raised([task])
        states = [await self._states.completed(first, asked)]
        while len(states) < _MOST_SUBGRAPH_RUNS:
            if (later := await self._states.at(f"{namespace(first)}|{len(states)}")) is None:
                return HIDDEN
            if not later.get("created_at"):
                break
            states.append(await self._states.completed(later, asked))
        else:
            return HIDDEN

        # Every run of a node is read through one graph, which shows nothing of another's run.
        shown = {one.get("id") for state in states for one in raised(state["tasks"])}
        if not explained:
            explained = shown >= {one.get("id") for one in asked} and bool(
                asked or states[-1]["tasks"]
            )
        frames = [await self._frame(state) for state in states]
        return {
            position: frame if frame.tasks else _doubted(frame, self._query, finished=explained)
            for position, frame in enumerate(frames)
        }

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
            listed = await optional(list, self._client.runs.list(self._id, limit=_RECENT_RUNS))
            self._runs = sorted(listed or (), key=lambda run: run["created_at"], reverse=True)
        return self._runs


def _is_open(task: Json, state: Json) -> bool:
    """Older releases count a stored answer as output, and so leave its task out of `next`."""
    if task.get("result") is None and task["name"] in state["next"]:
        return True
    return not task.get("result") and not _is_untouched(task)


def _is_untouched(task: Json) -> bool:
    return not task.get("interrupts") and not task.get("error")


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
