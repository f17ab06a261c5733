"""Python's built-in functions, as far as building a graph uses them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lgcompat.reader.limits import MAX_ITEMS
from lgcompat.reader.python import (
    calls,
    containers,
    methods,
    strings,
    unknowns,
)
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.values import (
    FALSE,
    NONE,
    TRUE,
    Call,
    Const,
    Element,
    External,
    Model,
    Seq,
    Table,
    Unknown,
    Value,
    either,
    or_default,
)

Pure = Callable[["Interpreter", Call], Value | None]


def pure(name: str, model: Pure) -> Model:
    """A function without effects: it can wait for its arguments, and None means unknown."""

    def run(py: Interpreter, call: Call) -> Value:
        def compute() -> Value:
            result = None if call.rest and name != "dict" else model(py, call)
            return Unknown((name, call), call.site) if result is None else result

        return py.later(call.values(), call.site, compute)

    return run


def boolean(guard: Guard) -> Value:
    return either(guard, TRUE, FALSE)


def _first(py: Interpreter, call: Call) -> list[Element]:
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
    return containers.sequence(py, "tuple", [Element(Const(n)) for n in numbers], call.site)


def _len(py: Interpreter, call: Call) -> Value | None:
    if isinstance(value := py.force(call.get(0)), Unknown):
        return unknowns.derive(value, ("len",), call.site)
    found = _first(py, call)
    return Const(len(found)) if containers.is_exact(found) else None


def pair(*values: Value) -> Seq:
    return Seq("tuple", [Element(value) for value in values])


def _enumerate(py: Interpreter, call: Call) -> Value:
    start = or_default(call.get(1, "start"), Const(0))
    found, numbers = _first(py, call), _integers(py, [start])
    numbered: list[Element] = []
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
    rows = [Element(pair(*(item.value for item in row))) for row in zip(*columns, strict=False)]
    return containers.sequence(py, "list", rows, call.site)


def _sorted(py: Interpreter, call: Call) -> Value:
    found = _first(py, call)
    ordered = methods.ordered(py, found, call)
    if ordered is None:  # the same items, but nothing may rest on their order
        ordered = [Element(Unknown(("order", call), call.site), many=True), *found]
    return containers.sequence(py, "list", ordered, call.site)


def _map(py: Interpreter, call: Call) -> Value:
    if len(call.args) != 2:
        return calls.unmodelled(py, External("builtins.map"), call)
    found, born = [], py.path
    for path, item in containers.turns(py, call.args[1], call.site):
        with py.under(path):
            value = py.call(call.args[0], Call([item.value], {}, call.site))
        found.append(
            Element(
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
    fallback = or_default(call.get(1), Unknown(("next", call), call.site))
    if last == 0 and found and not found[0].many and py.path is iterator.born:
        iterator.items = found[1:]
    elif found:
        containers.lose_track(iterator, Unknown(("next", *found), call.site))
    return py.merge([*found[: last + 1], Element(fallback)])


def _aggregate(function: Callable[[list[int]], int]) -> Pure:
    def run(py: Interpreter, call: Call) -> Value | None:
        found = _first(py, call) if len(call.args) == 1 else [Element(value) for value in call.args]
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
    "any": lambda py, call: boolean(_any(py, call)),
    "all": lambda py, call: boolean(~_any(py, call, wanted=False)),
    "min": _aggregate(min),
    "max": _aggregate(max),
    "sum": _aggregate(sum),
    "bool": lambda py, call: boolean(py.truth(call.get(0))),
    "str": lambda py, call: strings.spelt(py, or_default(call.get(0), Const("")), call.site),
    "int": _int,
    **dict.fromkeys(("print", "repr", "id", "dir"), lambda py, call: None),
}
MODELS: dict[str, Model] = {
    **{f"builtins.{name}": pure(name, model) for name, model in _PURE.items()},
    "builtins.map": _map,
    "builtins.next": _next,
    "builtins.anext": _next,
}
