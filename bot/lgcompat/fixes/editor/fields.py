"""Declares a field again, or gives one a default."""

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.editor import syntax
from lgcompat.fixes.editor.document import Document
from lgcompat.fixes.editor.imports import require
from lgcompat.fixes.editor.restoring import provide
from lgcompat.fixes.editor.workspace import SideSources, Workspace, unfamiliar
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place

_WRAPPERS = ("Annotated", "NotRequired", "Required", "ReadOnly")


def keep_field(work: Workspace, edit: edits.KeepField) -> None:
    old, field = _field(work.base, edit.place_in_base, edit.name)
    new = work.head.open(edit.into.path)
    beside = new.at(cst.AnnAssign, edit.into.line)[:1]
    classes = new.at(cst.ClassDef, edit.into.line)
    classes += filter(None, (new.enclosing(found, cst.ClassDef) for found in beside))
    if not classes:
        raise unfamiliar(edit.into)
    annotation = field.annotation.annotation
    provide(work, old, annotation, new, classes[0])
    declared = optional(old, annotation) if edit.widen else old.code(annotation)
    # New threads never set it, so a class that validates must not ask for it.
    default = "" if edit.kind == "typeddict" else " = None"
    if default and edit.keep_default and field.value:
        provide(work, old, field.value, new, classes[0])
        default = f" = {old.code(field.value)}"
    code = f"{edit.mark}\n{edit.name}: {declared}{default}"
    if beside and edit.kind in ("typeddict", "pydantic"):
        new.add_after(new.statements(beside[0])[0], code)
    else:  # the order of a dataclass's fields is that of its arguments
        syntax.add_member(new, classes[0], code)


def give_default(work: Workspace, edit: edits.GiveDefault) -> None:
    document, field = _field(work.head, edit.place, edit.name)
    if edit.widen:
        annotation = field.annotation.annotation
        document.replace(annotation, optional(document, annotation))
    plain = {"": "None", "tuple": "()"}.get(edit.empty)
    option = f"default={plain}" if plain else f"default_factory={edit.empty}"
    if isinstance(field.value, cst.Call):
        if required := syntax.argument(field.value, 0, "default"):
            document.splice(document.start(required), document.end(required.value), option)
        else:
            syntax.add_argument(document, field.value, option)
        return
    if not plain:
        module, maker = (
            ("pydantic", "Field") if edit.kind == "pydantic" else ("dataclasses", "field")
        )
        require(work, document, module, maker)
        plain = f"{maker}({option})"
    document.splice(
        document.end(field.annotation), document.end(field.value or field.annotation), f" = {plain}"
    )


def store_whole(work: Workspace, edit: edits.StoreWhole) -> None:
    document, field = _field(work.head, edit.place, edit.name)
    calls = [c for c in document.all(cst.Call, field) if syntax.last_name(c) == "DeltaChannel"]
    reducer = syntax.argument(calls[0], 0, "reducer") if calls else None
    if reducer is None:
        raise unfamiliar(edit.place)
    named = isinstance(reducer.value, cst.Name | cst.Attribute)
    function = document.code(reducer.value) if named else f"({document.code(reducer.value)})"
    document.replace(calls[0], f"lambda value, update: {function}(value, [update])")


def _field(side: SideSources, place: Place, name: str) -> tuple[Document, cst.AnnAssign]:
    document = side.open(place.path)
    for field in document.at(cst.AnnAssign, place.line):
        if syntax.last_name(field.target) == name:
            return document, field
    raise Refusal(f"{quoted(name)} is not declared as a field of a class in this repository")


def _core(annotation: cst.BaseExpression) -> cst.BaseExpression:
    """The type inside `NotRequired[...]` and its kin."""
    match annotation:
        case cst.Subscript(value, [cst.SubscriptElement(cst.Index(inner)), *_]):
            return _core(inner) if syntax.last_name(value) in _WRAPPERS else annotation
    return annotation


def optional(document: Document, annotation: cst.BaseExpression) -> str:
    """The annotation, with `None` added to its type."""
    core = _core(annotation)
    text = syntax.text_of(core)
    code = document.literal(f"{text} | None") if text else f"{document.code(core)} | None"
    return document.code(annotation.deep_replace(core, cst.parse_expression(code)))
