"""Interprets the code at one location, unless the cache has the result."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import libcst as cst

from lgcompat.reader import libraries
from lgcompat.reader.bodies.wrapped import WrappedTool, function_name
from lgcompat.reader.discovery import bindings
from lgcompat.reader.discovery.choice import Candidate
from lgcompat.reader.discovery.entries import open_entry
from lgcompat.reader.discovery.location import Location, roots
from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.graphs.compiled import Compiled, as_graph, is_graph
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python.interpreter import Effort
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.source import Sources
from lgcompat.reader.python.values import (
    FALSE,
    MISSING,
    NONE,
    TRUE,
    ClassValue,
    Either,
    Unknown,
    Value,
)
from lgcompat.reader.shapes import ShapeReader
from lgcompat_rules.model.body import Body
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import Class
from lgcompat_rules.model.shape import Graph, Node, Unread


class _Reader(ShapeReader):
    """Notes what each node, router and tool of the outermost graph runs."""

    actions: tuple[tuple[str, Value], ...] = ()

    def node(self, name: str, action: Value, site: Site, body: Body | None = None) -> Node:
        if len(self._open) == 1:
            self.actions += ((name, action),)
        return super().node(name, action, site, body)

    def body(
        self, action: Value, role: Literal["node", "router", "reducer"], site: Site
    ) -> Body | None:
        code = action.function if isinstance(action, WrappedTool) else action
        if len(self._open) == 1 and (role == "router" or code is not action):
            self.actions += ((function_name(self.py, code) or role, code),)
        return super().body(action, role, site)


@question
def locked(files: Files, home: str) -> tuple[Mapping[str, str], Mapping[str, str]]:
    """The libraries' versions, and why any file of versions could not be read."""
    unreadable: dict[str, str] = {}
    return libraries.locked(files, home, unreadable), unreadable


def candidate(sources: Sources, at: Location, effort: Effort) -> Candidate:
    where = roots(sources.files, at.home, at.dependencies)
    return sources.recall(
        ("graph", at, where, effort), lambda: _interpreted(sources, at, where, effort)
    )


def looked_up(sources: Sources, at: Location, refs: Sequence[str]) -> dict[str, Class]:
    """The classes that these refs would import, and those that their fields mention."""
    where = roots(sources.files, at.home, at.dependencies)

    def compute() -> dict[str, Class]:
        reader = _reader(sources, at, where, Effort())
        return dict(_imported(reader, at, refs)) | reader.types.classes()

    return sources.recall(("classes", at, where, refs), compute)


def _reader(sources: Sources, at: Location, where: Sequence[str], effort: Effort) -> _Reader:
    versions = locked(sources.files, at.home)[0]
    return _Reader(sources, where, versions, effort)


def _interpreted(sources: Sources, at: Location, where: Sequence[str], effort: Effort) -> Candidate:
    reader = _reader(sources, at, where, effort)
    py = reader.py
    opened = open_entry(py, at)
    if py.gave_up and not at.guessed and not is_graph(py, opened.graph):
        return _interpreted(sources, at, where, replace(effort, patient=True))
    shape = reader.shape(opened.graph) or _no_graph(reader, at, opened.graph, opened.site.place)
    classes = reader.types.classes()
    graph = Graph(
        at.id,
        shape,
        at.entry,
        at.served,
        libraries=reader.libraries,
        notes=tuple(dict.fromkeys(reader.notes)),
        mark=opened.mark,
        place=at.place or opened.site.place,
        classes=classes,
    )
    graphs = list(filter(None, (as_graph(option) for _, option in py.options(opened.graph))))
    compiled = [one for one in graphs if isinstance(one, Compiled)]
    result = Candidate(
        at,
        graph,
        found=bool(graphs),
        modules=tuple(sorted(path for path, module in py.finder.modules.items() if module.scope)),
        compiled=bool(compiled),
        variable=not opened.called and "." not in at.name,  # a property is a factory
        handed_out=opened.handed_out,
        saves=_saves(reader, compiled, opened.called),
        built_at=frozenset(reader.origins),
        nested=frozenset(reader.nested),
        of_class=isinstance(opened.site.node, cst.ClassDef),
        takes_arguments=opened.takes_arguments,
        siblings=opened.siblings,
    )
    # Last, as it reads subgraphs, which would add to the reader's origins.
    return replace(result, bindings=bindings.of(reader, reader.actions))


def _saves(
    reader: GraphReader, graphs: list[Compiled], called: bool
) -> Literal["no", "maybe", "yes"]:
    settings = (reader.py.ready(graph.settings["checkpointer"]) for graph in graphs)
    savers = [saver for saver in settings if saver not in (NONE, TRUE, FALSE)]
    if not savers:
        return "no"
    return "maybe" if called and all(isinstance(saver, Either) for saver in savers) else "yes"


def _no_graph(reader: GraphReader, at: Location, value: Value, place: Place) -> Unread:
    unknown = next((o for _, o in reader.py.options(value) if isinstance(o, Unknown)), None)
    reason = f"`{at.name}` is not a graph, or a function that returns one"
    if unknown:
        reason = reader.doubt("nodes", unknown, unknown.site, f"`{at.name}`").reason
        reason += "" if "limit of" in reason else ", which cannot be followed"
    remedy = (
        "Name the variable or function that builds it, as `entry` under `graphs` in the policy."
    )
    return Unread(reason, remedy, place)


def _imported(
    reader: GraphReader, at: Location, refs: Sequence[str]
) -> Iterator[tuple[str, Class]]:
    py = reader.py
    for ref in refs:
        name, _, attribute = ref.partition(":")
        module = py.finder.absolute(name, posixpath.join(posixpath.dirname(at.path), ""))
        if module is None or "." in attribute:
            continue
        with suppress(Unreadable):  # Python could not import it either
            value = py.force(py.export(module, attribute))
            if isinstance(value, ClassValue):
                yield ref, reader.types.describe(value)
            elif value is not MISSING and not _is_undefined(value):
                yield ref, Class(ref, "other", complete=False, place=Place(module.path, 1))


def _is_undefined(value: Value) -> bool:
    return isinstance(value, Unknown) and value.parts[:1] == ("undefined",)
