"""Which graph a thread belongs to. A checkpoint does not say, and a label can be wrong."""

from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass

from lgcompat.gate.moved import METADATA, moved_graph
from lgcompat.policy.model import GraphPolicy, OwnThreads
from lgcompat_rules.model.shape import START, Reading, Shape, Unread
from lgcompat_rules.model.thread import HIDDEN, Frame, Thread
from lgcompat_rules.simulate.position import names_in

MAX_REMEMBERED = 10_000


@dataclass(frozen=True)
class _Candidate:
    id: str
    label: str  # what a server calls its threads, if that is known
    names: frozenset[str]
    complete: bool
    entrypoint: bool
    readable: bool = True


class Owners:
    def __init__(self, reading: Reading, graphs: Mapping[str, GraphPolicy]) -> None:
        self._ignored = {id for id, graph in graphs.items() if graph.ignore}
        claims = {id: g.threads for id, g in graphs.items() if g.threads != OwnThreads()}
        self._candidates = [
            _candidate(id, graph.served, graph.shape) for id, graph in reading.graphs.items()
        ]
        self._claims = claims
        self._unclaimed = [
            candidate for candidate in self._candidates if candidate.id not in claims
        ]
        self._known: dict[Hashable, Sequence[str]] = {}
        self.metadata = METADATA.union(*(claim.metadata for claim in claims.values()))

    def of(self, thread: Thread) -> Sequence[str]:
        """Every graph that it may belong to: none if it is plainly another application's."""
        if self._claims and (ids := [id for id, c in self._claims.items() if _fits(c, thread)]):
            return ids
        if moved := self._moved(thread):
            return [moved]
        frame = thread.root
        due = frame.tasks if frame.tasks is HIDDEN else tuple([task.node for task in frame.tasks])
        key = (thread.graph, due, frame.ran, frame.history, frame.after)
        ids_known = self._known.get(key)
        if ids_known is None:
            ids_known = self._matched(thread.graph, frame)
            if len(self._known) < MAX_REMEMBERED:
                self._known[key] = ids_known
        return ids_known

    def recognises(self, thread: Thread) -> bool:
        """Whether it could be this project's. One shared name, such as `tools`, is too little."""
        if thread.graph in self._ignored or any(_fits(c, thread) for c in self._claims.values()):
            return True
        if self._moved(thread):
            return True
        labelled = all(candidate.label for candidate in self._candidates)
        if thread.graph and self._candidates and labelled and not self.has_label(thread.graph):
            return False
        names, ran = names_in(thread.root), thread.root.ran
        if not names:
            return not self._candidates or (bool(thread.opaque) and not thread.graph)
        # It may wait at a node that an earlier deploy has removed.
        done = frozenset() if ran is HIDDEN else names & ran
        return self.resembles(names) or any(done and done <= c.names for c in self._unclaimed)

    def _moved(self, thread: Thread) -> str | None:
        graph = moved_graph(thread)
        return graph if graph and self.has_label(graph) else None

    def resembles(self, names: Set[str]) -> bool:
        """Whether most of these nodes are one graph's. With no node known, any could be."""
        known = [candidate for candidate in self._candidates if candidate.readable]
        # The other names in an entrypoint's thread are those of its tasks.
        shares = ((c, c.complete and not c.entrypoint, len(names & c.names)) for c in known)
        return not known or any(
            2 * shared > len(names) if listed else shared or not c.names
            for c, listed, shared in shares
        )

    def has_label(self, label: str) -> bool:
        return any(label in (candidate.label, candidate.id) for candidate in self._candidates)

    def _matched(self, label: str | None, frame: Frame) -> list[str]:
        if label in self._ignored:
            return []
        names = names_in(frame)
        due = set() if frame.tasks is HIDDEN else {task.node for task in frame.tasks} - {START}
        labelled = [c for c in self._candidates if c.label and c.label == label]
        if fitting := [c.id for c in labelled if due <= c.names or not c.complete]:
            return fitting
        candidates = self._unclaimed
        if not names:
            starting = frame.tasks is not HIDDEN and bool(frame.tasks)
            likely = [c for c in candidates if c.entrypoint or not c.complete] if starting else []
            return [c.id for c in labelled or likely or candidates]
        fits = {c.id: (bool(due) and due <= c.names, len(names & c.names)) for c in candidates}
        best = max(fits.values(), default=(False, 0))
        if labelled and not best[0]:
            return [c.id for c in labelled]
        # Nodes that the reader could not name may be the very ones that fit.
        perhaps = [c.id for c in candidates if not c.complete and best[1] < len(names)]
        fitting = [id for id, fit in fits.items() if fit == best and best[1]]
        return list(dict.fromkeys(fitting + perhaps))


def label_of(id: str) -> str:
    """A graph whose id an earlier manifest has taken is `directory/id`, but not to its server."""
    return id.rpartition("/")[2]


def _candidate(id: str, served: bool, shape: Shape | Unread) -> _Candidate:
    label = id if served else label_of(id) if "/" in id else ""
    if not isinstance(shape, Shape):
        return _Candidate(id, label, frozenset(), False, False, readable=False)
    names = frozenset({*shape.nodes, *(node.label for node in shape.nodes.values())})
    complete = not any(doubt.part == "nodes" for doubt in shape.doubts)
    return _Candidate(id, label, names, complete, shape.kind == "entrypoint")


def _fits(claim: OwnThreads, thread: Thread) -> bool:
    matching = all(thread.metadata.get(key) == value for key, value in claim.metadata.items())
    return matching and thread.id.startswith(claim.id_prefix)
