"""`StateGraph`. It only records its calls: `assembly` reads them, if the graph is asked for."""

from __future__ import annotations

import copy

from lgcompat.reader.graphs import assembly, naming
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python import registries
from lgcompat.reader.python.guards import NEVER
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    MISSING,
    Alias,
    Builtin,
    Call,
    Const,
    External,
    Model,
    Table,
    Unknown,
    Value,
    either,
)
from lgcompat_rules.model.shape import END, START, Shape

METHODS = frozenset(assembly.STEPS)
_READ_ONLY = ("compiled", "context_schema", "config_schema", "__class__", "__name__", "__doc__")


class Builder(assembly.Recording):
    fragile = True

    def shape(self, reader: GraphReader) -> Shape:
        return assembly.assemble(reader, self)

    def frozen(self, py: Interpreter, site: Site) -> Builder:
        registries.finish(py, self, site.scope)
        return self.copy()

    def copy(self) -> Builder:
        other = copy.copy(self)
        other.steps, other.escapes, other.home = list(self.steps), list(self.escapes), None
        return other

    def attribute(self, py: Interpreter, name: str, site: Site) -> Value:
        if name in METHODS:
            return Builtin(lambda py, call: self._record(py, name, call), self)
        if name == "validate":
            return Builtin(lambda py, call: self)
        if name == "nodes":
            return self._nodes(py, site)
        if name in ("state_schema", "schema"):
            return self.made_by.get(0, "state_schema")
        if name == "compile" or name in _READ_ONLY:
            return super().attribute(py, name, site)
        return Table(rest=[Unknown((self.copy(), name), site)], owner=self, born=py.path)

    def _record(self, py: Interpreter, method: str, call: Call) -> Value:
        self.steps.append(assembly.BuilderCall(method, py.snapshot(call), py.path))
        return self

    def _nodes(self, py: Interpreter, site: Site) -> Table:
        """`builder.nodes`, for code that asks which nodes there are so far."""
        table = Table(owner=self, born=py.path)
        table.rest += (escape for escape, _ in self.escapes)
        for step in self.steps:
            if step.method == "add_sequence":
                table.rest.append(Unknown((step.call,), site))
            elif step.method == "add_node" and py.path & step.when is not NEVER:
                for when, name in naming.of_added(py, step.call):
                    if isinstance(name, Unknown):
                        table.rest.append(name)
                        continue
                    old = table.entries.get(name.text, (MISSING, MISSING))[1]
                    spec = either((step.when & when).given(py.path), Unknown((step.call,)), old)
                    table.entries[name.text] = (Const(name.text), spec)
        return table

    def assign(self, py: Interpreter, name: str, value: Value, site: Site) -> None:
        if name in assembly.INTERNALS or name in METHODS:
            super().assign(py, name, value, site)

    def escape(self, py: Interpreter, into: Unknown) -> None:
        if not self.escapes or self.escapes[-1] != (into, py.path):
            self.escapes.append((into, py.path))

    def parts(self) -> tuple[object, ...]:
        # A doubt that mentions the builder is about what else touches it. The builder's own
        # calls are compared directly, and must not turn every edit into a changed doubt.
        return ()


def _state_graph(py: Interpreter, call: Call) -> Value:
    builder = Builder(call, py.path)
    py.made.append(builder)
    return builder


def _message_graph(py: Interpreter, call: Call) -> Value:
    annotation = (External("builtins.list"), External("langgraph.graph.add_messages"))
    schema = Alias(External("typing.Annotated"), annotation, call.site)
    return _state_graph(py, Call([schema], {}, call.site))


MODELS: dict[str, Model] = {
    "langgraph.StateGraph": _state_graph,
    "langgraph.MessageGraph": _message_graph,
}
CONSTANTS: dict[str, Value] = {"langgraph.START": Const(START), "langgraph.END": Const(END)}
