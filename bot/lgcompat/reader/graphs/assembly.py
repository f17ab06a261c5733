"""From the calls that a builder recorded to its shape."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lgcompat.reader.graphs import hints, naming
from lgcompat.reader.graphs.compiled import Definition
from lgcompat.reader.graphs.naming import NodeName
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.graphs.schema import Schema
from lgcompat.reader.python import containers
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Call,
    Const,
    Element,
    EnumMember,
    InstanceValue,
    Seq,
    Table,
    Unknown,
    Value,
)
from lgcompat_rules.model.shape import END, START, Doubt, Edge, Join, Node, Option, Router, Shape

INTERNALS = ("nodes", "edges", "branches", "waiting_edges", "channels", "schemas", "state_schema")
Part = Literal["nodes", "keys", "edges"]


class BuilderCall(NamedTuple):
    method: str
    call: Call
    when: Guard


class Recording(Definition):
    """The calls that a builder has had."""

    def __init__(self, call: Call, born: Guard) -> None:
        self.made_by = call
        self.born = born
        self.steps: list[BuilderCall] = []
        self.escapes: list[tuple[Unknown, Guard]] = []


@dataclass
class _Added:
    """A node, which more than one branch of the code may add."""

    name: NodeName
    site: Site
    actions: list[Element] = field(default_factory=list)
    when: Guard = NEVER
    input: str = ""
    defer: bool = False
    destinations: dict[str, None] = field(default_factory=dict)


class Assembly:
    def __init__(self, reader: GraphReader) -> None:
        self.reader = reader
        self.py = reader.py
        self.compiled_under = self.py.path
        self.schema = Schema()
        self.key_guards: dict[str, Guard] = {}
        self.nodes: dict[str, _Added] = {}
        self.links: dict[Edge | Join, Guard] = {}
        self.routers: list[tuple[Router, Guard]] = []
        self.doubts: list[Doubt] = []
        self.tool_options: list[Option] = []

    @property
    def when(self) -> Guard:
        """The current path, less what is true whenever this graph is built at all."""
        return self.py.path.given(self.compiled_under)

    def doubt(self, part: Part, cause: Value, site: Site, what: str) -> None:
        self.doubts.append(self.reader.doubt(part, cause, site, what, when=self.when))

    def cases(self, found: naming.Names, site: Site, part: Part, what: str) -> Iterator[NodeName]:
        """Yields each known name while on the path that gives it."""
        for when, name in found:
            if (path := self.py.path & when) is not NEVER:
                with self.py.under(path):
                    if isinstance(name, NodeName):
                        yield name
                    else:
                        self.doubt(part, name, site, what)

    def ends(self, value: Value, site: Site) -> Iterator[NodeName]:
        return self.cases(naming.written(self.py, value, site), site, "edges", "an edge's end")

    def options(self, value: Value) -> Iterator[Value]:
        for when, option in self.py.options(value):
            if option is not MISSING and option != NONE:
                with self.py.under(self.py.path & when):
                    yield option

    def add_schema(self, value: Value, site: Site) -> Schema:
        added = Schema()
        for option in self.options(value):
            schema = self.reader.schema(option, site)
            for name in schema.keys:
                when = self.when & schema.guards.get(name, ALWAYS)
                self.key_guards[name] = self.key_guards.get(name, NEVER) | when
            added.add(schema)
        self.schema.add(added)
        return added

    def add_node(self, call: Call) -> None:
        py, site, action = self.py, call.site, naming.action_of(call)
        declared = call.kwargs.get("input_schema", call.kwargs.get("input", NONE))
        ref = self.add_schema(declared, site).ref
        goes_to: list[Value] = []
        for option in self.options(action):
            found = hints.of(py, option)
            if py.truth(declared) is not ALWAYS:
                ref = self.add_schema(hints.input_schema(py, found), site).ref or ref
            goes_to += hints.destinations(py, hints.returned(py, found))
        if py.truth(listed := call.kwargs.get("destinations", NONE)) is not NEVER:
            goes_to = [item.value for item in py.items(listed, site)]
        targets = [name.text for value in goes_to for name in self.ends(value, site)]
        defer = py.truth(call.kwargs.get("defer", NONE)).given(py.path)
        if defer not in (ALWAYS, NEVER):
            self.doubt("edges", call.kwargs["defer"], site, "whether the node is deferred")
        if call.rest:
            self.doubt("edges", call.rest, site, "an argument of `add_node`")
        for name in self.cases(naming.of_added(py, call), site, "nodes", "the node's name"):
            node = self._node(name, action, site, ref)
            node.defer |= defer is ALWAYS
            node.destinations |= dict.fromkeys(targets)
            for handler in self.options(call.kwargs.get("error_handler", NONE)):
                guard = f"__error_handler__{name.label}"
                self._node(NodeName(guard, guard), handler, site, ref)

    def _node(self, name: NodeName, action: Value, site: Site, ref: str = "") -> _Added:
        node = self.nodes.setdefault(name.text, _Added(name, site))
        if (fresh := self.when & ~node.when) is not NEVER:
            node.actions.append(Element(action, fresh))
        node.when |= self.when
        node.input = node.input or ref
        return node

    def add_sequence(self, call: Call) -> None:
        py, site = self.py, call.site
        previous: Value = MISSING
        for item in py.items(call.get(0, "nodes"), site):

            def pick(step: Value, position: int) -> Value:
                if isinstance(step, Seq):
                    return py.subscript(step, Const(position), site)
                return step if position else naming.in_sequence(py, step, site)

            with py.under(py.path & item.when):
                name = py.each(item.value, lambda step: pick(step, 0))
                self.add_node(
                    Call([name, py.each(item.value, lambda step: pick(step, 1))], {}, site)
                )
                self._edge(previous, name, site)
            previous = py.merge([Element(name, item.when), Element(previous)])

    def add_edge(self, call: Call) -> None:
        target = call.get(1, "end_key")
        for source in self.options(call.get(0, "start_key")):
            if isinstance(source, Seq):
                self._join(source, target, call.site)
            else:
                self._edge(source, target, call.site)

    def _edge(self, source: Value, target: Value, site: Site) -> None:
        for start in self.ends(source, site):
            for end in self.ends(target, site):
                self._link(Edge(start.text, end.text, place=site.place))

    def _link(self, link: Edge | Join) -> None:
        self.links[link] = self.links.get(link, NEVER) | self.when

    def _join(self, sources: Seq, target: Value, site: Site) -> None:
        found = self.py.items(sources, site)
        names = [self.py.text(item.value) for item in found]
        # A set's order, and so the name of its channel, differs from one process to the next.
        if None in names or not containers.is_exact(found) or sources.kind == "set":
            self.doubt("edges", Unknown((sources, target)), site, "the list of a join's sources")
            for item in found:
                with self.py.under(self.py.path & item.when):
                    self._edge(item.value, target, site)
            return
        listed = tuple(name or "" for name in names)
        for end in self.ends(target, site):
            if end.text == END:
                for name in listed:
                    self._link(Edge(name, END, place=site.place))
            else:
                channel = f"join:{'+'.join(listed)}:{end.label}"
                self._link(Join(listed, end.text, channel, place=site.place))

    def add_router(self, source: Value, path: Value, path_map: Value, site: Site) -> None:
        py, ref = self.py, ""
        targets: dict[object, str] | None = None
        for option in self.options(path):
            found = hints.of(py, option, router=True)
            ref = self.add_schema(hints.input_schema(py, found), site).ref or ref
            if not isinstance(option, InstanceValue):
                members = hints.answers(py, option, found)
                targets = self._targets([(m, Element(m)) for m in members], site) or targets
        mapped = [m for m in self.options(path_map) if not isinstance(m, Seq) or m.kind == "list"]
        if mapped:
            pairs: list[tuple[Value, Element]] = []
            for option in mapped:
                if isinstance(option, Table | Unknown):
                    pairs += py.entries(option, site)
                else:
                    pairs += ((item.value, item) for item in py.items(option, site))
            targets = self._targets(pairs, site)
        for start in self.ends(source, site):
            body = self.reader.body(path, "router", site)
            function = naming.of_function(py, path, site)
            router = Router(start.text, body, function, ref, targets, place=site.place)
            self.routers.append((router, self.when))

    def _targets(self, pairs: list[tuple[Value, Element]], site: Site) -> dict[object, str] | None:
        """None, with a doubt, if the router may have targets beyond those that can be read."""
        py, targets, complete = self.py, {}, True
        for key, item in pairs:
            with py.under(py.path & item.when):
                for _, option in py.options(key):
                    answer = py.force(option.value) if isinstance(option, EnumMember) else option
                    names = naming.written(
                        py, item.value if key is not item.value else option, site
                    )
                    if isinstance(answer, Const) and names and isinstance(names[0][1], NodeName):
                        targets[answer.value] = names[0][1].text
                    if (
                        not isinstance(answer, Const)
                        or len(names) != 1
                        or isinstance(names[0][1], Unknown)
                    ):
                        complete = False
                        self.doubt("edges", Unknown((item.value, key)), site, "a router's target")
        return targets if complete else None

    def set_node_defaults(self, call: Call) -> None:
        for handler in self.options(call.kwargs.get("error_handler", NONE)):
            name = "__default_error_handler__"
            self._node(NodeName(name, name), handler, call.site)

    def finished_node(self, added: _Added, state: str) -> Node:
        reader, action = self.reader, self.py.merge(added.actions)
        with self.py.under(self.compiled_under & added.when):
            node = reader.node(added.name.text, action, added.site)
            box = reader.tools(action, added.site)
            self.tool_options += box.options()
        self.doubts += box.doubts
        return dataclasses.replace(
            node,
            label=added.name.label,
            input="" if added.input == state else added.input,
            defer=added.defer,
            destinations=tuple(added.destinations),
            tools=box.bodies,
            signatures=box.signatures,
            only_if=self.py.only_if(added.when),
        )

    def finished_routers(self, state: str) -> tuple[Router, ...]:
        """Without the repeats that come from the same call in both arms of an `if`."""
        groups: dict[tuple[str, str], list[tuple[Router, Guard]]] = {}
        for router, when in self.routers:
            group = groups.setdefault((router.source, router.function), [])
            same = next((i for i, (other, _) in enumerate(group) if other == router), None)
            if same is None:
                group.append((router, when))
            else:
                group[same] = (router, group[same][1] | when)
        return tuple(
            dataclasses.replace(
                router,
                input="" if router.input == state else router.input,
                only_if=self.py.only_if(when),
            )
            for group in groups.values()
            for router, when in group
        )


STEPS: dict[str, Callable[[Assembly, Call], None]] = {
    "add_node": Assembly.add_node,
    "add_sequence": Assembly.add_sequence,
    "add_edge": Assembly.add_edge,
    "add_conditional_edges": lambda a, call: a.add_router(
        call.get(0, "source", "start_key"),
        call.get(1, "path", "condition"),
        call.get(2, "path_map", "conditional_edge_mapping"),
        call.site,
    ),
    "set_conditional_entry_point": lambda a, call: a.add_router(
        Const(START), call.get(0, "path"), call.get(1, "path_map"), call.site
    ),
    "set_entry_point": lambda a, c: a.add_edge(Call([Const(START), c.get(0, "key")], {}, c.site)),
    "set_finish_point": lambda a, c: a.add_edge(Call([c.get(0, "key"), Const(END)], {}, c.site)),
    "set_node_defaults": Assembly.set_node_defaults,
}


def assemble(reader: GraphReader, builder: Recording) -> Shape:
    py, made = reader.py, builder.made_by
    with py.under(builder.born if py.path & builder.born is NEVER else py.path & builder.born):
        graph = Assembly(reader)
        state = graph.add_schema(made.get(0, "state_schema"), made.site).ref
        given = made.get(None, "input_schema", "input")
        inputs = graph.add_schema(given, made.site)
        input_keys = (
            frozenset(inputs.keys) if py.truth(given) is ALWAYS and not inputs.doubts else None
        )
        graph.add_schema(made.get(None, "output_schema", "output"), made.site)
        for step in builder.steps:
            if (path := graph.compiled_under & step.when) is not NEVER:
                with py.under(path), py.fresh_allowance():
                    STEPS[step.method](graph, step.call)
        for escape, when in builder.escapes:
            if graph.compiled_under & when is not NEVER:
                graph.doubts += reader.escaped(escape, escape.site or made.site)
        nodes = {name: graph.finished_node(added, state) for name, added in graph.nodes.items()}
        links = [
            dataclasses.replace(link, only_if=py.only_if(w)) for link, w in graph.links.items()
        ]
        keys = {
            name: dataclasses.replace(
                key, only_if=key.only_if or py.only_if(graph.key_guards[name])
            )
            for name, key in graph.schema.keys.items()
        }
        return Shape(
            "graph",
            nodes,
            keys,
            edges=tuple(link for link in links if isinstance(link, Edge)),
            joins=tuple(link for link in links if isinstance(link, Join)),
            routers=graph.finished_routers(state),
            state=state,
            input_keys=input_keys,
            managed=frozenset(graph.schema.managed),
            doubts=tuple(dict.fromkeys([*graph.schema.doubts, *graph.doubts])),
            options=tuple(dict.fromkeys(graph.tool_options)),
            place=made.site.place,
        )
