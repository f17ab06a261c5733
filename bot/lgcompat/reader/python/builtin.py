"""Python's built-in functions, as far as building a graph uses them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lgcompat.reader.limits import MAX_ITEMS
from lgcompat.reader.python import (
    attributes,
    calls,
    classes,
    containers,
    instances,
    methods,
    operators,
    strings,
)
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard, known
from lgcompat.reader.python.scopes import Scope
from lgcompat.reader.python.values import (
    FALSE,
    MISSING,
    NONE,
    TRUE,
    Alias,
    Bound,
    Call,
    ClassValue,
    Const,
    External,
    Function,
    Instance,
    Item,
    Made,
    Member,
    Model,
    Module,
    Native,
    Partial,
    Seq,
    Table,
    Unknown,
    Value,
    either,
)

if TYPE_CHECKING:
    from lgcompat.reader.python.interpreter import Interpreter

Pure = Callable[["Interpreter", Call], Value | None]


def pure(name: str, model: Pure) -> Model:
    """A function without effects: it can wait for its arguments, and None means unknown."""

    def run(py: Interpreter, call: Call) -> Value:
        def compute() -> Value:
            result = None if call.rest and name != "dict" else model(py, call)
            return Unknown((name, call), call.site) if result is None else result

        return py.later(call.values(), call.site, compute)

    return run


def _boolean(guard: Guard) -> Value:
    return either(guard, TRUE, FALSE)


def _first(py: Interpreter, call: Call) -> list[Item]:
    return py.items(call.get(0, "iterable"), call.site)


def _collect(kind: str) -> Pure:
    return lambda py, call: containers.sequence(py, kind, _first(py, call), call.site)


def _integers(py: Interpreter, values: list[Value]) -> list[int] | None:
    found: list[Any] = [getattr(py.force(value), "value", None) for value in values]
    return found if all(type(number) is int for number in found) else None


def _dict(py: Interpreter, call: Call) -> Value:
    table = Table(born=py.path)
    methods.update(py, table, call)
    return table


def _range(py: Interpreter, call: Call) -> Value | None:
    bounds = _integers(py, call.args)
    if not bounds or len(bounds) > 3 or bounds[2:] == [0]:
        return None
    numbers = range(*bounds)
    if numbers[MAX_ITEMS:]:
        return Unknown(("range", call), call.site, containers.TOO_MANY)
    return containers.sequence(py, "tuple", [Item(Const(n)) for n in numbers], call.site)


def _len(py: Interpreter, call: Call) -> Value | None:
    if isinstance(value := py.force(call.get(0)), Unknown):
        return operators.derive(value, ("len",), call.site)
    found = _first(py, call)
    return Const(len(found)) if containers.is_exact(found) else None


def pair(*values: Value) -> Seq:
    return Seq("tuple", [Item(value) for value in values])


def _enumerate(py: Interpreter, call: Call) -> Value:
    start = calls.or_default(call.get(1, "start"), Const(0))
    found, numbers = _first(py, call), _integers(py, [start])
    numbered: list[Item] = []
    for position, item in enumerate(found):
        index: Value = Const(numbers[0] + position if numbers else None)
        if not numbers or item.many:
            index = Unknown((start, position, *found), call.site)
        if item.when is not ALWAYS or item.many:
            numbers = None
        both = Unknown((index, item.value), call.site) if item.many else pair(index, item.value)
        numbered.append(item._replace(value=both))
    return containers.sequence(py, "list", numbered, call.site)


def _zip(py: Interpreter, call: Call) -> Value | None:
    columns = [py.items(value, call.site) for value in call.args]
    if not all(map(containers.is_exact, columns)):
        return None
    rows = [Item(pair(*(item.value for item in row))) for row in zip(*columns, strict=False)]
    return containers.sequence(py, "list", rows, call.site)


def _sorted(py: Interpreter, call: Call) -> Value:
    found = _first(py, call)
    ordered = methods.ordered(py, found, call)
    if ordered is None:  # the same items, but nothing may rest on their order
        ordered = [Item(Unknown(("order", call), call.site), many=True), *found]
    return containers.sequence(py, "list", ordered, call.site)


def _map(py: Interpreter, call: Call) -> Value:
    if len(call.args) != 2:
        return calls.unmodelled(py, External("builtins.map"), call)
    found, born = [], py.path
    for path, item in containers.turns(py, call.args[1], call.site):
        with py.under(path):
            value = py.call(call.args[0], Call([item.value], {}, call.site))
        found.append(
            Item(
                Unknown((value, item.value), call.site) if item.many else value,
                path.given(born),
                item.many,
            )
        )
    return containers.sequence(py, "list", found, call.site)


def _filter(py: Interpreter, call: Call) -> Value:
    kept = []
    for item in py.items(call.get(1), call.site):
        with py.under(py.path & item.when):
            test = item.value
            if call.get(0) != NONE:
                test = py.call(call.get(0), Call([item.value], {}, call.site))
            kept.append(item._replace(when=item.when & py.truth(test)))
    return containers.sequence(py, "list", [i for i in kept if i.when is not NEVER], call.site)


def _any(py: Interpreter, call: Call, wanted: bool = True) -> Guard:
    found = NEVER
    for item in _first(py, call):
        holds = py.truth(item.value)
        found |= item.when & (holds if wanted else ~holds)
    return found


def _next(py: Interpreter, call: Call) -> Value:
    if not isinstance(iterator := py.force(call.get(0)), Seq):
        return Unknown(("next", call), call.site)
    found = py.items(iterator, call.site)
    last = next((i for i, item in enumerate(found) if item.when is ALWAYS), len(found))
    fallback = calls.or_default(call.get(1), Unknown(("next", call), call.site))
    if last == 0 and found and not found[0].many and py.path is iterator.born:
        iterator.items = found[1:]
    elif found:
        containers.lose_track(iterator, Unknown(("next", *found), call.site))
    return py.merge([*found[: last + 1], Item(fallback)])


def _aggregate(function: Callable[[list[int]], int]) -> Pure:
    def run(py: Interpreter, call: Call) -> Value | None:
        found = _first(py, call) if len(call.args) == 1 else [Item(value) for value in call.args]
        numbers = _integers(py, [item.value for item in found])
        if not numbers or call.kwargs or not containers.is_exact(found):
            return None
        return Const(function(numbers))

    return run


def _int(py: Interpreter, call: Call) -> Value | None:
    value = getattr(py.force(call.get(0)), "value", None)
    digits = isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20
    return (
        Const(int(value or 0))
        if len(call.args) == 1 and (digits or isinstance(value, int))
        else None
    )


def _getattr(py: Interpreter, call: Call) -> Value:
    def read(target: Value, name: Value) -> Value:
        if (text := py.text(name)) is None:
            result = Unknown((target, name), call.site)
            calls.escape(py, [target], result)
            return result
        if isinstance(target, Module) and len(call.args) > 2:
            found = py.export(target, text, call.site)
        else:
            found = attributes.probe(py, target, text, call.site)
        return calls.or_default(found, calls.or_default(call.get(2), Unknown((call,), call.site)))

    return py.each(
        call.get(0), lambda target: py.each(call.get(1), lambda name: read(target, name))
    )


def _hasattr(py: Interpreter, call: Call) -> Value | None:
    if (name := py.text(call.get(1))) is None:
        return None

    def has(target: Value) -> Value:
        if isinstance(target, Instance) and name in target.attributes:
            return _boolean(containers.presence(target.attributes[name]))
        if isinstance(target, Module):
            return _boolean(known(py.export(target, name, call.site) is not MISSING))
        found = attributes.probe(py, target, name, call.site)
        if isinstance(found, Unknown | External) or isinstance(target, Seq | Table):
            return operators.derive(found, ("exists",), call.site)
        return _boolean(known(found is not MISSING))

    return py.each(call.get(0), has)


def _setattr(py: Interpreter, call: Call) -> Value:
    if (name := py.text(call.get(1))) is not None:
        attributes.assign(py, call.get(0), name, call.get(2), call.site)
    elif isinstance(target := py.force(call.get(0)), Instance):
        target.origin = Unknown((target.origin, call.get(1), call.get(2)), call.site)
    else:
        calls.escape(py, [target], Unknown((call,), call.site))
    return NONE


def _ancestry(py: Interpreter, value: Value) -> tuple[list[Value], bool]:
    """The classes that a value is an instance of, and whether there can be no others."""
    match value:
        case Const():
            kinds = type(value.value).__mro__
            return [External(f"builtins.{kind.__name__}") for kind in kinds], True
        case Seq() | Table():
            return [External(f"builtins.{getattr(value, 'kind', 'dict')}")], True
        case Function() | Bound() | Partial():
            return [], True
        case ClassValue():
            return [External("builtins.type")], True
        case Instance() | Member():
            found = classes.lineage(py, value.cls)
            if classes.inherits(py, value.cls, "enum.StrEnum"):
                found = [*found, External("builtins.str"), External("enum.Enum")]
            return found, all(isinstance(base, ClassValue) for base in found)
        case Made():
            return [value.maker], False
        case Native():
            return [External(name) for name in value.classes], False
    return [], False


def _isinstance(py: Interpreter, call: Call) -> Value:
    def test(value: Value, wanted: Value) -> Guard:
        wanted = py.force(wanted)
        if isinstance(wanted, Seq) or (
            isinstance(wanted, Alias) and wanted.origin == operators.UNION
        ):
            found = NEVER
            for one in (
                wanted.args if isinstance(wanted, Alias) else [i.value for i in wanted.items]
            ):
                found |= NEVER if one is wanted else test(value, one)
            return found
        kinds, closed = _ancestry(py, value)
        if any(
            k is wanted or (isinstance(k, External) and k.key == getattr(wanted, "key", ""))
            for k in kinds
        ):
            return ALWAYS
        builtin = isinstance(wanted, External) and wanted.name.startswith("builtins.")
        abstract = isinstance(wanted, External) and wanted.name.startswith(
            ("typing", "collections", "types", "functools")
        )
        foreign = isinstance(value, Native) or (
            isinstance(value, Made) and operators.is_object(value)
        )
        if isinstance(value, Native) and value.classes and isinstance(wanted, External):
            return NEVER
        if closed and not abstract and isinstance(wanted, External | ClassValue):
            return NEVER
        if (foreign or isinstance(value, Instance | Member)) and (
            builtin or isinstance(wanted, ClassValue)
        ):
            return NEVER
        return py.truth(operators.derive(value, ("isinstance", wanted), call.site))

    return py.each(call.get(0), lambda value: _boolean(test(value, call.get(1))))


def _callable(py: Interpreter, call: Call) -> Value:
    def test(value: Value) -> Value:
        opaque = isinstance(value, Unknown | External | Native | Instance)
        if opaque and classes.special(py, value, "__call__") is MISSING:
            return operators.derive(value, ("callable",), call.site)
        return _boolean(known(not isinstance(value, Const | Seq | Table | Member | Module)))

    return py.each(call.get(0), test)


def _type(py: Interpreter, call: Call) -> Value | None:
    value = py.force(call.get(0))
    if len(call.args) == 1:
        return value.cls if isinstance(value, Instance | Member) else None
    body, bases = py.force(call.get(2)), py.items(call.get(1), call.site)
    if not isinstance(body, Table) or not containers.is_exact(bases):
        return None
    hints = containers.fetch(py, body, Const("__annotations__"), call.site)
    cls = classes.from_table(py, value, tuple(base.value for base in bases), hints, call)
    for key, item in py.entries(body, call.site):
        classes.namespace(py, cls).names[py.text(key) or ""] = item.value
    return cls


def _super(py: Interpreter, call: Call) -> Value:
    if len(call.args) == 2 and isinstance(owner := py.force(call.args[0]), ClassValue):
        return instances.Super(owner, py.force(call.args[1]))
    scope: Scope | None = call.site.scope
    while scope and not (scope.function and scope.function.owner):
        scope = scope.parent
    if scope and scope.function and scope.function.owner and calls.parameters(scope.function.node):
        receiver = scope.names[calls.parameters(scope.function.node)[0].name.value]
        return instances.Super(scope.function.owner, py.force(receiver))
    return Unknown(("super",), call.site)


def _globals(py: Interpreter, call: Call) -> Value:
    known_names = call.site.scope.module.names
    return Table({name: (Const(name), value) for name, value in known_names.items()})


def binding(kind: Any) -> Model:
    def bound(py: Interpreter, call: Call) -> Value:
        def rebind(function: Value) -> Value:
            if not isinstance(function, Function):
                return function
            return dataclasses.replace(function, binding=kind)

        return py.later([call.get(0)], call.site, lambda: py.each(call.get(0), rebind))

    return bound


def _run_text(py: Interpreter, call: Call) -> Value:
    """`exec` and `eval` can reach any builder in sight."""
    result = Unknown(("exec", call), call.site)
    scope: Scope | None = call.site.scope
    while scope:
        calls.escape(py, list(scope.names.values()), result, deep=True)
        scope = scope.parent
    return result


_PURE: dict[str, Pure] = {
    "list": _collect("list"),
    "tuple": _collect("tuple"),
    "set": _collect("set"),
    "frozenset": _collect("set"),
    "iter": _collect("generator"),
    "dict": _dict,
    "range": _range,
    "len": _len,
    "enumerate": _enumerate,
    "zip": _zip,
    "sorted": _sorted,
    "reversed": lambda py, call: Seq("list", _first(py, call)[::-1], born=py.path),
    "filter": _filter,
    "any": lambda py, call: _boolean(_any(py, call)),
    "all": lambda py, call: _boolean(~_any(py, call, wanted=False)),
    "min": _aggregate(min),
    "max": _aggregate(max),
    "sum": _aggregate(sum),
    "bool": lambda py, call: _boolean(py.truth(call.get(0))),
    "str": lambda py, call: strings.spelt(py, calls.or_default(call.get(0), Const("")), call.site),
    "int": _int,
    "getattr": _getattr,
    "hasattr": _hasattr,
    "isinstance": _isinstance,
    "callable": _callable,
    "type": _type,
    **dict.fromkeys(("print", "repr", "id", "dir"), lambda py, call: None),
}
MODELS: dict[str, Model] = {
    **{f"builtins.{name}": pure(name, model) for name, model in _PURE.items()},
    "builtins.map": _map,
    "builtins.next": _next,
    "builtins.anext": _next,
    "builtins.setattr": _setattr,
    "builtins.__setattr__": _setattr,
    "builtins.super": _super,
    "builtins.globals": _globals,
    "builtins.exec": _run_text,
    "builtins.eval": _run_text,
    "builtins.staticmethod": binding("static"),
    "builtins.classmethod": binding("class"),
    "builtins.property": binding("property"),
}
