"""Statements that branch or loop.

A path that raises builds no graph, so it casts no doubt on the paths that do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import libcst as cst

from lgcompat.reader.limits import MAX_TURNS
from lgcompat.reader.memory import remembered
from lgcompat.reader.python import containers, imports, names, operators
from lgcompat.reader.python.guards import ALWAYS, NEVER, Condition, Guard, ask
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import dotted, walk
from lgcompat.reader.python.values import Unknown, Value


def _left(scope: Scope) -> Guard:
    return scope.returned | scope.broken | scope.continued


def _arm(py: Interpreter, body: cst.CSTNode | None, scope: Scope, path: Guard) -> bool:
    """Runs one arm, and says whether control can come out of its end."""
    py.path = path
    if body and path is not NEVER:
        py.execute(body, scope)
    return py.path is not NEVER


def _rejoin(py: Interpreter, scope: Scope, before: Guard, alive: Iterable[bool]) -> None:
    py.path = before & ~_left(scope) if any(alive) else NEVER


@remembered
def _only_raises(block: cst.CSTNode | None) -> bool:
    if not isinstance(block, cst.IndentedBlock | cst.SimpleStatementSuite) or not block.body:
        return False
    last = block.body[-1]
    last = last.body[-1] if isinstance(last, cst.SimpleStatementLine) else last
    if isinstance(last, cst.Expr) and isinstance(last.value, cst.Call):
        ends = dotted(last.value.func) in ("sys.exit", "exit", "quit", "assert_never")
    else:
        ends = isinstance(last, cst.Raise)
    jumps = (cst.Return, cst.Break, cst.Continue, cst.Yield)
    return ends and not any(type(node) in jumps for node in walk(block, (cst.Raise, cst.Call)))


def _if(py: Interpreter, node: cst.If, scope: Scope) -> None:
    otherwise = node.orelse.body if isinstance(node.orelse, cst.Else) else node.orelse
    before = py.path
    if dotted(node.test).rpartition(".")[2] == "TYPE_CHECKING":
        known = set(scope.names)
        _arm(py, node.body, scope, before)
        scope.typing_only |= scope.names.keys() - known
        hinted = dict(scope.names)
        _arm(py, otherwise, scope, before)
        scope.typing_only -= {k for k, value in hinted.items() if scope.names[k] is not value}
        return
    if _only_raises(node.body) and not any(type(n) is cst.NamedExpr for n in walk(node.test)):
        test = NEVER
    else:
        test = py.truth(py.evaluate(node.test, scope))
        if _only_raises(otherwise) and before & test is not NEVER:
            test = ALWAYS
    alive = [_arm(py, node.body, scope, before & test), _arm(py, otherwise, scope, before & ~test)]
    _rejoin(py, scope, before, alive)


def _loop(
    py: Interpreter, node: cst.For | cst.While, scope: Scope, run: Callable[[Guard], None]
) -> None:
    before, outer = py.path, (scope.broken, scope.continued)
    scope.broken = scope.continued = NEVER
    run(before)
    finished = before & ~(scope.returned | scope.broken)
    scope.broken, scope.continued = outer
    _arm(py, node.orelse.body if node.orelse else None, scope, finished)
    _rejoin(py, scope, before, [True])


def _for(py: Interpreter, node: cst.For, scope: Scope) -> None:
    def run(before: Guard) -> None:
        over = py.evaluate(node.iter, scope)
        for path, item in containers.turns(py, over, Site(node.iter, scope), py.is_related(node)):
            scope.continued = NEVER
            if (path := path & ~_left(scope)) is NEVER:
                continue
            py.path = path
            if item.many and isinstance(item.value, Unknown):
                names.forget(py, node.body, scope, item.value)
            py.assign(node.target, item.value, scope)
            py.execute(node.body, scope)

    _loop(py, node, scope, run)


def _while(py: Interpreter, node: cst.While, scope: Scope) -> None:
    site = Site(node.test, scope)

    def run(before: Guard) -> None:
        limit, start = f"{MAX_TURNS:,} turns of a loop", Condition.count
        for turn in range(MAX_TURNS):
            scope.continued = NEVER
            py.path = going = before & ~_left(scope)
            if going is NEVER:
                return
            test = py.truth(py.evaluate(node.test, scope))
            if going & test is NEVER:
                return
            # A task that runs in the background has no last turn.
            reached = py.exhausted() or ("" if py.is_related(node) else py.tired_since(start))
            if reached or going & test is not before:
                limit = reached
                break
            py.steps += turn > 0
            py.execute(node.body, scope)
        scope.continued = NEVER
        cause = Unknown(("while", Site(node, scope)), site, limit)
        py.path = before & ~_left(scope) & ask(cause)
        if py.path is not NEVER:
            names.forget(py, node.body, scope, cause)
            py.evaluate(node.test, scope)
            py.execute(node.body, scope)

    _loop(py, node, scope, run)


def _break(py: Interpreter, node: cst.Break, scope: Scope) -> None:
    scope.broken |= py.path.given(scope.born)
    py.path = NEVER


def _continue(py: Interpreter, node: cst.Continue, scope: Scope) -> None:
    scope.continued |= py.path.given(scope.born)
    py.path = NEVER


def _try(py: Interpreter, node: cst.Try | cst.TryStar, scope: Scope) -> None:
    before, left = py.path, _left(scope)
    handlers = [handler for handler in node.handlers if not _only_raises(handler.body)]
    works = _completes(py, node, scope) if handlers else ALWAYS
    alive = [_arm(py, node.body, scope, before & works)]
    if not alive[0] and _left(scope) is left:
        works = NEVER
    elif node.orelse:
        alive[0] = _arm(py, node.orelse.body, scope, py.path)
    failed = before & ~works
    for handler in handlers:
        site = Site(handler, scope)
        caught = ALWAYS if handler is handlers[-1] else ask(Unknown(("except",), site))
        if handler.name and failed is not NEVER:
            with py.under(failed & caught):
                py.assign(handler.name.name, Unknown(("error",), site), scope)
        alive.append(_arm(py, handler.body, scope, failed & caught))
        failed &= ~caught
    if node.finalbody:
        _arm(py, node.finalbody.body, scope, before)
    _rejoin(py, scope, before, alive)


def _completes(py: Interpreter, node: cst.Try | cst.TryStar, scope: Scope) -> Guard:
    """When the body of a `try` does not raise. Only failed imports can be told for sure."""
    inside = list(walk(node.body, (cst.FunctionDef, cst.ClassDef, cst.Call)))
    wanted = [n for n in inside if isinstance(n, cst.Import | cst.ImportFrom)]
    outcomes = [imports.succeeds(py, statement, scope) for statement in wanted]
    if False in outcomes:
        return NEVER
    about_imports = all(
        dotted(handler.type) in ("ImportError", "ModuleNotFoundError") for handler in node.handlers
    )
    may_raise = any(type(n) in (cst.Call, cst.Subscript, cst.Raise) for n in inside)
    if wanted and all(outcomes) and (about_imports or not may_raise):
        return ALWAYS
    return ask(Unknown(("try",), Site(node, scope)))


def _match(py: Interpreter, node: cst.Match, scope: Scope) -> None:
    subject = py.evaluate(node.subject, scope)
    before = unmatched = py.path
    cases = [case for case in node.cases if not _only_raises(case.body)]
    exhaustive = _only_raises(node.cases[-1].body)
    alive = []
    for case in cases:
        if unmatched is NEVER:
            break
        py.path = unmatched
        matches = _matches(py, case.pattern, subject, scope)
        if case.guard and (path := unmatched & matches) is not NEVER:
            py.path = path
            matches &= py.truth(py.evaluate(case.guard, scope))
        if exhaustive and case is cases[-1] and unmatched & matches is not NEVER:
            matches = ALWAYS
        alive.append(_arm(py, case.body, scope, unmatched & matches))
        unmatched &= ~matches
    _rejoin(py, scope, before, [*alive, unmatched is not NEVER])


def _matches(py: Interpreter, pattern: cst.MatchPattern, subject: Value, scope: Scope) -> Guard:
    site = Site(pattern, scope)
    if isinstance(pattern, cst.MatchValue | cst.MatchSingleton):
        return operators.compare(py, cst.Equal, subject, py.evaluate(pattern.value, scope), site)
    if isinstance(pattern, cst.MatchOr):
        found = NEVER
        for element in pattern.patterns:
            found |= _matches(py, element.pattern, subject, scope)
        return found
    if isinstance(pattern, cst.MatchAs):
        if pattern.name:
            names.bind(py, pattern.name.value, subject, scope)
        return _matches(py, pattern.pattern, subject, scope) if pattern.pattern else ALWAYS
    for node in walk(pattern):
        captured = node.name if isinstance(node, cst.MatchAs | cst.MatchStar) else None
        if captured := node.rest if isinstance(node, cst.MatchMapping) else captured:
            names.bind(py, captured.value, Unknown((subject, site, captured.value), site), scope)
    return ask(Unknown((subject, site), site))


STATEMENTS: dict[type, Callable[[Interpreter, Any, Scope], None]] = {
    cst.If: _if,
    cst.For: _for,
    cst.While: _while,
    cst.Break: _break,
    cst.Continue: _continue,
    cst.Try: _try,
    cst.TryStar: _try,
    cst.Match: _match,
}
