"""Who is where now: the result of `lgcompat threads`."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from lgcompat.report.model import Scan
from lgcompat_rules.lifecycle.standing import Standing
from lgcompat_rules.model.thread import ThreadState


@dataclass(frozen=True, slots=True)
class Sighting:
    """One thread, by names only."""

    deployment: str
    id: str
    graph: str  # "" when nothing shows it; all that fit, with commas, when several do
    state: ThreadState
    nodes: tuple[str, ...]  # where it waits, as "outer/inner" inside a subgraph
    updated: datetime | None
    stranded: bool = False
    # Each checkpoint's time and the nodes due at it, oldest first. Only for a chosen thread.
    history: tuple[tuple[datetime | None, tuple[str, ...]], ...] | None = None


class Spot(NamedTuple):
    deployment: str
    graph: str
    node: str
    state: ThreadState


@dataclass(frozen=True)
class Overview:
    at: datetime
    threads: tuple[Sighting, ...]  # the longest idle first
    scans: tuple[Scan, ...]
    standings: tuple[Standing, ...] = ()
    notes: tuple[str, ...] = ()
    show_ids: bool = False

    @property
    def whole(self) -> bool:
        return not any(scan.failure for scan in self.scans)

    def groups(self) -> dict[Spot, list[Sighting]]:
        """A thread that waits at several nodes is in the group of each."""
        found: dict[Spot, list[Sighting]] = defaultdict(list)
        for thread in self.threads:
            for node in thread.nodes or ("",):
                found[Spot(thread.deployment, thread.graph, node, thread.state)].append(thread)
        return dict(sorted(found.items()))
