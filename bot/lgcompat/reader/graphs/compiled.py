"""Graphs as values: a definition, and what compiling it gives."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lgcompat.reader.python.guards import ALWAYS, Guard
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    NONE,
    Builtin,
    Call,
    Const,
    Native,
    Unknown,
    Value,
    either,
    or_default,
)
from lgcompat_rules.model.shape import Shape

if TYPE_CHECKING:
    from lgcompat.reader.graphs.reader import GraphReader

_SETTINGS = ("name", "checkpointer", "interrupt_before_nodes", "interrupt_after_nodes")
# Methods of a compiled graph that give a graph with the same nodes and channels.
_ALIKE = ("with_config", "with_retry", "with_types", "with_listeners", "validate", "copy", "bind")


class Definition(Native):
    """An uncompiled builder. Subclasses say what graph it defines."""

    classes: tuple[str, ...] = ("langgraph.StateGraph",)

    def shape(self, reader: GraphReader) -> Shape:
        raise NotImplementedError

    def frozen(self, py: Interpreter, site: Site) -> Definition:
        """The definition as it stands, which later changes to the builder do not reach."""
        return self

    def attribute(self, py: Interpreter, name: str, site: Site) -> Value:
        if name == "compile":
            return Builtin(self._compile, self)
        return super().attribute(py, name, site)

    def _compile(self, py: Interpreter, call: Call) -> Value:
        kwargs = call.kwargs | ({"checkpointer": call.args[0]} if call.args else {})
        return compiled(py, self.frozen(py, call.site), Call([], kwargs, call.site, call.rest))


@dataclass(eq=False)
class Compiled(Native):
    definition: Definition
    site: Site
    settings: dict[str, Value]  # by the names of the attributes that hold them
    path: Guard = ALWAYS  # under which it was compiled

    classes = (
        "langgraph.CompiledStateGraph",
        "langgraph.CompiledGraph",
        "langgraph.Pregel",
        "langchain_core.Runnable",
    )

    @property
    def name(self) -> Value:
        return self.settings["name"]

    def attribute(self, py: Interpreter, name: str, site: Site) -> Value:
        if name in self.settings:
            return self.settings[name]
        if name == "builder":
            return self.definition.copy()
        if name in _ALIKE:
            return Builtin(lambda py, call: self._alike(py, name, call), self)
        return Unknown((self, name), site)

    def _alike(self, py: Interpreter, method: str, call: Call) -> Value:
        other = self.copy()
        if method == "copy":
            for key, item in py.entries(call.get(0, "update"), call.site):
                other.assign(py, py.text(key) or "", item.value, call.site)
        return other

    def assign(self, py: Interpreter, name: str, value: Value, site: Site) -> None:
        if name in self.settings:
            self.settings[name] = either(py.path.given(self.path), value, self.settings[name])

    def copy(self) -> Compiled:
        other = copy.copy(self)
        other.settings = dict(self.settings)
        return other

    def parts(self) -> tuple[object, ...]:
        return self.definition, self.settings


def compiled(
    py: Interpreter, definition: Definition, call: Call, name: str = "LangGraph"
) -> Compiled:
    call = py.snapshot(call)
    settings = {
        key: or_default(call.get(None, key.removesuffix("_nodes")), NONE) for key in _SETTINGS
    }
    given = call.kwargs.get("name", NONE)
    settings["name"] = Const(name) if given == NONE else or_default(given, Const(name))
    graph = Compiled(definition, call.site, settings, py.path)
    py.made.append(graph)
    return graph


def is_graph(py: Interpreter, value: Value) -> bool:
    return any(as_graph(option) for _, option in py.options(value))


def as_graph(value: Value) -> Compiled | Definition | None:
    """The graph that a forced value is. A subclass of StateGraph is its builder."""
    value = getattr(value, "inner", None) or value
    return value if isinstance(value, Compiled | Definition) else None
