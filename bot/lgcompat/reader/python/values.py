"""What an expression can evaluate to. All but `Const` and `External` compare by identity."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import libcst as cst

from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard

if TYPE_CHECKING:
    from lgcompat.reader.python.interpreter import Interpreter
    from lgcompat.reader.python.scopes import Scope, Site


class Value:
    __slots__ = ()


@dataclass(slots=True, unsafe_hash=True)  # never changed, but a frozen one is slow to make
class Const(Value):
    """A string, bytes, a number, a bool, None or an ellipsis."""

    value: Any


NONE, TRUE, FALSE = Const(None), Const(True), Const(False)
MISSING = Value()  # an unbound name, an absent key, an argument that was not passed

_SAME_LIBRARY = {"typing_extensions": "typing", "_operator": "operator"}


@dataclass(slots=True, unsafe_hash=True)
class External(Value):
    """Something in a library or among the builtins, by the dotted name it was imported as."""

    name: str

    @property
    def key(self) -> str:
        """The package and the last name, which stay the same across a library's re-exports."""
        return _key(self.name)


@lru_cache(maxsize=20_000)
def _key(name: str) -> str:
    package, _, rest = name.partition(".")
    package = _SAME_LIBRARY.get(package, package)
    return f"{package}.{rest.rpartition('.')[2]}" if rest else package


@dataclass(eq=False, slots=True)
class Unknown(Value):
    """A value that only a run could tell. `parts` is all that it depends on."""

    parts: tuple[object, ...]  # values, guards, sites (for their code) and plain labels
    site: Site | None = None  # where the uncertainty began
    limit: str = ""  # the budget that ran out, if that is the cause
    # Asking the same thing twice gives the same value, so that two tests of it agree.
    derived: dict[Hashable, Any] = field(default_factory=dict)
    added: list[Element] = field(default_factory=list)  # what was put into it since
    effects: tuple[object, ...] = ()  # the calls of its methods that were made for their effect


@dataclass(eq=False, slots=True)
class Made(Unknown):
    """What a library's callable returned, when there is no model of it."""

    maker: External = field(kw_only=True)
    call: Call = field(kw_only=True)


@dataclass(eq=False, slots=True)
class Either(Value):
    """One of two values, by a runtime condition. `Interpreter.options` lists the leaves."""

    when: Guard
    then: Value
    otherwise: Value


def either(when: Guard, then: Value, otherwise: Value) -> Value:
    if when is NEVER:
        return otherwise
    if when is ALWAYS or then is otherwise:
        return then
    # By repr, because 1 == True. That of any other value would print whole modules.
    if isinstance(then, Const | External) and then == otherwise and repr(then) == repr(otherwise):
        return then
    if _is_blank(then) and _is_blank(otherwise):  # following both would teach nothing more
        return Unknown((when, otherwise, then), getattr(then, "site", None))
    return Either(when, then, otherwise)


def or_default(value: Value, default: Value) -> Value:
    """Puts the default wherever the value is MISSING."""
    if isinstance(value, Either):
        then, otherwise = or_default(value.then, default), or_default(value.otherwise, default)
        if then is not value.then or otherwise is not value.otherwise:
            return either(value.when, then, otherwise)
    return default if value is MISSING else value


def _is_blank(value: Value) -> bool:
    return type(value) is Unknown and not value.added and not value.limit


@dataclass(eq=False, slots=True)
class Lazy(Value):
    """Work put off because it needs another file. `Interpreter.force` does it."""

    compute: Callable[[], Value] | None
    when: Guard
    site: Site | None
    origin: Lazy | None = None  # the lazy value that this is an attribute or item of
    value: Value | None = None
    pending: list[Lazy] = field(default_factory=list)  # put-off calls that may change it
    inputs: Sequence[Value] = ()  # of a put-off call, its function and then its arguments


class Patch(NamedTuple):
    """What another file may put into a global collection, or take out of it."""

    path: str
    key: str | None  # None if its text does not tell
    value: Unknown
    removes: bool


@dataclass(eq=False, slots=True, kw_only=True)
class Mutable(Value):
    born: Guard = ALWAYS  # changes are guarded only by conditions met since
    pending: list[Lazy] = field(default_factory=list)
    home: tuple[Scope, str] | None = None  # set on a global that looks made to be filled
    owner: Native | None = None  # whose internals it shows: changing it is an escape
    patches: tuple[Patch, ...] = ()


class Element(NamedTuple):
    value: Value
    when: Guard = ALWAYS
    many: bool = False  # stands for any number of items; `value` is then an Unknown


@dataclass(eq=False, slots=True)
class Seq(Mutable):
    """Read it with `Interpreter.items`."""

    kind: Literal["list", "tuple", "set", "generator"]
    items: list[Element]


@dataclass(eq=False, slots=True)
class Table(Mutable):
    """A dict. Read it with `Interpreter.entries`."""

    entries: dict[Hashable, tuple[Value, Value]] = field(default_factory=dict)
    rest: list[Unknown] = field(default_factory=list)  # sources of entries beyond those
    factory: Value | None = None  # of a defaultdict
    vague: bool = False  # some of its keys are unknown
    # Of `globals()` or a `__dict__`: passes a key and its value on to the module or object.
    write: Callable[[Value, Value, Site], None] | None = None


@dataclass(eq=False, slots=True)
class Function(Value):
    node: cst.FunctionDef | cst.Lambda
    closure: Scope  # where its free names resolve
    name: str  # `__name__`, which `functools.wraps` or an assignment may have changed
    defaults: dict[str, Value] = field(default_factory=dict)
    owner: ClassValue | None = None  # the class whose body defines it
    wrapped: Value | None = None  # `__wrapped__`
    # A library's decorators that have no model. They are taken to leave the function as it is.
    decorators: list[Value] = field(default_factory=list)
    binding: Literal["method", "static", "class", "property"] = "method"
    attributes: dict[str, Value] = field(default_factory=dict)
    cache: dict[Hashable, Value] | None = None  # under `functools.cache`


@dataclass(eq=False, slots=True)
class Bound(Value):
    function: Function
    receiver: Value


@dataclass(eq=False, slots=True)
class Partial(Value):
    function: Value
    call: Call
    attributes: dict[str, Value] = field(default_factory=dict)


class Declared(NamedTuple):
    """An annotated name in a class body."""

    annotation: Value  # lazy
    site: Site
    when: Guard = ALWAYS


@dataclass(eq=False, slots=True)
class ClassValue(Value):
    """One of the project's classes. Its body runs on first use: see `classes.namespace`."""

    name: str
    site: Site
    bases: tuple[Value, ...]
    keywords: dict[str, Value] = field(default_factory=dict)
    decorators: list[Value] = field(default_factory=list)  # as for a function
    scope: Scope | None = None
    declared: dict[str, Declared] = field(default_factory=dict)
    assigned: dict[str, Site] = field(default_factory=dict)
    changes: list[tuple[str, Value]] = field(default_factory=list)  # attributes set from outside
    born: Guard = ALWAYS
    lineage: list[Value] | None = None
    members: dict[str, EnumMember] | None = None


@dataclass(eq=False, slots=True)
class InstanceValue(Mutable):
    cls: ClassValue
    attributes: dict[str, Value] = field(default_factory=dict)
    inner: Value | None = None  # what a library's base class made of the arguments it was given
    origin: Unknown | None = None  # set when the object came from outside, and only its class shows


@dataclass(eq=False, slots=True)
class EnumMember(Value):
    """Of an enum."""

    cls: ClassValue
    name: str
    value: Value


@dataclass(eq=False, slots=True)
class Alias(Value):
    """A subscripted type, such as `list[int]`. `A | B` has the origin `typing.Union`."""

    origin: Value
    args: tuple[Value, ...]
    site: Site  # where quoted arguments resolve


@dataclass(eq=False, slots=True)
class Module(Value):
    """One of the project's modules. Its code runs on first use."""

    path: str  # of its file; for a namespace package, of its directory
    directories: tuple[str, ...] = ()  # where a package's submodules are
    scope: Scope | None = None
    wanted: dict[str, Lazy] = field(default_factory=dict)  # names imported before it has run
    imports: list[Module] | None = None  # going by its text


@dataclass(slots=True)
class Call:
    """The arguments of a call. They may be lazy, and a keyword may be `Either` MISSING."""

    args: list[Value]
    kwargs: dict[str, Value]
    site: Site
    rest: Unknown | None = None  # a `*` or `**` argument whose contents are not known

    def get(self, position: int | None, *names: str) -> Value:
        """An argument; else `rest`, which may hold it; else MISSING."""
        if position is not None and position < len(self.args):
            return self.args[position]
        passed = (self.kwargs[name] for name in names if name in self.kwargs)
        return next(passed, self.rest or MISSING)

    def values(self) -> list[Value]:
        return [*self.args, *self.kwargs.values(), *([self.rest] if self.rest else [])]


Model = Callable[["Interpreter", Call], Value]


class Native(Value):
    """A library's object that is modelled here. Subclasses override what applies."""

    fragile = False  # true if code that cannot be followed could change what it means
    home: tuple[Scope, str] | None = None  # the global that first held a fragile one
    classes: tuple[str, ...] = ()  # the library's classes that it is an instance of
    imports_before = 0  # how many modules that scope had imported by then

    def attribute(self, py: Interpreter, name: str, site: Site) -> Value:
        return Unknown((self, name), site)

    def assign(self, py: Interpreter, name: str, value: Value, site: Site) -> None:
        self.escape(py, Unknown((name, value), site))

    def call(self, py: Interpreter, call: Call) -> Value:
        return Unknown((self, *call.values()), call.site)

    def escape(self, py: Interpreter, into: Unknown) -> None:
        """It was handed to code that cannot be followed."""

    def copy(self) -> Native:
        return self

    def parts(self) -> tuple[object, ...]:
        """What its digest is made of."""
        return tuple(vars(self).values())


class Builtin(Native):
    """A model as a value: a method of a modelled object, or what a decorator factory returns."""

    def __init__(self, model: Model, *parts: object) -> None:
        self.model = model
        self.held = parts  # its receiver, for one

    def call(self, py: Interpreter, call: Call) -> Value:
        return self.model(py, call)

    def parts(self) -> tuple[object, ...]:
        return self.held
