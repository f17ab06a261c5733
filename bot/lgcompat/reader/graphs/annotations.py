"""Taking annotations apart."""

from __future__ import annotations

from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.source import parse_annotation
from lgcompat.reader.python.values import Alias, Const, External, Seq, Unknown, Value

MAX_DEPTH = 12  # of a type within a type; an alias can refer to itself


def resolved(py: Interpreter, hint: Value, site: Site) -> Value:
    """The annotation forced, and evaluated if it is quoted."""
    for _ in range(MAX_DEPTH):
        hint = py.force(hint)
        if not isinstance(hint, Const) or not isinstance(hint.value, str):
            return hint
        if (node := parse_annotation(hint.value)) is None:
            break
        site.scope.source.stand_in(node, site.node)
        hint = py.evaluate(node, site.scope)
    return Unknown((hint,), site)


def form(py: Interpreter, hint: Value) -> str:
    """The `External.key` of what is subscripted, or ""."""
    origin = py.force(hint.origin) if isinstance(hint, Alias) else None
    return origin.key if isinstance(origin, External) else ""


def is_form(py: Interpreter, hint: Value, *keys: str) -> bool:
    return form(py, hint) in keys


def literal_members(py: Interpreter, hint: Value) -> list[Value]:
    """What a `Literal[...]` lists; nothing for any other annotation."""
    if not isinstance(hint, Alias) or not is_form(py, hint, "typing.Literal"):
        return []
    found: list[Value] = []
    for written in hint.args:
        member = py.force(written)
        if isinstance(member, Seq):
            found += (item.value for item in py.items(member, hint.site))
        else:
            found += literal_members(py, member) or [member]
    return found


def annotated(py: Interpreter, hint: Value, site: Site) -> tuple[Value, list[Value]]:
    """The type inside any `Annotated`, and its metadata in order."""
    hint, metadata = resolved(py, hint, site), list[Value]()
    for _ in range(MAX_DEPTH):
        if not isinstance(hint, Alias) or not hint.args:
            break
        if is_form(py, hint, "typing.Annotated"):
            metadata[:0] = hint.args[1:]
            hint = resolved(py, hint.args[0], hint.site)
        elif isinstance(origin := py.force(hint.origin), Alias):  # a generic alias, filled in
            hint = origin
        else:
            break
    return hint, metadata
