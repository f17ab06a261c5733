"""Rebuilds the rows of an Agent Server's thread under base, from what its API shows.

Repeating the thread's runs restores what the API hides too, but only if the code gives the same
results again. Otherwise the values are stored as shown, for a thread that has nothing hidden.
Either copy is used only if base then shows the same state and pending work as the server does.
"""

import re
import typing
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from langchain_core.messages import convert_to_messages
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.types import Command, StateSnapshot
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from lgcompat.rehearse.inside import history, models
from lgcompat.rehearse.inside.drive import run_options
from lgcompat.rehearse.inside.plain import leaves
from lgcompat.rehearse.inside.project import Project
from lgcompat.rehearse.inside.saver import CopySaver, packed

_MESSAGE_TYPES = ("human", "ai", "tool", "system")
_HIDDEN_CHANNELS = re.compile("Barrier|AfterFinish")  # joins, and deferred nodes

Json = dict[str, Any]


class _Unlike(Exception):
    """The copy cannot be made the same as the thread."""


async def by_repeating(project: Project, graph: str, thread: Json) -> str | None:
    compiled, saver, config, options = await _opened(project, graph, thread)
    models.script = models.Script(replay=history.replies(_with_messages(thread["state"]["values"])))
    with suppress(_Unlike):
        for run in thread["runs"]:
            payload = run["input"]
            if run["resume"] is not None or run["update"]:
                resume = run["resume"]
                if run["by_id"]:
                    resume = _by_new_ids(resume, thread, await compiled.aget_state(config))
                payload = Command(resume=resume, update=run["update"])
            with suppress(Exception):  # it may have failed on the server too
                await compiled.ainvoke(payload, config, **options, **run["breakpoints"])
        return await _verified(compiled, saver, config, thread)
    return None


async def from_values(project: Project, graph: str, thread: Json) -> str | None:
    compiled, saver, config, options = await _opened(project, graph, thread)
    _store_past(saver, thread["runs"])
    with suppress(_Unlike):
        await _store(compiled, compiled, saver, thread, thread["state"], "")
        if any(task["interrupts"] for task in thread["state"]["tasks"]):
            before = {name: len(own) for name, own in saver.checkpoints.items()}
            await compiled.ainvoke(None, config, **options)  # the open tasks ask again
            if before != {name: len(own) for name, own in saver.checkpoints.items()}:
                raise _Unlike
        return await _verified(compiled, saver, config, thread)
    return None


async def _opened(project: Project, graph: str, thread: Json) -> tuple[Any, Any, Any, Any]:
    settings = thread["runs"][-1]["settings"] if thread["runs"] else {}
    compiled, saver, config = await project.open(graph, {"id": thread["id"], "settings": settings})
    return compiled, saver, config, run_options(compiled, config, project.settings)


def _by_new_ids(resume: Json, thread: Json, state: Any) -> Json:
    waiting = {each.id: _comparable(each.value) for each in state.interrupts}
    found = {}
    for old, answer in resume.items():
        asked = _comparable(thread["questions"].get(old))
        fits = [
            id for id in waiting if id not in found and (waiting[id] == asked or len(waiting) == 1)
        ]
        if not fits:
            raise _Unlike
        found[fits[0]] = answer
    return found


async def _verified(compiled: Any, saver: CopySaver, config: Any, thread: Json) -> str:
    if not _is_same(await compiled.aget_state(config, subgraphs=True), thread["state"]):
        raise _Unlike
    return packed(saver.rows())


def _is_same(ours: Any, theirs: Json) -> bool:
    if _comparable(ours.values or None) != _comparable(theirs["values"] or None):
        return False
    if [task.name for task in ours.tasks] != [task["name"] for task in theirs["tasks"]]:
        return False
    for own, shown in zip(ours.tasks, theirs["tasks"], strict=True):
        asked = [each.value for each in own.interrupts], [i["value"] for i in shown["interrupts"]]
        results = own.result or None, shown.get("result") or None
        if any(_comparable(a) != _comparable(b) for a, b in (asked, results)):
            return False
        inner = isinstance(own.state, StateSnapshot)
        if inner != bool(shown.get("state")) or (inner and not _is_same(own.state, shown["state"])):
            return False
    return True


def _comparable(value: Any) -> list[tuple[str, str]]:
    """As JSON shows it, without the ids and figures that each message is given."""

    def bare(part: Any) -> Any:
        if _is_message(part):
            calls = [[call["name"], call["args"]] for call in part.get("tool_calls", ())]
            return [part["type"], part["content"], calls]
        if isinstance(part, dict):
            return {key: bare(item) for key, item in part.items()}
        if isinstance(part, list):
            return [bare(item) for item in part]
        return re.sub(r"(?<=:\d\d)Z$", "+00:00", part) if isinstance(part, str) else part

    return sorted(leaves(bare(to_jsonable_python(value, fallback=str))))


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and "content" in value and value.get("type") in _MESSAGE_TYPES


def _with_messages(values: Any) -> Json:
    return {
        key: convert_to_messages(value)
        if value and isinstance(value, list) and all(map(_is_message, value))
        else value
        for key, value in (values.items() if isinstance(values, dict) else ())
    }


def _store_past(saver: CopySaver, runs: list[Json]) -> None:
    """Only so that the thread can be begun anew: its inputs and answers, as old checkpoints."""
    for run in runs:
        checkpoint, given = empty_checkpoint(), run["input"] is not None
        checkpoint["channel_values"] = {history.START: run["input"]} if given else {}
        at = saver.put(saver.config(), checkpoint, {"source": "input" if given else "loop"}, {})
        for number, answer in enumerate(_answers(run)):
            saver.put_writes(at, [(history.RESUME, [answer])], f"past-{number}")


def _answers(run: Json) -> list[Any]:
    if run["resume"] is None:
        return []
    return [*run["resume"].values()] if run["by_id"] else [run["resume"]]


async def _store(
    root: Any, graph: Any, saver: CopySaver, thread: Json, state: Json, namespace: str
) -> None:
    tasks = state["tasks"]
    hidden = any(_HIDDEN_CHANNELS.search(type(each).__name__) for each in graph.channels.values())
    plain = all(t["path"][0] == "__pregel_pull" and not t.get("result") for t in tasks)
    if not hasattr(graph, "builder") or (tasks and (hidden or not plain)):
        raise _Unlike
    checkpoint = empty_checkpoint()
    triggers = {f"branch:to:{task['name']}": None for task in tasks}
    values = checkpoint["channel_values"] = dict(_revived(graph, state["values"])) | triggers
    checkpoint["channel_versions"] = dict.fromkeys(values, saver.get_next_version(None))
    metadata = {"source": "loop", "step": state["metadata"]["step"], "parents": {}}
    at = saver.put(saver.config(namespace), checkpoint, metadata, {})
    since = datetime.fromisoformat(state["created_at"])
    later = (run for run in thread["runs"] if datetime.fromisoformat(run["at"]) > since)
    answers = [answer for run in later for answer in _answers(run)]
    loaded = await root.aget_state(saver.config(namespace))
    for own, shown in zip(loaded.tasks, tasks, strict=False):
        if shown.get("state"):
            inner = f"{namespace}|{own.name}:{own.id}".lstrip("|")
            await _store(
                root, dict(graph.get_subgraphs())[own.name], saver, thread, shown["state"], inner
            )
        elif answers and tasks[1:]:
            raise _Unlike
        elif answers:
            saver.put_writes(at, [(history.RESUME, answers)], own.id, f"~__pregel_pull, {own.name}")


def _revived(graph: Any, values: Json) -> Iterator[tuple[str, Any]]:
    """JSON has lost the classes, which the state's annotations give back."""
    hints: dict[str, Any] = {}
    for schema in graph.builder.schemas:
        with suppress(Exception):
            hints |= typing.get_type_hints(schema)
    for key, value in _with_messages(values).items():
        revived = value
        with suppress(Exception):
            if value == values[key]:
                revived = TypeAdapter(hints[key]).validate_python(value)
        # Validating would also drop or add fields, and so hide how old the value is.
        yield key, revived if _comparable(revived) == _comparable(value) else value
