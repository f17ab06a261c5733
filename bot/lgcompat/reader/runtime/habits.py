"""Two things that a graph's code may do which its bodies do not record."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import libcst as cst

from lgcompat.reader.python.source import Source, dotted, literal, mentions, walk
from lgcompat_rules.model.runtime import StoreNamespace

HINT = re.compile(rb"(?i)store|namespace|thread_id|\.a?(invoke|stream)\(")
_THREAD_ID = re.compile(r"""thread_id(["']\s*:|["']\]\s*=|=)""")
_RUNNING = re.compile(r"\.a?(invoke|stream)\(")
_STORE_METHODS = re.compile(r"a?(put|get|search|delete)")
_NAMESPACE = re.compile(r"(?i).*namespace.*|(.*_)?ns")
_RUNS = frozenset({"invoke", "ainvoke", "stream", "astream"})


def own_threads(sources: Sequence[Source]) -> frozenset[str]:
    """The functions that run something, and spell out a `thread_id` or use a name that does."""
    spelling = [each for s in sources if s.has(_THREAD_ID) for each in _definitions(s)]
    configs = {name for name, node in spelling if _spells_thread_id(node)}
    return frozenset(
        name
        for source in sources
        if configs and source.has(_RUNNING)
        for name, node in _definitions(source)
        if isinstance(node, cst.FunctionDef) and (used := mentions(node)).attributes & _RUNS
        if name in configs or not configs.isdisjoint(used.names | used.attributes)
    )


def _definitions(source: Source) -> Iterator[tuple[str, cst.CSTNode]]:
    """Every function, and the module's own variables."""
    for node in walk(source.tree, (cst.SimpleStatementLine,)):
        if isinstance(node, cst.FunctionDef):
            yield node.name.value, node
    for line in source.tree.body:
        for statement in line.body if isinstance(line, cst.SimpleStatementLine) else ():
            yield from _bindings(statement)


def _spells_thread_id(node: cst.CSTNode) -> bool:
    """As the key of a dict, which a mere read of the run's own id is not."""
    used = mentions(node)
    may = "thread_id" in used.strings or "dict" in used.names or "update" in used.attributes
    return may and any("thread_id" in _keys_set(part) for part in walk(node))


def _keys_set(node: cst.CSTNode) -> frozenset[str]:
    match node:
        case cst.DictElement(key=key) | cst.AssignTarget(cst.Subscript(slice=[key])):
            return frozenset(mentions(key).strings)
        case cst.Call(func=cst.Name("dict") | cst.Attribute(attr=cst.Name("update"))):
            return frozenset(each.keyword.value for each in node.args if each.keyword)
    return frozenset()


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
