"""Making objects of the project's classes, and calling their inherited methods."""

from __future__ import annotations

from dataclasses import replace

from lgcompat.reader.bodies import foreign
from lgcompat.reader.bodies.constants import RECORDS
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.refs import DATA, FOREIGN, Args, Ref, holding, listed, mapping, negated
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import find, lineage, namespace
from lgcompat_rules.model.body import Branch, Constant, Jump, Op, Opaque, Term


def construct(cx: Lowering, cls: v.ClassValue, args: Args) -> Ref:
    described = cx.reader.types.describe(cls)
    initializer = cx.py.force(find(cx.py, cls, "__init__"))
    if described.kind == "enum":
        return _member(cx, cls, cx.keep(args.get(0, "value") or Ref()))
    if described.kind == "typeddict":
        return foreign.dictionary(cx, args)
    if described.kind in RECORDS and not isinstance(initializer, v.Function):
        by_position = zip((field.name for field in described.fields), args.positional, strict=False)
        named = dict(by_position) | args.named
        fields = {name: cx.dynamic(ref) for name, ref in named.items()}
        if args.double and not fields:
            return parsed(cx, cls, args.double)
        fields = fields or _defaults(cx, cls)
        term = mapping({name: ref.term for name, ref in fields.items()})
        if args.star:
            term = Opaque("fields", (term, args.star.term))
        if args.double:
            term = Op("merge", (args.double.term, term))
        return replace(_record(cx, cls, holding(term, [*fields.values()])), fields=fields)
    instance = v.InstanceValue(cls, born=cx.py.path)
    cx.made[instance] = {}
    if isinstance(initializer, v.Function):
        receiver = Ref(value=instance)
        cx.inline(initializer, replace(args, positional=[receiver, *args.positional]))
    else:
        cx.drop(Ref(listed(*cx.terms(args))))
    return Ref(value=instance)


def _defaults(cx: Lowering, cls: v.ClassValue) -> dict[str, Ref]:
    """The fields of an object that is made with no arguments, as settings are."""
    made = cx.py.force(cx.py.call(cls, v.Call([], {}, cx.site)))
    attributes = made.attributes if isinstance(made, v.InstanceValue) else {}
    return {name: cx.dynamic(Ref(value=value)) for name, value in attributes.items()}


def parsed(cx: Lowering, cls: v.ClassValue, data: Ref) -> Ref:
    """`Model.model_validate(data)` and `Model(**data)`, whose validators see that data."""
    cx.reader.follow_validators(cls, cx.site)
    return _record(cx, cls, holding(cx.term(data), [cx.dynamic(data)]))


def _record(cx: Lowering, cls: v.ClassValue, fields: Ref) -> Ref:
    term = Op("new", (Constant(cx.reader.types.ref(cls)), fields.term))
    return Ref(term, inner=fields.inner, origin=DATA, hint=cls)


def _member(cx: Lowering, cls: v.ClassValue, value: Ref) -> Ref:
    """A member lowers to its value, so `Tier(x)` only checks that `x` is one."""
    cx.reader.types.ref(cls)
    described = cx.reader.types.describe(cls)
    term = cx.term(value)
    if described.complete and not described.validators:
        allowed: Term = listed(*(Constant(scalar) for _, scalar in described.members))
        cx.emit(
            Branch(
                negated(Op("in", (term, allowed))),
                (Jump("raise", ("ValueError",), cx.line),),
                (),
                cx.line,
            )
        )
    return Ref(Opaque("as member", (term, Constant(described.ref))), origin=DATA, hint=cls)


def call_inherited(cx: Lowering, name: str, args: Args) -> Ref:
    """`super().name(...)`"""
    frame = next((frame for frame in reversed(cx.stack) if frame.function.owner), cx.frame)
    receiver, owner = frame.receiver or Ref(), frame.function.owner
    actual = cx.py.force(receiver.value) if receiver.value else owner
    actual = actual.cls if isinstance(actual, v.InstanceValue) else actual
    bases = lineage(cx.py, actual) if isinstance(actual, v.ClassValue) else []
    later = bases[bases.index(owner) + 1 :] if owner and owner in bases else []
    for base in later:
        if isinstance(base, v.ClassValue) and name in namespace(cx.py, base).names:
            method = Ref(value=namespace(cx.py, base).names[name])
            return cx.call(method, replace(args, positional=[receiver, *args.positional]))
    if name == "__init__":
        return Ref(listed(*cx.terms(args)))
    return foreign.call_object(cx, library_base(later), name, args)


def library_base(bases: list[v.Value]) -> str:
    return next((base.name for base in bases if isinstance(base, v.External)), FOREIGN)
