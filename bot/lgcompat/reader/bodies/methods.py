"""Method calls: on graphs, on the project's objects, on data and on libraries' objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from lgcompat.reader.bodies import (
    choices,
    classes,
    effects,
    expressions,
    fixed,
    foreign,
    library,
    names,
    runs,
)
from lgcompat.reader.bodies.effects import RUNS
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.reach import hidden_code, origin_of
from lgcompat.reader.bodies.refs import DATA, FOREIGN, Args, Ref, holding, listed, one_of
from lgcompat.reader.graphs.compiled import Compiled, Definition
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import find, lineage
from lgcompat.reader.python.outline import MUTATORS
from lgcompat.reader.python.values import Value
from lgcompat_rules.model.body import Attr, Constant, Item, Method, Op, Opaque, Outside, Term
from lgcompat_rules.simulate.operations import OPERATIONS

_PARSERS = ("model_validate", "parse_obj")
_JSON_PARSERS = ("model_validate_json", "parse_raw")
_FILE = "builtins.open()"
_LIST_MUTATORS = ("append", "extend", "setdefault", "sort", "reverse")


def call(cx: Lowering, receiver: Ref, name: str, args: Args) -> Ref:
    def on(value: Value) -> Ref:
        return _on_value(cx, value, name, args)

    if receiver.value is not None:
        return cx.choose(choices.alternatives(cx, receiver.value, on))
    if candidates := [value for value in receiver.objects if _answers(cx, value, name)]:
        if name in RUNS and receiver.origin not in ("", DATA):  # a graph or else a model
            candidates.append(v.External(receiver.origin))
        return choices.dispatch(cx, receiver, candidates, on)
    return _on_term(cx, receiver, name, args)


def _answers(cx: Lowering, value: Value, name: str) -> bool:
    if isinstance(value, v.InstanceValue) and find(cx.py, value.cls, name) is not v.MISSING:
        return True
    return name not in effects.DATA_METHODS and name not in MUTATORS


def _on_value(cx: Lowering, receiver: Value, name: str, args: Args) -> Ref:
    match receiver:
        case Compiled() | Definition():
            return runs.on_graph(cx, receiver, name, args)
        case _ if name in effects.CONFIGURING and runs.is_runnable(cx, receiver):
            return Ref(value=receiver)
        case _ if name in (*RUNS, "run", "arun") and runs.is_runnable(cx, receiver):
            return runs.invoke(cx, receiver, args.get(0, "input") or Ref())
        case v.InstanceValue() | v.ClassValue() | v.EnumMember():
            return _on_object(cx, receiver, name, args)
        case v.Module() | v.External() | v.Function() | v.Native():
            return cx.call(names.attribute(cx, Ref(value=receiver), name), args)
        case v.Const(str()):
            if known := fixed.call(cx, cx.py.attribute(receiver, name, cx.site), args):
                return known
        case v.Seq() | v.Table() if name in MUTATORS:
            into = cx.fresh()
            cx.emit(Outside(into.name, name, "effect", cx.terms(args), cx.place))
            return cx.constants.fold(receiver).part(into)
        case v.Unknown() if name not in effects.DATA_METHODS or effects.is_remote(
            origin_of(cx.py, receiver)
        ):
            origin = origin_of(cx.py, receiver)
            if _is_computed(origin, name):
                return _read(cx, cx.constants.fold(receiver), name, args)
            of = Ref(value=receiver)
            if not hidden_code(cx.py, receiver):
                return foreign.call_object(cx, origin, name, args, of)
            if name in effects.CONFIGURING:
                return Ref(value=receiver)
            return cx.unfollowed([receiver], args)
    return _on_term(cx, cx.constants.fold(receiver), name, args)


def _on_object(
    cx: Lowering, receiver: v.InstanceValue | v.ClassValue | v.EnumMember, name: str, args: Args
) -> Ref:
    cls = receiver if isinstance(receiver, v.ClassValue) else receiver.cls
    own = isinstance(receiver, v.InstanceValue) and name in receiver.attributes
    if own or find(cx.py, cls, name) is not v.MISSING or cx.reach.is_reassigned(cls, name):
        return cx.call(names.attribute(cx, Ref(value=receiver), name), args)
    if receiver is cls:
        if name in _PARSERS:
            return classes.parsed(cx, cls, args.get(0, "obj") or foreign.dictionary(cx, args))
        if name in _JSON_PARSERS:
            return classes.parsed(
                cx, cls, Ref(Opaque("json.loads", cx.terms(args)[:1]), origin=DATA)
            )
        if name.startswith(("model_", "parse_", "schema")):
            made = Opaque(name, (Constant(cx.reader.types.ref(cls)), *cx.terms(args)))
            return Ref(made, origin=DATA, hint=cls)
    elif cx.reader.types.describe(cls).kind != "other":
        return _on_term(cx, cx.constants.fold(receiver), name, args)
    # A library's base class calls back into what the subclass overrides.
    if name in RUNS and cx.reach.may_pause(receiver):
        return cx.unfollowed([receiver], args)
    return foreign.call_object(cx, classes.library_base(lineage(cx.py, cls)), name, args)


def _on_term(cx: Lowering, receiver: Ref, name: str, args: Args) -> Ref:
    if name == "result" and not args.positional:  # of a future
        return receiver
    if declared := _declared_method(cx, receiver, name, args):
        return declared()
    if receiver.fields and name in receiver.fields:
        return cx.call(names.attribute(cx, receiver, name), args)
    is_data = receiver.origin in ("", DATA)
    if name in MUTATORS and (is_data or name in _LIST_MUTATORS):
        return _mutate(cx, receiver, name, args)
    if name in ("copy", "model_copy"):
        return library.copied(cx, receiver, args.named.get("update"))
    reads = name in effects.DATA_METHODS and not effects.is_remote(receiver.origin)
    reads |= _is_computed(receiver.origin, name) or (receiver.origin, name) == (_FILE, "read")
    if reads or (receiver.origin == DATA and name not in RUNS and not receiver.inner):
        return _read(cx, receiver, name, args)
    if is_data and receiver.inner:  # a field that holds a function, as in `step.run(state)`
        return cx.call(receiver.part(Attr(receiver.term, name, cx.place)), args)
    return foreign.call_object(cx, FOREIGN if is_data else receiver.origin, name, args, receiver)


def _is_computed(origin: str, method: str) -> bool:
    """Whether the table of operations has it, and it is not a client's method of that name."""
    return f".{method}" in OPERATIONS and effects.kind_of(origin, method) is None


def _declared_method(
    cx: Lowering, receiver: Ref, name: str, args: Args
) -> Callable[[], Ref] | None:
    cls = None if name in effects.DATA_METHODS else names.declared_class(cx, receiver)
    method = cx.py.force(find(cx.py, cls, name)) if cls else None
    if not isinstance(method, v.Function):
        return None
    first = {"static": [], "class": [Ref(value=cls)]}.get(method.binding, [receiver])
    return lambda: cx.inline(method, replace(args, positional=[*first, *args.positional]))


def _read(cx: Lowering, receiver: Ref, name: str, args: Args) -> Ref:
    # `model_dump(mode="json")` gives the same fields.
    named = {key: ref for key, ref in args.named.items() if key != "mode"}
    given = Args(args.positional, named, args.star, args.double)
    if name == "get":
        given = Args([ref for ref in (args.get(0, "key"), args.get(1, "default")) if ref])
        given.positional[:1] = [
            expressions.as_compared(cx, cx.dynamic(args.get(0) or Ref()), receiver)
        ]
    term = Method(receiver.term, name, cx.arguments(given), cx.place)
    if name != "get":
        return Ref(term, None, (), receiver.inner, receiver.origin, receiver.hint)
    key, default = cx.term(args.get(0)), cx.dynamic(args.get(1, "default") or Ref())
    hint = names.field_hint(cx, receiver, key.value if isinstance(key, Constant) else None)
    return one_of(term, [receiver.part(term).typed(hint), default])


def _mutate(cx: Lowering, receiver: Ref, name: str, args: Args) -> Ref:
    args = replace(args, positional=[cx.keep(ref) for ref in args.positional])
    of, terms = receiver.term, cx.terms(args)
    result = Ref()
    new: Term = Opaque(name, (of, *cx.arguments(args)))
    if receiver.origin == DATA:  # what it comes to below would work on other kinds of value too
        cx.drop(Ref(Opaque("has method", (of, Constant(name)))))
    match name, terms:
        case "append" | "add", [added]:
            new = Op("concat", (of, listed(added)))
        case "extend", [added]:
            new = Op("concat", (of, added))
        case "insert", [Constant(0), added]:
            new = Op("concat", (listed(added), of))
        case "update", _:
            new = Op("merge", (of, *terms))
        case "setdefault", [key, *_]:
            new = Op("merge", (Op("dict", (key, cx.term(args.get(1)))), of))
            result = receiver.part(Item(of, key))
        case "pop", [_, _]:
            result = cx.keep(receiver.part(Method(of, "get", terms, cx.place)))
        case "pop" | "popleft", [] | [_]:
            key = terms[0] if terms else Constant(-1 if name == "pop" else 0)
            result = cx.keep(receiver.part(Item(of, key, cx.place)))
        case "popitem", _:
            result = cx.keep(receiver.part(new))
    cx.put(of, holding(new, [cx.dynamic(ref) for ref in args.all()]))
    return result
