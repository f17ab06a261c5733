"""Runs the plan's functions on stored values, and checks that head can load what is stored."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from lgcompat.migrate.inside.channels import Section
from lgcompat.migrate.inside.packing import (
    Extension,
    Packed,
    Unmovable,
    objects,
    pack,
    unpack,
    with_classes,
)

_PYDANTIC_2 = 5


class FunctionFailed(Unmovable):
    def __init__(self, function: str, error: Exception) -> None:
        super().__init__("function", function)
        self.error = error


class Converter:
    """For one thread."""

    def __init__(
        self, serde: Any, load: Callable[[str], Any], classes: Mapping[str, str], first: bool
    ) -> None:
        self._serde, self._load, self._classes = serde, load, classes
        self._first = first  # a function must not meet its own results on a later run
        self.moves_classes = bool(classes)
        self.repeatable = True  # converting its results again would change nothing

    def reclassed(self, value: Packed) -> Packed:
        return with_classes(value, self._classes)

    def converted(self, functions: Mapping[str, str | None], name: str, value: Packed) -> Packed:
        if name not in functions or not self._first:
            return value
        if (function := functions[name]) is None:
            raise Unmovable("open", name)
        for stored in objects(unpack(value)):
            _class_of(stored)  # or the function would get a plain dict, and might hand it back
        new = self._applied(function, value)
        if unpack(new) == unpack(value):
            return value
        try:
            self.repeatable &= unpack(self._applied(function, new)) == unpack(new)
        except FunctionFailed:
            self.repeatable = False
        return new

    def payload(self, section: Section, node: str, value: Packed) -> Packed:
        """A Send's. Unless a function is named for it, its entries fare as the state's keys do."""
        entries = unpack(value)
        if node in section["payloads"] or not isinstance(entries, dict):
            return self.converted(section["payloads"], node, value)
        moved = {}
        for key, entry in entries.items():
            name = section["keys"].get(key) or key
            if name != key and name in entries:
                raise Unmovable("both", key)
            moved[name] = unpack(self.converted(section["convert"], name, pack(entry)))
        return value if moved == entries else pack(moved)

    def filled(self, section: Section, state: Mapping[str, Packed]) -> dict[str, Packed]:
        found = {}
        for key, function in section["fill"].items() if self._first else ():
            if function and key not in state:
                loaded = {name: self._serde.loads_typed(value) for name, value in state.items()}
                if (value := self._called(function, loaded)) is not ...:
                    found[key] = self._packed(function, value)
        return found

    def _applied(self, function: str, value: Packed) -> Packed:
        result = self._called(function, self._serde.loads_typed(value))
        if result is None and unpack(value) is not None:
            raise Unmovable("none", function)
        return value if result is ... else self._packed(function, result)

    def _called(self, function: str, argument: object) -> object:
        try:
            return self._load(function)(argument)
        except Exception as error:
            raise FunctionFailed(function, error) from None

    def _packed(self, function: str, value: object) -> Packed:
        try:
            packed: Packed = self._serde.dumps_typed(value)
        except Exception:
            raise Unmovable("unstorable", function) from None
        return packed

    def require_loadable(self, value: Packed) -> None:
        """LangGraph would load such an object as plain data, or in part, and say nothing."""
        for stored in objects(unpack(value)):
            kind = _class_of(stored)
            if inspect.isclass(kind) and not self._is_whole(stored, kind):
                raise Unmovable("misfit", stored.ref)

    def _is_whole(self, stored: Extension, kind: type) -> bool:
        if not isinstance(self._serde.loads_typed(pack(stored)), kind):
            return False
        fields = getattr(kind, "model_fields", {}) if stored.code == _PYDANTIC_2 else {}
        given = stored.content
        required = (name for name, field in fields.items() if field.is_required())
        return not isinstance(given, dict) or all(name in given for name in required)


def _class_of(stored: Extension) -> Any:
    module, _, name = stored.ref.partition(":")
    try:
        return getattr(importlib.import_module(module), name)
    except Exception:
        raise Unmovable("class", stored.ref) from None
