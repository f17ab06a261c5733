"""Rewrites the reads of a state key, so that they also suit a thread from before the change."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.editor import syntax
from lgcompat.fixes.editor.document import Document
from lgcompat.fixes.editor.imports import add_import, origin
from lgcompat.fixes.editor.workspace import SideSources, Workspace, place_of
from lgcompat_rules.model.finding import quoted

_EMPTY = {"": "", "list": ", []", "dict": ", {}", "set": ", set()", "tuple": ", ()"}
_INDIRECT = ("itemgetter", "attrgetter", "getattr", "hasattr", "pop", "setdefault")


class _Read(NamedTuple):
    document: Document
    whole: cst.CSTNode  # `state["key"]`
    receiver: cst.BaseExpression  # `state`


class _Key:
    """How one side's code spells a key: as a string, or as a constant that holds it."""

    def __init__(self, side: SideSources, files: Collection[str], name: str) -> None:
        self.name = name
        self.constants = {
            syntax.last_name(target.target)
            for document in side.mentioning(files, name)
            for kind in (cst.Assign, cst.AnnAssign)
            for found in document.all(kind)
            if isinstance(found, cst.Assign | cst.AnnAssign) and syntax.text_of(found.value) == name
            for target in (found.targets if isinstance(found, cst.Assign) else [found])
        }
        self.documents = list(side.mentioning(files, name, *self.constants))

    def is_at(self, node: cst.CSTNode) -> bool:
        constant = not isinstance(node, cst.Call) and syntax.last_name(node) in self.constants
        return constant or syntax.text_of(node) == self.name

    def reads(self, attributes: bool) -> Iterator[_Read]:
        for document in self.documents:
            for node in document.nodes:
                receiver = self._attribute_of(node) if attributes else self._item_of(node)
                outer = document.parent(node)
                if receiver and not (isinstance(outer, cst.AssignTarget) and outer.target is node):
                    yield _Read(document, node, receiver)

    def _attribute_of(self, node: cst.CSTNode) -> cst.BaseExpression | None:
        named = isinstance(node, cst.Attribute) and node.attr.value == self.name
        return node.value if isinstance(node, cst.Attribute) and named else None

    def _item_of(self, node: cst.CSTNode) -> cst.BaseExpression | None:
        match node:
            case (
                cst.Subscript(receiver, [cst.SubscriptElement(cst.Index(key))])
                | cst.Call(cst.Attribute(receiver, cst.Name("get")), [cst.Arg(key), *_])
                | cst.Comparison(key, [cst.ComparisonTarget(cst.In() | cst.NotIn(), receiver)])
            ):
                return receiver if self.is_at(key) else None
        return None


def read_with_default(work: Workspace, edit: edits.ReadWithDefault) -> None:
    for document, whole, receiver in _Key(work.head, edit.files, edit.key).reads(attributes=False):
        lines = range(
            document.line(whole), document.line(whole) + document.code(whole).count("\n") + 1
        )
        known = any(place.path == document.path and place.line in lines for place in edit.places)
        if isinstance(whole, cst.Subscript) and known:
            _refuse_if_changed_in_place(document, whole)
            key = document.code(whole.slice[0].slice)
            start, end = document.end(receiver), document.end(whole.rbracket)
            document.splice(start, end, f".get({key}{_EMPTY[edit.empty]})")


def carry_key(work: Workspace, edit: edits.CarryKey) -> None:
    attributes, key = edit.kind != "typeddict", _Key(work.head, edit.files, edit.new)
    _refuse_hidden_reads(key)
    before = _Key(work.base, edit.files, edit.old).reads(attributes)
    states = {"state", *(read.document.code(read.receiver) for read in before)}
    firsts: dict[str, _Read] = {}
    for read in key.reads(attributes):
        document, whole, receiver = read
        function = document.enclosing(whole, cst.FunctionDef)
        if document.code(receiver) not in states or (
            function and function.name.value == edit.helper
        ):
            continue
        _refuse_if_changed_in_place(document, whole)
        firsts.setdefault(document.path, read)
        document.insert(document.start(receiver), f"{edit.helper}(")
        end = document.end(whole.attr if isinstance(whole, cst.Attribute) else receiver)
        document.splice(document.end(receiver), end, ")")
    for document, whole, _ in sorted(firsts.values(), key=lambda r: r.document.path != edit.home):
        _provide_helper(work, edit, document, whole)
    for document in key.documents if edit.strict else ():
        for item in document.all(cst.DictElement):
            if key.is_at(item.key) and _is_update(document, item):
                margin = document.margin(document.start(item))
                between = f"\n{margin}" if margin.isspace() else " "
                document.insert(
                    document.end(item.value), f",{between}{document.literal(edit.old)}: None"
                )


def _refuse_if_changed_in_place(document: Document, read: cst.CSTNode) -> None:
    outer = document.parent(read)
    if isinstance(outer, cst.Del) or getattr(outer, "target", None) is read:
        raise Refusal(f"the key is changed in place at {quoted(place_of(document, read))}")


def _refuse_hidden_reads(key: _Key) -> None:
    for document in key.documents:
        for text in document.all(cst.SimpleString):
            call = document.parent(document.parent(text) or text)
            indirect = (
                key.is_at(text)
                and isinstance(call, cst.Call)
                and syntax.last_name(call) in _INDIRECT
            )
            filled = f"{{{key.name}}}" in text.value and any(map(_is_given_state, key.documents))
            if indirect or filled:
                where = quoted(place_of(document, text))
                raise Refusal(f"{quoted(key.name)} is read indirectly at {where}")


def _is_given_state(document: Document) -> bool:
    """Whether a template may be filled from a whole mapping, and not from named reads."""
    return any(
        arg.star == "**"
        or (
            syntax.last_name(call).endswith(("invoke", "format_map"))
            and isinstance(arg.value, cst.Name)
        )
        for call in document.all(cst.Call)
        for arg in call.args
    )


def _is_update(document: Document, item: cst.DictElement) -> bool:
    outer = document.parent(document.parent(item) or item)
    commanded = isinstance(outer, cst.Arg) and syntax.last_name(outer.keyword) == "update"
    return commanded or isinstance(outer, cst.Return | cst.Lambda)


def _provide_helper(
    work: Workspace, edit: edits.CarryKey, document: Document, use: cst.CSTNode
) -> None:
    """Once, beside the key's declaration, if the reading file already imports from there."""
    code = _helper(edit, document)
    if by := syntax.binding(document, edit.helper, use):
        same = isinstance(by, cst.FunctionDef) and document.code(by).split() == code.split()
        if not same and not isinstance(by, cst.ImportAlias):
            raise Refusal(f"the name {quoted(edit.helper)} is taken in {quoted(document.path)}")
        return
    for alias in document.all(cst.ImportAlias):
        statement, (path, name) = document.parent(alias), origin(work.head, document, alias)
        at_top = len(document.statements(alias)) == 1
        if isinstance(statement, cst.ImportFrom) and path == edit.home and name and at_top:
            module = document.code(statement.module) if statement.module else ""
            add_import(document, "." * len(statement.relative) + module, edit.helper)
            home = work.head.open(edit.home)
            known = syntax.binding(home, edit.helper, home.tree)
            if not known and (edit.home, edit.helper) not in work.provided:
                work.provided.add((edit.home, edit.helper))
                home.append(_helper(edit, home), 2)
            return
    work.provided.add((document.path, edit.helper))
    document.add_before(document.statements(use)[-1], code, 2)


def _helper(edit: edits.CarryKey, document: Document) -> str:
    old, new = document.literal(edit.old), document.literal(edit.new)
    conflict = f"{edit.new} and its deprecated name {edit.old} hold different values"
    lines = [
        f"def {edit.helper}(state):",
        f"    # Threads that another version saved hold {new} as {old}.",
    ]
    if edit.kind == "typeddict" and edit.appends:
        lines += [f"    return {{**state, {new}: [*state.get({old}, []), *state.get({new}, [])]}}"]
    elif edit.appends:
        lines += [f"    return [*(state.{edit.old} or []), *(state.{edit.new} or [])]"]
    else:
        if edit.kind == "typeddict":
            # Code on the other side of a rollback clears the name that this side writes.
            lacks_new = f"state.get({new}) is None" if edit.strict else f"{new} not in state"
            only_old = f"{old} in state and {lacks_new}"
            carried, current = f"{{**state, {new}: state[{old}]}}", "state"
            differ = f"state.get({old}) is not None and state.get({old}) != state.get({new})"
        else:
            carried, current = f"state.{edit.old}", f"state.{edit.new}"
            unset = f"{new} not in state.model_fields_set"
            unset = f"({current} is None or {unset})" if edit.strict else unset
            only_old = f"{carried} is not None and "
            only_old += unset if edit.kind == "pydantic" else f"{current} is None"
            differ = f"{carried} is not None and {carried} != {current}"
        lines += [f"    if {only_old}:", f"        return {carried}"]
        if edit.strict:
            lines += [
                f"    if {differ}:",
                f"        raise ValueError({document.literal(conflict)})",
            ]
        lines += [f"    return {current}"]
    return "\n".join(lines)
