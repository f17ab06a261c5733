"""Rewrites the project's modules as they are imported, so that they report what they do.

Only the project's own code is slowed, and it works the same in every thread and every Python.
The hooks are those of `watch`, which the code finds under the builtin name below.
"""

import ast
import copy
from collections.abc import Collection, Iterable
from importlib.machinery import SourceFileLoader
from typing import Any

from lgcompat.rehearse.inside import channel

HOOKS = "__lgcompat__"
_COMPARISONS = (ast.Eq, ast.NotEq, ast.In, ast.NotIn, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# These cannot stand on their own, or in the place of a tuple of slices.
_FRAGMENTS = (ast.Starred, ast.Slice, ast.FormattedValue, ast.JoinedStr, ast.Tuple, ast.Lambda)

# By file and line of an `interrupt()`: the keys that its function reads from the answer.
answer_keys: dict[tuple[str, int], list[str]] = {}


def install(watched: Iterable[tuple[str, int]]) -> None:
    lines: dict[str, set[int]] = {}
    for path, line in watched:
        lines.setdefault(path, set()).add(line)
    original = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any, *args: Any, **options: Any) -> Any:
        if str(path).startswith(channel.tree):
            name = str(path).removeprefix(channel.tree)
            rewritten = _Rewriter(name, lines.get(name, ())).visit(ast.parse(data, path))
            data = ast.fix_missing_locations(rewritten)
        return original(loader, data, path, *args, **options)

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]


def _hook(name: str, at: ast.AST, *arguments: Any) -> ast.Call:
    given = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    function = ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load())
    return ast.copy_location(ast.Call(function, given, []), at)


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _bound(function: ast.AST) -> set[str]:
    nodes = list(ast.walk(function))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _note_answer_keys(path: str, function: ast.AST) -> None:
    for node in ast.walk(function):
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(callee) as call) | ast.AnnAssign(
                ast.Name(name), _, ast.Call(callee) as call
            ) if ast.unparse(callee).endswith("interrupt"):
                answer_keys[path, call.lineno] = list(dict.fromkeys(_keys_read(function, name)))
            case ast.Subscript(ast.Call(callee) as call, ast.Constant(str(key))) if ast.unparse(
                callee
            ).endswith("interrupt"):
                answer_keys[path, call.lineno] = [key]


def _keys_read(function: ast.AST, name: str) -> Iterable[str]:
    for node in ast.walk(function):
        match node:
            case ast.Subscript(ast.Name(id), ast.Constant(str(key))) | ast.Call(
                ast.Attribute(ast.Name(id), "get"), [ast.Constant(str(key)), *_]
            ) if id == name:
                yield key


class _Rewriter(ast.NodeTransformer):
    """Changes nothing outside function bodies, where annotations and decorators are."""

    def __init__(self, path: str, watched: Collection[int]) -> None:
        self._path, self._watched = path, watched
        self._locals: set[str] | None = None
        self._statement = 0  # the line on which the current statement starts
        self._watching: list[int] = []  # the lines that stand for the current code, if watched
        self._discarded: ast.AST | None = None

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr) and self._begins_watched_line(node):
            return self._marked(node)
        if not isinstance(node, ast.stmt):
            return super().visit(node)
        outer = self._statement, self._watching
        self._statement = node.lineno
        inside = self._locals is not None and not isinstance(node, ast.Global | ast.Nonlocal)
        self._watching = [node.lineno] if inside and node.lineno in self._watched else []
        marks = [ast.copy_location(ast.Expr(mark), node) for mark in self._marks(node)]
        node = super().visit(node)
        self._statement, self._watching = outer
        return [*marks, node]

    def _begins_watched_line(self, node: ast.expr) -> bool:
        """A later line of a statement that has several."""
        loaded = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        whole = loaded and not isinstance(node, _FRAGMENTS) and self._locals is not None
        return whole and node.lineno in self._watched and node.lineno not in self._watching

    def _marked(self, node: ast.expr) -> ast.expr:
        outer, self._watching = self._watching, [*self._watching, node.lineno]
        mark = _hook("ran", node, self._path, node.lineno)
        marked = ast.copy_location(ast.BoolOp(ast.Or(), [mark, super().visit(node)]), node)
        self._watching = outer
        return marked

    def _marks(self, at: ast.AST) -> list[ast.expr]:
        return [_hook("ran", at, self._path, line) for line in self._watching]

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        outer, self._locals = self._locals, _bound(node)
        _note_answer_keys(self._path, node)
        start = int(ast.get_docstring(node) is not None)
        body = [new for old in node.body[start:] for new in self.visit(old)]
        self._locals = outer
        node.body[start:] = body
        return node

    visit_FunctionDef = visit_AsyncFunctionDef = _function

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        outer, self._locals = self._locals, None
        node.body = [new for old in node.body for new in self.visit(old)]
        self._locals = outer
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        outer = self._locals, self._watching
        self._locals = _bound(node) | (self._locals or set())
        own = {node.lineno, node.body.lineno, self._statement}
        self._watching = sorted(own.intersection(self._watched))
        marks, node.body = self._marks(node), self.visit(node.body)
        if marks:
            node.body = ast.BoolOp(ast.Or(), [*marks, node.body])
        self._locals, self._watching = outer
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.guard = node.guard and self.visit(node.guard)
        node.body = [new for old in node.body for new in self.visit(old)]
        return node

    def visit_Match(self, node: ast.Match) -> ast.AST:
        patterns = (each for case in node.cases for each in ast.walk(case.pattern))
        values = [copy.deepcopy(p.value) for p in patterns if isinstance(p, ast.MatchValue)]
        constants = [value for value in values if isinstance(value, ast.Constant)]
        self.generic_visit(node)
        if self._locals is not None:
            node.subject = _hook("matched", node, node.subject, ast.List([*constants], ast.Load()))
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        self._discarded = node.value.value if isinstance(node.value, ast.Await) else node.value
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        target = node.targets[0]
        shared = not isinstance(target, ast.Name) and self._is_shared(target)
        name = _root(target)
        self.generic_visit(node)
        if shared:
            node.value = _hook("kept", node, node.value, name)
        return node

    def _is_shared(self, node: ast.expr) -> bool:
        """It outlives the function, so that changing it is something that the code does."""
        return self._locals is not None and _root(node) not in {"", *self._locals} - {"self"}

    def visit_Call(self, node: ast.Call) -> ast.AST:
        discarded, shared = node is self._discarded, self._is_shared(node.func)
        self.generic_visit(node)
        if self._locals is None:
            return node
        node.func = _hook("callee", node.func, node.func, discarded, shared)
        return self._seen(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if self._locals is None or node.ops[1:] or not isinstance(node.ops[0], _COMPARISONS):
            return node
        return _hook("compared", node, type(node.ops[0]).__name__, node.left, node.comparators[0])

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        named = self._locals is not None and node.value == "thread_id"
        return _hook("identified", node, node) if named else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        node.values = [v if isinstance(v, ast.Constant) else self.visit(v) for v in node.values]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if self._locals is not None and node.attr == "thread_id":
            node.value = _hook("identified", node, node.value)
        return self._seen(node) if isinstance(node.ctx, ast.Load) else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        computed = isinstance(node.slice, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            return node
        looked_up = computed and self._locals is not None
        return self._seen(_hook("item", node, node.value, node.slice) if looked_up else node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        own = isinstance(node.ctx, ast.Load) and node.id in (self._locals or ())
        return self._seen(node) if own else node

    def _seen(self, node: ast.expr) -> ast.expr:
        for line in self._watching:
            node = _hook("seen", node, node, self._path, line)
        return node
