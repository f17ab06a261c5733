"""A thread's decoded data, in which objects are `Instance`s and any part can be hidden."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from typing import Any, Final

from lgcompat_rules.model.thread import Instance


class Gap(Enum):
    ABSENT = "absent"  # no such key
    UNPROVEN = "unproven"  # it cannot be computed, so it may be anything, or raise


@dataclass(frozen=True, slots=True)
class Raised:
    """What Python would raise, by the names of its class and of the classes above it."""

    names: tuple[str, ...]


def raised(exception: type[BaseException]) -> Raised:
    return Raised(tuple(base.__name__ for base in exception.__mro__[:-1]))


ABSENT: Final = Gap.ABSENT
UNPROVEN: Final = Gap.UNPROVEN
INVALID: Final = Raised(("ValidationError", *raised(ValueError).names))

NUMBERS = frozenset({"int", "float", "decimal"})
# LangChain's messages, by the tag that they are stored with.
MESSAGES: Mapping[str, str] = {
    "human": "HumanMessage",
    "ai": "AIMessage",
    "system": "SystemMessage",
    "tool": "ToolMessage",
    "chat": "ChatMessage",
    "function": "FunctionMessage",
}
_KINDS: Mapping[type, str] = {
    **{plain: plain.__name__ for plain in (str, bool, int, float, list, dict, set, tuple)},
    **{plain: plain.__name__ for plain in (datetime.datetime, datetime.date, datetime.timedelta)},
    frozenset: "set",
    Decimal: "decimal",
    type(None): "none",
}
_PROTOCOLS: Mapping[str, tuple[str, ...]] = {
    "Mapping": ("dict",),
    "MutableMapping": ("dict",),
    "Sequence": ("list", "tuple", "str"),
    "Iterable": ("list", "tuple", "str", "dict", "set"),
    "Number": ("int", "float", "Decimal"),
    "Real": ("int", "float"),
}


def kind(data: object) -> str:
    return _KINDS.get(type(data), "object")


def exists(data: object) -> bool:
    return True


def truth(data: object) -> bool:
    return isinstance(data, Instance) or bool(data)


def is_empty(data: object) -> bool:
    """Losing such a value loses nothing. Zero and false are values."""
    return data is None or (isinstance(data, (str, list, dict, set, frozenset)) and not data)


def size(data: object) -> int | Gap:
    return len(data) if isinstance(data, (list, tuple, dict, set, frozenset)) else UNPROVEN


def scalar(data: object) -> object:
    data = bare(data)
    return data if isinstance(data, str | int | float | None) else UNPROVEN


def bare(data: object) -> object:
    """Bodies hold an enum's member as its value."""
    return data.data if isinstance(data, Instance) and not isinstance(data.data, dict) else data


def class_of(data: object) -> str:
    return data.ref if isinstance(data, Instance) else ""


def fields_of(data: object) -> Mapping[Any, object]:
    fields = data.data if isinstance(data, Instance) else data
    return fields if isinstance(fields, dict) else {}


def message_class(data: object) -> str:
    """The name of a message's class, which the server's plain JSON gives only as a tag."""
    tag = fields_of(data).get("type")
    is_message = isinstance(tag, str) and "content" in fields_of(data)
    return MESSAGES.get(str(tag).removesuffix("MessageChunk").lower(), "") if is_message else ""


def item(data: Any, key: Any) -> object:
    if isinstance(data, Instance):
        foreign = data.ref.startswith(("collections", "lang", "numpy", "pandas"))
        return raised(TypeError) if isinstance(key, str) and not foreign else UNPROVEN
    if isinstance(data, dict):
        factory = getattr(data, "default_factory", None)
        return data.get(bare(key), factory() if factory else 0 if _counts(data) else ABSENT)
    return data[bare(key)]


def _counts(data: object) -> bool:
    return type(data).__name__ == "Counter"


def attribute(data: object, name: str) -> object:
    """ABSENT for a field that an object lacks, as only its class can say what follows."""
    if not isinstance(data, Instance):
        if not hasattr(data, name):
            return raised(AttributeError)
        public = not name.startswith("_") and not callable(getattr(data, name))
        return getattr(data, name) if public else UNPROVEN
    if not isinstance(data.data, dict):
        return data.data if name == "value" else UNPROVEN
    if name == "text" and message_class(data) and isinstance(data.data["content"], str):
        name = "content"
    return data.data.get(name, ABSENT)


def is_instance(data: object, *classes: str) -> object:
    """`classes` are the project's by ref, and others by dotted name."""
    names = {name.rpartition(".")[2] for name in classes if ":" not in name}
    if not isinstance(data, Instance):
        names.update(plain for name in tuple(names) for plain in _PROTOCOLS.get(name, ()))
        return any(base.__name__ in names for base in type(data).__mro__)
    if data.ref in classes or data.ref.rpartition(":")[2] in names:
        return True
    if (message := message_class(data)) and all(name.endswith("Message") for name in names):
        return bool(names & {message, "BaseMessage"})
    # Any other class may be among its bases, as `str` can be an enum's.
    containers = names <= {"dict", "list", "set", "tuple", *_PROTOCOLS}
    plain = containers or (isinstance(data.data, dict) and names <= {*_KINDS.values()})
    return False if plain and len(names) == len(classes) else UNPROVEN


def dumped(data: Any) -> object:
    """As `model_dump` and `asdict` give it."""
    if isinstance(data, list):
        return [dumped(part) for part in data]
    if isinstance(data, dict) or (isinstance(data, Instance) and isinstance(data.data, dict)):
        return {name: dumped(part) for name, part in fields_of(data).items()}
    return data
