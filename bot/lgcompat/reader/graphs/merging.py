"""One shape for an entry that gives different graphs under different runtime conditions."""

from __future__ import annotations

import dataclasses
import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from lgcompat.reader.graphs.offers import terms_of
from lgcompat_rules.model.body import Body, Branch, Constant, Opaque, Return
from lgcompat_rules.model.shape import VARIANTS, Doubt, Edge, Join, Key, Node, Option, Router, Shape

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
    options = (*(option for shape in shapes for option in shape.options), *_uneven_tools(cases))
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
        options=tuple(dict.fromkeys(options)),
    )


def _uneven_tools(cases: Sequence[tuple[str, Shape]]) -> Iterator[Option]:
    """One graph may lose a tool or an approval that another keeps, which their union would hide."""
    terms = [(when, _terms(shape)) for when, shape in cases]
    for tool in sorted({tool for _, own in terms for tool in own}):
        found = [(when, own[tool]) for when, own in terms if tool in own]
        # What the graphs that have it agree on is compared like any tool's terms.
        agreed = len({own for _, own in found}) == 1
        if not agreed or len(found) < len(cases):
            digest = _hashed([when for when, _ in found] if agreed else found)
            yield Option(VARIANTS, tool, digest, tools=frozenset({tool}))


def _terms(shape: Shape) -> dict[str, str]:
    """For each tool: where it runs, what it takes, and how it is approved."""
    found: dict[str, str] = defaultdict(str)
    for node in shape.nodes.values():
        for tool in node.tools:
            found[tool] += node.name + terms_of(node.signatures.get(tool))
        for tool, approval in node.approvals.items():
            found[tool] += f"{node.name}{approval.decisions}{approval.when is None}"
    return found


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
        tools = {name: either_code(when, body, b.tools.get(name)) for name, body in a.tools.items()}
        approvals = {
            tool: dataclasses.replace(own, when=either_code(when, own.when, other.when))
            for tool, own in a.approvals.items()
            if own.when and (other := b.approvals.get(tool))
        }
        a = dataclasses.replace(
            a,
            tools={**b.tools, **tools},
            signatures={**b.signatures, **a.signatures},
            wrappers=a.wrappers + tuple(body for body in b.wrappers if body not in a.wrappers),
            approvals={**b.approvals, **a.approvals, **approvals},
        )
    if isinstance(a, Node | Router):
        return dataclasses.replace(a, body=either_code(when, a.body, b.body))
    return a


def either_code(when: str, a: Body | None, b: Body | None) -> Body | None:
    return (Branch(Opaque(when), a or (), b), Return(Constant(None))) if b and a != b else a


def _hashed(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
