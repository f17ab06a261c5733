"""Makes equal code one object, so that it is compared at once and simulated only once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from lgcompat_rules.model.body import Body
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Node, Shape
from lgcompat_rules.simulate.walk import steps


class SharedCode:
    def __init__(self) -> None:
        self._bodies: dict[Hashable, list[Body]] = defaultdict(list)

    def pair(self, base: Shape, head: Shape) -> tuple[Shape, Shape]:
        """Equal code can stand on other lines. Head's are kept, since reports point at them."""
        after = {name: self._node(node, "head", None) for name, node in head.nodes.items()}
        before = {
            name: self._node(old, "base", after.get(name)) for name, old in base.nodes.items()
        }
        return replace(base, nodes=before), replace(head, nodes=after)

    def _node(self, node: Node, side: str, twin: Node | None) -> Node:
        in_head = (twin.body, *twin.tools.values(), *twin.wrappers) if twin else ()

        def one(body: Body, name: str = "") -> Body:
            if same := next((other for other in in_head if other == body), None):
                return same
            known = self._bodies[side, name, len(body)]
            same = next((other for other in known if _is_same(other, body)), None)
            known += [] if same else [body]
            return same or body

        return replace(
            node,
            body=node.body and one(node.body, node.function),
            tools={name: body and one(body, name) for name, body in node.tools.items()},
            wrappers=tuple(map(one, node.wrappers)),
        )


def _is_same(one: Body, other: Body) -> bool:
    return one is other or (one == other and _places(one) == _places(other))


def _places(body: Body) -> list[Place | None]:
    return [getattr(step, "place", None) for step in steps(body)]
