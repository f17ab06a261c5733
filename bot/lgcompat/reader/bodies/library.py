"""Calls to LangGraph, to Python's builtins and to every other library."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, reduce

import libcst as cst

from lgcompat.reader.bodies import choices, expressions, fixed, names
from lgcompat.reader.bodies.foreign import call_object, deferred, dictionary, each, mapped
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.reach import GRAPH_MAKERS
from lgcompat.reader.bodies.refs import (
    DATA,
    NOTHING,
    Args,
    Ref,
    holding,
    listed,
    mapping,
    one_of,
)
from lgcompat.reader.graphs.compiled import Compiled, Definition
from lgcompat.reader.python import containers, imports
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ALWAYS
from lgcompat_rules.model.body import Ask, Constant, Method, Op, Opaque, OpName, Term

Lower = Callable[[Lowering, Args], Ref]


def call(cx: Lowering, callee: v.External, args: Args) -> Ref:
    if callee.key in fixed.FUNCTIONS and (known := fixed.call(cx, callee, args)):
        return known
    if callee.key in _MODELS:
        return _MODELS[callee.key](cx, args)
    if callee.key in _GETTERS and all(ref.value is not None for ref in args.all()):
        return Ref(value=cx.py.call(callee, choices.mirrored(cx, args)))
    if callee.key in _INTERPRETED and isinstance(cx.site.node, cst.Call):
        cx.drop(Ref(listed(*(ref.term for ref in args.all() if ref.value is None))))
        return Ref(value=cx.py.call(callee, choices.mirrored(cx, args)))
    return call_object(cx, callee.name, "", args)


def is_getter(cx: Lowering, ref: Ref) -> bool:
    """Whether it is an `itemgetter` or an `attrgetter` whose keys the source fixes."""
    made = cx.py.force(ref.value) if ref.value else None
    if not isinstance(made, v.Made) or made.maker.key not in _GETTERS or made.call.rest:
        return False
    return all(isinstance(cx.py.force(key), v.Const) for key in made.call.args)


def call_getter(cx: Lowering, getter: v.Made, of: Ref) -> Ref:
    def get(key: v.Value) -> Ref:
        if getter.maker.key == "operator.itemgetter":
            return expressions.item(cx, of, Ref(value=key))
        return reduce(partial(names.attribute, cx), (cx.py.text(key) or "").split("."), of)

    of = cx.keep(of)
    parts = [cx.dynamic(get(key)) for key in getter.call.args]
    return parts[0] if len(parts) == 1 else holding(listed(*(p.term for p in parts)), parts)


def _interrupt(cx: Lowering, args: Args) -> Ref:
    question = cx.term(args.get(0, "value") or args.star or args.double)
    schema = args.get(None, "response_schema")
    declared = cx.py.force(schema.value) if schema and schema.value else None
    if declared == v.NONE or isinstance(declared, v.Table):  # a JSON schema is not enforced
        declared = None
    answer = cx.reader.types.of(declared, cx.site) if declared else None
    into = cx.fresh()
    cx.emit(Ask(into.name, question, answer, cx.place))
    return cx.learn(into, Ref(origin=DATA, hint=declared), always=True)


def _command(cx: Lowering, args: Args) -> Ref:
    if args.double:
        unpacked = {
            name: choices.keyword(args.double, name, NOTHING) for name in ("goto", "update")
        }
        args = replace(args, named=unpacked | args.named)
    graph = cx.term(args.get(None, "graph"))
    parent = (
        Constant(True) if graph in (Constant("__parent__"), Opaque("langgraph.PARENT")) else graph
    )
    goto, update = (cx.term(args.get(None, name)) for name in ("goto", "update"))
    cx.drop(args.get(None, "resume") or Ref())
    return Ref(Op("command", (goto, update, parent)))


def _pair(name: OpName, first: str, second: str) -> Lower:
    return lambda cx, args: Ref(
        Op(name, (cx.term(args.get(0, first)), cx.term(args.get(1, second))))
    )


def _operator(name: OpName, least: int = 1, most: int = 1) -> Lower:
    def lower(cx: Lowering, args: Args) -> Ref:
        terms = cx.terms(args)
        plain = len(terms) == len(args.positional) and least <= len(terms) <= most
        term = Op(name, terms) if plain else Opaque(name, cx.arguments(args))
        if name in ("enumerate", "+", "|"):
            return holding(term, [cx.dynamic(ref) for ref in args.all()])
        return Ref(term, origin=DATA)

    return lower


def _list(cx: Lowering, args: Args) -> Ref:
    refs = [fixed.iterable(cx, ref) for ref in args.all()]
    return one_of(Op("concat", tuple(ref.term for ref in refs)) if refs else listed(), refs)


def _set(cx: Lowering, args: Args) -> Ref:
    return call_object(cx, "builtins.set", "", args) if args.all() else Ref(listed())


def copied(cx: Lowering, original: Ref, update: Ref | None = None) -> Ref:
    copy = cx.dynamic(original)
    if update:
        copy = replace(copy, term=Op("merge", (copy.term, cx.term(update))), fields=None)
    return cx.assign(cx.fresh(), copy, always=True)


def _replace(cx: Lowering, args: Args) -> Ref:
    return copied(cx, args.get(0) or Ref(), dictionary(cx, args.after(1)))


def is_instance(cx: Lowering, subject: Term, classes: Ref) -> Term:
    written = choices.mirror(cx, classes)
    if classes.value is None and isinstance(cx.site.node, cst.Call) and cx.site.node.args[1:]:
        written = cx.py.evaluate(cx.site.node.args[1].value, cx.site.scope)
    found, waiting = [], [written]
    for lazy in waiting:
        match cx.py.force(lazy):
            case v.Seq(items=items):
                waiting += (item.value for item in items)
            case v.Alias(origin=v.External("typing.Union"), args=members):
                waiting += members
            case v.External(name):
                found.append(Constant(name.removeprefix("builtins.")))
            case v.ClassValue() as cls:
                found.append(Constant(cx.reader.types.ref(cls)))
            case _:
                return Opaque("instance of", (subject, cx.term(classes)))
    return Op("isinstance", (subject, *found))


def _getattr(cx: Lowering, args: Args) -> Ref:
    of, name = args.get(0) or Ref(), cx.term(args.get(1))
    held = cx.dynamic(of)
    module, default = of.value and cx.py.force(of.value), args.get(2)
    if isinstance(name, Constant) and isinstance(module, v.Module) and default:
        found = imports.optional(cx.py, module, str(name.value), cx.site)
        if containers.presence(found) is not ALWAYS and default.value:
            return Ref(value=v.or_default(found, default.value))
    if isinstance(name, Constant) and (held.objects or not args.get(2)):
        return names.attribute(cx, of, str(name.value))
    if held.objects:
        return _any_attribute(cx, held, name)
    term = Op("getattr", cx.terms(args)) if args.get(2) else Opaque("getattr", cx.terms(args))
    return one_of(term, [held.part(term), cx.dynamic(args.get(2) or Ref())])


def _any_attribute(cx: Lowering, owner: Ref, name: Term) -> Ref:
    """`getattr(self, f"on_{event}")` is one of the methods whose names begin with "on_"."""
    first = name.args[0] if isinstance(name, Op) and name.name in ("format", "+") else None
    prefix = first.value if isinstance(first, Constant) and isinstance(first.value, str) else ""
    instance, *others = owner.objects
    if prefix and isinstance(instance, v.InstanceValue) and not others and instance not in cx.made:
        methods = {
            key: cx.dynamic(names.attribute(cx, Ref(value=instance), key))
            for key in names.methods_of(cx, instance.cls)
            if key.startswith(prefix)
        }
        if methods:
            table = mapping({key: method.term for key, method in methods.items()})
            return one_of(Method(table, "get", (name,)), list(methods.values()))
    unknown = v.Unknown((*owner.objects, v.Native()), cx.site)
    return Ref(Opaque("getattr", (name,)), objects=(unknown,))


def _globals(cx: Lowering, args: Args) -> Ref:
    """`globals()[name]` may be any function of the module, so calling it is not followed."""
    named = map(cx.py.ready, cx.frame.scope.module.names.values())
    code = [value for value in named if not isinstance(value, Definition | Compiled)]
    return Ref(Opaque("globals"), inner=(v.Unknown((*code, v.Native()), cx.site),))


def _argument(position: int) -> Lower:
    return lambda cx, args: args.get(position) or next(iter(args.all()), Ref())


def _gather(cx: Lowering, args: Args) -> Ref:
    refs = [cx.dynamic(ref) for ref in args.positional]
    term = listed(*(ref.term for ref in refs))
    if args.star:
        return holding(Op("concat", (term, args.star.term)), [*refs, args.star])
    return holding(term, refs)


def _starmap(cx: Lowering, args: Args) -> Ref:
    function, over = args.get(0) or Ref(), args.get(1) or Ref()
    return each(cx, over, lambda item: cx.call(function, Args(star=item)))


def _reduce(cx: Lowering, args: Args) -> Ref:
    if len(args.positional) != 3:
        return call_object(cx, "functools.reduce", "", args)
    function, over, start = args.positional
    total = cx.fresh()
    cx.assign(total, start)

    def turn(item: Ref) -> Ref:
        return cx.assign(total, cx.call(function, Args([cx.variables[total.name], item])))

    each(cx, over, turn)
    return cx.variables[total.name]


def _fields(cx: Lowering, args: Args) -> Ref:
    cls = cx.py.force(choices.mirror(cx, args.get(0) or Ref()))
    if isinstance(cls, v.ClassValue):
        return fixed.field_list(cx, cls)
    return call_object(cx, "dataclasses.fields", "", args)


def _is_function(cx: Lowering, ref: Ref) -> bool:
    library = ref.value is not None and isinstance(cx.py.force(ref.value), v.External)
    return library or bool(cx.dynamic(ref).objects) or is_getter(cx, ref)


def _keyed(name: str) -> Lower:
    """`sorted(items, key=f)` and `filter(f, items)`: `f` sees every item."""

    def lower(cx: Lowering, args: Args) -> Ref:
        function, over = (args.get(0), args.get(1)) if name == "filter" else (None, args.get(0))
        function = function or args.get(1 if name == "groupby" else None, "key")
        if not (function and over and _is_function(cx, function)):
            return call_object(
                cx, f"{'itertools' if name == 'groupby' else 'builtins'}.{name}", "", args
            )
        over = cx.dynamic(cx.keep(over))
        keys = each(cx, over, lambda item: cx.call(function, Args([item])))
        rest = {key: ref for key, ref in args.named.items() if key != "key"}
        term = Opaque(f"{name} by", (over.term, keys.term, *cx.arguments(Args(named=rest))))
        return over.part(term) if name in ("min", "max") else one_of(term, [over])

    return lower


def _next(cx: Lowering, args: Args) -> Ref:
    term = Opaque("next", cx.terms(args))
    items, default = (cx.dynamic(args.get(position) or Ref()) for position in (0, 1))
    return one_of(term, [items.part(term), default])


_GETTERS = ("operator.itemgetter", "operator.attrgetter")

# These make what the interpreter has a model of, or what a later `invoke` looks into.
_INTERPRETED = GRAPH_MAKERS | {
    "functools.partial",
    "langchain.tool",
    "langchain_core.RunnableLambda",
    "langchain_core.tool",
    "langgraph.ToolNode",
    "langgraph.task",
}

# The libraries' own forms for a question.
_TYPED_DICTS = (
    *(f"langgraph.{name}" for name in ("HumanInterrupt", "HumanInterruptConfig", "ActionRequest")),
    *(f"langchain.{name}" for name in ("HITLRequest", "ReviewConfig", "ActionRequest")),
)

_MODELS: Mapping[str, Lower] = {
    "langgraph.interrupt": _interrupt,
    "langgraph.Command": _command,
    "langgraph.Send": _pair("send", "node", "arg"),
    "langgraph.final": _pair("final", "value", "save"),
    **dict.fromkeys(_TYPED_DICTS, dictionary),
    "builtins.len": _operator("len"),
    "builtins.bool": _operator("bool"),
    "builtins.str": _operator("str"),
    "builtins.int": _operator("int"),
    "builtins.float": _operator("float"),
    "builtins.range": _operator("range", 1, 3),
    "builtins.enumerate": _operator("enumerate", 1, 2),
    "operator.add": _operator("+", 2, 2),
    "operator.or_": _operator("|", 2, 2),
    "builtins.list": _list,
    "builtins.tuple": _list,
    "builtins.iter": _list,
    "builtins.set": _set,
    "builtins.dict": dictionary,
    "builtins.isinstance": lambda cx, args: Ref(
        is_instance(cx, cx.term(args.get(0)), args.get(1) or Ref())
    ),
    "builtins.format": lambda cx, args: Ref(Opaque("format!", cx.terms(args))),
    "builtins.getattr": _getattr,
    "builtins.globals": _globals,
    "builtins.map": mapped,
    "itertools.starmap": _starmap,
    "itertools.groupby": _keyed("groupby"),
    "builtins.next": _next,
    **{f"builtins.{name}": _keyed(name) for name in ("sorted", "min", "max", "filter")},
    "typing.cast": _argument(1),
    "copy.copy": lambda cx, args: copied(cx, args.get(0) or Ref()),
    "copy.deepcopy": lambda cx, args: copied(cx, args.get(0) or Ref()),
    "dataclasses.replace": _replace,
    "dataclasses.fields": _fields,
    "functools.reduce": _reduce,
    "contextlib.nullcontext": _argument(0),
    "asyncio.gather": _gather,
    "asyncio.to_thread": deferred,
    **{
        f"asyncio.{name}": _argument(0)
        for name in ("run", "create_task", "ensure_future", "wait_for", "shield", "as_completed")
    },
    "concurrent.as_completed": _argument(0),
}
