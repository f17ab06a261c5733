"""Following imports within the project, and adding them."""

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes.editor import syntax
from lgcompat.fixes.editor.document import Document
from lgcompat.fixes.editor.workspace import SideSources, Workspace
from lgcompat_rules.model.finding import quoted


def origin(side: SideSources, document: Document, alias: cst.ImportAlias) -> tuple[str | None, str]:
    """The project's file that an import reads, and the name that it takes; "" for the module."""
    statement, name = document.parent(alias), alias.evaluated_name
    if not isinstance(statement, cst.ImportFrom):
        return side.module(document.path, name), ""
    module = document.code(statement.module) if statement.module else ""
    level = len(statement.relative)
    if inner := side.module(document.path, f"{module}.{name}".lstrip("."), level):
        return inner, ""
    return side.module(document.path, module, level), name


def reaches(side: SideSources, start: str, goal: str) -> bool:
    """Whether importing one file imports another."""
    seen, waiting = {start}, [start]
    while waiting:
        document = side.open(waiting.pop())
        for alias in document.all(cst.ImportAlias):
            path, _ = origin(side, document, alias)
            if path and path not in seen and not document.enclosing(alias, cst.FunctionDef):
                seen.add(path)
                waiting.append(path)
    return goal in seen


def require(work: Workspace, document: Document, module: str, name: str) -> None:
    """Makes a library's name available throughout a file."""
    by = syntax.binding(document, name, document.tree)
    if by is None and (document.path, name) not in work.provided:
        work.provided.add((document.path, name))
        add_import(document, module, name)
    elif by is not None:
        statement = document.parent(by)
        source = statement.module if isinstance(statement, cst.ImportFrom) else None
        if not source or not document.code(source).startswith(module):
            raise Refusal(f"{quoted(name)} already means something else in {quoted(document.path)}")


def add_import(document: Document, module: str, name: str) -> None:
    """`from module import name`, or `import name` without a module."""
    opening = []
    for line in document.tree.body:
        first = line.body[0] if isinstance(line, cst.SimpleStatementLine) else None
        docstring = isinstance(first, cst.Expr) and isinstance(first.value, cst.SimpleString)
        if not docstring and not isinstance(first, cst.Import | cst.ImportFrom):
            break
        if isinstance(first, cst.ImportFrom) and _extended(document, first, module, name):
            return
        opening.append(line)
    code = f"from {module} import {name}" if module else f"import {name}"
    if opening:
        document.add_after(opening[-1], code)
    elif document.tree.body:
        document.insert(document.start(document.tree.body[0]), f"{code}\n")
    else:
        document.append(code, 0)


def _extended(document: Document, statement: cst.ImportFrom, module: str, name: str) -> bool:
    written = document.code(statement.module) if statement.module else ""
    if "." * len(statement.relative) + written != module:
        return False
    if isinstance(statement.names, cst.ImportStar):
        return False
    margin = document.margin(document.start(statement.names[0]))
    between = f",\n{margin}" if margin.isspace() else ", "
    if later := next((a for a in statement.names if a.evaluated_name > name), None):
        document.insert(document.start(later), name + between)
    else:
        last = statement.names[-1]
        document.insert(document.end(last.asname or last.name), between + name)
    return True
