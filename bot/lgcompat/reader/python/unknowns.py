"""Values that only a run can tell, and those handed to code that is not followed."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from lgcompat.reader.python.guards import Guard, ask
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.syntax import names_in
from lgcompat.reader.python.values import (
    NONE,
    Builtin,
    Const,
    Either,
    Function,
    InstanceValue,
    Lazy,
    Mutable,
    Native,
    Partial,
    Seq,
    Table,
    Unknown,
    Value,
)


def escape(py: Interpreter, values: Iterable[Value], into: Unknown, deep: bool = False) -> None:
    """These are handed to code that is not followed, which could change a builder among them."""
    for value in reachable(py, values, deep):
        if isinstance(value, Native) and value.fragile:
            value.escape(py, into)
        elif isinstance(value, Lazy) and value.compute:
            value.pending.append(_escaping(py, value, into))


def _escaping(py: Interpreter, lazy: Lazy, into: Unknown) -> Lazy:
    def happen() -> Value:
        for _, option in py.options(lazy.value or NONE):
            if isinstance(option, Native) and option.fragile:
                option.escape(py, into)
        return NONE

    return Lazy(happen, py.path, None)


def reachable(py: Interpreter, values: Iterable[Value], deep: bool) -> Iterator[Value]:
    """The values and what they give access to, without reading any file."""
    waiting, seen = list(values), set()
    while waiting:
        value = py.ready(waiting.pop())
        if type(value) is Const or id(value) in seen:
            continue
        seen.add(id(value))
        yield value
        if isinstance(value, Mutable) and value.owner:
            continue
        match value:
            case Seq():
                waiting += (item.value for item in value.items)
            case Table():
                waiting += (held for _, held in value.entries.values())
            case Either():
                waiting += (value.then, value.otherwise)
            case Partial():
                waiting += (value.function, *value.call.values())
            case Builtin():
                waiting += (part for part in value.held if isinstance(part, Value))
            case Lazy(value=Value() as known):
                waiting.append(known)
            case InstanceValue() if deep or isinstance(value.inner, Native):
                waiting += (*value.attributes.values(), value.inner or NONE)
            case Function() if value.closure.kind != "module" or value.name == "<lambda>":
                near = (value.closure.names.get(name) for name in names_in(value.node))
                waiting += (held for held in near if isinstance(held, Native))


def derive(value: Value, step: Hashable, site: Site | None) -> Value:
    """The unknown result of an operation, the same each time it is asked of the same unknown."""
    if not isinstance(value, Unknown):
        return Unknown((value, step), site)
    if step not in value.derived:
        value.derived[step] = Unknown((value, step), site)
    found: Value = value.derived[step]
    return found


def question(py: Interpreter, value: Value, what: Hashable) -> Guard:
    if (value, what) not in py.questions:
        py.questions[value, what] = ask(Unknown((value, what), getattr(value, "site", None)))
    return py.questions[value, what]
