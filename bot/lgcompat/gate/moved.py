"""Recognises the threads that `lgcompat migrate` has moved, by the record in their metadata."""

import hashlib
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from typing import Any

from lgcompat_rules.model.shape import Graph, Reading
from lgcompat_rules.model.thread import Thread

RECORD = "lgcompat_migration"  # the metadata's key: see `migrate.record`
METADATA = frozenset({RECORD, "step"})  # what a scan must bring


def moved_graph(thread: Thread) -> str | None:
    """Its graph, if its latest checkpoint is a move. Base may know none of its nodes."""
    graph = _record(thread).get("graph") if RECORD in thread.metadata else None
    return graph if isinstance(graph, str) else None


class ProvedMoves:
    """The rules take a thread for base's own, so they would read converted cents as dollars."""

    def __init__(self, head: Reading) -> None:
        self._head = head
        self._digests: dict[str, str] = {}

    def __contains__(self, thread: Thread) -> bool:
        """It was moved with the workers stopped, and proved to resume under this very code."""
        id = moved_graph(thread)
        if id is None or id not in self._head.graphs:
            return False
        if id not in self._digests:
            self._digests[id] = code_digest(self._head.graphs[id])
        return _record(thread).get("proved_for") == self._digests[id]


def _record(thread: Thread) -> Mapping[str, object]:
    found = thread.metadata.get(RECORD)
    if not isinstance(found, dict):
        return {}
    # `update_state` can copy one checkpoint's metadata to the next, but it counts the step.
    return found if found.get("step") == thread.metadata.get("step") else {}


def code_digest(graph: Graph) -> str:
    """Of all that the rules compare. Comments and layout do not change it."""
    known: dict[int, tuple[object, str]] = {}  # it keeps each part alive, and so its id unique

    def digest(part: Any) -> str:
        if id(part) not in known:
            if is_dataclass(part):
                inner = [digest(getattr(part, f.name)) for f in fields(part) if f.compare]
            elif isinstance(part, Mapping | Set):
                inner = sorted(map(digest, part.items() if isinstance(part, Mapping) else part))
            else:
                inner = list(map(digest, part)) if isinstance(part, list | tuple) else [repr(part)]
            text = f"{type(part).__name__}{inner}"
            known[id(part)] = part, hashlib.sha256(text.encode()).hexdigest()[:32]
        return known[id(part)][1]

    defined = {ref: each for ref, each in graph.classes.items() if each.ref == ref}
    return digest((graph, defined, graph.libraries, graph.runtime))
