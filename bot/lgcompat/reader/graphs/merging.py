"""One shape for an entry that gives different graphs under different runtime conditions."""

from __future__ import annotations

import dataclasses
import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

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
    options = (*(option for shape in shapes for option in shape.options), *_uneven_tools(shapes))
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


def _uneven_tools(shapes: Sequence[Shape]) -> Iterator[Option]:
    """One graph may lose a tool or an approval that another keeps, which their union would hide."""
    terms = list(map(_terms, shapes))
    for tool in sorted(set[str]().union(*terms)):
        found = [own.get(tool) for own in terms]
        if any(other != found[0] for other in found):
            # What the graphs that have it agree on is compared like any tool's terms.
            agreed = len({ascii(own) for own in found if own}) == 1
            digest = _hashed(list(map(bool, found)) if agreed else found)
            yield Option(VARIANTS, tool, digest, tools=frozenset({tool}))


def _terms(shape: Shape) -> dict[str, list[object]]:
    """For each tool: where it runs, what it takes, and how it is approved."""
    found: dict[str, list[object]] = defaultdict(list)
    for node in shape.nodes.values():
        for tool in node.tools:
            fields = node.signatures[tool].fields if tool in node.signatures else ()
            taken = (dataclasses.replace(field, description="", place=None) for field in fields)
            found[tool] += (node.name, *taken)
        for tool, approval in node.approvals.items():
            found[tool] += (node.name, approval.decisions, approval.when is None)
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
        tools = {name: _code(when, body, b.tools.get(name)) for name, body in a.tools.items()}
        approvals = {
            tool: dataclasses.replace(own, when=_code(when, own.when, other.when))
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
        return dataclasses.replace(a, body=_code(when, a.body, b.body))
    return a


def _code(when: str, a: Body | None, b: Body | None) -> Body | None:
    return (Branch(Opaque(when), a or (), b), Return(Constant(None))) if b and a != b else a


def _hashed(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
