"""One shape for an entry that gives different graphs under different runtime conditions."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from lgcompat_rules.model.body import Branch, Constant, Opaque, Return
from lgcompat_rules.model.shape import Doubt, Edge, Join, Key, Node, Router, Shape

Part = TypeVar("Part", Node, Key, Edge, Join, Router)


def merged(cases: Sequence[tuple[str, Shape]]) -> Shape:
    """Takes each shape with the digest of its condition. What they do not all have is possible."""
    first = cases[0][1]
    shapes = [shape for _, shape in cases]
    doubts = [doubt for shape in shapes for doubt in shape.doubts]
    breakpoints = [(sorted(s.interrupt_before), sorted(s.interrupt_after)) for s in shapes]
    if any(other != breakpoints[0] for other in breakpoints):
        reason = "the graph is compiled with different breakpoints, by a runtime condition"
        remedy = "Compile it with the same breakpoints everywhere."
        digest = _hashed(
            [(when, found) for (when, _), found in zip(cases, breakpoints, strict=True)]
        )
        doubts.append(Doubt("breakpoints", digest, reason, remedy, first.place))
    inputs = [shape.input_keys for shape in shapes]
    return dataclasses.replace(
        first,
        nodes={n.name: n for n in _united([(w, s.nodes.values()) for w, s in cases])},
        keys={k.name: k for k in _united([(w, s.keys.values()) for w, s in cases])},
        edges=_united([(when, shape.edges) for when, shape in cases]),
        joins=_united([(when, shape.joins) for when, shape in cases]),
        routers=_united([(when, shape.routers) for when, shape in cases]),
        interrupt_before=frozenset().union(*(shape.interrupt_before for shape in shapes)),
        interrupt_after=frozenset().union(*(shape.interrupt_after for shape in shapes)),
        input_keys=None if None in inputs else frozenset().union(*filter(None, inputs)),
        managed=frozenset().union(*(shape.managed for shape in shapes)),
        doubts=tuple(dict.fromkeys(doubts)),
        options=tuple(dict.fromkeys(option for shape in shapes for option in shape.options)),
    )


def _identity(part: Part) -> Hashable:
    if isinstance(part, Node | Key):
        return part.name
    if isinstance(part, Router):
        return part.source, part.function, str(part.targets)
    return dataclasses.replace(part, only_if="")


def _united(cases: Sequence[tuple[str, Iterable[Part]]]) -> tuple[Part, ...]:
    groups: dict[Hashable, list[tuple[str, Part]]] = {}
    for when, parts in cases:
        for part in parts:
            groups.setdefault(_identity(part), []).append((when, part))
    united = []
    for group in groups.values():
        conditions = {part.only_if for _, part in group}
        everywhere = {when for when, _ in group} == {when for when, _ in cases}
        only_if = _hashed([(when, part.only_if) for when, part in group])
        part = group[-1][1]
        for when, other in reversed(group[:-1]):
            part = _either(when, other, part)
        same = everywhere and len(conditions) == 1
        united.append(dataclasses.replace(part, only_if=conditions.pop() if same else only_if))
    return tuple(united)


def _either(when: str, a: Part, b: Part) -> Part:
    """One node or router that runs the code of whichever graph was built."""
    if isinstance(a, Node):
        a = dataclasses.replace(
            a,
            tools={**b.tools, **a.tools},
            signatures={**b.signatures, **a.signatures},
            wrappers=a.wrappers + tuple(body for body in b.wrappers if body not in a.wrappers),
            approvals={**b.approvals, **a.approvals},
        )
    if isinstance(a, Node | Router) and b.body and a.body != b.body:
        return dataclasses.replace(
            a, body=(Branch(Opaque(when), a.body or (), b.body), Return(Constant(None)))
        )
    return a


def _hashed(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
