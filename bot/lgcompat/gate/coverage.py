"""Which graphs a check leaves out, and why."""

from collections.abc import Iterator

from lgcompat.gate.unanalysed import may_hold_graphs
from lgcompat.reader.request import Request
from lgcompat.report.model import OTHERS, LeftOut
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Reading, Unread

NOTHING_CHANGED = LeftOut(OTHERS, "no file that can bear on a graph has changed")


def left_out(
    base: Reading, head: Reading, revision: Revision, request: Request
) -> Iterator[LeftOut]:
    """`revision` is head's."""
    for id, graph in {**head.graphs, **base.graphs}.items():
        shapes = graph.shape, head.graphs.get(id, graph).shape
        if unread := next((shape for shape in shapes if isinstance(shape, Unread)), None):
            yield LeftOut(id, unread.reason.rstrip("."))
        elif id not in base.graphs:
            yield LeftOut(id, "it is new, so it has no threads yet")
    for name, reason in base.left_out.items():
        if name not in base.graphs:
            yield LeftOut(name, reason)
    for path, file in revision.files.items():
        if file.kind == "submodule" and may_hold_graphs(path, request):
            yield LeftOut(path, "it is a submodule whose content is not at hand")
    if request.only:
        yield LeftOut(OTHERS, "`--graph` names the only ones to read")
        return
    for glob in request.unsearched:
        yield LeftOut(glob, "the policy keeps it out of the search for graphs")
    if request.project:
        yield LeftOut(OTHERS, f"only {quoted(request.project)} was searched")
