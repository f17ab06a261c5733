"""What LangGraph makes of the value that a node or a router returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from lgcompat_rules.model.shape import END, START, Node, Router, Shape
from lgcompat_rules.simulate.access import NO_KEY, Access
from lgcompat_rules.simulate.values import (
    ABSENT,
    COMMAND,
    FINAL,
    SEND,
    STATE,
    ListValue,
    RecordValue,
    Sym,
    Value,
    either,
    is_more,
    options,
    unknown,
)

MAX_WAYS = 32


@dataclass(frozen=True, slots=True)
class Target:
    node: str
    sent: bool = False
    parent: bool = False  # in the graph one level up
    payload: Value = field(default=None, compare=False)


Way = tuple[Target, ...]  # nodes that are triggered together


@dataclass(frozen=True, slots=True)
class Outcome:
    update: Mapping[str, Value]
    way: Way = ()
    open: bool = False  # it may write other keys too


def outcomes(returned: Value, node: Node, shape: Shape, access: Access) -> Iterator[Outcome]:
    """One for each thing that the node may have returned."""
    for value in options(returned):
        commands = value.items if isinstance(value, ListValue) else (value,)
        update: dict[str, Value] = {}
        ways: list[Way] = [()]
        is_open = False
        for part in commands:
            if isinstance(part, RecordValue) and part.ref == COMMAND:
                ways = _both(ways, _command_ways(part, node, shape, access))
                part = part.fields.get("update")
            elif isinstance(part, RecordValue) and part.ref == SEND:
                ways, part = _both(ways, _ways(part, {}, (), access)), None
            elif isinstance(part, Sym) and node.destinations:
                ways = _both(ways, [(Target(name),) for name in node.destinations])
            is_open |= _add_update(part, update)
        for way in ways:
            yield Outcome(update, tuple(t for t in way if t.node != END), is_open)


def library_outcomes(node: Node) -> list[Outcome]:
    """A library's node adds messages, and may jump to any destination that it declares."""
    update = {} if node.name == START else {"messages": unknown("messages")}
    jumps = [Outcome(update, (Target(name),)) for name in node.destinations if name != END]
    return [Outcome(update), *jumps]


def _add_update(value: Value, update: dict[str, Value]) -> bool:
    records = [option for option in options(value) if isinstance(option, RecordValue)]
    for name in dict.fromkeys(name for r in records if r.ref != FINAL for name in r.fields):
        update[str(name)] = either(
            option.fields.get(name, ABSENT) if isinstance(option, RecordValue) else ABSENT
            for option in options(value)
        )
    beyond = [o.rest if isinstance(o, RecordValue) and not o.ref else o for o in options(value)]
    return any(isinstance(rest, Sym) and rest.path != (STATE,) for rest in beyond)


def _command_ways(command: RecordValue, node: Node, shape: Shape, access: Access) -> list[Way]:
    goto = command.fields.get("goto")
    ways = _ways(goto, {}, node.destinations or (*shape.nodes, END), access)
    if command.fields.get("parent") is True:
        return [tuple(Target(t.node, t.sent, True, t.payload) for t in way) for way in ways]
    return ways


def routes(returned: Value, router: Router, shape: Shape, access: Access) -> list[Way]:
    declared = tuple(dict.fromkeys(router.targets.values())) if router.targets else ()
    ways = _ways(returned, router.targets or {}, declared or (*shape.nodes, END), access)
    return [tuple(target for target in way if target.node != END) for way in ways]


def _ways(
    value: Value, names: Mapping[object, str], anywhere: tuple[str, ...], access: Access
) -> list[Way]:
    ways: list[Way] = []
    for given in options(value):
        option = access.settled(given)
        if isinstance(option, Sym) and option.operation == "default":
            option = option.operands[0]
        if is_more(option) and isinstance(option, Sym):  # more of the same, or no more
            like = option.operands[0]
            ways += [(), *(_ways(like, names, anywhere, access) if like is not None else ())]
        elif isinstance(option, ListValue):
            together: list[Way] = [()]
            for item in option.items:
                together = _both(together, _ways(item, names, anywhere, access))
            ways += together
        elif isinstance(option, RecordValue) and option.ref == SEND:
            payload = option.fields.get("payload")
            nodes = _ways(option.fields.get("node"), {}, anywhere, access)
            ways += [(Target(t.node, True, payload=payload),) for way in nodes for t in way]
        elif isinstance(option, str | int | float | None):
            if names and option not in names:
                access.fail(given, "route", NO_KEY)  # a path map raises on what it does not list
            name = names.get(option, option)
            ways.append((Target(name),) if isinstance(name, str) else ())
        else:
            sent = isinstance(option, Sym) and option.kind == "list"
            ways += [(Target(name, sent, payload=unknown("payload")),) for name in anywhere]
    return list({frozenset(way): way for way in ways}.values())


def _both(first: list[Way], second: list[Way]) -> list[Way]:
    pairs = (tuple(dict.fromkeys((*a, *b))) for a in first for b in second)
    ways = list({frozenset(way): way for way in pairs}.values())
    if len(ways) <= max(MAX_WAYS, len(first), len(second)):
        return ways
    # Too many mixtures: keep each target alone, and all of them together.
    targets = tuple(dict.fromkeys(target for way in ways for target in way))
    return [targets, *((target,) for target in targets)]
