"""Runs the rules from head to base, and keeps what is more than an ordinary addition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import Finding, quoted
from lgcompat_rules.model.schema import Class
from lgcompat_rules.model.shape import EVERY_NODE, Graph, Key, Node, Reading, Shape
from lgcompat_rules.obligations import Concern, GraphDiff, diffs
from lgcompat_rules.one_way.rule import RULE
from lgcompat_rules.simulate.graph_index import GraphIndex

# Those of which `_one_way` can make something.
_RULES_BACK = ("node-removed", "key-removed", "class-changed", "channel-changed", "release-changed")
_TWO_STEPS = "`lgcompat fix --two-step` writes a first deploy that reads both forms."
_NO_FIRST_STEP = (
    "Stop the old replicas before the new ones start, and roll back the code without the library."
)


@dataclass(frozen=True)
class OneWay:
    back: Concern  # from head to base
    message: str
    second_step: str  # what the change does that a first deploy must not do yet

    @property
    def id(self) -> str:
        return f"{RULE.name}:{self.back.id.partition(':')[2]}"

    @property
    def is_upgrade(self) -> bool:
        return self.back.rule == "release-changed"

    @property
    def finding(self) -> Finding:
        back, subject = self.back.transition, self.back.change.subject
        named: dict[str, Node | Key | Class] = {**back.base.shape.nodes, **back.base.shape.keys}
        stored = (known for known in back.base.classes.values() if known.name == subject)
        source = named.get(subject) or next(stored, None)
        return Finding(
            id=self.id,
            rule=RULE.name,
            level="warning",
            graph=back.graph,
            subject=subject,
            message=f"{self.message} So this is one-way.",
            fix=_NO_FIRST_STEP if self.is_upgrade else _TWO_STEPS,
            consequence="A rollback, or an old replica during a rolling deploy, would harm them.",
            place=source.place if source else None,
        )


def new_classes(forward: Sequence[GraphDiff]) -> frozenset[str]:
    """Head's names for classes that base had under another. Base may import them already."""
    found = set()
    for base, head in ((diff.transition.base, diff.transition.head) for diff in forward):
        if base.classes.keys() - _defined(head.classes).keys():
            found |= _defined(head.classes).keys() - base.classes.keys()
    return frozenset(found)


def one_ways(forward: Sequence[GraphDiff], base: Reading, head: Reading) -> Iterator[OneWay]:
    """`base` has looked up `new_classes`."""
    changed = {
        diff.transition.graph: diff.transition
        for diff in forward
        if diff.transition.graph in head.graphs and _adds_something(diff.transition)
    }
    # With the shapes of the way forward, whose code has been run already.
    saving = {
        id: replace(_without_aliases(head.graphs[id]), shape=transition.head.shape)
        for id, transition in changed.items()
    }
    loading = {
        id: replace(graph, shape=changed[id].base.shape)
        for id, graph in base.graphs.items()
        if id in changed and isinstance(graph.shape, Shape)
    }
    for diff in diffs(Reading(saving), Reading(loading), rules=_RULES_BACK):
        ahead = {each.head_path: each for each in changed[diff.transition.graph].family()}
        for back in diff.concerns:
            there = ahead.get(back.transition.path)
            if there and (found := _one_way(back, there)):
                yield found


def _adds_something(root: Transition) -> bool:
    def names(graph: GraphIndex) -> set[object]:
        keys = ((key.name, key.channel) for key in graph.shape.keys.values())
        return {*graph.shape.nodes, *keys, *graph.classes}

    return bool(root.upgrades) or any(names(t.head) - names(t.base) for t in root.family())


def _defined(classes: Mapping[str, Class]) -> dict[str, Class]:
    return {ref: known for ref, known in classes.items() if known.ref == ref}


def _without_aliases(graph: Graph) -> Graph:
    """An object is stored under the name where its class is defined."""
    return replace(graph, classes=_defined(graph.classes))


def _one_way(back: Concern, forward: Transition) -> OneWay | None:
    change, name = back.change, quoted(back.change.subject)
    subject, base, head = change.subject, forward.base, forward.head
    if back.rule == "node-removed" and subject in head.reachable - base.shape.nodes.keys():
        old = forward.origins.get(subject)
        if old and old not in head.reachable:
            message = f"New threads will wait at {name}, which the old code calls {quoted(old)}."
            return OneWay(back, message, f"send threads to {name} in place of {quoted(old)}")
        if _pauses(head, subject):
            message = f"New threads will pause at {name}, which the old code lacks."
            return OneWay(back, message, f"send threads to {name}")
    if back.rule == "key-removed" and (old := _old_key(forward, subject)):
        message = f"New threads will hold {name}, and the old code reads only {quoted(old)}."
        return OneWay(back, message, f"write {name} in place of {quoted(old)}")
    if back.rule == "class-changed" and change.replacement:
        was = quoted(change.replacement.replace(":", "."))
        message = f"New threads will store {was} under a name that the old code cannot import."
        return OneWay(back, message, f"store {name} under its new name")
    delta = subject in head.shape.keys and head.shape.keys[subject].channel == "delta"
    if back.rule == "channel-changed" and delta and not change.speculative:
        message = f"New threads will hold {name} as deltas, which the old code cannot replay."
        return OneWay(back, message, f"make {name} a `DeltaChannel`")
    if back.rule == "release-changed" and change.may_block:
        message = (
            f"The older libraries would misread some new threads. Going back: {change.message}"
        )
        return OneWay(back, message, "upgrade the libraries")
    return None


def _pauses(graph: GraphIndex, node: str) -> bool:
    shape = graph.shape
    asks = any(path[0] == node and label.startswith("ask ") for path, label in graph.side_effects)
    after = (name for name, following in graph.successors.items() if node in following)
    stops = node in graph.breakpoints or not shape.interrupt_after.isdisjoint({EVERY_NODE, *after})
    return asks or stops or bool(shape.nodes[node].approvals)


def _old_key(forward: Transition, new: str) -> str | None:
    keys = forward.head.shape.keys.values()
    kept = (key.name for key in keys if key.mark and key.mark.replacement == new)
    gone = (old for old, name in forward.key_renames.items() if name == new)
    return next((old for old in (*kept, *gone) if old in forward.base.shape.keys), None)
