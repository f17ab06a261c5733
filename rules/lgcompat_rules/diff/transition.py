"""Two versions of one graph side by side, and likewise their subgraphs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from lgcompat_rules.diff.readers import Reread, rereads
from lgcompat_rules.diff.renames import key_renames, node_renames
from lgcompat_rules.diff.stale import Staleness
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.runtime import Runtime
from lgcompat_rules.model.shape import START, Doubt, Node
from lgcompat_rules.simulate.given import SAVED
from lgcompat_rules.simulate.graph_index import GraphIndex, SideEffect
from lgcompat_rules.simulate.node_summary import NodeSummary
from lgcompat_rules.simulate.values import STATE, Path, Value

T = TypeVar("T")
_UNKNOWN = Runtime(), Runtime()


@dataclass(frozen=True, eq=False)
class Transition:
    graph: str
    base: GraphIndex
    head: GraphIndex
    path: tuple[str, ...] = ()  # the nodes that hold this subgraph, as base names them
    head_path: tuple[str, ...] = ()
    # Each library whose locked version changes: its name, then the two versions.
    upgrades: tuple[tuple[str, str, str], ...] = ()
    langgraph: str = ""  # the version that head locks, or the range that it allows
    runtimes: tuple[Runtime, Runtime] = _UNKNOWN  # base's and head's
    outer: Transition | None = None  # of the graph that runs this subgraph

    @property
    def root(self) -> Transition:
        return self.outer.root if self.outer else self

    @cached_property
    def _found(self) -> dict[object, list[Any]]:
        return {}

    def once(self, find: Callable[[Transition], Iterable[T]]) -> list[T]:
        if find not in self._found:
            self._found[find] = list(find(self))
        return self._found[find]

    @cached_property
    def staleness(self) -> Staleness:
        return self.outer.staleness if self.outer else Staleness(self.base, self.head)

    @cached_property
    def rereads(self) -> Mapping[Path, Reread]:
        return self.outer.rereads if self.outer else rereads(self.staleness, self.origins)

    @cached_property
    def renames(self) -> Mapping[str, str]:
        """From base's name to head's."""
        return node_renames(self.base, self.head)

    @cached_property
    def origins(self) -> Mapping[str, str]:
        """The base node that each head node stands for: itself, its old name or its twin."""
        base, head = self.base.shape.nodes, self.head.shape.nodes
        origins = {name: name for name in self.head.summaries if name in self.base.summaries}
        origins |= {new: old for old, new in self.renames.items()}
        retired = [name for name in base if name in head and name not in self.head.reachable]
        for name, node in head.items():
            if name not in origins and node.body:
                twins = (old for old in (*retired, *base) if base[old].body == node.body)
                aliases = (old for old in retired if _is_alias(head[old], node))
                if twin := next(twins, None) or next(aliases, None):
                    origins[name] = twin
        return origins

    @cached_property
    def key_renames(self) -> Mapping[str, str]:
        return key_renames(self.base, self.head, dict(self.origins))

    @cached_property
    def constants(self) -> frozenset[Value]:
        return self.base.constants & self.head.constants

    @cached_property
    def gone_channels(self) -> frozenset[str]:
        return self.base.channels - self.head.channels

    @cached_property
    def kept(self) -> list[tuple[NodeSummary, NodeSummary]]:
        """The nodes that can hold a thread on both sides, entrypoints under any name."""
        if self.base.shape.kind == self.head.shape.kind == "entrypoint":
            pairs = zip(self.base.shape.nodes, self.head.shape.nodes, strict=False)
        else:
            names = [name for name in self.base.shape.nodes if name in self.head.shape.nodes]
            pairs = zip(names, names, strict=True)
        return [(self.base.summaries[old], self.head.summaries[new]) for old, new in pairs]

    @cached_property
    def same_writes(self) -> list[tuple[str, str]]:
        """Head's nodes and the plain keys to which they write just what they did in base."""
        keys = self.head.shape.keys
        return [
            (node, key)
            for node, old in self.origins.items()
            for key, values in self.head.summaries[node].written.items()
            if key in keys and keys[key].channel == "plain"
            if self.base.summaries[old].written.get(key) == values
        ]

    def same_writers(self, key: str) -> bool:
        """Whether a thread that lacks the key has yet to pass its writers, on both sides."""
        writers = {self.origins.get(node, node) for node in self.head.writers.get(key, ())}
        return bool(writers) and writers == set(self.base.writers.get(key, ()))

    def written_alike(self, key: str) -> bool:
        return self.staleness.of((STATE, key)) is None

    @cached_property
    def deciding_keys(self) -> frozenset[str]:
        """The values that it takes to say which way a thread will go."""
        if self.base.shape.kind == "entrypoint":
            return frozenset({START, SAVED})
        return self.base.tested_keys | self.head.tested_keys

    def blame_upgrade(self, from_library: bool) -> str:
        """A sentence about the locked versions, for a part that a library provides."""
        moves = [f"{quoted(name)} from {quoted(a)} to {quoted(b)}" for name, a, b in self.upgrades]
        return f" The change moves {' and '.join(moves)}." if moves and from_library else ""

    def doubts(self, *parts: str) -> list[Doubt]:
        """Those that head has about these parts, whether or not base shares them."""
        return [doubt for doubt in self.head.shape.doubts if doubt.part in parts]

    def new_doubts(self, *parts: str) -> list[Doubt]:
        """Those that only one side has. The same doubt on both sides is no change."""
        before, after = self.base.shape.doubts, self.head.shape.doubts
        lone = [d for d in after if d not in before] + [d for d in before if d not in after]
        return [doubt for doubt in lone if doubt.part in parts]

    @cached_property
    def children(self) -> list[Transition]:
        found = []
        for node in self.base.shape.nodes:
            name = self.renames.get(node, node)
            for before, after in _paired(self.base.subgraphs(node), self.head.subgraphs(name)):
                path, head_path = (*self.path, node), (*self.head_path, name)
                inner = replace(self, base=before, head=after, path=path, head_path=head_path)
                found.append(replace(inner, outer=self))
        return found

    def family(self) -> Iterator[Transition]:
        """Its subgraphs at every depth, and then itself."""
        for child in self.children:
            yield from child.family()
        yield self

    def base_nodes(self, nodes: tuple[str, ...]) -> tuple[str, ...]:
        """A path of head's nodes, as base names them."""
        if not nodes:
            return ()
        first = self.origins.get(nodes[0], nodes[0])
        for child in self.children:
            if child.path[-1] == first and nodes[1:] and nodes[1] in child.head.summaries:
                return (first, *child.base_nodes(nodes[1:]))
        return (first, *nodes[1:])

    @cached_property
    def moved_side_effects(self) -> Mapping[SideEffect, SideEffect]:
        """Head's questions and effects that base had in another node."""
        live = (
            side_effect
            for side_effect in self.head.side_effects
            if side_effect[0][0] in self.head.reachable
        )
        ours = {(self.base_nodes(nodes), label) for nodes, label in live}
        uses = Counter(label for _, label in self.base.side_effects)
        # Only its own words show that an effect is the same one somewhere else.
        left = {
            label: (nodes, label)
            for nodes, label in self.base.side_effects
            if (nodes, label) not in ours
            and uses[label] == 1
            and label.partition(" ")[2].strip("{} ")
        }
        theirs = set(self.base.side_effects)
        return {
            (nodes, label): left[label]
            for nodes, label in self.head.side_effects
            if label in left and (self.base_nodes(nodes), label) not in theirs
        }

    @cached_property
    def _side_effect_origins(self) -> Mapping[SideEffect, SideEffect]:
        origins = {
            side_effect: (self.base_nodes(side_effect[0]), side_effect[1])
            for side_effect in self.head.side_effects
        }
        origins |= self.moved_side_effects
        matched, known = set(origins.values()), set(self.base.side_effects)
        unmatched = [
            side_effect for side_effect in self.base.side_effects if side_effect not in matched
        ]
        edits: dict[SideEffect, SideEffect] = {}
        # An effect with edited arguments, or a reworded question, is still the same one.
        pairs = [
            (new, old)
            for new in dict.fromkeys(d for d in origins.values() if d not in known)
            for role in [_role(self.head, self.renames.get(new[0][0], new[0][0]), new[1])]
            for old in unmatched
            if old[0] == new[0] and _role(self.base, new[0][0], old[1]) == role
        ]
        for new, old in sorted(pairs, key=lambda pair: -_likeness(pair[0][1], pair[1][1])):
            if new not in edits and old in unmatched:
                unmatched.remove(old)
                edits[new] = old
        return {side_effect: edits.get(origin, origin) for side_effect, origin in origins.items()}

    def base_side_effect(self, side_effect: SideEffect) -> SideEffect:
        return self._side_effect_origins.get(side_effect) or (
            self.base_nodes(side_effect[0]),
            side_effect[1],
        )


def _likeness(label: str, other: str) -> float:
    ours, theirs = set(label.split()), set(other.split())
    return len(ours & theirs) / len(ours | theirs)


def _role(graph: GraphIndex, node: str, label: str) -> tuple[str, str]:
    """What is called, and in which `@task`."""
    summary = graph.summaries.get(node)
    return label.partition(" ")[0], summary.tasks.get(label, "") if summary else ""


def _is_alias(retired: Node, node: Node) -> bool:
    """Its code may have been edited since base, but it shares it or its mark names the node."""
    return retired.body == node.body or bool(retired.mark and retired.mark.replacement == node.name)


def _paired(
    before: list[GraphIndex], after: list[GraphIndex]
) -> Iterator[tuple[GraphIndex, GraphIndex]]:
    """Pairs a node's subgraphs by how much they share, and otherwise by their order."""

    def shared(old: GraphIndex, new: GraphIndex) -> tuple[bool, int]:
        names = (old.shape.nodes.keys() & new.shape.nodes.keys()) - {START}
        keys = old.shape.keys.keys() & new.shape.keys.keys()
        return old.shape == new.shape, 2 * len(names) + len(keys)

    candidates = sorted(
        ((old, new) for old in before for new in after), key=lambda p: shared(*p), reverse=True
    )
    taken: set[int] = set()
    for old, new in candidates:
        if id(old) not in taken and id(new) not in taken:
            taken |= {id(old), id(new)}
            yield old, new
