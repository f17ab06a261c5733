"""Two things that a graph's code may do which its bodies do not record."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import libcst as cst

from lgcompat.reader.memory import remembered
from lgcompat.reader.python.source import Source
from lgcompat.reader.python.syntax import dotted, literal, mentions, walk
from lgcompat_rules.model.runtime import StoreNamespace

# A definition's name, whether it spells out a `thread_id`, and if it runs something, what it uses.
Use = tuple[str, bool, frozenset[str]]

_THREAD_ID = re.compile(
    rb"""thread_id["'](\s*:|\]\s*=)|(dict|update)\((?:[^()]|\([^()]*\))*?thread_id="""
)
# In lower case: a store's method, or a binding to the name of a namespace.
_STORE_CALL = re.compile(rb"store[^\n=]*\s*\.a?(put|get|search|delete)\(\s*[^\s\"']")
_NAMESPACE_NAME = re.compile(
    rb"(namespace\w*|_ns|\bns)\s*(\(|(:[^=\n]*)?=\s*(\(|[^=(\n]+,[ \t]*[^\s)]))"
)
_STORE_METHODS = re.compile(r"a?(put|get|search|delete)")
_NAMESPACE = re.compile(r"(?i).*namespace.*|(.*_)?ns")
_RUNS = frozenset({"invoke", "ainvoke", "stream", "astream"})


@remembered
def may_run_threads(text: bytes) -> bool:
    return (b"thread_id" in text and bool(_THREAD_ID.search(text))) or any(
        call in text for call in (b".invoke(", b".ainvoke(", b".stream(", b".astream(")
    )


def thread_uses(source: Source) -> Iterator[Use]:
    spelling = _THREAD_ID.search(source.text.encode(errors="replace"))
    for name, node in _definitions(source):
        used = mentions(node)
        runs = isinstance(node, cst.FunctionDef) and used.attributes & _RUNS
        spells = bool(spelling) and _spells_thread_id(node)
        if runs or spells:
            yield name, spells, used.names | used.attributes if runs else frozenset()


def own_threads(files: Sequence[Sequence[Use]]) -> frozenset[str]:
    """The functions that run something, and spell out a `thread_id` or use a name that does."""
    uses = [use for file in files for use in file]
    configs = {name for name, spells, _ in uses if spells}
    return frozenset(name for name, _, used in uses if used and configs & {name, *used})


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


@remembered
def may_name_namespaces(text: bytes) -> bool:
    text = text.lower()
    if b"store" not in text and b"namespace" not in text:
        return False
    return bool(_STORE_CALL.search(text) or _NAMESPACE_NAME.search(text))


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
