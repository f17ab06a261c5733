"""A graph as its source defines it. Nodes and keys are certain or possible, never guessed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from lgcompat_rules.model.body import Body
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.runtime import Runtime
from lgcompat_rules.model.schema import ANY, Class, Field, Type

START = "__start__"
END = "__end__"
VARIANTS = "variants"  # owns an `Option` for each condition on a tool or on its approval
EVERY_NODE = "*"  # in a set of breakpoints

ChannelKind = Literal["plain", "reducer", "topic", "delta", "ephemeral", "untracked", "unresolved"]


@dataclass(frozen=True, slots=True)
class Mark:
    """Where a node, key or graph stands in its life."""

    tier: Literal["beta", "pending", "deprecated"]
    since: date | None = None
    replacement: str = ""
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Doubt:
    """A part of a graph's definition that the reader could not resolve."""

    part: Literal["nodes", "keys", "edges", "breakpoints", "tools", "library"]
    # Of the expression and all that it depends on. The same on both sides is no change.
    digest: str
    reason: str = field(compare=False)  # "the node's name comes from `load_names()`"
    remedy: str = field(compare=False)  # what would settle it
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Key:
    """A state channel. Managed values are never stored, so they are not keys."""

    name: str
    type: Type = ANY
    channel: ChannelKind = "plain"
    reducer: str = ""  # a library's dotted name, such as "operator.add", or the function's own
    # The project's own reducer; INPUT is the list of its two arguments.
    reducer_body: Body | None = None
    only_if: str = ""  # see `Node.only_if`
    mark: Mark | None = field(default=None, compare=False)
    place: Place | None = field(default=None, compare=False)

    @property
    def certain(self) -> bool:
        return not self.only_if


@dataclass(frozen=True, slots=True)
class Signature:
    """What a model is told of a tool, and what its calls are checked against."""

    fields: tuple[Field, ...]
    description: str = ""
    takes_others: bool = False  # `**kwargs`, or a validator that sees the arguments first
    place: Place | None = field(default=None, compare=False)
    model: str = ""  # the ref of its schema, if that has such a validator
    checks: frozenset[str] = frozenset()  # digests of its schema's other validators


@dataclass(frozen=True, slots=True)
class Approval:
    """When the calls to a tool are held for a person, and what that person may decide."""

    decisions: tuple[str, ...] = ()  # none listed: any
    when: Body | None = None  # its INPUT is a call's arguments. None for always


@dataclass(frozen=True, slots=True)
class Option:
    """An argument to a library that the reader has no model of."""

    owner: str  # the class or function that takes it
    name: str
    digest: str
    # What the owner adds to the graph, and so what the option can bear on.
    nodes: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()
    tools: frozenset[str] = frozenset()
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    # How the name is spelt in `branch:to:<label>`: `Step.REVIEW` for a `(str, Enum)` member.
    label: str
    body: Body | None = None  # None for a library's node, such as a model call
    function: str = ""  # the name of the function or class behind it
    input: str = ""  # ref of the class that it receives, when that is not the graph's state
    defer: bool = False
    destinations: tuple[str, ...] = ()  # declared by `Command[Literal[...]]` or `destinations=`
    tools: Mapping[str, Body | None] = field(default_factory=dict)  # that it runs, by name
    signatures: Mapping[str, Signature] = field(default_factory=dict)  # by tool, where known
    # The project's code around a library's model call, such as a dynamic prompt. Only what it
    # reads from the state counts.
    wrappers: tuple[Body, ...] = ()
    approvals: Mapping[str, Approval] = field(default_factory=dict)  # by tool
    only_if: str = ""  # a digest of the runtime conditions it is added under; "" for always
    mark: Mark | None = field(default=None, compare=False)
    place: Place | None = field(default=None, compare=False)  # of the call that adds it

    @property
    def certain(self) -> bool:
        return not self.only_if


@dataclass(frozen=True, slots=True)
class Edge:
    source: str
    target: str
    only_if: str = ""
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Join:
    """`add_edge([...], target)`, even with a single source."""

    sources: tuple[str, ...]  # in their written order, which is part of the channel's name
    target: str
    channel: str  # "join:a+b:c"
    only_if: str = ""
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Router:
    """A conditional edge."""

    source: str
    body: Body | None = None  # None for a library's, which may pick any of `targets`
    function: str = ""
    input: str = ""  # as for a node
    # Its path map. A list or a `Literal` annotation maps each name to itself. None: undeclared.
    targets: Mapping[object, str] | None = None
    only_if: str = ""
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Shape:
    """One compiled graph. Its subgraphs are the `RunGraph` steps of its nodes' bodies.

    An entrypoint is one node, named after its function, with an edge from START and no keys.
    """

    kind: Literal["graph", "entrypoint", "agent"]
    nodes: Mapping[str, Node]
    keys: Mapping[str, Key]
    edges: tuple[Edge, ...] = ()
    joins: tuple[Join, ...] = ()
    routers: tuple[Router, ...] = ()
    interrupt_before: frozenset[str] = frozenset()
    interrupt_after: frozenset[str] = frozenset()
    state: str = ""  # ref of the state class, "" when there is none or it is a library's
    input_keys: frozenset[str] | None = None  # what a run's input may set; None for every key
    managed: frozenset[str] = frozenset()  # names that LangGraph fills in, like `remaining_steps`
    # `compile(checkpointer=...)` as a subgraph: False saves nothing, True keeps it across calls.
    checkpointer: bool | None = None
    doubts: tuple[Doubt, ...] = ()
    options: tuple[Option, ...] = ()
    name: str = field(default="", compare=False)
    place: Place | None = field(default=None, compare=False)  # where its builder is made

    @property
    def complete(self) -> bool:
        return not any(doubt.part in ("nodes", "keys") for doubt in self.doubts)


@dataclass(frozen=True, slots=True)
class Unread:
    """Why a graph has no shape: JavaScript, a syntax error in its reach, a limit, and so on."""

    reason: str
    remedy: str
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class Graph:
    id: str
    shape: Shape | Unread
    entry: str = field(compare=False)  # "path/from/root.py:name"
    served: bool = True  # the id comes from a manifest, so the server knows it by that id
    # The files, present or looked for, on which the result depends. Lock files too.
    files: frozenset[str] = field(default=frozenset(), compare=False)
    libraries: Mapping[str, str] = field(default_factory=dict, compare=False)  # locked versions
    notes: tuple[str, ...] = field(default=(), compare=False)  # such as an unlocked library
    mark: Mark | None = field(default=None, compare=False)
    place: Place | None = field(default=None, compare=False)  # its manifest line, or its entry
    # Its share of `Reading.classes`. Two projects in one repository can use the same ref.
    classes: Mapping[str, Class] = field(default_factory=dict, compare=False)
    runtime: Runtime = field(default_factory=Runtime, compare=False)


@dataclass(frozen=True, slots=True)
class Reading:
    """All that the reader found in one revision."""

    graphs: Mapping[str, Graph]
    # By ref: every schema, and each class that annotations or bodies mention. Also each ref
    # that the request looked up and that still imports, under the ref asked for, so an alias
    # or a re-export maps the old ref to a class with a new one.
    classes: Mapping[str, Class] = field(default_factory=dict)
    # Files that build a graph which no search found; with no graph at all, those that import it.
    unexplained: frozenset[str] = frozenset()
    # Why a graph is not among `graphs`, by its id or its file.
    left_out: Mapping[str, str] = field(default_factory=dict)
    # Files of locked versions that could not be read, each with the cause.
    unreadable: Mapping[str, str] = field(default_factory=dict)
    behind_auth: frozenset[str] = frozenset()  # ids of graphs whose manifest declares `auth`
    # The parts of each other name for one of the graphs, by its entry. Such a name is compared
    # only if it loses a part that the graph keeps.
    variants: Mapping[str, frozenset[str]] = field(default_factory=dict)
    own_saver: frozenset[str] = frozenset()  # ids of unlisted graphs with their own checkpointer
