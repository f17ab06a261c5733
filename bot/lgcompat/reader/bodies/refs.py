"""What lowering knows about an expression, beyond its term."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from lgcompat.reader.python.values import ClassValue, Value
from lgcompat_rules.model.body import Constant, Op, Opaque, Term

NOTHING = Constant(None)
DATA = "<data>"  # the origin of state, answers and the like, whose methods do not act
FOREIGN = "<foreign>"  # the origin of an object from a library that cannot be named


@dataclass(slots=True)  # never changed, but a frozen one takes three times as long to make
class Ref:
    """A value that the source fixes (`value`), or one that a run works out (`term`)."""

    term: Term = NOTHING
    value: Value | None = None
    # The functions, graphs and services that it may be, and those that it may contain.
    objects: tuple[Value, ...] = ()
    inner: tuple[Value, ...] = ()
    origin: str = ""  # the dotted name of the library object that it came from, or DATA
    hint: Value | None = None  # its declared type, which tells whose methods it has
    fields: Mapping[str, Ref] | None = None  # of a dataclass or model that was made here
    packed: Args | None = None  # the arguments in a `*args` or `**kwargs` parameter
    members: ClassValue | None = None  # the enum whose member it is, or whose members it lists

    def part(self, term: Term) -> Ref:
        """An item or an attribute of it."""
        return Ref(term, None, self.inner, self.inner, self.origin, self.hint)

    def typed(self, hint: Value | None) -> Ref:
        return self if hint is self.hint else replace(self, hint=hint)


@dataclass(slots=True)
class Args:
    positional: list[Ref] = field(default_factory=list)
    named: dict[str, Ref] = field(default_factory=dict)
    star: Ref | None = None  # further positional arguments, of unknown number
    double: Ref | None = None  # further keyword arguments

    def get(self, position: int | None, name: str = "") -> Ref | None:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return self.named.get(name)

    def after(self, count: int) -> Args:
        return Args(self.positional[count:], self.named, self.star, self.double)

    def all(self) -> list[Ref]:
        rest = [ref for ref in (self.star, self.double) if ref]
        return [*self.positional, *self.named.values(), *rest]


def one_of(term: Term, refs: Sequence[Ref]) -> Ref:
    """A term that stands for any one of `refs`."""
    objects: list[Value] = []
    inner: list[Value] = []
    origin, hint = "", None
    for ref in refs:
        objects += ref.objects
        inner += ref.inner
        origin = (ref.origin or origin) if origin in ("", DATA) else origin
        hint = hint or ref.hint
    return Ref(term, None, distinct(objects), distinct(inner), origin, hint)


def holding(term: Term, refs: Sequence[Ref]) -> Ref:
    """A container of `refs`."""
    held = one_of(term, refs)
    inner = distinct(held.objects + held.inner)
    return Ref(term, None, (), inner, DATA if held.origin == DATA else "", held.hint)


def distinct(values: Sequence[Value]) -> tuple[Value, ...]:
    return tuple({id(value): value for value in values}.values()) if values else ()


def listed(*items: Term) -> Term:
    return Op("list", items)


def mapping(entries: Mapping[str, Term]) -> Term:
    return Op(
        "dict", tuple(term for key, value in entries.items() for term in (Constant(key), value))
    )


def negated(term: Term) -> Term:
    return Op("not", (term,))


def given(name: str) -> Ref:
    """Something that LangGraph or a library passes in, such as `config`."""
    return Ref(Opaque(name), origin=f"langgraph.{name}")
