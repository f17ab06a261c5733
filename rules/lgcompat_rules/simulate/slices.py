"""Cuts a body down to the steps that decide whether it pauses, and with what."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import NamedTuple

from lgcompat_rules.model import body as ir
from lgcompat_rules.simulate.walk import operands, parts, terms, variables

# Stands for the dropped steps of a `try`, so that its handlers can still be reached.
_MAY_RAISE = ir.Outside("", "", "effect")
RISK = "<risk>"  # names an added step, which is handed what decides whether the next one raises
_CATCH_ALL = frozenset({"Exception", "BaseException"})
_Needed = set[str | int]  # the ids of the kept steps, and the variables that they read


class _Around(NamedTuple):
    """What the kept steps around a block need of its ways out."""

    later: bool = False  # one comes later in the same function
    result: bool = False  # one uses what the function returns
    caught: bool = False  # one is in the enclosing `try`
    expected: bool = False  # and that `try` uses errors to choose a way


def pausing(body: ir.Body) -> ir.Body:
    needed: _Needed = set()
    # A turn of a loop comes ahead of every step of the next, so one pass may not find all.
    while True:
        known, kept = len(needed), _block(body, needed, _Around())
        if len(needed) == known:
            return kept


def _block(body: ir.Body, needed: _Needed, around: _Around) -> ir.Body:
    """Goes backwards, and adds to `needed`."""
    kept: list[ir.Step] = []
    for step in reversed(body):
        found = _step(step, needed, around)
        risks = _risks(step, found) if around.expected else []
        for each in filter(None, (found, *risks)):
            kept.append(each)
            needed.update(variables(each), [id(step)])
            around = around._replace(later=True)
    return tuple(reversed(kept))


def _risks(step: ir.Step, kept: ir.Step | None) -> list[ir.Step]:
    given = [operands(term) for term in terms(step) if _can_raise(term)]
    if isinstance(kept, ir.Branch) and any(type(s) is ir.Jump for s in kept.then + kept.otherwise):
        given.append((kept.test,))
    return [ir.Outside("", RISK, "effect", each) for each in given]


def _can_raise(term: ir.Term) -> bool:
    if isinstance(term, ir.Opaque):
        return bool(term.args) and term.what != "log"
    return isinstance(term, ir.Item) or (isinstance(term, ir.Op) and term.name in ("int", "float"))


def _step(step: ir.Step, needed: _Needed, around: _Around) -> ir.Step | None:
    match step:
        case ir.Branch():
            ways = [_block(way, needed, around) for way in (step.then, step.otherwise)]
            return replace(step, then=ways[0], otherwise=ways[1]) if any(ways) else None
        case ir.Loop():
            body = _block(
                step.body, needed, around._replace(later=around.later or id(step) in needed)
            )
            return replace(step, body=body) if body or step.into in needed else None
        case ir.Try():
            return _try(step, needed, around)
        case ir.Helper():
            inside = around._replace(later=False, result=step.into in needed)
            return replace(step, body=body) if (body := _block(step.body, needed, inside)) else None
        case ir.Return() if not around.result:
            return ir.Return(ir.Constant(None)) if around.later else None
        case ir.Jump():
            return step if around.later or (around.caught and step.kind == "raise") else None
        case ir.Outside():  # a run takes its reply for the same, whatever it is handed
            return replace(step, args=()) if step.into in needed else None
        case ir.Assign() | ir.Unfollowed(may_pause=False):
            return step if step.into in needed else None
        case ir.RunTask():
            needed.update(part.name for part in parts(step.body) if type(part) is ir.Var)
    return step


def _try(step: ir.Try, needed: _Needed, around: _Around) -> ir.Try | None:
    handlers = tuple((names, _block(way, needed, around)) for names, way in step.handlers)
    if id(step) in needed:
        pairs = zip(step.handlers, handlers, strict=True)
        chooses = any(_goes_on(names, way, kept) for (names, way), (_, kept) in pairs)
        around = around._replace(caught=True, expected=around.expected or chooses)
    body = _block(step.body, needed, around)
    is_kept = body or any(way for _, way in handlers)
    return ir.Try((_MAY_RAISE, *body), handlers) if is_kept else None


def _goes_on(names: tuple[str, ...], handler: ir.Body, kept: ir.Body) -> bool:
    """False for a handler that passes the error on, or that only reports any error at all."""
    if handler and isinstance(last := handler[-1], ir.Jump) and last.kind == "raise":
        return False
    return _CATCH_ALL.isdisjoint(names) or any(type(step) is ir.Assign for step in kept)


def unnamed(body: ir.Body) -> object:
    """Equal for two bodies that differ only in the names of their variables."""
    numbers = {ir.INPUT.name: 0, ir.PREVIOUS.name: 1}

    def number(name: str) -> int:
        return numbers.setdefault(name, len(numbers))

    def plain(part: object) -> object:
        if isinstance(part, tuple):
            return [plain(each) for each in part]
        if isinstance(part, ir.Var):
            return number(part.name)
        if isinstance(part, ir.Constant) or not isinstance(part, ir.Step | ir.Term):
            return part
        held = ((f.name, getattr(part, f.name)) for f in fields(part) if f.compare)
        return type(part), [number(v) if name == "into" else plain(v) for name, v in held]

    return plain(body)
