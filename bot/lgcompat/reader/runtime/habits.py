"""Two things that a graph's code may do which its bodies do not record."""

from __future__ import annotations

import re
from collections.abc import Iterator

import libcst as cst

from lgcompat.reader.python.source import Source, dotted, literal, mentions, walk
from lgcompat_rules.model.runtime import StoreNamespace

HINT = re.compile(rb"(?i)store|namespace|thread_id")
_STORE_METHODS = re.compile(r"a?(put|get|search|delete)")
_NAMESPACE = re.compile(r"(?i).*namespace.*|(.*_)?ns")
_RUNS = frozenset({"invoke", "ainvoke", "stream", "astream"})


def own_threads(source: Source) -> Iterator[str]:
    """The functions that spell out a `thread_id` and run something."""
    for node in walk(source.tree, (cst.SimpleStatementLine,)) if "thread_id" in source.text else ():
        if isinstance(node, cst.FunctionDef) and mentions(node).attributes & _RUNS:
            keys = (part.key for part in walk(node) if isinstance(part, cst.DictElement))
            if any(
                isinstance(key, cst.SimpleString) and literal(key) == "thread_id" for key in keys
            ):
                yield node.name.value


def namespaces(source: Source) -> Iterator[StoreNamespace]:
    """The tuples that are handed to a store, or that go by the name of a namespace."""
    used = mentions(source.tree)
    if not any("store" in word.lower() for word in used.names | used.attributes) and (
        "namespace" not in source.text.lower()
    ):
        return
    nodes = list(walk(source.tree))
    bound = [pair for node in nodes for pair in _bindings(node)]
    handed = [first for node in nodes if (first := _handed_to_store(node))]
    names = {dotted(first.func if isinstance(first, cst.Call) else first) for first in handed}
    constants = {name: value for name, value in bound if name.isupper()}
    named = (value for name, value in bound if name in names or _NAMESPACE.fullmatch(name))
    for value in (*handed, *named):
        if isinstance(value, cst.Tuple):
            parts = tuple(_part(constants.get(dotted(e.value), e.value)) for e in value.elements)
            if set(parts) - {"*"}:
                yield StoreNamespace(parts, source.place(value.elements[0]))


def _bindings(node: cst.CSTNode) -> Iterator[tuple[str, cst.BaseExpression]]:
    if isinstance(node, cst.Assign):
        yield from ((dotted(target.target), node.value) for target in node.targets)
    elif isinstance(node, cst.AnnAssign) and node.value:
        yield dotted(node.target), node.value
    elif isinstance(node, cst.Arg) and node.keyword:
        yield node.keyword.value, node.value
    elif isinstance(node, cst.FunctionDef):
        returns = (inner for inner in walk(node.body, (cst.Expr,)) if isinstance(inner, cst.Return))
        yield from ((node.name.value, each.value) for each in returns if each.value)


def _handed_to_store(node: cst.CSTNode) -> cst.BaseExpression | None:
    if not (isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute) and node.args):
        return None
    owner = mentions(node.func.value)
    is_store = any("store" in word.lower() for word in owner.names | owner.attributes)
    return (
        node.args[0].value if is_store and _STORE_METHODS.fullmatch(node.func.attr.value) else None
    )


def _part(node: cst.BaseExpression) -> str:
    if isinstance(node, cst.FormattedString):
        return "".join(
            p.value if isinstance(p, cst.FormattedStringText) else "*" for p in node.parts
        )
    return str(literal(node)) if isinstance(node, cst.SimpleString) else "*"
