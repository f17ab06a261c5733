"""Carries out edits with libcst. It parses a pull request's code, so only the worker imports it."""

from collections.abc import Callable, Mapping
from typing import Any

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.editor import nodes
from lgcompat.fixes.editor.workspace import Workspace
from lgcompat.reader.files import Unreadable
from lgcompat.reader.python.source import Sources

_EDITORS: Mapping[type[edits.Edit], Callable[[Workspace, Any], None]] = {
    edits.KeepNode: nodes.keep_node,
    edits.OrderJoin: nodes.order_join,
}


def carry_out(sources: Sources, edit: edits.Edit) -> dict[str, bytes]:
    """The files that change. A `Refusal` holds the reason, as a clause, why none can."""
    work = Workspace(sources)
    try:
        _EDITORS[type(edit)](work, edit)
        return work.changes()
    except Unreadable as error:
        raise Refusal(str(error)) from None
