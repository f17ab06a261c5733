"""Calls to a library's code that has no model, and to the project's code that it is handed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from lgcompat.reader.bodies import effects, fixed
from lgcompat.reader.bodies.effects import RUNS
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.reach import DESCRIBING
from lgcompat.reader.bodies.refs import (
    DATA,
    FOREIGN,
    Args,
    Ref,
    holding,
    listed,
)
from lgcompat.reader.bodies.wrapped import is_code
from lgcompat.reader.python import values as v
from lgcompat_rules.model.body import Loop, Op, Opaque, Outside


def call_object(cx: Lowering, origin: str, method: str, args: Args, of: Ref | None = None) -> Ref:
    """Calls what came from a library, or a method `of` it."""
    if method in ("submit", "run_in_executor", "map") and _runs_elsewhere(cx, method, args):
        return mapped(cx, args) if method == "map" else deferred(cx, args.after(method != "submit"))
    passed = [cx.dynamic(ref) for ref in args.all()]
    full = f"{origin}.{method}" if method else origin
    name = full.removeprefix("builtins.").removeprefix(f"{FOREIGN}.").replace("()", "")
    if method in RUNS:  # the same step, whichever model is called and whether or not it is awaited
        name = method.removeprefix("a")
    kind = effects.kind_of(origin, method)
    if effects.is_log(full):
        return Ref(Opaque("log", cx.terms(args)), origin=origin)
    callbacks = [value for ref in passed for value in ref.objects if is_code(value)]
    is_maker = not method and name.rpartition(".")[2][:1].isupper()
    if callbacks and not (is_maker or method in DESCRIBING or effects.only_looks(full)):
        cx.unfollowed(callbacks, args)
    if of and "prompts" in origin and (method in RUNS or method.startswith("format")):
        variables = args.get(0, "input") or dictionary(cx, args)
        cx.drop(Ref(Opaque("fill", (cx.term(of), cx.term(variables)))))
    elif of and kind:
        cx.drop(of)
    if kind:
        into = cx.fresh()
        cx.emit(Outside(into.name, name, kind, cx.terms(args), cx.place))
        result = Ref(into, origin=f"{full}()" if kind in ("effect", "network") else DATA)
        if name == "open" or method in (
            "read_text",
            "read_bytes",
        ):  # of a file that may have changed
            return replace(result, term=Opaque(cx.py.digest(cx.site), (into,)))
        result = cx.learn(into, result, always=True)
        # Unlike a reply to a thread's data, as to a prompt, this is a look-up of a setting.
        is_lookup = passed and all(ref.value for ref in args.all()) and method not in RUNS
        if is_lookup and kind == "effect" and not origin.startswith("builtins."):
            return replace(result, term=Opaque(name, (into, *cx.terms(args))))
        return result
    # What it is called on shapes the result, as a template does. A prompt's is only wording.
    shapes = method not in effects.CONFIGURING and "prompts" not in origin
    receiver = (cx.term(of),) if of and (of.value is None or shapes) else ()
    result = holding(Opaque(name, (*receiver, *cx.arguments(args))), passed)
    if callbacks and is_maker:  # a thread or a chain, which calls them later
        result = replace(result, objects=(v.Unknown(tuple(callbacks), cx.site),))
    if method in DESCRIBING:
        result = replace(result, inner=())
    is_plain = origin.startswith(("builtins.", "json.", "itertools.", "collections."))
    return result if is_plain else replace(result, origin=origin)


def _runs_elsewhere(cx: Lowering, method: str, args: Args) -> bool:
    function = args.get(1 if method == "run_in_executor" else 0)
    return function is not None and bool(cx.dynamic(function).objects)


def dictionary(cx: Lowering, args: Args) -> Ref:
    terms = cx.terms(args)
    refs = [cx.dynamic(ref) for ref in args.all()]
    if args.positional or args.double:
        return holding(Op("merge", terms), refs)
    return holding(terms[0] if terms else Op("dict"), refs)


def deferred(cx: Lowering, args: Args) -> Ref:
    """`to_thread(function, *arguments)` and its like."""
    return cx.call(args.get(0) or Ref(), args.after(1))


def each(cx: Lowering, over: Ref, use: Callable[[Ref], Ref]) -> Ref:
    """The list of what `use` gives for each item."""
    over, results, element = fixed.iterable(cx, over), cx.fresh(), cx.fresh()
    cx.assign(results, Ref(listed()))
    with cx.block() as steps:
        result = cx.dynamic(use(over.part(element)))
        cx.assign(results, holding(Op("concat", (results, listed(result.term))), [result]))
    cx.emit(Loop(element.name, over.term, tuple(steps), cx.line))
    return cx.variables[results.name]


def mapped(cx: Lowering, args: Args) -> Ref:
    if len(args.positional) != 2:
        return call_object(cx, "builtins.map", "", args)
    function, over = args.positional
    return each(cx, over, lambda item: cx.call(function, Args([item])))
