"""Statements, as steps."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import libcst as cst

from lgcompat.reader.bodies import expressions, fixed, methods, names, patterns
from lgcompat.reader.bodies.effects import RUNS
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.refs import NOTHING, Args, Ref, listed, negated, one_of
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import find, lineage
from lgcompat.reader.python.outline import imported_as, outline
from lgcompat_rules.model.body import (
    Assign,
    Body,
    Branch,
    Constant,
    Item,
    Jump,
    Loop,
    Op,
    Opaque,
    Outside,
    Return,
    Try,
)


def run(cx: Lowering, suite: cst.BaseSuite | cst.SimpleStatementLine) -> None:
    outer, frame = cx.line, cx.frame
    for node in suite.body:
        cx.line = frame.scope.source.place(node)
        if isinstance(node, cst.SimpleStatementLine):
            run(cx, node)
        elif frame.builds and not frame.interpreted and _only_prepares(cx, node):
            cx.py.execute(node, frame.scope)
            frame.interpreted = True
            _statement(cx, node)
            frame.interpreted = False
        else:
            _statement(cx, node)
    cx.line = outer


def block(cx: Lowering, suite: cst.BaseSuite) -> Body:
    with cx.block() as steps:
        run(cx, suite)
    return tuple(steps)


def _only_prepares(cx: Lowering, node: cst.CSTNode) -> bool:
    found = outline(node)
    return not (found.leaves or found.called & RUNS or isinstance(node, cst.Break | cst.Continue))


def _statement(cx: Lowering, node: cst.CSTNode) -> None:
    match node:
        case cst.Expr():
            cx.drop(expressions.lower(cx, node.value))
        case cst.Assign():
            result = expressions.lower(cx, node.value)
            if len(node.targets) > 1:
                result = cx.keep(result)
            for target in node.targets:
                store(cx, target.target, result)
        case cst.AnnAssign() if node.value:
            store(cx, node.target, expressions.lower(cx, node.value))
        case cst.AugAssign():
            before, change = expressions.operands(cx, [node.target, node.value])
            store(cx, node.target, expressions.operation(node.operator, before, change))
        case cst.Return():
            leave(cx, expressions.lower(cx, node.value) if node.value else Ref())
        case cst.If():
            _if(cx, node)
        case cst.For() | cst.While():
            _loop(cx, node)
        case cst.Break():
            if flag := cx.frame.loop_flags[-1]:
                cx.emit(Assign(flag.name, Constant(False)))
            cx.emit(Jump("break"))
        case cst.Continue():
            cx.emit(Jump("continue"))
        case cst.Try() | cst.TryStar():
            _try(cx, node)
        case cst.With():
            _with(cx, node.items, node.body)
        case cst.Match():
            patterns.lower(cx, node)
        case cst.Raise():
            _raise(cx, node.exc)
        case cst.Assert():
            failed = negated(expressions.value(cx, node.test).term)
            cx.emit(Branch(failed, (Jump("raise", ("AssertionError",), cx.line),), (), cx.line))
        case cst.Del():
            _delete(cx, node.target)
        case cst.FunctionDef() | cst.ClassDef():
            _define(cx, node, [node.name.value])
        case cst.Import() | cst.ImportFrom() if not isinstance(node.names, cst.ImportStar):
            _define(cx, node, [imported_as(alias) for alias in node.names])


def leave(cx: Lowering, result: Ref) -> None:
    frame = cx.frame
    if frame.yielded:
        cx.drop(result)
        result = cx.variables[frame.yielded.name]
    pending = frame.finally_blocks
    if pending:
        result = cx.keep(result)
        for depth in reversed(range(len(pending))):
            frame.finally_blocks = pending[:depth]
            run(cx, pending[depth])
        frame.finally_blocks = pending
    frame.returned.append(result)
    cx.emit(Return(cx.term(result), cx.line))


def store(cx: Lowering, target: cst.BaseExpression, ref: Ref) -> None:
    match target:
        case cst.Name():
            names.bind(cx, target.value, ref)
        case cst.Tuple() | cst.List():
            _unpack(cx, target.elements, cx.keep(ref))
        case cst.Attribute():
            ref, of = cx.in_order([lambda: ref, partial(expressions.lower, cx, target.value)])
            cx.site = cx.at(target)
            names.set_attribute(cx, of, target.attr.value, ref)
        case cst.Subscript():
            ref = cx.dynamic(ref)
            of, key = expressions.subscript_parts(cx, target)
            if of.value is None:
                cx.put(Item(of.term, cx.term(key)), ref)
            else:
                place = cx.at(target).place
                cx.emit(Outside("", "setitem", "effect", (cx.term(key), ref.term), place))


def _unpack(cx: Lowering, elements: Sequence[cst.BaseElement], whole: Ref) -> None:
    if whole.value is None and not any(isinstance(e, cst.StarredElement) for e in elements):
        cx.drop(Ref(Op("unpack", (whole.term, Constant(len(elements))))))
    index = 0
    for position, element in enumerate(elements):
        if isinstance(element, cst.StarredElement):
            index = position + 1 - len(elements)
            bounds = (Constant(position), Constant(index or None), NOTHING)
            rest = one_of(Opaque("slice", (cx.term(whole), *bounds)), [cx.dynamic(whole)])
            store(cx, element.value, fixed.sliced(cx, whole, listed(*bounds)) or rest)
        else:
            store(cx, element.value, expressions.item(cx, whole, Ref(value=v.Const(index))))
            index += 1


def _delete(cx: Lowering, target: cst.BaseExpression) -> None:
    if isinstance(target, cst.Tuple | cst.List):
        for element in target.elements:
            _delete(cx, element.value)
    elif isinstance(target, cst.Subscript):
        of, key = expressions.subscript_parts(cx, target)
        cx.site = cx.at(target)
        cx.drop(methods.call(cx, of, "pop", Args([key])))


def _define(
    cx: Lowering,
    node: cst.FunctionDef | cst.ClassDef | cst.Import | cst.ImportFrom,
    bound: Sequence[str],
) -> None:
    scope = cx.frame.scope
    if not cx.frame.interpreted:
        cx.py.execute(node, scope)
    for name in bound:
        names.bind(cx, name, Ref(value=cx.py.lookup(name, scope)))


def _if(cx: Lowering, node: cst.If) -> None:
    test = expressions.value(cx, node.test).term
    then = () if isinstance(test, Constant) and not test.value else block(cx, node.body)
    with cx.block() as otherwise:
        if isinstance(test, Constant) and test.value:
            pass
        elif isinstance(node.orelse, cst.If):
            _if(cx, node.orelse)
        elif node.orelse:
            run(cx, node.orelse.body)
    if isinstance(test, Constant):
        cx.steps += (*then, *otherwise)
    else:
        cx.emit(Branch(test, then, tuple(otherwise), cx.line))


def _loop(cx: Lowering, node: cst.For | cst.While) -> None:
    over = None
    if isinstance(node, cst.For):
        over = fixed.iterable(cx, expressions.lower(cx, node.iter))
    unbroken = cx.fresh() if node.orelse else None
    if unbroken:
        cx.emit(Assign(unbroken.name, Constant(True)))
    into = ""
    cx.frame.loop_flags.append(unbroken)
    with cx.block() as steps:
        if isinstance(node, cst.While):
            test = expressions.value(cx, node.test).term
            if test != Constant(True):
                cx.emit(Branch(negated(test), (Jump("break"),)))
        elif over:
            element = cx.fresh()
            into = element.name
            store(cx, node.target, over.part(element))
        run(cx, node.body)
    cx.frame.loop_flags.pop()
    cx.emit(Loop(into, over.term if over else None, tuple(steps), cx.line))
    if unbroken and node.orelse:
        cx.emit(Branch(unbroken, block(cx, node.orelse.body)))


def _try(cx: Lowering, node: cst.Try | cst.TryStar) -> None:
    if node.finalbody:
        cx.frame.finally_blocks.append(node.finalbody.body)
    passed = cx.fresh() if node.orelse else None
    body = block(cx, node.body)
    if passed:
        cx.emit(Assign(passed.name, Constant(False)))
        body += (Assign(passed.name, Constant(True)),)
    handlers = []
    for handler in node.handlers:
        with cx.block() as steps:
            if handler.name:
                store(cx, handler.name.name, Ref(Opaque("exception")))
            run(cx, handler.body)
        handlers.append((_exception_names(handler.type), tuple(steps)))
    cx.steps += (Try(body, tuple(handlers)),) if handlers else body
    if passed and node.orelse:
        cx.emit(Branch(passed, block(cx, node.orelse.body)))
    if node.finalbody:
        run(cx, cx.frame.finally_blocks.pop())


def _exception_names(node: cst.BaseExpression | None) -> tuple[str, ...]:
    match node:
        case cst.Tuple():
            return tuple(name for e in node.elements for name in _exception_names(e.value))
        case cst.Name(value=name) | cst.Attribute(attr=cst.Name(value=name)):
            return (name,)
    return ("BaseException",)


def _with(cx: Lowering, items: Sequence[cst.WithItem], body: cst.BaseSuite) -> None:
    if not items:
        run(cx, body)
        return
    first, rest = items[0], items[1:]
    if isinstance(first.item, cst.Call) and _exception_names(first.item.func) == ("suppress",):
        with cx.block() as steps:
            _with(cx, rest, body)
        caught = tuple(name for arg in first.item.args for name in _exception_names(arg.value))
        cx.emit(Try(tuple(steps), ((caught, ()),)))
        return
    manager = cx.keep(expressions.lower(cx, first.item))
    entered = _special(cx, manager, "enter", 0)
    if first.asname:
        if entered is None:
            # A generator's one item, or else the manager itself.
            held = cx.dynamic(manager)
            entered = replace(
                held, term=Opaque("enter", (held.term,)), objects=held.objects or held.inner
            )
        store(cx, first.asname.name, entered)
    _with(cx, rest, body)
    _special(cx, manager, "exit", 3)


def _special(cx: Lowering, manager: Ref, name: str, arguments: int) -> Ref | None:
    """Calls `__enter__` or its kin, if the project defines it."""
    instance = cx.py.force(manager.value) if manager.value else None
    if isinstance(instance, v.InstanceValue):
        for method in (f"__{name}__", f"__a{name}__"):
            if find(cx.py, instance.cls, method) is not v.MISSING:
                return methods.call(cx, manager, method, Args([Ref()] * arguments))
    return None


def _raise(cx: Lowering, exception: cst.BaseExpression | None) -> None:
    if isinstance(exception, cst.Call):
        refs = expressions.operands(cx, [arg.value for arg in exception.args])
        if _exception_names(exception.func) == ("NodeInterrupt",):
            cx.site = cx.at(exception)
            cx.call(Ref(value=v.External("langgraph.types.interrupt")), Args(refs))
        else:
            cx.drop(Ref(listed(*(ref.term for ref in refs))))
    raised = exception.func if isinstance(exception, cst.Call) else exception
    cx.emit(Jump("raise", _ancestry(cx, raised) if raised else (), cx.line))


def _ancestry(cx: Lowering, exception: cst.BaseExpression) -> tuple[str, ...]:
    """The names by which a handler can catch it."""
    cls = cx.py.force(cx.py.evaluate(exception, cx.frame.scope))
    names: list[str] = []
    for base in lineage(cx.py, cls) if isinstance(cls, v.ClassValue) else [cls]:
        name = base.name.rpartition(".")[2] if isinstance(base, v.ClassValue | v.External) else ""
        builtin = getattr(builtins, name, None)
        names += (
            [kind.__name__ for kind in builtin.__mro__] if isinstance(builtin, type) else [name]
        )
    return tuple(dict.fromkeys(names))
