"""Hands each kind of edit to the function that writes it."""

from collections.abc import Callable, Mapping
from typing import Any

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.editor import arguments, entries, fields, joins, names, nodes, reads
from lgcompat.fixes.editor.workspace import Workspace
from lgcompat.reader.files import Unreadable
from lgcompat.reader.python.source import Sources


def _together(work: Workspace, edit: edits.Together) -> None:
    for part in edit.parts:
        _EDITORS[type(part)](work, part)


_EDITORS: Mapping[type[edits.Edit], Callable[[Workspace, Any], None]] = {
    edits.KeepNode: nodes.keep_node,
    edits.OrderJoin: joins.order_join,
    edits.PinNode: names.pin_node,
    edits.PinTask: names.pin_task,
    edits.PinEntrypoint: names.pin_entrypoint,
    edits.PinMiddleware: names.pin_middleware,
    edits.SpellByValue: names.spell_by_value,
    edits.KeepField: fields.keep_field,
    edits.GiveDefault: fields.give_default,
    edits.StoreWhole: fields.store_whole,
    edits.ReadWithDefault: reads.read_with_default,
    edits.CarryKey: reads.carry_key,
    edits.KeepArgument: arguments.keep_argument,
    edits.KeepClass: entries.keep_class,
    edits.KeepGraph: entries.keep_graph,
    edits.Together: _together,
}


def carry_out(sources: Sources, edit: edits.Edit) -> dict[str, bytes]:
    """The files that change. A `Refusal` holds the reason, as a clause, why none can."""
    work = Workspace(sources)
    try:
        _EDITORS[type(edit)](work, edit)
        return work.changes()
    except Unreadable as error:
        raise Refusal(str(error)) from None
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError, ValueError):
        raise Refusal("the code is not in a form that lgcompat can edit") from None
