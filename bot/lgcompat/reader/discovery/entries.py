"""From the name of an entry to the graph that it gives."""

from __future__ import annotations

import re
from typing import NamedTuple

import libcst as cst

from lgcompat.reader.discovery.clues import attaches_checkpointers
from lgcompat.reader.discovery.location import Location
from lgcompat.reader.files import Unreadable
from lgcompat.reader.graphs import hints, marks
from lgcompat.reader.graphs.annotations import annotated, is_form
from lgcompat.reader.graphs.builder import Builder
from lgcompat.reader.graphs.compiled import Compiled, Definition, as_graph, is_graph
from lgcompat.reader.python import calls, classes, imports, instances, registries, statements
from lgcompat.reader.python.guards import ask
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import dotted, walk
from lgcompat.reader.python.values import (
    FALSE,
    MISSING,
    NONE,
    TRUE,
    Alias,
    Bound,
    Call,
    ClassValue,
    Const,
    Function,
    InstanceValue,
    Lazy,
    Made,
    Partial,
    Seq,
    Table,
    Unknown,
    Value,
    either,
)
from lgcompat_rules.model.shape import Mark

_MAX_LAYERS = 5  # a factory that returns a factory, and so on


class Opened(NamedTuple):
    graph: Value  # no graph, if none could be had
    site: Site  # of the entry's definition
    mark: Mark | None
    called: bool  # the entry is a factory, not a variable
    handed_out: bool  # false when the function only runs the graph
    takes_arguments: bool
    siblings: tuple[str, ...]  # `name[label]` is the entry of each


def open_entry(py: Interpreter, location: Location) -> Opened:
    module = py.finder.at(location.path)
    scope = imports.load(py, module)
    dotted_name, _, label = location.name.removesuffix("]").partition("[")
    first, *rest = dotted_name.split(".")
    value = py.export(module, first) if scope else MISSING
    if not scope or value is MISSING:
        raise Unreadable(
            f"`{location.path}` defines no `{first}`",
            "Name a variable, a function or a `Class.method` of that Python file.",
            location.place,
        )
    site = _definition(scope, first)
    opener = _Opener(py, site, location)
    with py.fresh_allowance():
        for name in rest:
            value = opener.member(value, name)
        graph = opener.graph(value, 0)
        graph = opener.several.get(label, MISSING) if label else graph
        for _, option in py.options(graph):
            if isinstance(option, Definition):
                registries.finish(py, option, scope)
    compiled = [o.site for _, o in py.options(graph) if isinstance(o, Compiled)]
    commented = next(filter(None, map(marks.commented, (site, *compiled))), None)
    mark = commented or marks.of_code(py, value)
    siblings = (
        () if label else tuple(k for k, one in opener.several.items() if k and one is not graph)
    )
    called = not is_graph(py, value)
    return Opened(graph, site, mark, called, opener.handed_out, opener.takes_arguments, siblings)


def _definition(scope: Scope, name: str) -> Site:
    """The last statement of the module that binds the name."""
    found: cst.CSTNode = scope.source.tree
    for node in walk(scope.source.tree, (cst.FunctionDef, cst.ClassDef, cst.Call, cst.Expr)):
        if type(node) is cst.FunctionDef or type(node) is cst.ClassDef:
            bound = node.name.value
        elif type(node) is cst.AssignTarget or type(node) is cst.AnnAssign:
            bound = dotted(node.target)
        elif type(node) is cst.ImportAlias:
            bound = dotted(node.asname.name if node.asname else node.name)
        else:
            continue
        found = node if bound == name else found
    return Site(found, scope)


class _Opener:
    def __init__(self, py: Interpreter, site: Site, location: Location) -> None:
        self.py = py
        self.site = site
        self.served = location.served
        self.named = not (location.served or location.guessed)  # so it is known to make a graph
        self.factories = location.factories
        self.handed_out = True
        self.takes_arguments = False
        # The graphs that can have threads, where one was looked for.
        self.several: dict[str, Value] = {}

    def member(self, owner: Value, name: str) -> Value:
        """`Class.method` is the method of an instance made from unknown arguments."""
        py = self.py
        if not (self.served or self.named) and isinstance(py.force(owner), Function | Bound):
            owner = self._called(owner)  # it defines a subclass, and hands it out
        if isinstance(cls := py.force(owner), ClassValue):
            found = py.force(classes.find(py, cls, name))
            if not isinstance(found, Function) or found.binding in ("method", "property"):
                owner = self._called(cls)
        return py.attribute(owner, name, self.site)

    def graph(self, value: Value, depth: int) -> Value:
        return self.py.each(value, lambda option: self._graph(option, depth))

    def _graph(self, value: Value, depth: int) -> Value:
        py = self.py
        if graph := as_graph(value):
            return graph
        if depth > _MAX_LAYERS:
            return value
        if isinstance(value, Seq) and value.kind == "generator":
            return self.graph(statements.enter(py, value, self.site), depth + 1)
        if isinstance(value, Function | Bound | Partial | ClassValue):
            return self._produced(value, depth)
        held = self._held(value)
        if len(held) == 1:
            return held[0]
        if depth == 0 and classes.special(py, value, "__call__") is not MISSING:
            return self._produced(value, depth)
        entered = (
            py.force(statements.enter(py, value, self.site))
            if isinstance(value, InstanceValue)
            else value
        )
        return value if entered is value else self.graph(entered, depth + 1)

    def _produced(self, factory: Value, depth: int) -> Value:
        """What a factory returns; else the graph that it keeps on `self`, or last compiles."""
        py, before, waiting = self.py, len(self.py.made), len(self.py.put_off)
        result = self.graph(self._called(factory), depth + 1)
        if isinstance(factory, Bound) and not is_graph(py, result):
            held = self._held(factory.receiver)
            result = held[0] if len(held) == 1 else result
        if self.served:
            return result
        for call in py.put_off[waiting:]:  # nothing has needed its result, so it has not been made
            words = re.findall(r"\w+", call.site.text) if call.site else ()
            wanted = self.named and not is_graph(py, result)
            if wanted or not self.factories.isdisjoint(words):
                py.force(call)
        made = [graph for graph in py.made[before:] if _is_local(graph)]
        lasting = [*filter(self._saves, made), *self._saved_later(made)]
        labelled = _by_maker(lasting, self.site)
        if is_graph(py, result):
            given = {option for _, option in py.options(result)}
            if others := {n: graph for n, graph in labelled.items() if graph not in given}:
                self._note(others | {"": result})  # it keeps those somewhere else
            return result
        # Builders that it returns together are there for its caller to compile.
        self.handed_out = not made or not all(map(self._is_compiled, self.several.values()))
        self._note(labelled)
        return next(
            (g for g in reversed(made) if isinstance(g, Compiled)), made[-1] if made else result
        )

    def _saves(self, graph: Value) -> bool:
        options = (o for _, o in self.py.options(graph) if isinstance(o, Compiled))
        savers = (self.py.ready(option.settings["checkpointer"]) for option in options)
        return any(saver not in (NONE, TRUE, FALSE) for saver in savers)

    def _saved_later(self, graphs: list[Value]) -> list[Value]:
        """Those of several that have no checkpointer, if the project attaches one to any graph."""
        bare = [g for g in graphs if self._is_compiled(g) and not self._saves(g)]
        return bare if bare and graphs[1:] and attaches_checkpointers(self.py.files) else []

    def _is_compiled(self, graph: Value) -> bool:
        return any(isinstance(option, Compiled) for _, option in self.py.options(graph))

    def _note(self, graphs: dict[str, Value]) -> None:
        """The first labels stay: a key or an attribute outlasts a position."""
        if len(graphs) > 1 and not self.several:
            later = self._saved_later(list(graphs.values()))
            self.several = {
                re.sub(r"[^\w-]", "_", label): self.py.force(graph)
                for label, graph in graphs.items()
                if self._saves(graph) or graph in later or not self._is_compiled(graph)
            }

    def _held(self, value: Value) -> list[Value]:
        """The graphs in a tuple, on an object, or inside a library's wrapper."""
        py = self.py
        if isinstance(value, InstanceValue):
            py.catch_up(value)
        labelled = _inside(value)
        inside = list(labelled.values())
        for candidates in ([v for v in inside if not isinstance(py.ready(v), Lazy)], inside):
            graphs = [held for held in dict.fromkeys(candidates) if is_graph(py, held)]
            if graphs := list(filter(self._is_compiled, graphs)) or graphs:
                self._note({label: g for label, g in labelled.items() if g in graphs})
                return graphs
        return []

    def _called(self, factory: Value) -> Value:
        """Calls it as an unknown caller might."""
        py, target = self.py, factory
        if isinstance(factory, ClassValue):
            init = classes.find(py, factory, "__init__")
            if init is MISSING:
                return py.call(factory, Call([], {}, self.site, Unknown(("arguments",), self.site)))
            target = Bound(init, NONE) if isinstance(init := py.force(init), Function) else init
        call = Call([], {}, self.site)
        if found := hints.underlying(py, target):
            function, bound = found
            declared = function.node.params
            self.takes_arguments |= (
                bool(declared.star_kwarg) or type(declared.star_arg) is cst.Param
            )
            for parameter in (*calls.parameters(function.node)[bound:], *declared.kwonly_params):
                value = self._argument(function, parameter)
                self.takes_arguments = True
                if any(parameter is other for other in declared.posonly_params):
                    call.args.append(value)
                else:
                    call.kwargs[parameter.name.value] = value
        return py.call(factory, call)

    def _argument(self, function: Function, parameter: cst.Param) -> Value:
        py, name = self.py, parameter.name.value
        site = Site(parameter.name, function.closure)
        unknown = Unknown(("argument", name), site)
        default = function.defaults.get(name, MISSING)
        hint = Site(parameter.annotation.annotation, site.scope) if parameter.annotation else None
        # The Agent Server passes a factory its config and its runtime, and nothing else.
        words = f"{name} {hint.text if hint else ''}".lower()
        if (
            self.served
            and default is not MISSING
            and "config" not in words
            and "runtime" not in words
        ):
            return default
        given = Lazy(lambda: self._typed(unknown, hint), py.path, site) if hint else unknown
        return given if default is MISSING else either(ask(unknown), default, given)

    def _typed(self, unknown: Unknown, hint: Site) -> Value:
        """An argument annotated with one of the project's classes has that class's methods."""
        py = self.py
        assert isinstance(hint.node, cst.BaseExpression)
        declared = annotated(py, py.evaluate(hint.node, hint.scope), hint)[0]
        optional = isinstance(declared, Alias) and is_form(
            py, declared, "typing.Optional", "typing.Union"
        )
        if optional and isinstance(declared, Alias):
            members = [annotated(py, arg, hint)[0] for arg in declared.args if arg != NONE]
            declared = members[0] if len(members) == 1 else MISSING
        if not isinstance(declared, ClassValue) or classes.kind(py, declared) in (
            "enum",
            "typeddict",
        ):
            return unknown
        # A subclass may be passed, and an abstract method says nothing of what it does.
        if classes.inherits(py, declared, "abc.ABC", "typing.Protocol"):
            return unknown
        instance = instances.outsider(declared, unknown)
        return either(py.truth(unknown), instance, NONE) if optional else instance


def _inside(value: Value) -> dict[str, Value]:
    """By attribute, key or position."""
    if isinstance(value, InstanceValue):
        return dict(value.attributes)
    if isinstance(value, Table):
        return {
            str(key.value if isinstance(key, Const) else n): held
            for n, (key, held) in enumerate(value.entries.values(), 1)
        }
    if isinstance(value, Seq):
        return {str(n): item.value for n, item in enumerate(value.items, 1)}
    given = value.call.values() if isinstance(value, Made) else []
    return {str(n): held for n, held in enumerate(given, 1)}


def _by_maker(graphs: list[Value], entry: Site) -> dict[str, Value]:
    """By the function or class that compiles each. A position would shift when a graph is added."""
    found: dict[str, list[Value]] = {}
    for graph in graphs:
        maker = graph.site.scope.function if isinstance(graph, Compiled) else None
        name = (maker.owner or maker).name if maker and maker.node is not entry.node else ""
        found.setdefault(name, []).append(graph)
    return {
        name if name and n == 1 else f"{name}-{n}".lstrip("-"): graph
        for name, same in found.items()
        for n, graph in enumerate(same, 1)
    }


def _is_local(graph: Value) -> bool:
    """False for one that a module built as it was imported on the way."""
    site = graph.made_by.site if isinstance(graph, Builder) else getattr(graph, "site", None)
    return site is not None and site.scope.kind != "module"
