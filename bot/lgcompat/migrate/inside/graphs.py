"""What a checkpoint's layout depends on in a compiled graph, as plain data for the other side."""

import gc
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from langgraph.pregel import Pregel

TRIGGER, JOIN, SENDS = "branch:to:", "join:", "__pregel_tasks"
_ROUTING = ("branch:", "start:", JOIN, SENDS)
_REPLAYING = ("DeltaChannel", "BinaryOperatorAggregate", "TranscriptChannel")


@dataclass(frozen=True)
class Wiring:
    labels: dict[str, str]  # by node: how ids spell it, which differs for a `(str, Enum)` member
    triggers: dict[str, list[str]]  # by node, sorted
    channels: dict[str, str]  # the class of each
    joins: dict[str, list[str]]  # by channel: its target, and then its sources
    subgraphs: dict[str, list[int]]  # by node: positions in the list that `describe` gives
    breakpoints: bool

    def trigger(self, node: str) -> str:
        return TRIGGER + self.labels[node]

    def node(self, spelling: str) -> str:
        return next((node for node, label in self.labels.items() if label == spelling), spelling)

    def defers(self, channel: str) -> bool:
        return self.channels.get(channel, "").endswith("AfterFinish")

    def replays(self, channel: str) -> bool:
        """Whether a missing value is rebuilt from the writes of earlier checkpoints."""
        return self.channels.get(channel) in _REPLAYING


def is_key(channel: str) -> bool:
    return not channel.startswith(_ROUTING)


def compiled(root: Any) -> list[Any]:
    """The graph, and then every other in the process: a node may call any of them."""
    gc.unfreeze()
    others = [each for each in gc.get_objects() if Pregel in type(each).__mro__]
    return [root, *sorted(others, key=lambda graph: sorted(graph.channels))]


def describe(graphs: Sequence[Any]) -> list[dict[str, Any]]:
    positions = {id(graph): position for position, graph in enumerate(graphs)}
    return [vars(_wiring(graph, positions)) for graph in graphs]


def _wiring(graph: Any, positions: dict[int, int]) -> Wiring:
    nodes = {_text(name): node for name, node in graph.nodes.items()}
    return Wiring(
        labels={_text(name): f"{name}" for name in graph.nodes},
        triggers={name: sorted(node.triggers) for name, node in nodes.items()},
        channels={name: _kind(channel) for name, channel in graph.channels.items()},
        joins={
            channel: [name, *map(_text, graph.channels[channel].names)]
            for name, node in nodes.items()
            for channel in node.triggers
            if channel.startswith(JOIN)
        },
        subgraphs={
            name: [positions[id(each)] for each in node.subgraphs if id(each) in positions]
            for name, node in nodes.items()
        },
        breakpoints=bool(graph.interrupt_before_nodes),
    )


def _text(name: str) -> str:
    return name.encode().decode()  # an enum's member gives its value


def _kind(channel: object) -> str:
    kinds = (kind for kind in type(channel).__mro__ if kind.__module__.startswith("langgraph."))
    return next(kinds, type(channel)).__name__


def best_fit(graphs: Sequence[Wiring], likely: Collection[int], channels: Collection[str]) -> int:
    """The subgraph that has the most of a checkpoint's channels. The proof shows a wrong choice."""

    def fit(position: int) -> tuple[int, bool, int]:
        known = graphs[position].channels
        return sum(channel in known for channel in channels), position in likely, -len(known)

    return max(range(len(graphs)), key=fit)
