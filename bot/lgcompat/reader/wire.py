"""Messages between the worker and its parent."""

import io
import pickle
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import cache
from operator import attrgetter
from typing import IO, Any

OUT_OF_MEMORY = 12  # as the exit status of the worker
_HEADER = 8
_MAX_REMEMBERED_BYTES = 16_000_000


def send(stream: IO[bytes], *message: object) -> None:
    data = dumps(message)
    stream.write(len(data).to_bytes(_HEADER))
    stream.write(data)
    stream.flush()


def receive(stream: IO[bytes]) -> tuple[Any, ...]:
    """Raises EOFError once the other side is gone."""
    size = int.from_bytes(stream.read(_HEADER))
    data = stream.read(size)
    if not size or len(data) < size:
        raise EOFError
    message: tuple[Any, ...] = loads(data)
    return message


def dumps(value: object) -> bytes:
    _Compact(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return buffer.getvalue()


def loads(data: bytes) -> Any:
    return _Plain(io.BytesIO(data)).load()


# Shapes and tools are most of every message. Each is packed once on its way from the reader or the
# disk to the parent. One that base and head share arrives as one object, which compares at once.
_packed: dict[int, tuple[object, bytes]] = {}  # by id
_unpacked: dict[bytes, object] = {}


class _Parcel:
    def __init__(self, content: bytes) -> None:
        self.content = content

    def __reduce__(self) -> tuple[object, ...]:
        return unpack, (self.content,)


def _pack(part: object) -> _Parcel:
    if known := _packed.get(id(part)):
        return _Parcel(known[1])
    _remember(part, content := dumps(part))
    return _Parcel(content)


def unpack(content: bytes) -> object:
    part = _unpacked.get(content)
    if part is None:
        _remember(part := loads(content), content)
    return part


def _remember(part: object, content: bytes) -> None:
    if sum(map(len, list(_unpacked))) > _MAX_REMEMBERED_BYTES or len(_packed) > 2_000:
        _packed.clear()
        _unpacked.clear()
    _packed[id(part)], _unpacked[content] = (part, content), part


class _Compact(pickle.Pickler):
    """Left to itself, a frozen dataclass with slots looks its fields up for every instance."""

    def reducer_override(self, value: Any) -> Any:
        kind: type = type(value)
        if not (fields_of := _getter(kind)):
            return NotImplemented
        if kind.__name__ == "Graph":
            return kind, (value.id, _pack(value.shape), *fields_of(value)[2:])
        if kind.__name__ == "Node" and any(value.tools.values()):
            tools = {name: body and _pack(body) for name, body in value.tools.items()}
            return kind, fields_of(replace(value, tools=tools))
        return kind, fields_of(value)


@cache
def _getter(kind: type) -> Callable[[Any], tuple[Any, ...]] | None:
    names = [field.name for field in fields(kind)] if is_dataclass(kind) else []
    if len(names) == 1:
        return lambda value: (getattr(value, names[0]),)
    return attrgetter(*names) if names else None


class _Plain(pickle.Unpickler):
    """Builds plain data only. The worker parses hostile text, so the parent does not trust it."""

    _MODULES = ("body", "place", "runtime", "schema", "shape")
    _EDITS = "lgcompat.fixes.edits"
    _OTHERS = (
        ("datetime", "date"),
        ("builtins", "Ellipsis"),
        ("lgcompat.fixes.editing", "EditRequest"),
        ("lgcompat.reader.discovery.choice", "Candidate"),
        ("lgcompat.reader.discovery.location", "Location"),
        ("lgcompat.reader.wire", "unpack"),
        ("lgcompat.reader.request", "Request"),
        ("lgcompat.reader.request", "Entry"),
        ("lgcompat.sources.revision", "File"),
    )

    def find_class(self, module: str, name: str) -> Any:
        vocabulary = module in (
            *(f"lgcompat_rules.model.{own}" for own in self._MODULES),
            self._EDITS,
        )
        if "." not in name and (vocabulary or (module, name) in self._OTHERS):
            found = super().find_class(module, name)
            if not vocabulary or getattr(found, "__module__", "") == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
