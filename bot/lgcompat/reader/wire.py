"""Messages between the worker and its parent."""

import io
import pickle
from dataclasses import fields, is_dataclass
from functools import cache
from typing import IO, Any

OUT_OF_MEMORY = 12  # as the exit status of the worker
_HEADER = 8


def send(stream: IO[bytes], *message: object) -> None:
    _Compact(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(message)
    data = buffer.getbuffer()
    stream.write(len(data).to_bytes(_HEADER))
    stream.write(data)
    stream.flush()


def receive(stream: IO[bytes]) -> tuple[Any, ...]:
    """Raises EOFError once the other side is gone."""
    size = int.from_bytes(stream.read(_HEADER))
    data = stream.read(size)
    if not size or len(data) < size:
        raise EOFError
    message: tuple[Any, ...] = _Plain(io.BytesIO(data)).load()
    return message


class _Compact(pickle.Pickler):
    """Left to itself, a frozen dataclass with slots looks its fields up for every instance."""

    def reducer_override(self, value: Any) -> Any:
        kind: type = type(value)
        names = _fields(kind)
        return (kind, tuple([getattr(value, name) for name in names])) if names else NotImplemented


@cache
def _fields(kind: type) -> list[str]:
    return [field.name for field in fields(kind)] if is_dataclass(kind) else []


class _Plain(pickle.Unpickler):
    """Builds plain data only. The worker parses hostile text, so the parent does not trust it."""

    _MODULES = ("body", "place", "runtime", "schema", "shape")
    _EDITS = "lgcompat.fixes.edits"
    _OTHERS = (
        ("datetime", "date"),
        ("builtins", "Ellipsis"),
        ("lgcompat.fixes.editing", "EditRequest"),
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
