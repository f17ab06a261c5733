"""What the source alone decides, such as `zip(KEYS, QUESTIONS)`, is left to the interpreter.

A loop over the result has known turns, so each of its questions has a known position.
"""

from __future__ import annotations

from lgcompat.reader.bodies import effects
from lgcompat.reader.bodies.lowering import Lowering
from lgcompat.reader.bodies.refs import DATA, Args, Ref, listed, mapping
from lgcompat.reader.bodies.wrapped import is_code
from lgcompat.reader.python import classes, containers, instances
from lgcompat.reader.python import values as v
from lgcompat.reader.python.values import Value
from lgcompat_rules.model.body import Constant, Op, Term

FUNCTIONS = frozenset(
    {f"builtins.{name}" for name in ("zip", "reversed", "sorted", "enumerate", "filter", "type")}
    | {f"itertools.{name}" for name in ("chain", "from_iterable", "pairwise", "product")}
    | {"builtins.fromkeys", "typing.get_args", "tomllib.loads", "yaml.safe_load"}
    | {"inspect.iscoroutinefunction", "asyncio.iscoroutinefunction"}
)


def call(cx: Lowering, callee: Value, args: Args) -> Ref | None:
    """None unless the arguments and the result are all fixed."""
    positional = [_value(cx, ref) for ref in args.positional]
    named = {name: _value(cx, ref) for name, ref in args.named.items()}
    if args.star or args.double or v.MISSING in (*positional, *named.values()):
        return None
    calls_back = not (isinstance(callee, v.External) and effects.only_looks(callee.name))
    functions = (value for value in (*positional, *named.values()) if is_code(value))
    if calls_back and any(map(cx.reach.may_pause, functions)):
        return None
    return _exact(cx, cx.py.call(callee, v.Call(positional, named, cx.site)))


def sliced(cx: Lowering, of: Ref, bounds: Term) -> Ref | None:
    whole = _value(cx, of)
    match bounds:
        case Op(
            "list",
            (Constant(int() | None as start), Constant(int() | None as stop), Constant(step)),
        ):
            known = isinstance(whole, v.Seq) and _exact(cx, whole)
            if known and (step is None or step == -1):
                items = cx.py.items(whole, cx.site)[start : stop : -1 if step else 1]
                return Ref(value=v.Seq("tuple", items))
    return None


def iterable(cx: Lowering, ref: Ref) -> Ref:
    """What a loop goes over. An enum gives its members."""
    cls = cx.py.force(ref.value) if ref.value else None
    if isinstance(cls, v.ClassValue) and classes.kind(cx.py, cls) == "enum":
        ref = Ref(value=v.Seq("tuple", cx.py.items(cls, cx.site)))
    return cx.dynamic(ref)


def field_table(cx: Lowering, cls: v.ClassValue) -> Ref:
    """`model_fields`: each field's name, with the arguments of its `Field(...)`."""
    table: dict[str, Term] = {}
    for field in cx.reader.types.describe(cls).fields:
        spec = instances.field_call(cx.py.force(classes.find(cx.py, cls, field.name)))
        given = {name: cx.term(Ref(value=arg)) for name, arg in spec.kwargs.items()} if spec else {}
        described = mapping({"name": Constant(field.name), **given})
        table[field.name] = Op("new", (Constant("<field>"), described))
    return Ref(mapping(table), origin=DATA)


def field_list(cx: Lowering, cls: v.ClassValue) -> Ref:
    """`dataclasses.fields`"""
    table = field_table(cx, cls).term
    assert isinstance(table, Op)
    return Ref(listed(*table.args[1::2]), origin=DATA)


def _value(cx: Lowering, ref: Ref) -> Value:
    """MISSING if a run could change it."""
    if ref.value is None:
        return v.MISSING if ref.objects or ref.inner or ref.hint else _literal(ref.term)
    value = cx.py.force(ref.value)
    if isinstance(value, v.Seq | v.Table):
        return v.MISSING if cx.reach.changes_later(value) else value
    return v.MISSING if isinstance(value, v.Unknown | v.Either) else value


def _literal(term: Term) -> Value:
    if isinstance(term, Constant):
        return v.Const(term.value)
    if isinstance(term, Op) and term.name == "list":
        items = [_literal(item) for item in term.args]
        return v.MISSING if v.MISSING in items else v.Seq("tuple", [*map(v.Element, items)])
    return v.MISSING


def _exact(cx: Lowering, value: Value) -> Ref | None:
    value = cx.py.force(value)
    if isinstance(value, v.Seq):
        items = cx.py.items(value, cx.site)
        return Ref(value=v.Seq("tuple", list(items))) if containers.is_exact(items) else None
    return Ref(value=value) if isinstance(value, v.Const | v.Table | v.ClassValue) else None
