"""Quick questions about a piece of syntax, without resolving any name."""

from __future__ import annotations

import dataclasses
import hashlib
import re
from collections.abc import Iterator
from typing import Any

import libcst as cst

from lgcompat.reader.memory import remembered

_LAYOUT = re.compile(
    r".*whitespace.*|.*lines.*|[lr](par|bracket|brace)|comma|semicolon|colon|.*_colon|dot|equal"
    r"|header|footer|indent|start|end|encoding|default_(indent|newline)|has_trailing_newline"
)


class _Fields(dict[type, tuple[str, ...]]):
    """For each kind of node, the fields that carry meaning."""

    def __missing__(self, kind: type) -> tuple[str, ...]:
        names = (field.name for field in dataclasses.fields(kind))
        return self.setdefault(kind, tuple(n for n in names if not _LAYOUT.fullmatch(n)))


_FIELDS = _Fields()


def children(node: cst.CSTNode) -> list[cst.CSTNode]:
    """Its child nodes, without whitespace and punctuation."""
    found: list[cst.CSTNode] = []
    for name in _FIELDS[type(node)]:
        child = getattr(node, name)
        if type(child) is tuple or type(child) is list:
            found += child
        elif hasattr(child, "_codegen"):  # isinstance is slow on libcst's abstract classes
            found.append(child)
    return found


def walk(node: cst.CSTNode, skip: tuple[type, ...] = ()) -> Iterator[cst.CSTNode]:
    """The node and all below it, in order, except what is inside the kinds to skip."""
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        if type(current) not in skip:
            waiting += reversed(children(current))


@dataclasses.dataclass(frozen=True, slots=True)
class Mentions:
    names: frozenset[str]
    attributes: frozenset[str]
    strings: frozenset[str]
    imports: tuple[cst.Import | cst.ImportFrom, ...]


@remembered
def mentions(node: cst.CSTNode) -> Mentions:
    names, attributes, strings, imports = set(), set(), set(), []
    waiting: list[Any] = [node]
    while waiting:
        kind = type(current := waiting.pop())
        if kind is cst.Name:
            names.add(current.value)
        elif kind is cst.Attribute:
            attributes.add(current.attr.value)
            waiting.append(current.value)
        elif kind is cst.Arg:
            waiting.append(current.value)
        elif kind is cst.SimpleString:
            strings.add(current.raw_value)
        elif kind is cst.FormattedStringText and "." in current.value:  # it may end a file's name
            strings.add(current.value)
        elif kind is cst.Import or kind is cst.ImportFrom:
            imports.append(current)
        else:
            waiting += children(current)
    return Mentions(frozenset(names), frozenset(attributes), frozenset(strings), tuple(imports))


@remembered
def uses_word(asked: tuple[cst.CSTNode, re.Pattern[str]]) -> bool:
    code, words = asked
    return any(map(words.search, mentions(code).names | mentions(code).attributes))


def names_in(node: cst.CSTNode) -> frozenset[str]:
    """Every name that it reads or binds. Attributes and keywords are not names."""
    return mentions(node).names


@remembered
def literal(node: cst.SimpleString | cst.Integer | cst.Float) -> Any:
    """None for one that Python would refuse, such as a string with a broken escape."""
    if isinstance(node, cst.SimpleString) and "\\" not in node.value and "b" not in node.prefix:
        return node.raw_value
    try:
        return node.evaluated_value
    except (SyntaxError, ValueError):
        return None


@remembered
def fingerprint(node: cst.CSTNode) -> str:
    """A hash of the code, without layout, comments, docstrings or the style of its quotes."""
    words: list[str] = []
    waiting: list[Any] = [node]
    while waiting:
        kind = type(current := waiting.pop())
        if kind is cst.SimpleString:
            words.append(ascii(literal(current)))
        elif kind is tuple or kind is list:
            kept = [child for child in current if not _is_docstring(child)]
            words.append(str(len(kept)))
            waiting += kept
        elif kind is cst.Param:  # its `star` is spelt two ways, and its parent tells anyway
            waiting += (current.name, current.annotation, current.default)
        elif hasattr(current, "_codegen"):
            words.append(kind.__name__)
            waiting += (getattr(current, name) for name in _FIELDS[kind])
        else:
            words.append(ascii(current))
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:32]


def _is_docstring(node: object) -> bool:
    if type(node) is not cst.SimpleStatementLine or len(node.body) != 1:
        return False
    return type(node.body[0]) is cst.Expr and type(node.body[0].value) is cst.SimpleString


@remembered
def is_generator(node: cst.FunctionDef) -> bool:
    inside = walk(node.body, (cst.FunctionDef, cst.Lambda, cst.Call, cst.Return))
    return any(type(child) is cst.Yield for child in inside)


def dotted(node: cst.BaseExpression | None) -> str:
    """`a.b.c` for a chain of names; "" for anything else."""
    if isinstance(node, cst.Attribute):
        head = dotted(node.value)
        return head and f"{head}.{node.attr.value}"
    return node.value if isinstance(node, cst.Name) else ""
