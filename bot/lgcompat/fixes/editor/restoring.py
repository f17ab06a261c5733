"""Brings back from base the definitions and imports that some of its code needs."""

import posixpath

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes.editor import syntax
from lgcompat.fixes.editor.document import Document, Statement
from lgcompat.fixes.editor.imports import add_import, origin
from lgcompat.fixes.editor.workspace import SideSources, Workspace
from lgcompat.reader.python.syntax import fingerprint
from lgcompat_rules.model.finding import quoted


def provide(
    work: Workspace, old: Document, code: cst.CSTNode, new: Document, at: cst.CSTNode
) -> None:
    """Makes `code`, from base's file `old`, valid at `at` in head's file `new`."""
    for name in syntax.variables(old, code):
        if by := syntax.binding(old, name.value, name):
            _provide_name(work, old, name.value, by, new, at)
            attribute = old.parent(name)
            if isinstance(attribute, cst.Attribute):
                _provide_attribute(work, old, by, attribute.attr.value, new, at)
    for alias in old.all(cst.ImportAlias, code):
        _provide_import(work, old, alias)
    if isinstance(code, cst.FunctionDef) and code.params.params:
        own = code.params.params[0]
        for attribute in old.all(cst.Attribute, code):
            if old.code(attribute.value) == own.name.value:
                _provide_attribute(work, old, own, attribute.attr.value, new, at)


def provide_old_version(
    work: Workspace, old: Document, action: cst.BaseExpression, new: Document, at: Statement
) -> str:
    """Copies a function that head has rewritten, and returns the copy's name. Else ""."""
    before, after = (
        _function(side, document, action, where)
        for side, document, where in ((work.base, old, action), (work.head, new, at))
    )
    if before is None or after is None or fingerprint(before[1]) == fingerprint(after[1]):
        return ""
    home, function = before
    name, limit = f"{function.name.value}_legacy", new.statements(at)[-1]
    if syntax.binding(new, name, at):
        raise Refusal(f"the name {quoted(name)} is taken in {quoted(new.path)}")
    provide(work, home, function, new, limit)
    copy = snippet(home, function.with_changes(name=cst.Name(name)))
    new.add_before(_old_position(home, function, new, limit) or limit, copy, 2)
    return name


def _function(
    side: SideSources, document: Document, use: cst.BaseExpression, at: cst.CSTNode
) -> tuple[Document, cst.FunctionDef] | None:
    """The top-level function that `name` or `module.name` stands for."""
    first = use.value if isinstance(use, cst.Attribute) else use
    by = syntax.binding(document, first.value, at) if isinstance(first, cst.Name) else None
    path, name = origin(side, document, by) if isinstance(by, cst.ImportAlias) else (None, "")
    if path and (not name or first is use):
        document = side.open(path)
        by = syntax.binding(document, name or syntax.last_name(use), document.tree)
    elif first is not use:
        return None
    at_top = isinstance(by, cst.FunctionDef) and document.parent(by) is document.tree
    return (document, by) if at_top and isinstance(by, cst.FunctionDef) else None


def provide_export(work: Workspace, path: str, name: str = "") -> None:
    """Makes a file of base, and one of its names, importable again."""
    if not work.head.has(path):
        _restore_file(work, path)
    elif name and work.base.has(path):
        old, new = work.base.open(path), work.head.open(path)
        if by := syntax.binding(old, name, old.tree):
            _provide_name(work, old, name, by, new, new.tree)


def _restore_file(work: Workspace, path: str) -> None:
    if path in work.written:
        return
    work.written[path] = work.base.content(path)
    old = work.base.open(path)
    for alias in old.all(cst.ImportAlias):
        _provide_import(work, old, alias)
    if work.base.has(package := posixpath.join(posixpath.dirname(path), "__init__.py")):
        provide_export(work, package)


def _provide_import(work: Workspace, old: Document, alias: cst.ImportAlias) -> None:
    path, name = origin(work.base, old, alias)
    if path:
        provide_export(work, path, name)


def _provide_name(
    work: Workspace, old: Document, name: str, by: cst.CSTNode, new: Document, at: cst.CSTNode
) -> None:
    if (new.path, name) in work.provided or syntax.binding(new, name, at):
        return
    work.provided.add((new.path, name))
    statement = old.statements(by)[0]
    if isinstance(by, cst.ImportAlias):
        _provide_import(work, old, by)
        _restore_import(old, by, new)
        return
    scope = syntax.scope_of(old, by)
    plain = isinstance(statement, cst.SimpleStatementLine) or statement is by
    unconditional = scope in (old.parent(statement), old.parent(old.parent(statement) or scope))
    is_global = isinstance(scope, cst.Module)
    around = new.statements(at)
    local = [s for s in around if isinstance(new.parent(new.parent(s) or s), cst.FunctionDef)]
    if not (plain and unconditional and (is_global or local)) or _is_altered(old, name, statement):
        raise Refusal(f"the old code needs {quoted(name)}, which cannot be brought back")
    limit = (around[-1] if around else None) if is_global else local[0]
    provide(work, old, statement, new, limit or new.tree)
    gap = 1 + is_global if isinstance(statement, syntax.Definition) else 0
    if anchor := _old_position(old, statement, new, limit):
        new.add_before(anchor, snippet(old, statement), gap or int(is_global))
    else:
        new.append(snippet(old, statement), 2)


def _is_altered(old: Document, name: str, statement: Statement) -> bool:
    """Whether later statements go on building it, as they do a subgraph or a table."""
    lines = (s for s in old.siblings(statement) if not isinstance(s, syntax.Definition))
    for line in (line for line in lines if line is not statement):
        for use in (n for n in old.all(cst.Name, line) if n.value == name):
            outer = old.parent(use)
            changing = isinstance(outer, cst.AssignTarget | cst.AugAssign)
            if isinstance(outer, cst.Attribute | cst.Subscript) and outer.value is use:
                rest = (n for n in old.lineage(outer) if not isinstance(n, cst.BaseExpression))
                changing = isinstance(next(rest), cst.Expr | cst.AssignTarget)
            if changing:
                return True
    return False


def _old_position(
    old: Document, statement: Statement, new: Document, limit: Statement | None
) -> Statement | None:
    """The first of the statements after it that head still has, but no later than its use."""
    later = [s for s in old.siblings(statement) if old.start(s) > old.start(statement)]
    theirs = new.siblings(limit) if limit else new.tree.body
    early = {_title(new, s): s for s in theirs if not limit or new.start(s) <= new.start(limit)}
    return next((early[title] for s in later if (title := _title(old, s)) in early), limit)


def _title(document: Document, statement: Statement) -> str:
    if isinstance(statement, syntax.Definition):
        return statement.name.value
    return document.code(statement.with_changes(leading_lines=()))


def snippet(document: Document, statement: Statement) -> str:
    """With the comments that stand directly above it."""
    lines = list(statement.leading_lines)
    blank = max((n for n, line in enumerate(lines) if not line.comment), default=-1)
    return document.code(statement.with_changes(leading_lines=lines[blank + 1 :])).rstrip("\n")


def _restore_import(old: Document, alias: cst.ImportAlias, new: Document) -> None:
    statement = old.parent(alias)
    spelt = old.code(alias.with_changes(comma=cst.MaybeSentinel.DEFAULT))
    if not isinstance(statement, cst.ImportFrom):
        add_import(new, "", spelt)
        return
    if statement.relative and posixpath.dirname(old.path) != posixpath.dirname(new.path):
        raise Refusal(f"the old code imports {quoted(spelt)} from beside a file that has moved")
    module = old.code(statement.module) if statement.module else ""
    add_import(new, "." * len(statement.relative) + module, spelt)


def _provide_attribute(
    work: Workspace, old: Document, by: cst.CSTNode, name: str, new: Document, at: cst.CSTNode
) -> None:
    """For `nodes.review`, where `nodes` is one of the project's modules, and for `self.review`."""
    if isinstance(by, cst.ImportAlias):
        path, imported = origin(work.base, old, by)
        if path and not imported:
            provide_export(work, path, name)
        return
    before, after = old.enclosing(by, cst.ClassDef), new.enclosing(at, cst.ClassDef)
    if not (isinstance(by, cst.Param) and by.name.value in ("self", "cls") and before and after):
        return
    if name in _attributes(new, after) or name not in _attributes(old, before):
        return
    method = syntax.members(before).get(name)
    if not isinstance(method, cst.FunctionDef):
        raise Refusal(f"the old code needs {quoted(f'self.{name}')}, which cannot be brought back")
    if (new.path, f".{name}") not in work.provided:
        work.provided.add((new.path, f".{name}"))
        provide(work, old, method, new, at)
        syntax.add_member(new, after, snippet(old, method), gap=1)


def _attributes(document: Document, cls: cst.ClassDef) -> set[str]:
    assigned = (
        attribute.attr.value
        for attribute in document.all(cst.Attribute, cls)
        if getattr(document.parent(attribute), "target", None) is attribute
    )
    return {*syntax.members(cls), *assigned}
