"""From an expression to its value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst

from lgcompat.reader.python import (
    calls,
    containers,
    names,
    operators,
    strings,
    subscripts,
    unknowns,
)
from lgcompat.reader.python.guards import ALWAYS, NEVER
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import literal
from lgcompat.reader.python.values import (
    FALSE,
    MISSING,
    NONE,
    TRUE,
    Call,
    Const,
    Element,
    Seq,
    Table,
    Unknown,
    Value,
    either,
)

_KEYWORDS = {"None": NONE, "True": TRUE, "False": FALSE}
_KINDS: dict[type, Any] = {
    cst.List: "list",
    cst.Tuple: "tuple",
    cst.Set: "set",
    cst.ListComp: "list",
    cst.SetComp: "set",
    cst.GeneratorExp: "generator",
}


def evaluate(py: Interpreter, node: cst.BaseExpression, scope: Scope) -> Value:
    return _EVALUATORS.get(type(node), _opaque)(py, node, scope)


def _opaque(py: Interpreter, node: cst.CSTNode, scope: Scope) -> Value:
    site = Site(node, scope)
    return Unknown((site,), site)


def _name(py: Interpreter, node: cst.Name, scope: Scope) -> Value:
    value = _KEYWORDS.get(node.value) or names.lookup(py, node.value, scope)
    return Unknown(("undefined", node.value), Site(node, scope)) if value is MISSING else value


def _literal(py: Interpreter, node: cst.SimpleString, scope: Scope) -> Value:
    value = literal(node)
    return _opaque(py, node, scope) if value is None else Const(value)


def _concatenated(py: Interpreter, node: cst.ConcatenatedString, scope: Scope) -> Value:
    pieces = [evaluate(py, node.left, scope), evaluate(py, node.right, scope)]
    return operators.binary(py, cst.Add, *pieces, site=Site(node, scope))


def _attribute(py: Interpreter, node: cst.Attribute, scope: Scope) -> Value:
    return py.attribute(evaluate(py, node.value, scope), node.attr.value, Site(node, scope))


def _subscript(py: Interpreter, node: cst.Subscript, scope: Scope) -> Value:
    value, site = evaluate(py, node.value, scope), Site(node, scope)
    only = node.slice[0].slice
    if isinstance(only, cst.Slice):
        bounds = [
            evaluate(py, n, scope) if n else NONE for n in (only.lower, only.upper, only.step)
        ]
        return subscripts.sliced(py, value, bounds, site)
    return py.subscript(value, index(py, node, scope), site)


def index(py: Interpreter, node: cst.Subscript, scope: Scope) -> Value:
    """What stands between the brackets."""
    found: list[Element] = []
    for element in node.slice:
        if not isinstance(element.slice, cst.Index):
            return _opaque(py, node, scope)
        value = evaluate(py, element.slice.value, scope)
        if len(node.slice) == 1 and not element.slice.star:
            return value
        found += py.items(value, Site(node, scope)) if element.slice.star else [Element(value)]
    return Seq("tuple", found, born=py.path)


def _call(py: Interpreter, node: cst.Call, scope: Scope) -> Value:
    site = Site(node, scope)
    if isinstance(node.func, cst.Attribute) and node.func.attr.value in py.urgent_methods:
        receiver = py.force(evaluate(py, node.func.value, scope))
        function = py.attribute(receiver, node.func.attr.value, Site(node.func, scope))
    else:
        function = evaluate(py, node.func, scope)
    return py.call(function, arguments(py, node.args, site))


def arguments(py: Interpreter, args: Sequence[cst.Arg], site: Site) -> Call:
    call = Call([], {}, site)
    unplaced: list[object] = []
    for arg in args:
        value = evaluate(py, arg.value, site.scope)
        if arg.keyword:
            call.kwargs[arg.keyword.value] = value
        elif arg.star == "**":
            for key, item in py.entries(value, site):
                if (name := py.text(key)) is None:
                    unplaced += (key, item.value)
                else:
                    call.kwargs[name] = either(
                        item.when, item.value, call.kwargs.get(name, MISSING)
                    )
        else:
            for item in py.items(value, site) if arg.star else [Element(value)]:
                if unplaced or item.many or item.when is not ALWAYS:
                    unplaced += (item.value, item.when)
                else:
                    call.args.append(item.value)
    if unplaced:
        call.rest = Unknown(tuple(unplaced), site)
        unknowns.escape(py, [part for part in unplaced if isinstance(part, Value)], call.rest)
    return call


def _sequence(py: Interpreter, node: cst.List | cst.Tuple | cst.Set, scope: Scope) -> Value:
    found: list[Element] = []
    site = Site(node, scope)
    for element in node.elements:
        value = evaluate(py, element.value, scope)
        found += py.items(value, site) if type(element) is cst.StarredElement else [Element(value)]
    return containers.sequence(py, _KINDS[type(node)], found, site)


def _dict(py: Interpreter, node: cst.Dict, scope: Scope) -> Value:
    table, site = Table(born=py.path), Site(node, scope)
    for element in node.elements:
        if isinstance(element, cst.DictElement):
            key = evaluate(py, element.key, scope)
            containers.put(py, table, key, evaluate(py, element.value, scope), site)
        else:
            containers.update(py, table, evaluate(py, element.value, scope), site)
    return table


def _comprehension(py: Interpreter, node: cst.ListComp | cst.DictComp, scope: Scope) -> Value:
    site, born = Site(node, scope), py.path
    inner = scope.child("comprehension", born)
    table = Table(born=born)
    found: list[Element] = []

    def emit(many: Unknown | None) -> None:
        if isinstance(node, cst.DictComp):
            key = evaluate(py, node.key, inner)
            containers.put(py, table, key, evaluate(py, node.value, inner), site)
            return
        value = evaluate(py, node.elt, inner)
        found.append(Element(value, py.path.given(born)))
        if many:
            found.append(Element(Unknown((many, value), many.site, many.limit), many=True))

    def clause(loop: cst.CompFor | None, where: Scope, many: Unknown | None) -> None:
        if loop is None:
            return emit(many)
        for path, item in containers.turns(py, evaluate(py, loop.iter, where), site):
            with py.under(path):
                py.assign(loop.target, item.value, inner)
                for condition in loop.ifs:
                    py.path &= py.truth(evaluate(py, condition.test, inner))
                    if py.path is NEVER:
                        break
                else:
                    endless = item.value if item.many and isinstance(item.value, Unknown) else many
                    clause(loop.inner_for_in, inner, endless)
        return None

    clause(node.for_in, scope, None)
    if isinstance(node, cst.DictComp):
        return table
    return containers.sequence(py, _KINDS[type(node)], found, site)


def _boolean(py: Interpreter, node: cst.BooleanOperation, scope: Scope) -> Value:
    left = evaluate(py, node.left, scope)
    goes_on = py.truth(left)
    if isinstance(node.operator, cst.Or):
        goes_on = ~goes_on
    if (path := py.path & goes_on) is NEVER:
        return left
    with py.under(path):
        right = evaluate(py, node.right, scope)
    return right if path is py.path else either(goes_on, right, left)


def _conditional(py: Interpreter, node: cst.IfExp, scope: Scope) -> Value:
    test = py.truth(evaluate(py, node.test, scope))
    results = []
    for when, arm in ((test, node.body), (~test, node.orelse)):
        if (path := py.path & when) is not NEVER:
            with py.under(path):
                results.append(Element(evaluate(py, arm, scope), when))
    return py.merge(results)


def _comparison(py: Interpreter, node: cst.Comparison, scope: Scope) -> Value:
    site = Site(node, scope)
    values = [
        evaluate(py, n, scope) for n in (node.left, *(c.comparator for c in node.comparisons))
    ]

    def decide() -> Value:
        holds = ALWAYS
        for target, left, right in zip(node.comparisons, values, values[1:], strict=False):
            holds &= operators.compare(py, type(target.operator), left, right, site)
        return either(holds, TRUE, FALSE)

    return py.later(values, site, decide)


def _binary(py: Interpreter, node: cst.BinaryOperation, scope: Scope) -> Value:
    chain = [node]
    while isinstance(chain[-1].left, cst.BinaryOperation):
        chain.append(chain[-1].left)
    value = evaluate(py, chain[-1].left, scope)
    for link in reversed(chain):
        right = evaluate(py, link.right, scope)
        value = operators.binary(py, type(link.operator), value, right, site=Site(link, scope))
    return value


def _unary(py: Interpreter, node: cst.UnaryOperation, scope: Scope) -> Value:
    value, site = evaluate(py, node.expression, scope), Site(node, scope)
    if isinstance(node.operator, cst.Not):
        return py.later([value], site, lambda: either(py.truth(value), FALSE, TRUE))
    if isinstance(node.operator, cst.Minus):
        return operators.binary(py, cst.Multiply, Const(-1), value, site=site)
    return Unknown((type(node.operator).__name__, value), site)


def _walrus(py: Interpreter, node: cst.NamedExpr, scope: Scope) -> Value:
    value = evaluate(py, node.value, scope)
    while scope.kind == "comprehension" and scope.parent:
        scope = scope.parent
    py.assign(node.target, value, scope)
    return value


def _yield(py: Interpreter, node: cst.Yield, scope: Scope) -> Value:
    site, when = Site(node, scope), py.path.given(scope.born)
    if isinstance(node.value, cst.From):
        found = py.items(evaluate(py, node.value.item, scope), site)
    else:
        found = [Element(evaluate(py, node.value, scope) if node.value else NONE)]
    scope.yields += (item._replace(when=item.when & when) for item in found)
    return Unknown(("sent",), site)


_EVALUATORS: dict[type, Callable[[Interpreter, Any, Scope], Value]] = {
    cst.Name: _name,
    cst.SimpleString: _literal,
    cst.Integer: _literal,
    cst.Float: _literal,
    cst.Ellipsis: lambda py, node, scope: Const(...),
    cst.ConcatenatedString: _concatenated,
    cst.FormattedString: lambda py, node, scope: strings.f_string(py, node, scope),
    cst.Attribute: _attribute,
    cst.Subscript: _subscript,
    cst.Call: _call,
    cst.List: _sequence,
    cst.Tuple: _sequence,
    cst.Set: _sequence,
    cst.Dict: _dict,
    cst.ListComp: _comprehension,
    cst.SetComp: _comprehension,
    cst.DictComp: _comprehension,
    cst.GeneratorExp: _comprehension,
    cst.BooleanOperation: _boolean,
    cst.IfExp: _conditional,
    cst.Comparison: _comparison,
    cst.BinaryOperation: _binary,
    cst.UnaryOperation: _unary,
    cst.NamedExpr: _walrus,
    cst.Lambda: lambda py, node, scope: calls.define(py, node, scope),
    cst.Await: lambda py, node, scope: evaluate(py, node.expression, scope),
    cst.Yield: _yield,
}
