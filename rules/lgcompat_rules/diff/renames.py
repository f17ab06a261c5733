"""Which new node or key an old one has most likely become."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from difflib import SequenceMatcher

from lgcompat_rules.simulate.graph_index import GraphIndex

MAX_PAIRS = 10_000


def node_renames(base: GraphIndex, head: GraphIndex) -> dict[str, str]:
    gone = [name for name in base.shape.nodes if name not in head.shape.nodes]
    new = [name for name in head.shape.nodes if name not in base.shape.nodes]

    def likeness(old: str, name: str) -> float:
        before, after = base.summaries[old], head.summaries[name]
        same_code = before.node.body is not None and before.node.body == after.node.body
        same_function = before.node.function and before.node.function == after.node.function
        worded = {label for label in before.side_effects if label.partition(" ")[2]}
        shared = len(worded & set(after.side_effects)) / max(1, len(worded))
        libraries = before.node.body is None and after.node.body is None
        same_role = libraries and before.side_effects == after.side_effects
        unlike = bool(worded) and not shared
        place = _same_place(base, old, head, name) - unlike * 0.4
        named = SequenceMatcher(None, old, name).ratio()
        return (
            2 * same_code + 2 * bool(same_function) + shared + same_role * 0.4 + place + named / 2
        )

    if base.shape.kind == head.shape.kind == "entrypoint":
        return dict(zip(gone, new, strict=False))
    return _best_pairs(gone, new, likeness, at_least=1.0)


def _same_place(base: GraphIndex, old: str, head: GraphIndex, new: str) -> float:
    def neighbours(graph: GraphIndex, node: str) -> set[tuple[str, str]]:
        before = {("from", n) for n, following in graph.successors.items() if node in following}
        return before | {("to", n) for n in graph.successors[node]}

    ours, theirs = neighbours(base, old), neighbours(head, new)
    return len(ours & theirs) / max(1, len(ours | theirs))


def key_renames(base: GraphIndex, head: GraphIndex, origins: dict[str, str]) -> dict[str, str]:
    gone = [name for name in base.shape.keys if name not in head.shape.keys]
    new = [name for name in head.shape.keys if name not in base.shape.keys]

    def likeness(old: str, name: str) -> float:
        before, after = base.shape.keys[old], head.shape.keys[name]
        writers = {origins.get(node, node) for node in head.writers.get(name, ())}
        same_writers = writers == set(base.writers.get(old, ()))
        same_use = (old in base.read_keys) == (name in head.read_keys)
        same_type = (before.type, before.channel) == (after.type, after.channel)
        used = bool(writers) or name in head.read_keys
        named = SequenceMatcher(None, old, name).ratio()
        return same_writers * (0.4 + 0.3 * used) + same_type * 0.5 + same_use * 0.2 + named * 0.8

    return _best_pairs(gone, new, likeness, at_least=1.39)


def _best_pairs(
    gone: Iterable[str], new: list[str], likeness: Callable[[str, str], float], at_least: float
) -> dict[str, str]:
    candidates = [(old, name) for old in gone for name in new][:MAX_PAIRS]
    scored = sorted(((likeness(*pair), pair) for pair in candidates), key=lambda s: -s[0])
    pairs: dict[str, str] = {}
    for score, (old, name) in scored:
        if score >= at_least and old not in pairs and name not in pairs.values():
            pairs[old] = name
    return pairs
