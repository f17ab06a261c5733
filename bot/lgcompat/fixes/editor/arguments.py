"""Has a tool take an argument under its old name too.

An alias would be shorter, but LangChain ignores one on a function's parameter.
"""

from collections.abc import Iterator

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.editor import syntax
from lgcompat.fixes.editor.document import Document
from lgcompat.fixes.editor.fields import optional
from lgcompat.fixes.editor.imports import require
from lgcompat.fixes.editor.workspace import SideSources, Workspace, unfamiliar
from lgcompat_rules.model.finding import quoted

_WHY = "# Calls that are still open use the old name."
_OTHER_REPLIES = ("response_format", "return_direct")

Declaration = cst.Param | cst.AnnAssign


def keep_argument(work: Workspace, edit: edits.KeepArgument) -> None:
    home = work.head.open(edit.place.path)
    fields = home.at(cst.AnnAssign, edit.place.line)
    field = next((f for f in fields if syntax.last_name(f.target) == edit.new), None)
    functions = list(_taking(work.head, edit, edit.new))
    if field:
        _keep_field(work, home, field, edit)
    else:
        own = [f for d, f in functions if d is home and home.line(f) <= edit.place.line]
        functions = [(home, own[-1])] if own and own[-1].decorators else functions
    # A tool that no decorator makes may have one function for sync and one for async.
    if len({function.asynchronous is None for _, function in functions}) != len(functions) > 0:
        raise Refusal(f"several functions take {quoted(edit.new)}, and any could be the tool's")
    if not functions:
        raise unfamiliar(edit.place)
    for document, function in functions:
        _require_same_use(work.base, document, function, edit)
        _keep_parameter(work, document, function, edit, hidden=field is None)


def _taking(
    side: SideSources, edit: edits.KeepArgument, name: str
) -> Iterator[tuple[Document, cst.FunctionDef]]:
    """The functions that take all of the tool's arguments, with `name` for the renamed one."""
    wanted = {name} if name == edit.old else set(edit.arguments)
    for document in side.mentioning(edit.files, name):
        for function in document.all(cst.FunctionDef):
            if wanted <= _parameters(function).keys():
                yield document, function


def _parameters(function: cst.FunctionDef) -> dict[str, cst.Param]:
    return {p.name.value: p for p in (*function.params.params, *function.params.kwonly_params)}


def _require_same_use(
    base: SideSources, document: Document, function: cst.FunctionDef, edit: edits.KeepArgument
) -> None:
    """`amount` may have become `amount_cents`."""
    if _uses(document, function, edit.old):
        raise Refusal(f"{quoted(edit.old)} now means something else in the tool")
    now = _uses(document, function, edit.new)
    earlier = (
        each for each in _taking(base, edit, edit.old) if each[1].name.deep_equals(function.name)
    )
    if not any(_uses(*each, edit.old) == now for each in earlier):
        raise Refusal(
            f"the tool uses {quoted(edit.new)} in another way, so only you can convert it"
        )


def _uses(document: Document, function: cst.FunctionDef, variable: str) -> list[str]:
    """The whole expression around each use, with the variable's name left out."""
    names = [n for n in syntax.variables(document, function.body) if n.value == variable]
    found = []
    for name in names:
        statement = document.statements(name)[0]
        around = (n for n in document.lineage(name) if isinstance(n, cst.BaseExpression))
        whole = [n for n in around if document.holds(statement, n)][-1]
        text, start = document.text[: document.end(whole)], document.start(whole)
        for each in reversed([n for n in names if document.holds(whole, n)]):
            text = text[: document.start(each)] + text[document.end(each) :]
        found.append("".join(text[start:].split()))
    return found


def _keep_field(
    work: Workspace, document: Document, field: cst.AnnAssign, edit: edits.KeepArgument
) -> None:
    cls = document.enclosing(field, cst.ClassDef)
    if cls is None or any(method.decorators for method in document.all(cst.FunctionDef, cls)):
        raise Refusal("its schema has validators, which the old name would go around")
    declared = _declared(work, document, field, edit, hidden=True)
    syntax.add_member(document, cls, f"{_WHY}\n{declared}")
    _make_optional(document, field, edit)


def _keep_parameter(
    work: Workspace,
    document: Document,
    function: cst.FunctionDef,
    edit: edits.KeepArgument,
    hidden: bool,
) -> None:
    parameters = list(_parameters(function).values())
    new, last = _parameters(function)[edit.new], parameters[-1]
    later = function.params.params[parameters.index(new) + 1 :]
    if edit.required and new.default is None and any(each.default is None for each in later):
        if function.params.star_arg != cst.MaybeSentinel.DEFAULT or not function.decorators:
            raise unfamiliar(edit.place)
        document.insert(document.start(new), f"*,{_gap(document, new)}")  # a tool is called by name
    _make_optional(document, new, edit)
    end = document.end(last.default or last.annotation or last.name)
    document.insert(end, f",{_gap(document, last)}{_declared(work, document, new, edit, hidden)}")
    lines = [_WHY, f"if {edit.old} is not None:", f"    {edit.new} = {edit.old}"]
    if edit.required and not edit.allows_none:
        if document.all(cst.Yield, function) or any(w in document.text for w in _OTHER_REPLIES):
            raise Refusal(f"the tool could not tell a model that {quoted(edit.new)} is missing")
        missing = document.literal(f"Error: {edit.new} is required.")
        lines += [f"if {edit.new} is None:", f"    return {missing}"]
    if not isinstance(function.body, cst.IndentedBlock):
        raise unfamiliar(edit.place)
    first = document.statements(function.body.body[0])[0]
    add = document.add_after if function.get_docstring() else document.add_before
    add(first, "\n".join(lines))


def _gap(document: Document, parameter: cst.Param) -> str:
    margin = document.margin(document.start(parameter))
    return f"\n{margin}" if margin.isspace() else " "


def _default(declaration: Declaration) -> cst.BaseExpression | None:
    return declaration.default if isinstance(declaration, cst.Param) else declaration.value


def _none_for(document: Document, default: cst.BaseExpression | None) -> str:
    """`None` as a default, with the limits and the description of a `Field(...)`."""
    if not isinstance(default, cst.Call) or syntax.last_name(default) != "Field":
        return "None"
    given = syntax.argument(default, 0, "default", "default_factory")
    kept = (
        f"{syntax.last_name(arg.keyword)}={document.code(arg.value)}"
        for arg in default.args
        if arg is not given and arg.keyword
    )
    return f"{document.code(default.func)}({', '.join(['default=None', *kept])})"


def _declared(
    work: Workspace, document: Document, like: Declaration, edit: edits.KeepArgument, hidden: bool
) -> str:
    """The old name, with the new one's type and limits."""
    if not (like.annotation or hidden):
        return f"{edit.old}=None"
    annotation = "object"
    if like.annotation:
        written = like.annotation.annotation
        annotation = document.code(written) if edit.allows_none else optional(document, written)
    if hidden:
        require(work, document, "pydantic.json_schema", "SkipJsonSchema")
        annotation = f"SkipJsonSchema[{annotation}]"
    return f"{edit.old}: {annotation} = {_none_for(document, _default(like))}"


def _make_optional(document: Document, new: Declaration, edit: edits.KeepArgument) -> None:
    if not edit.required:
        return
    name = new.name if isinstance(new, cst.Param) else new.target
    default, code = _default(new), f"={_none_for(document, _default(new))}"
    if new.annotation:
        written = new.annotation.annotation
        widened = document.code(written) if edit.allows_none else optional(document, written)
        code = f": {widened} = {code[1:]}"
    document.splice(document.end(name), document.end(default or new.annotation or name), code)
