"""Reads LangGraph's serialized values. Nothing is imported, called or unpickled on their word."""

import collections
import datetime
import decimal
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import msgpack  # type: ignore[import-untyped]
import ormsgpack
from pydantic_core import from_json

from lgcompat.deployments import layout, limits
from lgcompat_rules.model.thread import HIDDEN, Instance

# The type of what a saver stored as JSON itself. Any other type is its serializer's.
PLAIN_JSON = "plain-json"


class Undecodable(Exception):
    """Its message is the reason, as `Thread.opaque` gives it."""


class Blob(NamedTuple):
    type: str
    data: bytes | None  # None when it was left in the database for its size

    def __repr__(self) -> str:
        return f"Blob({self.type!r})"


class _Extension(NamedTuple):
    """Stays packed until its value is asked for, which most never are."""

    code: int
    data: bytes


EMPTY_SET = _Extension(layout.ONE_ARGUMENT, ormsgpack.packb(["builtins", "set", []]))

# What a value of the wrong shape raises. The messages may quote it, so they are never shown.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)

_MESSAGES = ("AI", "Human", "System", "Tool", "Chat", "Function")
_SCALARS = frozenset({str, int, float, bool, bytes, bytearray, type(None)})
_COLLECTIONS: dict[str, Callable[[list[Any]], object]] = {
    "builtins:set": set,
    "builtins:frozenset": frozenset,
    "collections:deque": collections.deque,
}
# The JSON serializer names LangChain's classes by the paths that they had before langchain-core.
_LANGCHAIN = {
    ("langchain", "schema", module, title): f"langchain_core.{path}:{title}"
    for module, path, title in (
        *(("messages", f"messages.{kind.lower()}", f"{kind}Message") for kind in _MESSAGES),
        ("document", "documents.base", "Document"),
    )
}
_STANDARD: dict[str, Callable[[Any], object]] = {
    "uuid:UUID": uuid.UUID,
    "decimal:Decimal": lambda text: decimal.Decimal(str(text)),
    "datetime:datetime": datetime.datetime.fromisoformat,
    "datetime:date": lambda parts: datetime.date(*parts),
    "datetime:timedelta": lambda parts: datetime.timedelta(*parts),
    "datetime:time": lambda fields: datetime.time(**fields),
    "datetime:timezone": lambda parts: datetime.timezone(*_listed(parts)),
}


def unpack(blob: Blob) -> Any:
    """Only the outer layer: pass the parts that are wanted to `decode`."""
    kind, data = blob
    if kind == "null" or kind.startswith("null+"):
        return None
    if "+" in kind:
        raise Undecodable("encrypted")
    if kind == "pickle":
        raise Undecodable("pickled")
    if data is None or len(data) > limits.VALUE_BYTES:
        raise _too_large()
    try:
        if kind == "msgpack":
            return _unpack(data)
        if kind in ("json", PLAIN_JSON):
            return _from_json(data)
    except MALFORMED as error:
        raise _fault(error) from None
    if kind in ("bytes", "bytearray"):
        return data if kind == "bytes" else bytearray(data)
    raise Undecodable("written by a custom serializer")


def decode(stored: object) -> Any:
    """A whole value, with an `Instance` for each object."""
    if type(stored) is Blob:
        stored = unpack(stored)
    if type(stored) in _SCALARS:
        return stored
    try:
        return _Walk().value(stored, 0)
    except MALFORMED as error:
        raise _fault(error) from None


def items(stored: object) -> list[Any]:
    """A stored list, with its items still packed."""
    found = unpack(stored) if isinstance(stored, Blob) else stored
    if not isinstance(found, list):
        raise Undecodable("corrupt")
    return found


def send(stored: object) -> tuple[str, object]:
    """A Send's node, and its payload still packed."""
    packet = unpack(stored) if isinstance(stored, Blob) else stored
    try:
        if isinstance(packet, dict):  # as LangGraph.js writes it
            return name(packet["node"]), packet.get("args")
        node, payload, *_ = _unpack(packet.data)[2]  # type: ignore[union-attr]
    except MALFORMED:
        raise Undecodable("corrupt") from None
    return name(node), payload


def name(stored: object) -> str:
    """A node's name, which may have been given as an enum member."""
    value = decode(stored)
    if isinstance(value, Instance):
        value = value.data
    if not isinstance(value, str):
        raise Undecodable("corrupt")
    return value


def _unpack(data: bytes) -> Any:
    if len(data) > limits.VALUE_ITEMS:
        _count_items(data)
    return ormsgpack.unpackb(data, ext_hook=_Extension, option=ormsgpack.OPT_NON_STR_KEYS)


def _from_json(data: bytes) -> Any:
    if len(data) > limits.VALUE_ITEMS and sum(map(data.count, b"[{")) > limits.VALUE_ITEMS:
        raise _too_many_items()
    return from_json(data)


def _count_items(data: bytes) -> None:
    """One byte can unpack to a hundred, and ormsgpack cannot be stopped on the way."""
    counted = 0

    def drop(container: list[object]) -> None:
        nonlocal counted
        counted += len(container) or 1
        if counted > limits.VALUE_ITEMS:
            raise _too_many_items()

    hooks = {"list_hook": drop, "object_pairs_hook": drop, "ext_hook": lambda *_: None}
    msgpack.unpackb(data, raw=True, strict_map_key=False, **hooks)


def _fault(error: Exception) -> Undecodable:
    """Each parser has a limit on depth of its own, above ours."""
    deep = isinstance(error, msgpack.StackError) or str(error).lower().startswith("recursion limit")
    return _too_deep() if deep else Undecodable("corrupt")


def _too_deep() -> Undecodable:
    return Undecodable(f"nested more than {limits.VALUE_DEPTH} deep")


def _too_many_items() -> Undecodable:
    return Undecodable(f"made of more than {limits.VALUE_ITEMS:,} items")


def _too_large() -> Undecodable:
    return Undecodable(f"larger than {limits.VALUE_BYTES // 2**20} MiB")


class _Walk:
    def __init__(self) -> None:
        self._items = self._copied = 0

    def value(self, stored: Any, depth: int) -> Any:
        kind = type(stored)
        if kind in _SCALARS:
            return stored
        if kind is Blob:
            return self.value(unpack(stored), depth)
        depth += 1
        self._items += len(stored)
        if depth > limits.VALUE_DEPTH:
            raise _too_deep()
        if self._items > limits.VALUE_ITEMS:
            raise _too_many_items()
        if kind is _Extension:
            # Each object holds a copy of the bytes of those within it.
            self._copied += len(stored.data)
            if self._copied > 8 * limits.VALUE_BYTES:
                raise _too_large()
            return self._extension(stored, depth)
        if kind is not dict:
            return [self.value(item, depth) for item in stored]
        if stored.get("lc") == 2 and stored.get("type") == "constructor":  # the JSON serializer's
            *module, title = stored["id"]
            data = stored.get("kwargs") or stored.get("args", [None])
            one = isinstance(data, list) and len(data) == 1
            return _object(
                f"{'.'.join(module)}:{title}", self.value(data[0] if one else data, depth)
            )
        if stored.get("lc") == 1 and (ref := _LANGCHAIN.get(tuple(stored.get("id") or ()))):
            return Instance(ref, self.value(stored["kwargs"], depth))
        if _SCALARS.issuperset(map(type, (*stored, *stored.values()))):
            return dict(stored)
        return {self._key(key, depth): self.value(item, depth) for key, item in stored.items()}

    def _key(self, stored: Any, depth: int) -> Any:
        key = self.value(stored, depth)
        return tuple(self._key(part, depth + 1) for part in stored) if type(key) is list else key

    def _extension(self, extension: _Extension, depth: int) -> object:
        if extension.code == layout.DELTA_SNAPSHOT:
            return self.value(_unpack(extension.data), depth)
        if extension.code == layout.NUMPY:
            return Instance("numpy:ndarray", HIDDEN)
        if extension.code not in range(layout.PYDANTIC_2 + 1):  # a transcript lives elsewhere
            return HIDDEN
        module, title, data, *_ = _unpack(extension.data)
        return _object(":".join((module, title)), self.value(data, depth))


def _object(ref: str, data: object) -> object:
    if ref in _COLLECTIONS and isinstance(data, list):
        if any(member is HIDDEN for member in data) and ref != "collections:deque":
            return HIDDEN
        try:
            return _COLLECTIONS[ref](data)
        except TypeError:  # its tuples have come back as lists, so LangGraph gives a list too
            return data
    if ref == "datetime:time" and isinstance(data, dict) and type(data.get("tzinfo")) is Instance:
        return Instance(ref, data)  # a named zone would have to be looked up on this machine
    return _STANDARD[ref](data) if ref in _STANDARD else Instance(ref, data)


def _listed(arguments: object) -> list[Any]:
    return arguments if isinstance(arguments, list) else [arguments]
