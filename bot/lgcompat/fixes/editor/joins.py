"""Puts the sources of a join back in order."""

import libcst as cst

from lgcompat.fixes import edits
from lgcompat.fixes.editor import builders, syntax
from lgcompat.fixes.editor.workspace import Workspace, unfamiliar


def order_join(work: Workspace, edit: edits.OrderJoin) -> None:
    document = work.head.open(edit.place.path)
    for call in builders.calls_at(document, edit.place.line, ["add_edge"]):
        given = syntax.argument(call, 0, "start_key")
        if given is None or isinstance(given.value, cst.BaseString):
            continue
        items = given.value.elements if isinstance(given.value, cst.List | cst.Tuple) else ()
        if len(items) == len(edit.written) and all(isinstance(i, cst.Element) for i in items):
            code = {n: document.code(i.value) for n, i in zip(edit.written, items, strict=True)}
            for item, name in zip(items, edit.stored, strict=True):
                document.replace(item.value, code[name])
        else:
            document.replace(given.value, f"[{', '.join(map(document.literal, edit.stored))}]")
        return
    raise unfamiliar(edit.place)
