"""What a key's reducer does with two values."""

from __future__ import annotations

from lgcompat_rules.model import body as ir
from lgcompat_rules.model.shape import Key
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.values import Value, origin, record, seq, unknown

_OPERATORS: dict[str, ir.OpName] = {"add": "+", "iadd": "+", "concat": "+", "or_": "|", "ior": "|"}


def reducer_of(key: Key) -> ir.Body:
    """Its INPUT is the list of the two. Empty for a library's reducer that is not modelled."""
    left, right = ir.Item(ir.INPUT, ir.Const(0)), ir.Item(ir.INPUT, ir.Const(1))
    operator = _OPERATORS.get(key.reducer.rpartition(".")[2])
    return key.reducer_body or ((ir.Return(ir.Op(operator, (left, right))),) if operator else ())


def accumulates(key: Key) -> str:
    """Gives "list" if it appends and "dict" if it updates, leaving the old entries as they are."""
    old, new = unknown("old"), unknown("new")
    trials: dict[str, tuple[Value, Value, Value]] = {
        "list": (seq([old]), seq([new]), seq([old, new])),
        "dict": (record({"a": old}), record({"b": new}), record({"a": old, "b": new})),
    }
    for kind, (left, right, merged) in trials.items():
        if key.channel == "reducer" and key.type.name == kind:
            returns = Run().of(reducer_of(key), seq([left, right])).returns
            return kind if {origin(value) for value, _ in returns} == {origin(merged)} else ""
    return ""
