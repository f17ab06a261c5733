"""The Functional API: `@entrypoint` and `@task`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from lgcompat.reader.bodies.wrapped import WrappedTask, function_name
from lgcompat.reader.graphs.compiled import Definition, compiled
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python import values as v
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import MISSING, Call, Model, Value
from lgcompat_rules.model.shape import START, Edge, Shape


class Entrypoint(Definition):
    def __init__(self, function: Value, site: Site) -> None:
        self.function = function
        self.site = site

    def parts(self) -> tuple[object, ...]:
        return (self.function,)

    def shape(self, reader: GraphReader) -> Shape:
        function, place = reader.py.force(self.function), self.site.place
        name = function_name(reader.py, function)
        if name is None:
            doubt = reader.doubt("nodes", function, self.site, "the entrypoint's function")
            return Shape("entrypoint", {}, {}, doubts=(doubt,), place=place)
        node = replace(reader.node(name, function, self.site), input="")
        edges = (Edge(START, name, place=place),)
        return Shape("entrypoint", {name: node}, {}, edges, place=place)


def _entrypoint(py: Interpreter, options: Call) -> Value:
    def decorate(py: Interpreter, call: Call) -> Value:
        return compiled(py, Entrypoint(call.get(0), call.site), options)

    return v.Builtin(decorate, *options.values())


def _task(py: Interpreter, call: Call) -> Value:
    name = call.get(None, "name")
    if call.get(0) is MISSING:
        return v.Builtin(lambda _, inner: WrappedTask(inner.get(0), name), name)
    return WrappedTask(call.get(0), name)


MODELS: Mapping[str, Model] = {"langgraph.entrypoint": _entrypoint, "langgraph.task": _task}
