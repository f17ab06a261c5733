"""The tool calls that a model has asked for and that have not run yet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from lgcompat_rules.model.thread import HIDDEN, Frame, Needs, Task
from lgcompat_rules.simulate.data import fields_of
from lgcompat_rules.simulate.given import FetchedParts, held
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.position import Position, task_at
from lgcompat_rules.simulate.values import ARGUMENTS, Value, stored


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    args: object = field(repr=False)


def message_keys(graph: GraphIndex) -> frozenset[str]:
    keys = graph.shape.keys.values()
    return frozenset({"messages", *(key.name for key in keys if "messages" in key.reducer)})


def needs_for_calls(graph: GraphIndex) -> Needs:
    return Needs(keys=message_keys(graph), exchanges=True)


def open_calls(frame: Frame, graph: GraphIndex, task: Task | None = None) -> list[ToolCall] | None:
    """Those of one task, where its payload says, or else the thread's. None if they are hidden."""
    if task is not None and task.sent and (calls := list(_calls_in(task.payload))):
        return calls
    histories = [held(frame, key) for key in sorted(message_keys(graph))]
    for messages in histories:
        if isinstance(messages, list) and (calls := _unanswered(messages)):
            return calls
    question = None if task is None else task.question
    if isinstance(question, dict) and (calls := list(_calls_in(question.get("action_requests")))):
        return calls
    return None if any(messages is HIDDEN for messages in histories) else []


def calls_ahead(
    position: Position, evidence: FetchedParts, lens: Lens
) -> list[tuple[str, Value]] | None:
    """The open calls, each with its arguments as a stored value. None if they are not shown."""

    def read(root: Frame) -> object:
        frame = position.frame(root)
        tasks = [task_at(frame, work.index) for work in position.works if work.open]
        sent = [call for task in tasks if task.sent for call in _calls_in(task.payload)]
        calls = sent or open_calls(frame, position.graph, next(iter(tasks), None))
        return HIDDEN if calls is None else calls

    def arguments(index: int, root: Frame) -> object:
        return read(root)[index].args  # type: ignore[index]

    names = lens.look(stored(("calls",), read, at=position.address), _names)
    if not isinstance(names, tuple):
        return None
    return [
        (name, stored((ARGUMENTS, name), partial(arguments, index), at=(position.address, index)))
        for index, name in enumerate(names)
    ]


def _names(calls: object) -> tuple[str, ...]:
    return tuple(call.name for call in calls)  # type: ignore[attr-defined]


def _unanswered(messages: list[object]) -> list[ToolCall]:
    answered = set()
    for message in map(fields_of, reversed(messages)):
        if message.get("type") == "tool":
            answered.add(str(message.get("tool_call_id")))
        elif isinstance(calls := message.get("tool_calls"), list):
            return list(
                _calls_in([c for c in calls if str(fields_of(c).get("id")) not in answered])
            )
    return []


def _calls_in(value: object) -> Iterator[ToolCall]:
    for entry in value if isinstance(value, list) else [value]:
        call = fields_of(fields_of(entry).get("tool_call", entry))
        if isinstance(name := call.get("name"), str) and "args" in call:
            yield ToolCall(name, call["args"])
