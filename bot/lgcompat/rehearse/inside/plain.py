"""Reduces any value to JSON, so that runs in different processes can be compared."""

import dataclasses
import enum
import json
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

MAX_DEPTH = 40
OBJECT = "<object>"  # marks what was an instance, which a value can cease to be on loading
UNSET = "<unset>"
_FRACTION = re.compile(r"-?\d{1,20}\.\d+")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def plain(value: Any, depth: int = 0) -> Any:
    if isinstance(value, enum.Enum):
        return {OBJECT: plain(value.value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if depth > MAX_DEPTH:
        return "..."
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(item, depth + 1) for item in value), key=json.dumps)
    if (fields := _fields(value)) is not None:
        return {str(name): plain(item, depth + 1) for name, item in fields.items()}
    return _ADDRESS.sub("", str(value))


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):  # LangGraph gives a message that comes as a dict an id
        message = "content" in value and ("role" in value or "type" in value)
        return {key: value[key] for key in value if key != "id"} if message else value
    kind = type(value)
    if is_message(value):  # its ids and usage figures differ from run to run
        calls = [{"name": c["name"], "args": c["args"]} for c in getattr(value, "tool_calls", ())]
        failed = {"failed": True} if getattr(value, "status", "") == "error" else {}
        return {OBJECT: value.type, "content": value.content, "calls": calls, **failed}
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif hasattr(kind, "model_fields"):
        names = list(kind.model_fields)
    elif kind.__name__ == "Send":
        names = ["node", "arg"]
    elif not any({"__repr__", "__str__"} & vars(each).keys() for each in kind.__mro__[:-1]):
        names = [name for name in getattr(value, "__dict__", ()) if not name.startswith("_")]
    else:
        return None
    return {OBJECT: None} | {name: getattr(value, name, UNSET) for name in names}


def is_message(value: Any) -> bool:
    return any(kind.__name__ == "BaseMessage" for kind in type(value).__mro__)


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each scalar of a plain value, with its keys but not its place in a list."""
    if isinstance(value, dict):
        for name, item in value.items():
            if name != OBJECT or item is not None:
                yield from leaves(item, path if name == OBJECT else f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, path)
    else:
        yield path, spelled(value)


def spelled(scalar: Any) -> str:
    """One spelling for 25, 25.0 and Decimal("25.00")."""
    text = str(scalar)
    return f"{Decimal(text).normalize():f}" if _FRACTION.fullmatch(text) else text


def question_text(value: Any) -> str:
    """Which decisions an approval allows is no part of what it asks."""
    shown = plain(value)
    approval = isinstance(shown, dict) and "review_configs" in shown
    return text_of(shown.get("action_requests") if approval else shown)


def text_of(value: Any) -> str:
    """Strings stand in it unescaped, so that the project's own wording can be found there."""
    if isinstance(value, dict):
        parts = (f"{name}: {text_of(value[name])}" for name in sorted(value) if name != OBJECT)
        return text_of(value[OBJECT]) if [*value] == [OBJECT] else "{" + ", ".join(parts) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(text_of, value)) + "]"
    return value if isinstance(value, str) else spelled(value)
