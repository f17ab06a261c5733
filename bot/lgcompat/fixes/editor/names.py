"""Pins the name that LangGraph stores, where it would otherwise take it from the code."""

from collections.abc import Collection

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.editor import builders, syntax
from lgcompat.fixes.editor.document import Document, Node
from lgcompat.fixes.editor.workspace import SideSources, Workspace, unfamiliar
from lgcompat_rules.model.finding import quoted

_WHY = "# Threads are stored under this name."
_HOOKS = ("before_agent", "before_model", "after_model", "after_agent")


def pin_node(work: Workspace, edit: edits.PinNode) -> None:
    document = work.head.open(edit.place.path)
    name = document.literal(edit.old)
    uses = [
        item
        for call in builders.calls_at(document, edit.place.line, builders.ADDING, edit.new)
        for item in (document.all(cst.Element, call) or call.args[:1])
        if syntax.last_name(item.value) == edit.new
    ]
    if len(uses) != 1 or isinstance(document.parent(uses[0]), cst.Tuple):
        raise unfamiliar(edit.place)
    pair = f"{name}, {document.code(uses[0].value)}"
    document.replace(uses[0].value, pair if isinstance(uses[0], cst.Arg) else f"({pair})")
    if any(_strings(old, edit.new) for old in work.base.mentioning(edit.files, edit.new)):
        raise Refusal(f"{quoted(edit.new)} already stood for something else")
    for other in work.head.mentioning(edit.files, edit.new):
        for text in _strings(other, edit.new):
            other.replace(text, text.value.replace(edit.new, edit.old))


def _strings(document: Document, value: str) -> list[cst.SimpleString]:
    found = (text for text in document.all(cst.SimpleString) if syntax.text_of(text) == value)
    return [t for t in found if "__all__" not in document.code(document.statements(t)[0])]


def pin_task(work: Workspace, edit: edits.PinTask) -> None:
    for document in work.head.mentioning(edit.files, edit.new):
        for call in document.all(cst.Call):
            wraps = [syntax.last_name(arg.value) for arg in call.args[:1]] == [edit.new]
            if syntax.last_name(call) == "task" and wraps:
                syntax.add_argument(document, call, f"name={document.literal(edit.old)}")
                return
    document, function = _definition(work.head, edit.files, edit.new, cst.FunctionDef)
    _name_by_decorator(document, function, ("task",), edit.old)


def pin_middleware(work: Workspace, edit: edits.PinMiddleware) -> None:
    document, found = _definition(work.head, edit.files, edit.new, cst.FunctionDef, cst.ClassDef)
    if isinstance(found, cst.FunctionDef):
        _name_by_decorator(document, found, _HOOKS, edit.old)
    elif isinstance(found, cst.ClassDef) and "name" not in syntax.members(found):
        syntax.add_member(document, found, f"{_WHY}\nname = {document.literal(edit.old)}")
    else:
        raise Refusal("its name is set by hand, and only you can say why")


def _name_by_decorator(
    document: Document, function: cst.FunctionDef, kinds: Collection[str], name: str
) -> None:
    option = f"name={document.literal(name)}"
    for decorator in (found.decorator for found in function.decorators):
        if syntax.last_name(decorator) not in kinds:
            continue
        if not isinstance(decorator, cst.Call):
            document.insert(document.end(decorator), f"({option})")
            return
        if not syntax.argument(decorator, None, "name"):
            syntax.add_argument(document, decorator, option)
            return
    raise Refusal(f"the decorator of {quoted(function.name.value)} cannot be given a name")


def pin_entrypoint(work: Workspace, edit: edits.PinEntrypoint) -> None:
    document, function = _definition(work.head, [edit.place.path], edit.new, cst.FunctionDef)
    if syntax.binding(document, edit.old, function):
        raise Refusal(f"{quoted(edit.old)} now means something else in {quoted(document.path)}")
    document.replace(function.name, edit.old)
    why = f"# Threads are stored under the function's own name, {edit.old}."
    gap = 1 if document.indent(function) else 2
    document.add_after(function, f"{why}\n{edit.new} = {edit.old}", gap)


def spell_by_value(work: Workspace, edit: edits.SpellByValue) -> None:
    document, enum = _definition(work.head, edit.files, edit.enum, cst.ClassDef)
    why = "# LangGraph stores a node under this text."
    syntax.add_member(
        document, enum, f"def __str__(self) -> str:\n    {why}\n    return self.value", 1
    )


def _definition(
    head: SideSources, files: Collection[str], name: str, *kinds: type[Node]
) -> tuple[Document, Node]:
    found = [
        (document, node)
        for document in head.mentioning(files, name)
        for kind in kinds
        for node in document.all(kind)
        if syntax.last_name(getattr(node, "name", None)) == name
    ]
    if len(found) != 1:
        raise Refusal(f"{quoted(name)} is not defined exactly once in the graph's own code")
    return found[0]
