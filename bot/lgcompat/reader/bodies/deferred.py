"""The code of tools and middleware that only a thread runs, and building a graph does not."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from lgcompat.reader.bodies.runs import is_injected
from lgcompat.reader.bodies.wrapped import WrappedTool
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import lineage
from lgcompat.reader.python.guards import ALWAYS
from lgcompat.reader.python.interpreter import Interpreter, Split
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.syntax import dotted, names_in, walk

_HOOKS = frozenset(
    f"{form}{hook}"
    for form in ("", "a")
    for hook in (
        *("before_agent", "before_model", "after_model", "after_agent"),
        *("wrap_model_call", "wrap_tool_call"),
    )
)


def split(py: Interpreter, value: v.Value) -> Split | None:
    if isinstance(value, WrappedTool) and isinstance(
        function := py.force(value.function), v.Function
    ):
        declared = function.name, *_arguments(function), value.schema
        return Split((*declared, value.name, value.return_direct), value.parts())
    if isinstance(value, v.ClassValue) and isinstance(node := value.site.node, cst.ClassDef):
        return _of_middleware(value, node) if _is_middleware(py, value) else None
    return None


def _arguments(tool: v.Function) -> Iterator[object]:
    """An injected one is no part of the tool's schema, though its type often names the state."""
    for node in walk(tool.node.params, (cst.Param,)):
        if isinstance(node, cst.Param):
            yield node.name.value if is_injected(node) else Site(node, tool.closure)


def _of_middleware(cls: v.ClassValue, node: cst.ClassDef) -> Split:
    """To build an agent, LangChain asks only which hooks there are, and how they may jump."""
    scope = cls.site.scope.child("class", ALWAYS)
    now: list[object] = [cls.name, *cls.bases, *cls.changes]
    now += (Site(each, scope) for each in node.decorators)
    methods: dict[str, list[Site]] = {}
    for line in node.body.body:
        if isinstance(line, cst.FunctionDef) and not _runs_unnamed(line):
            methods.setdefault(line.name.value, []).append(Site(line, scope))
            if line.name.value in _HOOKS:
                now += (line.name.value, *(Site(each, scope) for each in line.decorators))
        elif not _is_text(line):
            now.append(Site(line, scope))
            aliased = names_in(line).intersection(methods)  # as in `handler = _handle`
            now += (site for name in sorted(aliased) for site in methods[name])
    # The hooks call one another, and a middleware that wraps another names them all.
    return Split(now, [cls.site], {name: methods[name] for name in methods if name not in _HOOKS})


def _runs_unnamed(method: cst.FunctionDef) -> bool:
    name = method.name.value
    decorators = {dotted(each.decorator) for each in method.decorators}
    is_plain = name in _HOOKS or decorators <= {"staticmethod", "classmethod", "override"}
    return name.endswith("__") or not is_plain


def _is_middleware(py: Interpreter, cls: v.ClassValue) -> bool:
    return any(
        isinstance(base, v.External) and base.name.endswith("Middleware")
        for base in lineage(py, cls)
    )


def _is_text(line: cst.CSTNode) -> bool:
    match line:
        case cst.SimpleStatementLine(body=[cst.Expr(value=cst.SimpleString())]):
            return True
    return False
