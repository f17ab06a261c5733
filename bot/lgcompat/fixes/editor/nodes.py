"""Adds a node under its old name, with its edges and breakpoints."""

from collections.abc import Sequence

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.editor import builders, syntax
from lgcompat.fixes.editor.additions import Addition, addition_of
from lgcompat.fixes.editor.builders import Opening
from lgcompat.fixes.editor.document import Document
from lgcompat.fixes.editor.restoring import provide, provide_old_version
from lgcompat.fixes.editor.workspace import Workspace, place_of, unfamiliar
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import END

_ROUTE = "add_conditional_edges"


def keep_node(work: Workspace, edit: edits.KeepNode) -> None:
    like = edit.like
    added = None if edit.present else addition_of(work, like, edit.files)
    if added and added.call and not like.in_base:
        opening = builders.beside(added.document, added.call, added.name, like.name)
    else:
        opening = builders.anywhere(work.head, edit.near, edit.builder)
    copier = _Copier(work, edit, opening)
    calls = [copier.node(added)] if added else []
    calls += filter(None, (copier.edge(target, place) for target, place in edit.targets))
    calls += filter(None, map(copier.router, like.routers))
    opening.add(edit.mark, calls)
    for keyword in edit.breakpoints:
        document, call = builders.compile_call(work.head, opening, edit.files, keyword)
        _list_in(document, call, keyword, edit.name)


class _Copier:
    """Writes the calls that built one node again, for another name."""

    def __init__(self, work: Workspace, edit: edits.KeepNode, opening: Opening) -> None:
        self.work, self.edit, self.like, self.opening = work, edit, edit.like, opening
        self.here, self.at = opening.document, opening.statement
        self.name = self.here.literal(edit.name)

    def node(self, added: Addition) -> str:
        source, action = added.document, added.action
        legacy = self.like.in_base and provide_old_version(
            self.work, source, action, self.here, self.at
        )
        self._require(source, *([] if legacy else [action]), *(arg.value for arg in added.options))
        return self._call(
            "add_node", source, legacy or source.code(action), added.options, added.call
        )

    def edge(self, target: str, place: Place | None) -> str:
        here, spelt = self.here, self.here.literal(target)
        if target == END:
            if not syntax.binding(here, "END", self.at):
                return ""  # an edge to the end does nothing, so it is not worth an import
            spelt = "END"
        elif place and place.path == here.path:
            calls = builders.calls_at(here, place.line, ["add_edge"], self.like.name)
            end = syntax.argument(calls[0], 1, "end_key") if len(calls) == 1 else None
            if end and not builders.varies(here, end.value) and self._is_at_hand(here, end.value):
                spelt = here.code(end.value)
        return f"add_edge({self.name}, {spelt})"

    def router(self, place: Place) -> str:
        """ "" if it had to be written beside the call that it copies."""
        source = (self.work.base if self.like.in_base else self.work.head).open(place.path)
        calls = builders.calls_at(source, place.line, [_ROUTE], self.like.name)
        start = syntax.argument(calls[0], 0, "source", "start_key") if calls else None
        path = syntax.argument(calls[0], 1, "path", "condition") if calls else None
        if start is None or path is None:
            raise unfamiliar(place)
        rest = [arg for arg in calls[0].args if arg is not start and arg is not path]
        parts = [path.value, *(arg.value for arg in rest)]
        copy = self._call(_ROUTE, source, source.code(path.value), rest, calls[0])
        far = self.opening.guard or not all(self._is_at_hand(source, part) for part in parts)
        if far and not self.like.in_base:
            builders.beside(source, calls[0], start.value, self.like.name).add("", [copy])
            return ""
        self._require(source, *parts)
        return copy

    def _call(
        self,
        method: str,
        source: Document,
        second: str,
        rest: Sequence[cst.Arg],
        like: cst.Call | None,
    ) -> str:
        values = [self.name, second]
        for arg in rest:
            label = f"{arg.keyword.value}=" if arg.keyword else arg.star
            values.append(label + source.code(arg.value))
        if like and "\n" in source.code(like.whitespace_before_args):
            indent = self.here.tree.default_indent
            return f"{method}(\n" + "".join(f"{indent}{value},\n" for value in values) + ")"
        return f"{method}({', '.join(values)})"

    def _require(self, source: Document, *parts: cst.BaseExpression) -> None:
        for part in parts:
            if not self._is_at_hand(source, part):
                where = quoted(place_of(source, part))
                raise Refusal(f"what it is built from at {where} is out of reach of the builder")
            if self.like.in_base:
                provide(self.work, source, part, self.here, self.at)

    def _is_at_hand(self, source: Document, code: cst.BaseExpression) -> bool:
        """Whether its names mean at the opening what they mean where it is written."""
        for name in syntax.variables(source, code):
            by = syntax.binding(source, name.value, name)
            if self.like.in_base:
                if syntax.is_loop_variable(source, by):
                    return False
            elif by is not syntax.binding(self.here, name.value, self.at) or (
                syntax.is_loop_variable(source, by) and not self.opening.guard
            ):
                return False
        return True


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
