"""What a node, router, tool, task or entrypoint does, in a language small enough to reason about.

The reader lowers Python to it: globals and closures are folded to constants, the project's own
helpers are inlined and LangGraph's calls become steps. Terms have no effects, though a term can
fail. Two functions that differ only in layout, comments, annotations or the names of their
locals and parameters lower to equal bodies.

Nothing changes a term or a step. They are not frozen only because that makes each three times as
slow to build, and a large project has a million.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import Scalar, Type

if TYPE_CHECKING:
    from lgcompat_rules.model.shape import Shape


@dataclass(slots=True)
class Constant:
    """An enum member lowers to its value, and `END` to "__end__"."""

    value: Scalar

    def __eq__(self, other: object) -> bool:
        """Python takes 1, 1.0 and True for equal, but code that is given them may not."""
        if not isinstance(other, Constant):
            return False
        return other.value == self.value and type(other.value) is type(self.value)

    def __hash__(self) -> int:
        return hash(self.value)


@dataclass(slots=True, unsafe_hash=True)
class Var:
    """A local. Names are unique across a body and the helpers and tasks inlined in it."""

    name: str


INPUT = Var("<input>")  # the state, a Send's payload, or an entrypoint's or tool's input
PREVIOUS = Var("<previous>")  # what an entrypoint saved last


@dataclass(slots=True, unsafe_hash=True)
class Item:
    """`of[key]`"""

    of: Term
    key: Term
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Attr:
    """`of.name`"""

    of: Term
    name: str
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Method:
    """`of.name(*args)` on data, such as `state.get("key", 1)` or `answer.lower()`."""

    of: Term
    name: str
    args: tuple[Term, ...] = ()
    place: Place | None = field(default=None, compare=False)


# fmt: off
OpName = Literal[
    "and", "or", "not",
    "if",  # test, then, otherwise
    "==", "!=", "<", "<=", ">", ">=", "in", "is", "+", "-", "*", "/", "//", "%", "|",
    "len", "bool", "str", "int", "float", "range", "enumerate",
    "isinstance",  # value, then a Const for each class: "dict", or a class's ref
    "getattr",  # value, name, default
    "unpack",  # value, and the number of items that it must have
    "format",  # the parts of an f-string
    "list",  # items; tuples and sets too
    "dict",  # key, value, key, value, ...
    "keywords",  # a dict, as the keyword arguments that end a call's others
    "concat",  # iterables, as one list: `[*a, b]`, `list(a)`, `append` and `extend`
    "merge",  # mappings, as one dict: `{**a, "k": b}`, `dict(a)`, `update` and `a["k"] = b`
    "new",  # Const(ref) of one of the project's classes, then what its fields come from
    "send",  # node, payload
    "command",  # goto, update, Const(True) if it is for the parent graph; Const(None) if absent
    "final",  # `entrypoint.final`: value, save
]
# fmt: on


@dataclass(slots=True, unsafe_hash=True)
class Op:
    name: OpName
    args: tuple[Term, ...] = ()


@dataclass(slots=True, unsafe_hash=True)
class Opaque:
    """What a library gives. The table of operations computes those that it lists."""

    what: str  # tells one such value from another: a dotted name, or a digest
    args: tuple[Term, ...] = ()


INJECTED = Opaque("<state>")  # the graph's state, as a tool is handed it beside its arguments

Term = Constant | Var | Item | Attr | Method | Op | Opaque


@dataclass(slots=True, unsafe_hash=True)
class Assign:
    into: str  # "" when the value is dropped; the same goes for every `into`
    value: Term
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Branch:
    test: Term
    then: Body
    otherwise: Body = ()
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Loop:
    """A `for` or a comprehension. A `while` has no `over`, and leaves by a `Jump`."""

    into: str
    over: Term | None
    body: Body
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Jump:
    kind: Literal["break", "continue", "raise"]
    exception: tuple[str, ...] = ()  # the bare names of its class and of those above it
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Try:
    body: Body
    # The exceptions' bare names ("BaseException" for a bare `except`), and what follows.
    handlers: tuple[tuple[tuple[str, ...], Body], ...]


@dataclass(slots=True, unsafe_hash=True)
class Return:
    """Leaves the nearest `Helper` or `RunTask`, or else the body."""

    value: Term
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Helper:
    """A call to one of the project's functions. Its body begins by assigning its parameters."""

    into: str
    body: Body
    name: str = field(default="", compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Ask:
    """`interrupt(question, response_schema=answer)`"""

    into: str
    question: Term
    answer: Type | None = None
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class RunTask:
    """A call to a `@task`. `into` gets the result: `.result()` and `await` lower to nothing."""

    into: str
    name: str  # the one that LangGraph hashes into the task's id
    args: tuple[Term, ...]
    body: Body  # begins by assigning its parameters, like a helper's
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class RunGraph:
    """A subgraph's run. One that is added as a node is this step and a `Return` of its result."""

    into: str
    graph: Shape
    input: Term
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Outside:
    """A call into a library that may act on the world, or answer differently the next time."""

    into: str
    name: str  # dotted, such as "time.time" or "print"
    kind: Literal["effect", "clock", "random", "network"]
    args: tuple[Term, ...] = ()
    place: Place | None = field(default=None, compare=False)


@dataclass(slots=True, unsafe_hash=True)
class Unfollowed:
    """Code of the project that the reader could not, or did not, follow."""

    into: str
    digest: str  # of that code and what it refers to, without layout or comments
    args: tuple[Term, ...] = ()
    may_pause: bool = True  # false once it is known to hold no interrupt, task or subgraph
    place: Place | None = field(default=None, compare=False)
    # If it can run graphs but ask nothing: a digest of those graphs, and of the way to them.
    graphs: str = ""


RECURSION = "recursion"  # the digest of a function that is inlined further up


Step = (
    Assign
    | Branch
    | Loop
    | Jump
    | Try
    | Return
    | Helper
    | Ask
    | RunTask
    | RunGraph
    | Outside
    | Unfollowed
)
Body = tuple[Step, ...]
