"""Small questions about syntax: what a call is given, and where a name is bound."""

import libcst as cst
from libcst.metadata import Assignment, ImportAssignment

from lgcompat.fixes.editor.document import Document

Definition = cst.FunctionDef | cst.ClassDef


def last_name(node: cst.CSTNode | None) -> str:
    """`c` for `a.b.c`, and for a call of it."""
    if isinstance(node, cst.Call):
        node = node.func
    if isinstance(node, cst.Attribute):
        node = node.attr
    return node.value if isinstance(node, cst.Name) else ""


def text_of(node: cst.CSTNode | None) -> str | None:
    value = node.evaluated_value if isinstance(node, cst.SimpleString) else None
    return value if isinstance(value, str) else None


def argument(call: cst.Call, position: int | None, *keywords: str) -> cst.Arg | None:
    plain = [arg for arg in call.args if not arg.keyword and not arg.star]
    if position is not None and position < len(plain):
        return plain[position]
    return next((arg for arg in call.args if last_name(arg.keyword) in keywords), None)


def add_argument(document: Document, call: cst.Call, code: str) -> None:
    if not call.args:
        document.insert(document.end(call.whitespace_before_args), code)
        return
    margin = document.margin(document.start(call.args[-1]))
    between = f"\n{margin}" if margin.isspace() else " "
    document.insert(document.end(call.args[-1].value), f",{between}{code}")


def variables(document: Document, node: cst.CSTNode) -> list[cst.Name]:
    """The names that code takes from the scopes around it."""
    names = (name for name in document.all(cst.Name, node) if name in document.reads)
    bound = ((name, binding(document, name.value, name)) for name in names)
    return [name for name, by in bound if by is None or not document.holds(node, by)]


def binding(document: Document, name: str, at: cst.CSTNode) -> cst.CSTNode | None:
    """What binds a name for the code at `at`: a definition, an import, a parameter or a target."""
    found = (
        document.enclosing(by.as_name, cst.ImportAlias)
        if isinstance(by, ImportAssignment)
        else by.node
        for by in document.scope(at)[name]
        if isinstance(by, Assignment)
    )
    return min(filter(None, found), key=document.start, default=None)


def scope_of(document: Document, node: cst.CSTNode) -> cst.CSTNode:
    return getattr(document.scope(node), "node", document.tree)


def is_loop_variable(document: Document, by: cst.CSTNode | None) -> bool:
    loops = (n for n in document.lineage(by) if isinstance(n, cst.For | cst.CompFor)) if by else ()
    return any(by and document.holds(loop.target, by) for loop in loops)


def members(cls: cst.ClassDef) -> dict[str, cst.BaseStatement | cst.BaseSmallStatement]:
    """The statements of a class, by the name that each defines."""
    found: dict[str, cst.BaseStatement | cst.BaseSmallStatement] = {}
    for statement in cls.body.body:
        first = statement.body[0] if isinstance(statement, cst.SimpleStatementLine) else statement
        match first:
            case cst.FunctionDef(name=name) | cst.ClassDef(name=name) | cst.AnnAssign(target=name):
                found[last_name(name)] = statement
            case cst.Assign(targets=[target, *_]):
                found[last_name(target.target)] = statement
    return found


def add_member(document: Document, cls: cst.ClassDef, code: str, gap: int = 0) -> None:
    """At the end of a class, or after its last field when `gap` is 0."""
    if isinstance(cls.body, cst.SimpleStatementSuite):
        indent = document.indent(cls) + document.tree.default_indent
        kept = document.code(cls.body).strip()
        kept = "" if kept in ("pass", "...") else f"{kept}\n" + "\n" * gap
        document.replace(cls.body, "\n" + document.indented(kept + code, indent))
        return
    body = document.siblings(document.statements(cls.body.body[0])[0])
    lines = [line for line in body if isinstance(line, cst.SimpleStatementLine)]
    fields = [line for line in lines if isinstance(line.body[0], cst.AnnAssign)]
    last = fields[-1] if fields and not gap else body[-1]
    if document.code(last).strip() in ("pass", "..."):
        document.replace(last, document.indented(code, document.indent(last)))
    else:
        document.add_after(last, code, gap or int(not fields))
