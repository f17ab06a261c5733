"""Expressions. Whatever acts becomes a step, in Python's order, and the rest is a term."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import libcst as cst

from lgcompat.reader.bodies import fixed, names
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.refs import NOTHING, Args, Ref, holding, listed, negated, one_of
from lgcompat.reader.memory import remembered
from lgcompat.reader.python import values as v
from lgcompat.reader.python.outline import target_names
from lgcompat.reader.python.syntax import literal
from lgcompat_rules.model.body import Branch, Constant, Item, Loop, Op, Opaque, OpName, Step, Term

# fmt: off
_OPERATORS: Mapping[str, OpName] = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "//",
    "Modulo": "%", "BitOr": "|", "Equal": "==", "NotEqual": "!=", "LessThan": "<",
    "LessThanEqual": "<=", "GreaterThan": ">", "GreaterThanEqual": ">=", "In": "in", "Is": "is",
}
# fmt: on
_NEGATED: Mapping[str, OpName] = {"NotIn": "in", "IsNot": "is"}


def lower(cx: Lowering, node: cst.BaseExpression) -> Ref:
    match node:
        case cst.Name():
            return names.read(cx, node.value)
        case cst.SimpleString() | cst.Integer() | cst.Float():
            return Ref(value=v.Const(literal(node)))
        case cst.Attribute():
            of = lower(cx, node.value)
            cx.site = cx.at(node)
            return names.attribute(cx, of, node.attr.value)
        case cst.Subscript():
            return _subscript(cx, node)
        case cst.Call():
            return cx.lower_call(node)
        case cst.Await():
            return lower(cx, node.expression)
        case cst.FormattedString() | cst.ConcatenatedString():
            return formatted([r.term for r in _in_order(cx, _text_parts(cx, node))])
        case cst.List() | cst.Tuple() | cst.Set():
            return _sequence(cx, node.elements)
        case cst.Dict():
            return _dict(cx, node)
        case cst.ListComp() | cst.SetComp() | cst.GeneratorExp() | cst.DictComp():
            return _comprehension(cx, node)
        case cst.BooleanOperation():
            name: OpName = "and" if isinstance(node.operator, cst.And) else "or"
            return short_circuit(cx, name, value(cx, node.left), partial(value, cx, node.right))
        case cst.Comparison():
            return _comparison(cx, value(cx, node.left), node.comparisons)
        case cst.BinaryOperation():
            return operation(node.operator, *operands(cx, [node.left, node.right]))
        case cst.UnaryOperation():
            return _unary(node.operator, value(cx, node.expression).term)
        case cst.IfExp():
            return _conditional(cx, node)
        case cst.NamedExpr():
            result = cx.keep(lower(cx, node.value))
            cx.store(node.target, result)
            return result
        case cst.Yield():
            return _yield(cx, node)
        case cst.Lambda() | cst.Ellipsis() | cst.Imaginary():
            return Ref(value=cx.py.evaluate(node, cx.frame.scope))
    return cx.unfollowed([v.Unknown((cx.at(node),))], Args())


def value(cx: Lowering, node: cst.BaseExpression) -> Ref:
    """Like `lower`, but always with a term."""
    return cx.dynamic(lower(cx, node))


def operands(cx: Lowering, nodes: Sequence[cst.BaseExpression]) -> list[Ref]:
    return _in_order(cx, [partial(lower, cx, node) for node in nodes])


def _in_order(cx: Lowering, parts: Sequence[Callable[[], Ref]]) -> list[Ref]:
    return [cx.dynamic(ref) for ref in cx.in_order(parts)]


def operation(operator: cst.CSTNode, left: Ref, right: Ref) -> Ref:
    kind = type(operator).__name__.removesuffix("Assign")
    terms = (left.term, right.term)
    if kind in _NEGATED:
        return Ref(negated(Op(_NEGATED[kind], terms)))
    term = Op(_OPERATORS[kind], terms) if kind in _OPERATORS else Opaque(kind, terms)
    if isinstance(operator, cst.BaseCompOp):
        return Ref(term)
    result = one_of(term, [left, right])
    # `prompt | function | model` is a chain that will call its parts.
    return replace(result, objects=(v.Unknown(result.objects),)) if result.objects else result


def short_circuit(cx: Lowering, name: OpName, left: Ref, lower_right: Callable[[], Ref]) -> Ref:
    with cx.block() as steps:
        right = lower_right()
    if not steps:
        return one_of(Op(name, (left.term, right.term)), [left, right])
    result = cx.fresh()
    cx.assign(result, left)
    with cx.block() as rest:
        merged = cx.assign(result, right)
    cx.emit(Branch(result if name == "and" else negated(result), (*steps, *rest)))
    return merged


def _comparison(cx: Lowering, left: Ref, targets: Sequence[cst.ComparisonTarget]) -> Ref:
    first, *rest = targets
    left, right = _in_order(cx, [lambda: left, partial(lower, cx, first.comparator)])
    by_identity = isinstance(first.operator, cst.Is | cst.IsNot)
    compared = (as_compared(cx, *pair, by_identity) for pair in ((left, right), (right, left)))
    result = operation(first.operator, *compared)
    if not rest:
        return result
    return short_circuit(cx, "and", result, lambda: _comparison(cx, right, rest))


def as_compared(cx: Lowering, data: Ref, other: Ref, by_identity: bool = False) -> Ref:
    """A member lowers to its value, but that value, if it is what was stored, is no member."""
    if not other.members or data.members or isinstance(data.term, Constant):
        return data
    known = cx.reader.types.describe(other.members)
    if known.scalar and not by_identity:
        return data
    return replace(data, term=Opaque("member", (data.term, Constant(known.ref))))


def _unary(operator: cst.BaseUnaryOp, operand: Term) -> Ref:
    match operator, operand:
        case cst.Not(), _:
            return Ref(negated(operand))
        case cst.Minus(), Constant(int() | float() as number):
            return Ref(value=v.Const(-number))
    return Ref(Opaque(type(operator).__name__, (operand,)))


def _conditional(cx: Lowering, node: cst.IfExp) -> Ref:
    test = value(cx, node.test).term
    with cx.block() as then:
        yes = value(cx, node.body)
    with cx.block() as otherwise:
        no = value(cx, node.orelse)
    if not then and not otherwise:
        return one_of(Op("if", (test, yes.term, no.term)), [yes, no])

    def arm(steps: Sequence[Step], result: Ref) -> Ref:
        cx.steps += steps
        return result

    return cx.choose([(test, partial(arm, then, yes)), (test, partial(arm, otherwise, no))])


def _subscript(cx: Lowering, node: cst.Subscript) -> Ref:
    of, key = subscript_parts(cx, node)
    cx.site = cx.at(node)
    if isinstance(node.slice[0].slice, cst.Slice):
        if known := fixed.sliced(cx, of, key.term):
            return known
        of, bounds = cx.dynamic(of), key.term
        sliced = Opaque("slice", (of.term, *(bounds.args if isinstance(bounds, Op) else (bounds,))))
        return one_of(sliced, [of])
    return item(cx, of, key)


def subscript_parts(cx: Lowering, node: cst.Subscript) -> list[Ref]:
    def index(element: cst.BaseSlice) -> Ref:
        if isinstance(element, cst.Index):
            return lower(cx, element.value)
        assert isinstance(element, cst.Slice)
        bounds = (element.lower, element.upper, element.step)
        refs = operands(cx, [bound or cst.Name("None") for bound in bounds])
        return Ref(listed(*(ref.term for ref in refs)))

    def key() -> Ref:
        refs = cx.in_order([partial(index, element.slice) for element in node.slice])
        return refs[0] if len(refs) == 1 else Ref(listed(*map(cx.term, refs)))

    return cx.in_order([partial(lower, cx, node.value), key])


def item(cx: Lowering, of: Ref, key: Ref) -> Ref:
    index = cx.term(key)
    constant = index.value if isinstance(index, Constant) else None
    if of.packed and isinstance(constant, int) and (packed := of.packed.get(constant)):
        return packed
    if of.value is not None:
        whole = cx.py.force(of.value)
        if isinstance(whole, v.ClassValue | v.External) and whole != v.External("os.environ"):
            if key.value is None:
                return Ref(Opaque("subscript", (cx.term(of), index)))
            return Ref(value=cx.py.subscript(whole, key.value, cx.site))
        is_table = isinstance(whole, v.Seq | v.Table) and not cx.reach.changes_later(whole)
        if is_table and key.value is not None:
            found = cx.py.force(cx.py.subscript(whole, key.value, cx.site))
            if isinstance(found, v.Seq | v.Table):  # as a term, which a local can change in place
                return cx.constants.fold(found)
            if found is not v.MISSING and not isinstance(found, v.Unknown):
                return Ref(value=found)
        of = cx.dynamic(of)
        index = as_compared(cx, cx.dynamic(key), of).term
    return of.part(Item(of.term, index, cx.place)).typed(names.field_hint(cx, of, constant))


def _text_parts(cx: Lowering, node: cst.CSTNode, quotes: str = "") -> list[Callable[[], Ref]]:
    match node:
        case cst.ConcatenatedString():
            return _text_parts(cx, node.left) + _text_parts(cx, node.right)
        case cst.FormattedString():
            quotes = node.prefix.replace("f", "") + node.end
            return [part for piece in node.parts for part in _text_parts(cx, piece, quotes)]
        case cst.FormattedStringText():
            return [lambda: Ref(Constant(_decoded((node, quotes))))]
        case cst.FormattedStringExpression():
            return [partial(_placeholder, cx, node, quotes)]
    assert isinstance(node, cst.BaseExpression)
    return [partial(lower, cx, node)]


@remembered
def _decoded(text: tuple[cst.FormattedStringText, str]) -> str:
    """A plain string with the same quoting decodes the escapes."""
    node, quotes = text
    written = node.value.replace("{{", "{").replace("}}", "}")
    return str(literal(cst.SimpleString(f"{quotes}{written} {quotes.lstrip('r')}")))[:-1]


def _placeholder(cx: Lowering, node: cst.FormattedStringExpression, quotes: str) -> Ref:
    spec = [part for piece in node.format_spec or () for part in _text_parts(cx, piece, quotes)]
    shown, *rest = _in_order(cx, [partial(lower, cx, node.expression), *spec])
    if not rest and not node.equal and node.conversion in (None, "s"):
        return shown
    return Ref(Opaque(f"format!{node.conversion or ''}", (shown.term, *(r.term for r in rest))))


def formatted(parts: Sequence[Term]) -> Ref:
    """Adjacent text is joined, so the way that a string is split over lines makes no difference."""
    joined: list[Term] = []
    for part in parts:
        match joined[-1:], part:
            case [Constant(str() as before)], Constant(str() as text):
                joined[-1] = Constant(before + text)
            case _:
                joined.append(part)
    match joined:
        case []:
            return Ref(value=v.Const(""))
        case [Constant(str() as text)]:
            return Ref(value=v.Const(text))
    return Ref(Op("format", tuple(joined)))


def _sequence(cx: Lowering, elements: Sequence[cst.BaseElement]) -> Ref:
    refs = operands(cx, [element.value for element in elements])
    spread = [isinstance(element, cst.StarredElement) for element in elements]
    if not any(spread):
        members = refs[0].members if refs else None
        held = holding(listed(*(ref.term for ref in refs)), refs)
        return replace(held, members=members) if members else held
    runs = (r.term if star else listed(r.term) for r, star in zip(refs, spread, strict=True))
    return holding(Op("concat", tuple(runs)), refs)


def _dict(cx: Lowering, node: cst.Dict) -> Ref:
    written = [
        (element.key, element.value) if isinstance(element, cst.DictElement) else (element.value,)
        for element in node.elements
    ]
    refs = operands(cx, [part for parts in written for part in parts])
    terms = iter(ref.term for ref in refs)
    if all(len(parts) == 2 for parts in written):
        return holding(Op("dict", tuple(terms)), refs)
    runs = [Op("dict", (next(terms), next(terms))) if p[1:] else next(terms) for p in written]
    return holding(Op("merge", tuple(runs)), refs)


def _comprehension(
    cx: Lowering, node: cst.ListComp | cst.SetComp | cst.GeneratorExp | cst.DictComp
) -> Ref:
    result = cx.fresh()
    is_dict = isinstance(node, cst.DictComp)
    outer = dict(cx.frame.locals)
    own: list[str] = []

    def gather() -> None:
        refs = operands(
            cx, [node.key, node.value] if isinstance(node, cst.DictComp) else [node.elt]
        )
        added = Op("dict" if is_dict else "list", tuple(ref.term for ref in refs))
        cx.assign(result, holding(Op("merge" if is_dict else "concat", (result, added)), refs))

    def loop(clause: cst.CompFor) -> None:
        over = fixed.iterable(cx, lower(cx, clause.iter))
        for name in target_names(clause.target):
            own.append(name)
            cx.frame.locals[name] = Ref(cx.fresh())
        element = cx.fresh()
        with cx.block() as steps:
            cx.store(clause.target, over.part(element))
            passing(clause, clause.ifs)
        cx.emit(Loop(element.name, over.term, tuple(steps), cx.line))

    def passing(clause: cst.CompFor, tests: Sequence[cst.CompIf]) -> None:
        if tests:
            test = value(cx, tests[0].test).term
            with cx.block() as steps:
                passing(clause, tests[1:])
            cx.emit(Branch(test, tuple(steps), (), cx.line))
        elif clause.inner_for_in:
            loop(clause.inner_for_in)
        else:
            gather()

    cx.assign(result, Ref(Op("dict" if is_dict else "list")))
    loop(node.for_in)
    for name in set(own):
        del cx.frame.locals[name]
        if name in outer:
            cx.frame.locals[name] = outer[name]
    gathered = cx.variables[result.name]
    return one_of(Opaque("set", (result,)), [gathered]) if type(node) is cst.SetComp else gathered


def _yield(cx: Lowering, node: cst.Yield) -> Ref:
    gathered = cx.frame.yielded or cx.fresh()
    if isinstance(node.value, cst.From):
        ref = value(cx, node.value.item)
        added = ref.term
    else:
        ref = value(cx, node.value) if node.value else Ref()
        added = listed(ref.term)
    cx.assign(gathered, holding(Op("concat", (gathered, added)), [ref]))
    return Ref(NOTHING)
