"""The tool calls that a model has asked for and that have not run yet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from lgcompat_rules.model.thread import HIDDEN, Frame, Instance, Needs, Task
from lgcompat_rules.simulate.given import held
from lgcompat_rules.simulate.graph_index import GraphIndex


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    args: object = field(repr=False)


def _message_keys(plan: GraphIndex) -> frozenset[str]:
    keys = plan.shape.keys.values()
    return frozenset({"messages", *(key.name for key in keys if "messages" in key.reducer)})


def needs_for_calls(plan: GraphIndex) -> Needs:
    return Needs(keys=_message_keys(plan), exchanges=True)


def open_calls(frame: Frame, plan: GraphIndex, task: Task | None = None) -> list[ToolCall] | None:
    """Those of one task, where its payload says, or else the thread's. None if they are hidden."""
    if task is not None and task.sent and (calls := list(_calls_in(task.payload))):
        return calls
    histories = [held(frame, key) for key in sorted(_message_keys(plan))]
    for messages in histories:
        if isinstance(messages, list) and (calls := _unanswered(messages)):
            return calls
    question = None if task is None else task.question
    if isinstance(question, dict) and (calls := list(_calls_in(question.get("action_requests")))):
        return calls
    return None if any(messages is HIDDEN for messages in histories) else []


def _unanswered(messages: list[object]) -> list[ToolCall]:
    answered = set()
    for message in map(_fields, reversed(messages)):
        if message.get("type") == "tool":
            answered.add(str(message.get("tool_call_id")))
        elif isinstance(calls := message.get("tool_calls"), list):
            return list(_calls_in([c for c in calls if str(_fields(c).get("id")) not in answered]))
    return []


def _calls_in(value: object) -> Iterator[ToolCall]:
    for entry in value if isinstance(value, list) else [value]:
        call = _fields(_fields(entry).get("tool_call", entry))
        if isinstance(name := call.get("name"), str) and "args" in call:
            yield ToolCall(name, call["args"])


def _fields(value: object) -> dict[object, object]:
    data = value.data if isinstance(value, Instance) else value
    return data if isinstance(data, dict) else {}
