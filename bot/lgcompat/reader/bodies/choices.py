"""Values that depend on a condition, and the same values as the interpreter has them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import libcst as cst

from lgcompat.reader.bodies.effects import RUNS
from lgcompat.reader.bodies.lowering import Arm, Lowering
from lgcompat.reader.bodies.refs import Args, Ref
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ALWAYS
from lgcompat.reader.python.outline import outline
from lgcompat.reader.python.syntax import names_in
from lgcompat.reader.python.values import Value
from lgcompat_rules.model.body import (
    Constant,
    Method,
    Op,
    Opaque,
    Term,
)

MAX_CANDIDATES = 24


def alternatives(cx: Lowering, value: Value, use: Callable[[Value], Ref]) -> list[Arm]:
    """For a value that depends on a condition at import time."""
    site = cx.site
    options = cx.py.options(value)
    present = [(when, o) for when, o in options if o is not v.MISSING and o != v.NONE] or options
    if present[1:] and _are_one_function(cx, [option for _, option in present]):
        present = present[:1]
    if len(present) > MAX_CANDIDATES:
        present = [(ALWAYS, v.Unknown((value,), site))]

    def arm(option: Value) -> Ref:
        cx.site = site
        return use(option)

    return [
        (Opaque(cx.py.only_if(when) if present[1:] else ""), partial(arm, option))
        for when, option in present
    ]


def _are_one_function(cx: Lowering, options: Sequence[Value]) -> bool:
    """A factory that is called on several paths makes the same closure on each."""
    functions = [option for option in options if isinstance(option, v.Function)]
    if cx.stack or len(functions) < len(options) or len({f.node for f in functions}) > 1:
        return False
    return len({cx.py.digest(*_captured(cx, function)) for function in functions}) == 1


def _captured(cx: Lowering, function: v.Function) -> Iterator[Value]:
    """All in which two closures of one definition can differ."""
    yield from function.defaults.values()
    for name in sorted(names_in(function.node)):
        value = cx.py.lookup(name, function.closure)
        if value is not function and value is not cx.py.lookup(name, function.closure.module):
            yield from (v.Const(name), value)


def dispatch(
    cx: Lowering, held: Ref, candidates: Sequence[Value], use: Callable[[Value], Ref]
) -> Ref:
    """For a value that a run picks, as from a table of handlers."""
    site = cx.site
    if len(candidates) > MAX_CANDIDATES:
        candidates = [v.Unknown(tuple(candidates), site)]
    held = cx.keep(held)

    def arm(candidate: Value) -> Ref:
        cx.site = site
        return use(candidate)

    return cx.choose([(is_token(cx, held, c), partial(arm, c)) for c in candidates])


def mirrored(cx: Lowering, args: Args) -> v.Call:
    """The same arguments, for the interpreter, which can read more of a list than its term."""
    node, scope = cx.site.node, cx.site.scope
    written = [arg for arg in node.args if not arg.star] if isinstance(node, cst.Call) else []
    by_name = {arg.keyword.value: arg.value for arg in written if arg.keyword}
    by_position = [arg.value for arg in written if not arg.keyword]

    def of(ref: Ref, code: cst.BaseExpression | None) -> Value:
        if ref.value is None and code and not outline(code).called & RUNS:
            return cx.py.evaluate(code, scope)
        return mirror(cx, ref)

    # A bound method's receiver comes before what is written.
    unwritten = len(args.positional) - len(by_position)
    codes = [*[None] * unwritten, *by_position] if unwritten in (0, 1) else []
    rest = args.star or args.double
    return v.Call(
        [of(ref, codes[i] if codes else None) for i, ref in enumerate(args.positional)],
        {name: of(ref, by_name.get(name)) for name, ref in args.named.items()},
        cx.site,
        v.Unknown((mirror(cx, rest),), cx.site) if rest else None,
    )


def keyword(keywords: Ref, name: str, default: Term) -> Ref:
    return keywords.part(Method(keywords.term, "get", (Constant(name), default)))


def mirror(cx: Lowering, ref: Ref) -> Value:
    """The same value, for the interpreter."""
    if ref.value is not None:
        return ref.value
    if isinstance(ref.term, Constant) and not ref.objects:
        return v.Const(ref.term.value)
    return v.Unknown(("local", *ref.objects, *ref.inner), cx.site)


def is_token(cx: Lowering, ref: Ref, value: Value) -> Op:
    return Op("==", (ref.term, cx.constants.token(value)))
