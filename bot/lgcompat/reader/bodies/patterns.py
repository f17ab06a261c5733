"""`match` statements, as branches."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from lgcompat.reader.bodies import expressions, library, names
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.refs import Ref, negated, one_of
from lgcompat.reader.python import values as v
from lgcompat_rules.model.body import Assign, Attr, Branch, Constant, Item, Op, Opaque, Term

Captures = list[tuple[cst.Name, Ref]]


def lower(cx: Lowering, node: cst.Match) -> None:
    _cases(cx, cx.dynamic(cx.keep(expressions.lower(cx, node.subject))), node.cases)


def _cases(cx: Lowering, subject: Ref, cases: Sequence[cst.MatchCase]) -> None:
    if not cases:
        return
    case = cases[0]
    captures: Captures = []
    test = _all(_tests(cx, case.pattern, subject, captures))
    matched = cx.fresh() if case.guard else None
    with cx.block() as then:
        for name, ref in captures:
            names.bind(cx, name.value, ref)
        if matched and case.guard:
            cx.assign(matched, expressions.lower(cx, case.guard))
    if matched:
        cx.emit(Branch(test, tuple(then), (Assign(matched.name, Constant(False)),)))
        test, then = matched, []
    body = (*then, *cx.suite(case.body))
    with cx.block() as otherwise:
        _cases(cx, subject, cases[1:])
    cx.steps += body if test == Constant(True) else (Branch(test, body, tuple(otherwise), cx.line),)


def _all(tests: Sequence[Term]) -> Term:
    if len(tests) <= 1:
        return tests[0] if tests else Constant(True)
    return Op("and", (tests[0], _all(tests[1:])))


def _tests(cx: Lowering, pattern: cst.CSTNode, subject: Ref, captures: Captures) -> list[Term]:
    term = subject.term
    match pattern:
        case cst.MatchValue():
            wanted = expressions.value(cx, pattern.value)
            return [Op("==", (expressions.as_compared(cx, subject, wanted).term, wanted.term))]
        case cst.MatchSingleton():
            return [Op("is", (term, expressions.value(cx, pattern.value).term))]
        case cst.MatchAs():
            if pattern.name:
                captures.append((pattern.name, subject))
            return _tests(cx, pattern.pattern, subject, captures) if pattern.pattern else []
        case cst.MatchOr():
            return [_alternatives(cx, pattern, subject, captures)]
        case cst.MatchMapping():
            tests: list[Term] = [Op("isinstance", (term, Constant("dict")))]
            for element in pattern.elements:
                key = expressions.value(cx, element.key).term
                tests.append(Op("in", (key, term)))
                tests += _tests(cx, element.pattern, subject.part(Item(term, key)), captures)
            if pattern.rest:
                captures.append((pattern.rest, one_of(Opaque("without", (term,)), [subject])))
            return tests
        case cst.MatchList() | cst.MatchTuple():
            return _sequence(cx, pattern.patterns, subject, captures)
        case cst.MatchClass():
            return _instance(cx, pattern, subject, captures)
    return [Opaque("pattern", (term,))]


def _alternatives(cx: Lowering, pattern: cst.MatchOr, subject: Ref, captures: Captures) -> Term:
    test: Term | None = None
    bound: dict[str, tuple[cst.Name, Ref]] = {}
    for element in pattern.patterns:
        own: Captures = []
        alternative = _all(_tests(cx, element.pattern, subject, own))
        for name, ref in own:
            if test and name.value in bound:
                earlier = bound[name.value][1]
                ref = one_of(Op("if", (negated(test), ref.term, earlier.term)), [earlier, ref])
            bound[name.value] = (name, ref)
        test = Op("or", (test, alternative)) if test else alternative
    captures += bound.values()
    return test or Constant(False)


def _sequence(
    cx: Lowering,
    elements: Sequence[cst.MatchSequenceElement | cst.MatchStar],
    subject: Ref,
    captures: Captures,
) -> list[Term]:
    term = subject.term
    starred = any(isinstance(element, cst.MatchStar) for element in elements)
    tests: list[Term] = [
        Op("isinstance", (term, Constant("list"), Constant("tuple"))),
        Op(">=" if starred else "==", (Op("len", (term,)), Constant(len(elements) - starred))),
    ]
    index = 0
    for position, element in enumerate(elements):
        if isinstance(element, cst.MatchStar):
            index = position + 1 - len(elements)
            rest = Opaque(
                "slice", (term, Constant(position), Constant(index or None), Constant(None))
            )
            captures += [(element.name, one_of(rest, [subject]))] if element.name else []
        else:
            tests += _tests(cx, element.value, subject.part(Item(term, Constant(index))), captures)
            index += 1
    return tests


def _instance(
    cx: Lowering, pattern: cst.MatchClass, subject: Ref, captures: Captures
) -> list[Term]:
    cls = expressions.lower(cx, pattern.cls)
    tests = [library.is_instance(cx, subject.term, cls)]
    found = cx.py.force(cls.value or v.MISSING)
    fields = cx.reader.types.describe(found).fields if isinstance(found, v.ClassValue) else ()
    for position, element in enumerate(pattern.patterns):
        # A builtin, as in `str(text)`, matches the subject itself.
        part = Attr(subject.term, fields[position].name) if fields[position:] else subject.term
        tests += _tests(cx, element.value, subject.part(part), captures)
    for keyword in pattern.kwds:
        part = Attr(subject.term, keyword.key.value)
        tests += _tests(cx, keyword.pattern, subject.part(part), captures)
    return tests
