"""The methods of lists, sets and dicts."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from lgcompat.reader.limits import MAX_ITEMS
from lgcompat.reader.python import containers, operators, subscripts
from lgcompat.reader.python.guards import ALWAYS, NEVER
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.paths import Listed
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Builtin,
    Call,
    Const,
    Element,
    Seq,
    Table,
    Unknown,
    Value,
    or_default,
)

MUTATORS = frozenset(
    {"append", "add", "extend", "insert", "update", "setdefault", "pop", "popitem", "remove"}
    | {"discard", "clear", "sort", "reverse", "difference_update", "intersection_update"}
)


def method(receiver: Seq | Table, name: str) -> Value:
    def run(py: Interpreter, call: Call) -> Value:
        if isinstance(receiver, Seq):
            result = _SEQUENCE[name](py, receiver, call) if name in _SEQUENCE else None
        else:
            result = _TABLE[name](py, receiver, call) if name in _TABLE else None
        if result is None:
            result = Unknown((receiver, name, call), call.site)
            if name in MUTATORS:
                containers.changing(py, receiver, call.site)
                containers.lose_track(receiver, result)
        return result

    return Builtin(run, receiver, name)


def extend(py: Interpreter, target: Seq, found: list[Element], site: Site) -> Value:
    when = containers.changing(py, target, site)
    found = [item._replace(when=item.when & when) for item in found]
    if target.kind == "set" or len(target.items) + len(found) > MAX_ITEMS:
        target.items = containers.sequence(py, target.kind, target.items + found, site).items
    else:
        target.items += found
    return NONE


def _append(py: Interpreter, target: Seq, call: Call) -> Value:
    return extend(py, target, [Element(py.narrow(call.get(0)))], call.site)


def _extend(py: Interpreter, target: Seq, call: Call) -> Value:
    found = [item for value in call.values() for item in py.items(value, call.site)]
    return extend(py, target, found, call.site)


def _insert(py: Interpreter, target: Seq, call: Call) -> Value:
    when = containers.changing(py, target, call.site)
    position = getattr(py.force(call.get(0)), "value", None)
    # Where the position is unknown, the item is still known to be there.
    fits = type(position) is int and abs(position) <= MAX_ITEMS
    target.items.insert(
        position if fits and position is not None else len(target.items), Element(call.get(1), when)
    )
    return NONE


def _remove(py: Interpreter, target: Seq, call: Call) -> Value:
    seeking = containers.changing(py, target, call.site)
    kept = []
    for item in target.items:
        same = operators.compare(py, cst.Equal, item.value, call.get(0), call.site)
        gone = NEVER if item.many else seeking & item.when & same
        seeking &= ~gone
        kept.append(item._replace(when=item.when & ~gone))
    target.items = [item for item in kept if item.when is not NEVER]
    return NONE


def _pop(py: Interpreter, target: Seq, call: Call) -> Value | None:
    position = call.args[0] if call.args else Const(-1)
    if containers.changing(py, target, call.site) is not ALWAYS or not target.items:
        return None
    taken = py.subscript(target, position, call.site)
    subscripts.store(py, target, position, MISSING, call.site)
    return taken


def _clear(py: Interpreter, target: Seq, call: Call) -> Value:
    when = containers.changing(py, target, call.site)
    kept = (item._replace(when=item.when & ~when) for item in target.items)
    target.items = [item for item in kept if item.when is not NEVER]
    return NONE


def _reverse(py: Interpreter, target: Seq, call: Call) -> Value | None:
    if containers.changing(py, target, call.site) is not ALWAYS:
        return None
    target.items.reverse()
    return NONE


def ordered(py: Interpreter, found: list[Element], call: Call) -> list[Element] | None:
    """As `sorted` would have them, or None if the order is not known."""
    key = call.kwargs.get("key", NONE)
    ranks: list[object] = []
    for item in found:
        rank = item.value if key == NONE else py.call(key, Call([item.value], {}, call.site))
        rank = py.force(rank)
        if key == NONE and isinstance(rank, Seq) and rank.items:
            rank = py.force(rank.items[0].value)
        ranks.append(
            rank.path.split("/") if isinstance(rank, Listed) else containers.hashed(py, rank)
        )
    backwards = py.truth(call.kwargs.get("reverse", NONE))
    if backwards not in (ALWAYS, NEVER):
        return None
    try:
        order = sorted(range(len(found)), key=ranks.__getitem__, reverse=backwards is ALWAYS)  # type: ignore[arg-type]
    except TypeError:
        return None
    return [found[position] for position in order]


def _sort(py: Interpreter, target: Seq, call: Call) -> Value | None:
    when = containers.changing(py, target, call.site)
    if when is not ALWAYS or (found := ordered(py, target.items, call)) is None:
        return None
    target.items = found
    return NONE


def _index(py: Interpreter, target: Seq, call: Call) -> Value | None:
    for position, item in enumerate(py.items(target, call.site)):
        same = operators.compare(py, cst.Equal, item.value, call.get(0), call.site)
        if item.many or item.when is not ALWAYS or same not in (ALWAYS, NEVER):
            return None
        if same is ALWAYS:
            return Const(position)
    return None


def _set_operation(operator: type) -> Callable[[Interpreter, Seq, Call], Value]:
    def operate(py: Interpreter, target: Seq, call: Call) -> Value:
        other = containers.sequence(py, "set", py.items(call.get(0), call.site), call.site)
        return operators.binary(py, operator, target, other, site=call.site)

    return operate


def _view(pick: Callable[[Value, Value], Value]) -> Callable[[Interpreter, Table, Call], Value]:
    def view(py: Interpreter, table: Table, call: Call) -> Value:
        found = [
            item._replace(value=Unknown((key, item.value), getattr(key, "site", None)))
            if item.many
            else item._replace(value=pick(key, item.value))
            for key, item in py.entries(table, call.site)
        ]
        return containers.sequence(py, "list", found, call.site)

    return view


def _get(py: Interpreter, table: Table, call: Call) -> Value:
    fallback = or_default(call.get(1, "default"), NONE)
    return or_default(containers.fetch(py, table, call.get(0), call.site), fallback)


def _setdefault(py: Interpreter, table: Table, call: Call) -> Value:
    value = _get(py, table, call)
    containers.put(py, table, call.get(0), value, call.site)
    return value


def _take(py: Interpreter, table: Table, call: Call) -> Value:
    value = _get(py, table, call)
    containers.put(py, table, call.get(0), MISSING, call.site)
    return value


def update(py: Interpreter, table: Table, call: Call) -> Value:
    for source in (*call.args, *([call.rest] if call.rest else [])):
        containers.update(py, table, source, call.site)
    given = Table({name: (Const(name), value) for name, value in call.kwargs.items()})
    containers.update(py, table, given, call.site)
    return NONE


def _copy_table(py: Interpreter, table: Table, call: Call) -> Value:
    copy = Table(factory=table.factory, born=py.path)
    containers.update(py, copy, table, call.site)
    return copy


_SEQUENCE: dict[str, Callable[[Interpreter, Seq, Call], Value | None]] = {
    "append": _append,
    "add": _append,
    "extend": _extend,
    "update": _extend,
    "insert": _insert,
    "remove": _remove,
    "discard": _remove,
    "pop": _pop,
    "clear": _clear,
    "reverse": _reverse,
    "sort": _sort,
    "index": _index,
    "copy": lambda py, seq, call: Seq(seq.kind, py.items(seq, call.site), born=py.path),
    "union": _set_operation(cst.BitOr),
    "difference": _set_operation(cst.Subtract),
    "intersection": _set_operation(cst.BitAnd),
}
_TABLE: dict[str, Callable[[Interpreter, Table, Call], Value | None]] = {
    "keys": _view(lambda key, value: key),
    "values": _view(lambda key, value: value),
    "items": _view(lambda key, value: Seq("tuple", [Element(key), Element(value)])),
    "get": _get,
    "setdefault": _setdefault,
    "pop": _take,
    "update": update,
    "copy": _copy_table,
}


def in_place(py: Interpreter, kind: type, old: Value, operand: Value, site: Site) -> Value:
    plain = getattr(cst, kind.__name__.removesuffix("Assign"))

    def apply(option: Value) -> Value:
        if isinstance(option, Table) and plain is cst.BitOr:
            containers.update(py, option, operand, site)
        elif isinstance(option, Seq) and (option.kind, plain) in (
            ("list", cst.Add),
            ("set", cst.BitOr),
        ):
            extend(py, option, py.items(operand, site), site)
        else:
            return operators.binary(py, plain, option, operand, site=site)
        return option

    # Text that is added to under many conditions would double its options each time.
    current = py.force(old)
    options = [option for _, option in py.options(current)]
    scalar = all(isinstance(option, Const | Unknown) for option in options)
    if scalar and len(options) > 4 and not isinstance(py.ready(operand), Seq):
        return Unknown((current, plain.__name__, operand), site)
    return py.each(current, apply)
