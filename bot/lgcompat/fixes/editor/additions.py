"""Finds the code that adds one node: its name, what it runs and its options."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import libcst as cst

from lgcompat.fixes.editor import builders, syntax
from lgcompat.fixes.editor.document import Document
from lgcompat.fixes.editor.workspace import SideSources, Workspace, unfamiliar
from lgcompat.fixes.edits import Original

_NOT_ROWS = ("add_edge", "add_conditional_edges", "Send", "get")


class Addition(NamedTuple):
    document: Document
    name: cst.BaseExpression
    action: cst.BaseExpression
    options: tuple[cst.Arg, ...] = ()
    call: cst.Call | None = None  # None when it is a row of a table


def addition_of(work: Workspace, node: Original, files: Collection[str]) -> Addition:
    side = work.base if node.in_base else work.head
    document = side.open(node.place.path)
    options: tuple[cst.Arg, ...] = ()
    for call in builders.calls_at(document, node.place.line, builders.ADDING, node.name)[:1]:
        found = _given(document, call, node)
        # Base's loop or helper no longer runs for this node, so only its row can be copied.
        if found and not (node.in_base and builders.varies(document, found.name)):
            return found
        options = found.options if found else ()
    for row in _rows(side, node, files):
        if row.document is document or not options:
            return row._replace(options=options)
    raise unfamiliar(node.place)


def _given(document: Document, call: cst.Call, node: Original) -> Addition | None:
    first = syntax.argument(call, 0, "node", "nodes")
    if first is None:
        return None
    if syntax.last_name(call) == "add_node":
        action = syntax.argument(call, 1, "action") or first
        options = tuple(arg for arg in call.args if arg is not first and arg is not action)
        return Addition(document, first.value, action.value, options, call)
    listed = first.value.elements if isinstance(first.value, cst.List | cst.Tuple) else ()
    steps = [
        (parts[0].value, parts[-1].value)
        for item in listed
        if (parts := item.value.elements if isinstance(item.value, cst.Tuple) else [item])
    ]
    named = [s for s in steps if node.name in (syntax.text_of(s[0]), syntax.last_name(s[0]))]
    running = [s for s in steps if node.function and syntax.last_name(s[1]) == node.function]
    return next((Addition(document, *step, call=call) for step in named or running), None)


def _rows(side: SideSources, node: Original, files: Collection[str]) -> Iterator[Addition]:
    """What a table, or a helper's caller, pairs with its name. Else its function, where listed."""
    documents = list(side.mentioning(files, node.name, node.function or node.name))
    documents.sort(key=lambda document: document.path != node.place.path)
    for document in documents:
        for text in document.all(cst.SimpleString):
            action = _paired(document, text) if syntax.text_of(text) == node.name else None
            if isinstance(action, cst.Name | cst.Attribute | cst.Call | cst.Lambda):
                yield Addition(document, text, action)
    for document in documents:
        for use in document.nodes:
            listed = isinstance(document.parent(use), cst.Element | cst.DictElement | cst.Arg)
            named = node.function and syntax.last_name(use) == node.function
            if listed and named and isinstance(use, cst.BaseExpression):
                yield Addition(document, use, use)


def _paired(document: Document, name: cst.SimpleString) -> cst.BaseExpression | None:
    item = document.parent(name)
    if isinstance(item, cst.DictElement):
        return item.value if item.key is name else None
    row = document.parent(item) if item else None
    items = row.elements if isinstance(row, cst.Tuple) else getattr(row, "args", ())
    if syntax.last_name(row) in _NOT_ROWS or item not in items[:-1]:
        return None
    return items[items.index(item) + 1].value
