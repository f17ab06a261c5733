"""What a key's reducer does with two values."""

from __future__ import annotations

from lgcompat_rules.model import body as ir
from lgcompat_rules.model.shape import Key
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.values import (
    ListValue,
    RecordValue,
    Sym,
    Value,
    either,
    is_more,
    more,
    opened,
    options,
    origin,
    record,
    seq,
    unknown,
)

_OPERATORS: dict[str, ir.OpName] = {"add": "+", "iadd": "+", "concat": "+", "or_": "|", "ior": "|"}


def reducer_of(key: Key) -> ir.Body:
    """Its INPUT is the list of the two. Empty for a library's reducer that is not modelled."""
    left, right = ir.Item(ir.INPUT, ir.Constant(0)), ir.Item(ir.INPUT, ir.Constant(1))
    operator = _OPERATORS.get(key.reducer.rpartition(".")[2])
    return key.reducer_body or ((ir.Return(ir.Op(operator, (left, right))),) if operator else ())


def accumulates(key: Key) -> str:
    """Gives "list" if it appends and "dict" if it updates, leaving the old entries as they are."""
    if key.reducer_body is None and "messages" in key.reducer:
        return "list"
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


def reduced(run: Run, key: Key, kind: str, old: Value, write: Value) -> Value:
    """A key's value after a write. `kind` is what `accumulates` says of it.

    How often a node will write is not known, so a list always ends in "more items": no route is
    ruled out by its length, and yet code that expects new entries meets the old ones.
    """
    if kind == "list" and isinstance(write, ListValue | Sym | RecordValue):
        return _appended(run, old, write)
    if kind == "dict" and isinstance(write, RecordValue | Sym):
        return run.operate("merge", [old, write])
    body = reducer_of(key)
    return unsettled(run, run.call(body, seq([old, write])) if body else unknown("either", old))


def unsettled(run: Run, value: Value) -> Value:
    """A reducer's result, which further writes may have changed by the time that it is read."""

    def one(option: Value) -> Value:
        if isinstance(option, RecordValue) or run.kind(option) == "dict":
            merged = run.operate("merge", [option])
            return opened(merged) if isinstance(merged, RecordValue) else merged
        if run.kind(option) == "list":
            return _appended(run, option, None)
        return either([option, unknown("reduced")])

    return either(map(one, options(value)))


def _appended(run: Run, old: Value, write: Value) -> Value:
    if isinstance(old, ListValue) and old.items and is_more(old.items[-1]):
        return old
    added = write.items if isinstance(write, ListValue) else ()
    return seq([*run.elements(old), *added, more(None)])
