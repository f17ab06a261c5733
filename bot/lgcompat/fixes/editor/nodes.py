"""Adds a node under its old name, with its edges and breakpoints, and puts a join back in order."""

from collections.abc import Iterator, Sequence

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.editor import builders, syntax
from lgcompat.fixes.editor.builders import Opening
from lgcompat.fixes.editor.document import Document
from lgcompat.fixes.editor.restoring import provide
from lgcompat.fixes.editor.workspace import Workspace, unfamiliar
from lgcompat_rules.finding import quoted
from lgcompat_rules.place import Place
from lgcompat_rules.shape import END


def keep_node(work: Workspace, edit: edits.KeepNode) -> None:
    opening = next(builders.openings(work.head, edit.near, edit.builder), None)
    if opening is None:
        raise unfamiliar(edit.builder)
    copier = _Copier(work, edit, opening)
    calls = [] if edit.present else [copier.node()]
    calls += filter(None, (copier.edge(target, place) for target, place in edit.targets))
    calls += map(copier.router, edit.like.routers)
    opening.add(edit.mark, calls)
    for keyword in edit.breakpoints:
        document, call = builders.compile_call(work.head, opening, edit.files, keyword)
        _list_in(document, call, keyword, edit.name)


class _Copier:
    """Writes the calls that built one node again, for another name and in another place."""

    def __init__(self, work: Workspace, edit: edits.KeepNode, opening: Opening) -> None:
        self.work, self.edit, self.like = work, edit, edit.like
        self.side = work.base if edit.like.in_base else work.head
        self.here, self.at = opening.document, opening.statement
        self.name = self.here.literal(edit.name)

    def node(self) -> str:
        place = self.like.place
        document = self.side.open(place.path)
        for call in builders.calls_at(document, place.line, builders.ADDING, self.like.name)[:1]:
            first, action = syntax.argument(call, 0, "node"), syntax.argument(call, 1, "action")
            options = [arg for arg in call.args if arg is not first and arg is not action]
            given = action or first
            direct = first and not builders.varies(document, first.value)
            if given and direct and syntax.last_name(call) == "add_node":
                return self._call("add_node", document, given.value, options, call)
            if any(builders.varies(document, option) for option in options):
                break
            for source, found in self._actions():
                if source is document or not options:
                    return self._call("add_node", source, found, options)
        raise unfamiliar(place)

    def _actions(self) -> Iterator[tuple[Document, cst.BaseExpression]]:
        """For a node that a loop or a helper adds: what a table or a caller pairs with its name."""
        name, function = self.like.name, self.like.function
        words = filter(None, (name, function))
        documents = sorted(self.side.mentioning(self.edit.files, *words), key=self._is_far)
        uses: list[tuple[Document, cst.BaseExpression]] = [
            (document, use)
            for document in documents
            for kind in (cst.Name, cst.Attribute)
            for use in document.all(kind)
            if isinstance(document.parent(use), cst.Element | cst.DictElement | cst.Arg)
            if function and syntax.last_name(use) == function
        ]
        for document in documents:
            for text in document.all(cst.SimpleString):
                paired = _paired(document, text) if syntax.text_of(text) == name else None
                if paired and not isinstance(paired, cst.BaseString | cst.List | cst.Dict):
                    uses.append((document, paired))
        for document, use in uses:
            if not builders.varies(document, use) and self._is_at_hand(document, use):
                yield document, use

    def _is_far(self, document: Document) -> bool:
        return document.path != self.here.path

    def edge(self, target: str, place: Place | None) -> str:
        spelt = self.here.literal(target)
        if target == END:
            # An edge to the end does nothing, so it is not worth an import.
            return (
                f"add_edge({self.name}, END)" if syntax.binding(self.here, "END", self.at) else ""
            )
        if place and place.path == self.here.path:
            calls = builders.calls_at(self.here, place.line, ["add_edge"], self.like.name)
            end = syntax.argument(calls[0], 1, "end_key") if len(calls) == 1 else None
            fixed = end and not builders.varies(self.here, end.value)
            if end and fixed and self._is_bound(self.here, end.value):
                spelt = self.here.code(end.value)
        return f"add_edge({self.name}, {spelt})"

    def router(self, place: Place) -> str:
        document, method = self.side.open(place.path), "add_conditional_edges"
        for call in builders.calls_at(document, place.line, [method], self.like.name)[:1]:
            source = syntax.argument(call, 0, "source", "start_key")
            path = syntax.argument(call, 1, "path", "condition")
            rest = [arg for arg in call.args if arg is not source and arg is not path]
            if path:
                return self._call(method, document, path.value, rest, call)
        raise unfamiliar(place)

    def _call(
        self,
        method: str,
        source: Document,
        second: cst.BaseExpression,
        rest: Sequence[cst.Arg],
        layout: cst.Call | None = None,
    ) -> str:
        for part in (second, *(arg.value for arg in rest)):
            if not self._is_at_hand(source, part):
                raise Refusal(f"{quoted(source.code(part))} is out of reach where it is needed")
            if self.like.in_base:
                provide(self.work, source, part, self.here, self.at)
        values = [self.name, source.code(second)]
        for arg in rest:
            label = f"{arg.keyword.value}=" if arg.keyword else arg.star
            values.append(label + source.code(arg.value))
        if layout and "\n" in source.code(layout.whitespace_before_args):
            indent = self.here.tree.default_indent
            return f"{method}(\n" + "".join(f"{indent}{value},\n" for value in values) + ")"
        return f"{method}({', '.join(values)})"

    def _is_at_hand(self, source: Document, code: cst.CSTNode) -> bool:
        return self.like.in_base or self._is_bound(source, code)

    def _is_bound(self, source: Document, code: cst.CSTNode) -> bool:
        for name in syntax.variables(source, code):
            by = syntax.binding(source, name.value, name)
            if syntax.is_loop_variable(source, by):
                return False
            if by and not syntax.binding(self.here, name.value, self.at):
                return False
        return True


def _paired(document: Document, name: cst.SimpleString) -> cst.BaseExpression | None:
    item = document.parent(name)
    if isinstance(item, cst.DictElement):
        return item.value if item.key is name else None
    match row := item and document.parent(item):
        case cst.Tuple(elements=[first, second, *_]) | cst.Call(args=[first, second, *_]):
            plain = not syntax.last_name(row).startswith(("add_edge", "add_cond", "Send"))
            return second.value if first is item and plain else None
    return None


def _list_in(document: Document, call: cst.Call, keyword: str, name: str) -> None:
    given, spelt = syntax.argument(call, None, keyword), document.literal(name)
    if given is None:
        syntax.add_argument(document, call, f"{keyword}=[{spelt}]")
    elif isinstance(given.value, cst.List | cst.Tuple) and given.value.elements:
        document.insert(document.end(given.value.elements[-1].value), f", {spelt}")
    elif isinstance(given.value, cst.Name | cst.Attribute) and document.code(given.value) != "None":
        document.replace(given.value, f"[*{document.code(given.value)}, {spelt}]")
    elif document.code(given.value) in ("None", "[]", "()"):
        document.replace(given.value, f"[{spelt}]")
    else:
        raise Refusal(f"{quoted(keyword)} is computed, so the old name cannot be added to it")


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
