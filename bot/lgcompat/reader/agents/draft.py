"""A prebuilt graph while it is being put together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from lgcompat.reader.agents.releases import COVERED, STATES, Channel
from lgcompat.reader.agents.versions import LibraryVersions
from lgcompat.reader.graphs.compiled import Definition
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.graphs.schema import Schema
from lgcompat.reader.python import digests
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.values import MISSING, NONE, Call, Value
from lgcompat_rules.model.body import Body
from lgcompat_rules.model.schema import ANY, Type
from lgcompat_rules.model.shape import Doubt, Edge, Key, Node, Option, Router, Shape

_MESSAGES = Type("list", (Type("foreign", ref="langchain_core.messages.AnyMessage"),))
Ways = Mapping[str, Guard]  # nodes, and when each is the one to go to


class Prebuilt(Definition):
    """Holds a library call until its shape is asked for."""

    def __init__(self, py: Interpreter, call: Call) -> None:
        self.arguments = py.snapshot(call)

    def parts(self) -> tuple[object, ...]:
        call = self.arguments
        return (type(self).__name__, *call.kwargs, *call.values())


class Draft:
    def __init__(self, reader: GraphReader, call: Call, *libraries: str) -> None:
        self.reader = reader
        self.py = reader.py
        self.call = call
        self.site = call.site
        self.versions = LibraryVersions(reader.libraries)
        self.nodes: dict[str, Node] = {}
        self.keys: dict[str, tuple[Key, Guard]] = {}
        self.managed: set[str] = set()
        self.state = ""
        self.edges: list[Edge] = []
        self.routers: list[Router] = []
        self.doubts: list[Doubt] = []
        self.options: list[Option] = []
        self.middleware_classes: set[Value] = set()  # those whose hooks are read
        for library in libraries:
            self.rely_on(library)
        if call.rest:
            self.doubt("nodes", call.rest, "the agent's arguments")

    def rely_on(self, library: str) -> None:
        doubt = self.versions.doubt(library, self.site.place) if library in COVERED else None
        if doubt and doubt not in self.doubts:
            self.doubts.append(doubt)
            if (note := f"{doubt.reason}. {doubt.remedy}") not in self.reader.notes:
                self.reader.notes.append(note)

    def argument(self, position: int | None, *names: str) -> Value:
        """MISSING also when an unresolved `**` may hold it, which is a doubt of its own."""
        value = self.call.get(position, *names)
        return MISSING if value is self.call.rest else value

    def given(self, value: Value) -> Guard:
        """When an optional argument is neither left out nor None."""
        when = NEVER
        for guard, option in self.py.options(value):
            if type(option) is v.Unknown:
                when |= guard & self.py.truth(option)
            elif option is not MISSING and option != NONE:
                when |= guard
        return when

    def doubt(self, part: Literal["nodes", "keys", "tools"], cause: Value, what: str) -> None:
        site = cause.site if isinstance(cause, v.Unknown) and cause.site else self.site
        digest = self._outline_digest(cause) if part != "tools" else self.py.built_digest(cause)
        self.doubts.append(self.reader.doubt(part, cause, site, what, digest=digest))

    def _outline_digest(self, cause: Value) -> str:
        """Tools make no node, and the hooks of known middleware are compared as bodies."""
        digest, deferred = digests.built(self.py, [cause])
        classes = (each for each in deferred if isinstance(each, v.ClassValue))
        hidden = frozenset(classes).difference(self.middleware_classes)
        return digest + digests.of_later_code(self.py, hidden)

    def node(
        self,
        name: str,
        when: Guard = ALWAYS,
        action: Value = MISSING,
        body: Body | None = None,
        **more: Any,
    ) -> None:
        """Without an action it is the library's own. Without a body, the action is lowered."""
        if when is NEVER:
            return
        node = Node(name, name, body, place=self.site.place)
        if action is not MISSING:
            with self.py.under(self.py.path & when):
                node = self.reader.node(name, action, self.site, body)
        self.nodes[name] = replace(node, only_if=self.py.only_if(when), **more)

    def link(self, source: str, targets: Ways, when: Guard = ALWAYS) -> None:
        """Plain edges, of which a given build has one."""
        for target, then in targets.items():
            if (both := when & then) is not NEVER:
                self.edges.append(Edge(source, target, self.py.only_if(both), self.site.place))

    def route(self, source: str, choices: Iterable[Ways], when: Guard = ALWAYS) -> None:
        """One of the library's routers."""
        targets = [t for ways in choices for t, then in ways.items() if when & then is not NEVER]
        if targets:
            paths: dict[object, str] = {target: target for target in targets}
            only_if = self.py.only_if(when)
            self.routers.append(Router(source, None, "", "", paths, only_if, self.site.place))

    def declare(self, keys: Iterable[Key], when: Guard = ALWAYS) -> None:
        """A later declaration of a key takes the place of an earlier one."""
        for key in keys if when is not NEVER else ():
            earlier = self.keys[key.name][1] if key.name in self.keys else NEVER
            self.keys[key.name] = (key, earlier | when)

    def declare_class(self, state: Value, when: Guard = ALWAYS) -> None:
        for guard, option in self.py.options(state):
            if option is not MISSING and option != NONE:
                schema = self.reader.schema(option, self.site)
                for name, key in schema.keys.items():
                    self.declare([key], when & guard & schema.guards.get(name, ALWAYS))
                self.managed |= schema.managed
                self.doubts += schema.doubts

    def take_state(self, default: str, state: Value) -> None:
        """The `state_schema` argument, or else the library's class of this dotted name."""
        custom = self.given(state)
        self.declare_class(v.External(default), ~custom)
        self.declare_class(state)
        if custom is ALWAYS:
            self.state = self.reader.schema(state, self.site).ref

    def shape(self) -> Shape:
        keys = {
            name: replace(
                key,
                only_if=key.only_if or self.py.only_if(when),
                place=key.place or self.site.place,
            )
            for name, (key, when) in self.keys.items()
        }
        return Shape(
            "agent",
            self.nodes,
            keys,
            tuple(self.edges),
            routers=tuple(self.routers),
            state=self.state,
            managed=frozenset(self.managed),
            doubts=tuple(dict.fromkeys(self.doubts)),
            options=tuple(self.options),
            place=self.site.place,
        )


def first_of(chain: Iterable[tuple[str, Guard]]) -> Ways:
    """Of nodes that may be absent, each one with the condition under which it is the first."""
    ways: dict[str, Guard] = {}
    open_ = ALWAYS
    for name, when in chain:
        if (first := open_ & when) is not NEVER:
            ways[name] = first
        if (open_ := open_ & ~when) is NEVER:
            break
    return ways


def key_of(channel: Channel) -> Key:
    declared = _MESSAGES if channel.name == "messages" else ANY
    return Key(channel.name, declared, channel.kind, channel.reducer)


def library_state(reader: GraphReader, external: v.External) -> Schema | None:
    package, _, name = external.key.partition(".")
    channels = STATES.get(package, {}).get(name)
    if channels is None:
        return None
    current = LibraryVersions(reader.libraries).current(package, channels)
    schema = Schema()
    schema.keys.update({channel.name: key_of(channel) for channel in current})
    if package == "langgraph":
        schema.managed.add("remaining_steps")
    return schema
