"""What people and models have given a thread, read from its rows."""

import hashlib
import json
import re
from typing import Any, NamedTuple

from lgcompat.rehearse.inside.plain import is_message, plain, question_text
from lgcompat.rehearse.inside.saver import CopySaver, Row

START, RESUME, INTERRUPT = "__start__", "__resume__", "__interrupt__"
NO_TASK = "00000000-0000-0000-0000-000000000000"


class Exchange(NamedTuple):
    node: str  # "" where the rows do not say
    position: int  # among its task's questions
    question: str | None  # only a task's last one is stored
    answer: Any


def inputs(saver: CopySaver) -> dict[str, Any]:
    """By the checkpoint that each began, oldest first."""
    own, found = saver.checkpoints.get("", {}), {}
    for id in sorted(own):
        if saver.decoded(own[id]["metadata"]).get("source") == "input":
            begun = saver.get_tuple(saver.config("", id))
            if begun and START in begun.checkpoint["channel_values"]:
                found[id] = begun.checkpoint["channel_values"][START]
    return found


def exchanges(saver: CopySaver, since: str = "", until: str = "~") -> list[Exchange]:
    """Oldest first, between two checkpoints."""
    found: list[Exchange] = []
    for (_, checkpoint), writes in sorted(saver.writes.items(), key=lambda item: item[0][1]):
        if not since <= checkpoint < until:
            continue
        marks = {(row["task"], row["channel"]): row["value"] for row in writes.values()}
        for task in (task for task, channel in marks if channel == RESUME and task != NO_TASK):
            answers, node = saver.decoded(marks[task, RESUME]), _node(writes, task)
            found += (Exchange(node, at, None, answer) for at, answer in enumerate(answers))
            done = any(key[0] == task and key[1] not in (RESUME, INTERRUPT) for key in marks)
            if done and answers and (task, INTERRUPT) in marks:
                # A database keeps a task's list as it was at its last pause, if it had one by then.
                question = _question(saver.decoded(marks[task, INTERRUPT]))
                bare = marks.get((NO_TASK, RESUME))
                last = saver.decoded(bare) if bare else answers[-1]
                found.append(Exchange(node, len(answers), question, last))
    return found


def site(saver: CopySaver, question: str) -> tuple[str, int] | None:
    """The node that is asking, and how many answers its task has had."""
    for _, writes in sorted(saver.writes.items(), key=lambda item: item[0][1], reverse=True):
        marks = {(row["task"], row["channel"]): row for row in writes.values()}
        for (task, channel), row in marks.items():
            if channel == INTERRUPT and _question(saver.decoded(row["value"])) == question:
                given = marks.get((task, RESUME))
                return _node(writes, task), len(saver.decoded(given["value"])) if given else 0
    return None


def _node(writes: dict[Any, Row], task: str) -> str:
    return max(node_of(row["path"]) for row in writes.values() if row["task"] == task)


def node_of(path: str) -> str:
    return path.partition("~__pregel_pull, ")[2].partition(",")[0]


def nodes_of(namespace: str) -> str:
    return "|".join(part.partition(":")[0] for part in namespace.split("|"))


def _question(stored: Any) -> str:
    return question_text(_asked(stored))


def _asked(stored: Any) -> Any:
    first = stored[0] if isinstance(stored, list | tuple) else stored
    return getattr(first, "value", first)


def replies(values: Any) -> list[Any]:
    """What models have said, as far as the state keeps it."""
    lists = (each for each in values.values() if isinstance(each, list))
    return [m for each in lists for m in each if is_message(m) and m.type == "ai"]


def digest(saver: CopySaver, configurable: dict[str, Any]) -> str:
    """Equal for threads that differ in nothing but their ids and times."""
    parts: list[Any] = [
        configurable | {"thread_id": ""},
        [*inputs(saver).values()],
        exchanges(saver),
    ]
    for namespace in sorted(saver.checkpoints, key=lambda name: min(saver.checkpoints[name])):
        if not (found := saver.get_tuple(saver.config(namespace))):
            continue
        checkpoint = found.checkpoint
        writes = [
            (row["path"], row["channel"], _comparable(row["channel"], saver.decoded(row["value"])))
            for row in saver.writes_at(namespace, checkpoint["id"])
        ]
        seen = {node: _steps(versions) for node, versions in checkpoint["versions_seen"].items()}
        parts += [re.sub(r":[0-9a-f-]{36}", "", namespace), _steps(checkpoint["channel_versions"])]
        parts += [seen, writes, checkpoint["channel_values"], checkpoint.get("pending_sends")]
        parts += [checkpoint["v"], _classes(saver, namespace)]
        if "counters_since_delta_snapshot" in found.metadata:  # its values are in its history
            parts.append(saver.thread)
    return hashlib.sha256(json.dumps(plain(parts), sort_keys=True).encode()).hexdigest()


def _comparable(channel: str, value: Any) -> Any:
    return _asked(value) if channel == INTERRUPT else value


def _steps(versions: Any) -> dict[str, str]:
    return {name: str(version).partition(".")[0] for name, version in versions.items()}


def _classes(saver: CopySaver, namespace: str) -> list[str]:
    """A date and its text are plain alike, and so are two classes with the same fields."""
    found = saver.get_tuple(saver.config(namespace))
    assert found
    pending: list[Any] = [found.checkpoint["channel_values"], found.pending_writes]
    names: list[str] = []
    while pending and len(names) < 1_000_000:
        value = pending.pop()
        names.append(f"{type(value).__module__}.{type(value).__qualname__}")
        if isinstance(value, dict):
            pending += (value[key] for key in sorted(value, key=str))
        elif isinstance(value, list | tuple):
            pending += value
        elif not isinstance(value, type) and not hasattr(value, "_value_"):
            pending += [getattr(value, "arg", None)] if type(value).__name__ == "Send" else []
            pending += getattr(value, "__dict__", {}).values()
    return names
