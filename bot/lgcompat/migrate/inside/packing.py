"""Stored values, taken apart and put together without importing or constructing any class.

LangGraph's own serializer turns an object that it cannot load into a dict, and would save it so.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import ormsgpack

Packed = tuple[str, bytes]  # a serializer's type, and its bytes

_NAMED = range(6)  # the extension codes whose content is [module, class, data, ...]
_ONE_ARGUMENT, _SNAPSHOT, _TRANSCRIPT = 0, 7, 8
_RAW = ("null", "bytes", "bytearray")


class Unmovable(Exception):
    """A key of `migrate.outcome.REASONS`, and the name that it is about."""

    def __init__(self, reason: str, name: str = "") -> None:
        super().__init__(reason)
        self.reason, self.name = reason, name


@dataclass(frozen=True)
class Extension:
    code: int
    data: bytes

    @property
    def parts(self) -> Any:
        return loads(self.data)

    @property
    def ref(self) -> str:
        """ "module:Class", or "" for an extension that names none."""
        return ":".join(self.parts[:2]) if self.code in _NAMED else ""

    @property
    def content(self) -> Any:
        return self.parts[2]

    def holding(self, content: Any) -> "Extension":
        module, name, _, *rest = self.parts
        return Extension(self.code, dumps([module, name, content, *rest]))


def loads(data: bytes) -> Any:
    try:
        return ormsgpack.unpackb(data, ext_hook=Extension, option=ormsgpack.OPT_NON_STR_KEYS)
    except ValueError:
        raise Unmovable("undecodable") from None


def dumps(value: Any) -> bytes:
    options = ormsgpack.OPT_NON_STR_KEYS | ormsgpack.OPT_PASSTHROUGH_DATACLASS
    return ormsgpack.packb(value, default=lambda e: ormsgpack.Ext(e.code, e.data), option=options)


def unpack(packed: Packed) -> Any:
    kind, data = packed
    if kind in _RAW:
        return None if kind == "null" else data
    if kind != "msgpack":
        raise Unmovable("undecodable")
    return loads(data)


def pack(value: Any) -> Packed:
    if value is None or isinstance(value, bytes):
        return ("null", b"") if value is None else ("bytes", value)
    return "msgpack", dumps(value)


def snapshot(value: Packed) -> Packed:
    """As a DeltaChannel stores its whole value."""
    return pack(Extension(_SNAPSHOT, dumps(unpack(value))))


def is_snapshot(value: Any) -> bool:
    return isinstance(value, Extension) and value.code == _SNAPSHOT


def without_snapshot(value: Packed) -> Packed:
    found = unpack(value)
    return pack(found.parts) if is_snapshot(found) else value


def name_in(value: Any) -> str:
    """A node's name, which is stored as an enum's member if the code spelt it as one."""
    return str(value.content if isinstance(value, Extension) else value)


def as_set(names: list[str]) -> Extension:
    return Extension(_ONE_ARGUMENT, dumps(["builtins", "set", names]))


def objects(value: Any) -> Iterator[Extension]:
    """Every object of a named class, at any depth."""
    if isinstance(value, Extension):
        if value.code == _TRANSCRIPT:
            raise Unmovable("transcript")
        if value.code in _NAMED:
            yield value
        if value.code in (*_NAMED, _SNAPSHOT):
            yield from objects(value.parts)
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from objects(part)


def with_objects(value: Any, change: Callable[[Extension], Extension]) -> Any:
    if isinstance(value, Extension) and value.code in (*_NAMED, _SNAPSHOT):
        parts = value.parts
        inner = with_objects(parts, change)
        value = value if inner == parts else Extension(value.code, dumps(inner))
        return change(value) if value.code in _NAMED else value
    if isinstance(value, dict):
        return {key: with_objects(part, change) for key, part in value.items()}
    return [with_objects(part, change) for part in value] if isinstance(value, list) else value


def with_classes(value: Packed, classes: Mapping[str, str]) -> Packed:
    """The very same bytes, unless it holds an object of a class that has moved."""

    def moved(found: Extension) -> Extension:
        if found.ref not in classes:
            return found
        return Extension(found.code, dumps([*classes[found.ref].split(":"), *found.parts[2:]]))

    if not classes or not any(found.ref in classes for found in objects(unpack(value))):
        return value
    return pack(with_objects(unpack(value), moved))
