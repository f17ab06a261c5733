"""The state of one body while it is being lowered: its steps, variables and call stack."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import libcst as cst

from lgcompat.reader.bodies.constants import Constants
from lgcompat.reader.bodies.reach import Reach
from lgcompat.reader.bodies.refs import NOTHING, Args, Ref, holding, mapping, one_of
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python.outline import Outline
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.values import Function, InstanceValue, Value
from lgcompat_rules.model.body import (
    Assign,
    Attr,
    Body,
    Branch,
    Constant,
    Helper,
    Item,
    Method,
    Op,
    Opaque,
    Return,
    Step,
    Term,
    Unfollowed,
    Var,
)
from lgcompat_rules.model.place import Place

Arm = tuple[Term, Callable[[], Ref]]  # a test, and what to lower under it


@dataclass(eq=False)
class InlinedCall:
    """One inlined call. Its scope mirrors the locals for the interpreter, as far as known."""

    function: Function
    outline: Outline
    scope: Scope
    locals: dict[str, Ref] = field(default_factory=dict)
    receiver: Ref | None = None  # the first argument, for `super()`
    returned: list[Ref] = field(default_factory=list)
    yielded: Var | None = None  # a generator runs to its end at once, and gathers its items here
    finally_blocks: list[cst.BaseSuite] = field(default_factory=list)
    loop_flags: list[Var | None] = field(default_factory=list)  # cleared by `break`, for `else`
    nesting: int = 0
    builds: bool = False  # it builds a graph and runs it, so the interpreter follows along
    interpreted: bool = False  # the interpreter has run the statement at hand


@dataclass
class Shared:
    """What all the bodies of one graph have in common."""

    reach: Reach
    running: list[cst.CSTNode] = field(default_factory=list)  # subgraph calls being read
    tools: dict[Value, Body] = field(default_factory=dict)  # those that are done


_shared: WeakKeyDictionary[GraphReader, Shared] = WeakKeyDictionary()


def shared_by(reader: GraphReader, site: Site) -> Shared:
    if reader not in _shared:
        _shared[reader] = Shared(Reach(reader.py, site))
    return _shared[reader]


class _Block:
    """It is entered too often for a `contextmanager`."""

    __slots__ = ("_cx", "_frames", "_outer")

    def __init__(self, cx: Lowering) -> None:
        self._cx, self._outer, self._frames = cx, cx.steps, cx.stack[-1:]

    def __enter__(self) -> list[Step]:
        for frame in self._frames:
            frame.nesting += 1
        self._cx.steps = []
        return self._cx.steps

    def __exit__(self, *_: object) -> None:
        for frame in self._frames:
            frame.nesting -= 1
        self._cx.steps = self._outer


class Lowering(ABC):
    def __init__(self, reader: GraphReader, site: Site) -> None:
        self.reader = reader
        self.py = reader.py
        self.shared = shared_by(reader, site)
        self.reach = self.shared.reach
        self.constants = Constants(reader, self.reach)
        self.site = site  # of the call at hand
        self.line: Place | None = None  # of the statement at hand
        self.steps: list[Step] = []
        self.size = 0
        self.aside: int | None = None  # the size when a call that is given no data was entered
        self.stack: list[InlinedCall] = []
        self.frames: dict[Scope, InlinedCall] = {}  # finished ones too, for closures
        self.variables: dict[str, Ref] = {}
        self.made: dict[
            InstanceValue, dict[str, Ref]
        ] = {}  # objects made here, and their attributes
        self.stored: dict[tuple[object, str], Ref] = {}  # into globals and other objects

    # The parts of the language call one another through these. `PythonLowering` supplies them.

    @abstractmethod
    def call(self, callee: Ref, args: Args) -> Ref: ...

    @abstractmethod
    def call_method(self, receiver: Ref, name: str, args: Args) -> Ref: ...

    @abstractmethod
    def inline(self, function: Function, args: Args) -> Ref: ...

    @abstractmethod
    def lower_call(self, node: cst.Call) -> Ref: ...

    @abstractmethod
    def store(self, target: cst.BaseExpression, ref: Ref) -> None: ...

    @abstractmethod
    def suite(self, suite: cst.BaseSuite) -> Body: ...

    @property
    def frame(self) -> InlinedCall:
        return self.stack[-1]

    @property
    def place(self) -> Place:
        return self.site.place

    def at(self, node: cst.CSTNode) -> Site:
        return Site(node, self.stack[-1].scope)

    def emit(self, step: Step) -> None:
        self.steps.append(step)
        self.size += 1

    def block(self) -> _Block:
        """Gathers steps apart, for a branch, a loop or a helper."""
        return _Block(self)

    def fresh(self) -> Var:
        variable = Var(f"v{len(self.variables) + 1}")
        self.variables[variable.name] = Ref(variable)
        return variable

    def dynamic(self, ref: Ref) -> Ref:
        return ref if ref.value is None else self.constants.fold(ref.value)

    def term(self, ref: Ref | None) -> Term:
        return self.dynamic(ref).term if ref else NOTHING

    def terms(self, args: Args) -> tuple[Term, ...]:
        terms = [self.term(ref) for ref in (*args.positional, args.star, args.double) if ref]
        named = {name: self.term(ref) for name, ref in args.named.items()}
        return (*terms, mapping(named)) if named else tuple(terms)

    def arguments(self, args: Args) -> tuple[Term, ...]:
        """As `terms`, for a call that may be computed, where it matters how each is passed."""
        terms = [self.term(ref) for ref in args.positional]
        terms += [Opaque("*", (self.term(args.star),))] if args.star else []
        named = mapping({name: self.term(ref) for name, ref in args.named.items()})
        if args.double:
            named = Op("merge", (self.term(args.double), named))
        return (*terms, Op("keywords", (named,))) if args.named or args.double else tuple(terms)

    def assign(self, variable: Var, ref: Ref, *, always: bool = False) -> Ref:
        """`always` when no earlier value of the variable can outlive this."""
        ref = self.dynamic(ref)
        self.emit(Assign(variable.name, ref.term, self.line))
        return self.learn(variable, ref, always=always)

    def learn(self, variable: Var, ref: Ref, *, always: bool = False) -> Ref:
        if always:
            known = Ref(
                variable, ref.value, ref.objects, ref.inner, ref.origin, ref.hint, ref.fields
            )
        else:
            known = one_of(variable, [self.variables.get(variable.name) or Ref(), ref])
        self.variables[variable.name] = known
        return known

    def keep(self, ref: Ref) -> Ref:
        """Evaluates it now, so that it can be used later or twice."""
        if ref.value is not None or ref.packed or isinstance(ref.term, Constant | Var):
            return ref
        return self.assign(self.fresh(), ref, always=True)

    def drop(self, ref: Ref) -> None:
        """Evaluates it for what it reads."""
        if ref.value is None and not isinstance(ref.term, Constant | Var):
            self.emit(Assign("", ref.term, self.line))

    def in_order(self, parts: Sequence[Callable[[], Ref]]) -> list[Ref]:
        """Lowers operands. One that comes before another's steps is evaluated before them."""
        refs: list[Ref] = []
        for part in parts:
            start = len(self.steps)
            ref = part()
            later = self.steps[start:]
            if later and refs:
                del self.steps[start:]
                refs = [self.keep(earlier) for earlier in refs]
                self.steps += later
            refs.append(ref)
        return refs

    def choose(self, arms: Sequence[Arm]) -> Ref:
        """The first arm whose test holds. The last one's test is not asked."""
        if len(arms) == 1:
            return arms[0][1]()
        result = self.fresh()
        bodies = []
        for _, lower in arms:
            with self.block() as steps:
                self.assign(result, lower())
            bodies.append(tuple(steps))
        body = bodies.pop()
        for (test, _), then in zip(arms[-2::-1], reversed(bodies), strict=True):
            body = (Branch(test, then, body, self.line),)
        self.steps += body
        return self.variables[result.name]

    def put(self, path: Term, new: Ref) -> None:
        """Changes a variable's value, or a part of it, in place."""
        match path:
            case Var():
                self.assign(path, new)
            case Item(of, key) if not (isinstance(key, Constant) and isinstance(key.value, str)):
                self.put(of, holding(Opaque("setitem", (of, key, new.term)), [new]))
            case Item(of, key) | Method(of, "get", (key, *_)):
                self.put(of, holding(Op("merge", (of, Op("dict", (key, new.term)))), [new]))
            case Attr(of, name):
                self.put(of, holding(Op("merge", (of, mapping({name: new.term}))), [new]))
            case _:
                self.drop(new)

    def unfollowed(self, code: Sequence[Value], args: Args, digest: str = "") -> Ref:
        passed = [self.dynamic(ref) for ref in args.all()]
        reached = [*code, *(value for ref in passed for value in (*ref.objects, *ref.inner))]
        into = self.fresh()
        may_pause = any(map(self.reach.may_pause, reached))
        graphs = ""
        if may_pause and not digest and not any(map(self.reach.may_ask, reached)):
            graphs = self.reach.graphs_digest(reached)
        digest = digest or self.py.digest(*reached)
        self.emit(Unfollowed(into.name, digest, self.terms(args), may_pause, self.place, graphs))
        return Ref(into)

    def whole(self, lower: Callable[[], Ref]) -> tuple[Body, Ref]:
        """A call as a body of its own, with what it returns."""
        with self.block() as steps:
            result = self.dynamic(lower())
        match steps:
            case [Helper(into, body)] if result.term == Var(into):
                return body, result
        return (*steps, Return(result.term)), result
