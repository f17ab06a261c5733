"""Calls. The project's own functions are inlined, within a budget."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import libcst as cst

from lgcompat.reader.bodies import (
    choices,
    classes,
    expressions,
    foreign,
    library,
    methods,
    names,
    runs,
    statements,
    wrappers,
)
from lgcompat.reader.bodies.effects import RUNS
from lgcompat.reader.bodies.lowering import InlinedCall, Lowering
from lgcompat.reader.bodies.reach import GRAPH_MAKERS, hidden_code, origin_of
from lgcompat.reader.bodies.refs import FOREIGN, Args, Ref, given, holding, listed, mapping, one_of
from lgcompat.reader.bodies.wrapped import WrappedTask, WrappedTool, decorated
from lgcompat.reader.graphs.compiled import is_graph
from lgcompat.reader.python import paths
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import find
from lgcompat.reader.python.outline import MUTATORS, outline
from lgcompat.reader.python.values import Value
from lgcompat_rules.model.body import (
    INPUT,
    PREVIOUS,
    RECURSION,
    Constant,
    Helper,
    Item,
    Op,
    Opaque,
    Return,
    Var,
)

# Past the first budget, only code that may pause is inlined.
STEPS, STEPS_THAT_MAY_PAUSE = 1_500, 6_000
STEPS_WITHOUT_DATA = 100
MAX_DEPTH = 12
MAX_RECURSION = 4
_BUILDING = {key.rpartition(".")[2] for key in GRAPH_MAKERS} | {"add_node", "add_edge"}


def lower(cx: Lowering, node: cst.Call) -> Ref:
    callee = node.func
    method = callee.attr.value if isinstance(callee, cst.Attribute) else ""
    target = callee.value if isinstance(callee, cst.Attribute) else callee
    parts = [partial(expressions.lower, cx, argument.value) for argument in node.args]
    match target:
        case cst.Call(func=cst.Name(value="super")) if method:
            args = _arguments(cx, node, cx.in_order(parts))
            return classes.call_inherited(cx, method, args)
    if method == "read_text":
        with cx.py.fresh_allowance():
            text = paths.content(cx.py, cx.py.evaluate(target, cx.frame.scope))
        if text is not None:
            return Ref(value=v.Const(text))
    if method in MUTATORS:  # the receiver has to stay a path that can be written to
        first, refs = expressions.lower(cx, target), cx.in_order(parts)
    else:
        first, *refs = cx.in_order([partial(expressions.lower, cx, target), *parts])
    args = _arguments(cx, node, refs)
    return methods.call(cx, first, method, args) if method else call(cx, first, args)


def _arguments(cx: Lowering, node: cst.Call, refs: Sequence[Ref]) -> Args:
    cx.site = cx.at(node)
    args = Args()
    for argument, ref in zip(node.args, refs, strict=True):
        if argument.keyword:
            args.named[argument.keyword.value] = ref
        elif argument.star == "**":
            _spread_keywords(cx, args, ref)
        elif argument.star and ref.packed and not args.star:
            args.positional += ref.packed.positional
            args.star = ref.packed.star
        elif argument.star or args.star:
            ref = cx.dynamic(ref)
            more = ref.term if argument.star else listed(ref.term)
            joined = Op("concat", (args.star.term, more)) if args.star else more
            args.star = holding(joined, [ref, args.star or Ref()])
        else:
            args.positional.append(ref)
    return args


def _spread_keywords(cx: Lowering, args: Args, ref: Ref) -> None:
    more: Ref | None = ref
    if ref.packed:
        args.named |= ref.packed.named
        more = ref.packed.double
    if more:
        more = cx.dynamic(more)
        joined = Op("merge", (args.double.term, more.term)) if args.double else more.term
        args.double = one_of(joined, [more, args.double or Ref()])


def call(cx: Lowering, callee: Ref, args: Args) -> Ref:
    if callee.value is not None:
        return cx.choose(
            choices.alternatives(cx, callee.value, lambda value: _call(cx, value, args))
        )
    if callee.objects:
        return choices.dispatch(cx, callee, callee.objects, lambda value: _call(cx, value, args))
    cx.drop(callee)
    return foreign.call_object(cx, callee.origin or FOREIGN, "", args)


def _call(cx: Lowering, callee: Value, args: Args) -> Ref:
    match callee:
        case v.Function():
            return inline(cx, callee, args)
        case v.Bound():
            receiver = Ref(value=callee.receiver)
            return inline(
                cx, callee.function, replace(args, positional=[receiver, *args.positional])
            )
        case v.Partial():
            positional = [*(Ref(value=value) for value in callee.call.args), *args.positional]
            named = {name: Ref(value=value) for name, value in callee.call.kwargs.items()}
            merged = replace(args, positional=positional, named=named | args.named)
            return call(cx, Ref(value=callee.function), merged)
        case v.Alias():
            return call(cx, Ref(value=callee.origin), args)
        case v.ClassValue():
            return classes.construct(cx, callee, args)
        case v.InstanceValue() if find(cx.py, callee.cls, "__call__") is not v.MISSING:
            return methods.call(cx, Ref(value=callee), "__call__", args)
        case v.External():
            return library.call(cx, callee, args)
        case wrappers.Handler():
            return wrappers.handle(cx, callee, args.get(0, "request") or Ref())
        case WrappedTask():
            return runs.run_task(cx, callee, args)
        case WrappedTool():
            return call(cx, Ref(value=callee.function), args)
        case v.Made() if library.is_getter(cx, Ref(value=callee)):
            return library.call_getter(cx, callee, args.get(0) or Ref())
        case v.Unknown() if inner := decorated(cx.py, callee):
            return _call(cx, inner, args)
        case v.Unknown() if not hidden_code(cx.py, callee):
            return foreign.call_object(cx, origin_of(cx.py, callee), "", args)
    return cx.unfollowed([callee], args)


def inline(cx: Lowering, function: v.Function, args: Args) -> Ref:
    site = cx.site
    if not _affordable(cx, function):
        # Code that is inlined further up shows its own changes there.
        is_inlined = any(frame.function is function for frame in cx.stack)
        return cx.unfollowed([function], args, RECURSION if is_inlined else "")
    found, aside = outline(function.node.body), cx.aside
    if aside is None and cx.stack and _is_given_no_data(cx, function, args):
        cx.aside = cx.size
    frame = InlinedCall(function, found, function.closure.child("function", cx.py.path))
    frame.scope.function = function
    frame.receiver = args.get(0)
    building = bool(found.called & _BUILDING)
    frame.builds = building and bool(found.called & RUNS)
    result = cx.fresh()
    with cx.block() as steps:
        cx.stack.append(frame)
        cx.frames[frame.scope] = frame
        _bind_parameters(cx, function, args)
        if found.yields:
            frame.yielded = cx.fresh()
            cx.assign(frame.yielded, Ref(listed()))
        if isinstance(function.node, cst.Lambda):
            statements.leave(cx, expressions.lower(cx, function.node.body))
        else:
            statements.run(cx, function.node.body)
            if not steps or not isinstance(steps[-1], Return):
                statements.leave(cx, Ref())
        cx.stack.pop()
    cx.site, cx.aside = site, aside
    cx.emit(Helper(result.name, tuple(steps), function.name))
    if building and not frame.builds and cx.stack:
        built = cx.py.call(function, choices.mirrored(cx, args))
        if is_graph(cx.py, built):
            return Ref(value=built)
    if len(frame.returned) == 1 and cx.stack and _is_object(cx, frame.returned[0]):
        return frame.returned[0]
    return cx.learn(result, one_of(result, [cx.dynamic(ref) for ref in frame.returned]))


def _is_object(cx: Lowering, ref: Ref) -> bool:
    kinds = v.Function | v.Bound | v.Partial | v.InstanceValue | v.Native | v.ClassValue
    return ref.value is not None and isinstance(cx.py.force(ref.value), kinds)


def _affordable(cx: Lowering, function: v.Function) -> bool:
    if not cx.stack:  # one of several functions that a node may be
        return True
    active = sum(frame.function is function for frame in cx.stack)
    if len(cx.stack) >= MAX_DEPTH or active >= MAX_RECURSION:
        return False
    if active:  # a helper that asks again until it gets a good answer
        asks = "interrupt" in outline(function.node.body).called
        return asks and cx.size < STEPS_THAT_MAY_PAUSE
    within = cx.size < STEPS and (cx.aside is None or cx.size - cx.aside < STEPS_WITHOUT_DATA)
    return within or (cx.size < STEPS_THAT_MAY_PAUSE and cx.reach.is_worth_following(function))


def _is_given_no_data(cx: Lowering, function: v.Function, args: Args) -> bool:
    """Such code mostly loads settings, at great length, and does the same for every thread."""
    given = (ref.value and cx.py.ready(ref.value) for ref in args.all())
    fixed = all(
        isinstance(value, v.Const | v.ClassValue | v.InstanceValue) and value not in cx.made
        for value in given
    )
    return fixed and function.closure.kind != "function"


def _bind_parameters(cx: Lowering, function: v.Function, args: Args) -> None:
    declared = function.node.params
    ordered = [*declared.posonly_params, *declared.params]
    named = dict(args.named)
    for position, parameter in enumerate([*ordered, *declared.kwonly_params]):
        name = parameter.name.value
        by_position = position < len(ordered)
        ref = args.get(position if by_position else None) or named.pop(name, None)
        default = Ref(value=function.defaults[name]) if name in function.defaults else None
        if ref is None and by_position and args.star and not default:
            index = Constant(position - len(args.positional))
            ref = args.star.part(Item(args.star.term, index))
        elif ref is None and args.double and default:
            ref = choices.keyword(args.double, name, cx.term(default))
        elif ref is None and args.double:
            ref = args.double.part(Item(args.double.term, Constant(name), cx.place))
        ref = ref or default or given("argument")
        _bind_parameter(cx, name, names.annotated(cx, ref, parameter.annotation, function.closure))
    if isinstance(declared.star_arg, cst.Param):
        extra = [cx.keep(ref) for ref in args.positional[len(ordered) :]]
        term = listed(*map(cx.term, extra))
        if args.star:
            term = Op("concat", (term, args.star.term))
        held = holding(term, [*map(cx.dynamic, extra), args.star or Ref()])
        packed = replace(held, packed=Args(extra, star=args.star))
        _bind_parameter(cx, declared.star_arg.name.value, packed)
    if declared.star_kwarg:
        named = {name: cx.keep(ref) for name, ref in named.items()}
        term = mapping({name: cx.term(ref) for name, ref in named.items()})
        if args.double:
            term = Op("merge", (args.double.term, term))
        held = holding(term, [*map(cx.dynamic, named.values()), args.double or Ref()])
        packed = replace(held, packed=Args(named=named, double=args.double))
        _bind_parameter(cx, declared.star_kwarg.name.value, packed)


def _bind_parameter(cx: Lowering, name: str, ref: Ref) -> None:
    frame = cx.frame
    if name in frame.outline.bindings:  # rebound later, so it needs a variable of its own
        frame.scope.names[name] = choices.mirror(cx, ref)
        frame.locals[name] = cx.assign(cx.fresh(), ref, always=True)
    elif isinstance(ref.term, Var) and ref.term not in (INPUT, PREVIOUS):
        # Sharing the caller's variable lets the caller see what is changed in place.
        frame.scope.names[name] = choices.mirror(cx, ref)
        frame.locals[name] = cx.learn(ref.term, ref, always=True)
    elif ref.origin.startswith("langgraph.") and isinstance(ref.term, Opaque) and not ref.term.args:
        frame.scope.names[name] = choices.mirror(cx, ref)
        frame.locals[name] = ref  # asking for `config` and not using it changes nothing
    else:
        names.declare(cx, name, ref)
