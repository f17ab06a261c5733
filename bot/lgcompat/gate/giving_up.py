"""The policy's `give_up`: old threads whose harm a team has chosen to live with."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from lgcompat.policy.model import GiveUp
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.thread import Thread
from lgcompat_rules.obligations import Concern, GraphDiff


class GivingUp:
    """For one scan of one deployment."""

    def __init__(self, entries: Sequence[GiveUp], now: datetime) -> None:
        self._entries, self._now = entries, now
        self._threads: dict[GiveUp, set[str]] = defaultdict(set)

    def covering(self, diff: GraphDiff, thread: Thread) -> Mapping[Concern, GiveUp]:
        """The changes that may harm this thread without blocking. An unknown age is not old."""
        if not self._entries or thread.updated is None:
            return {}
        old = [entry for entry in self._entries if self._now - thread.updated > entry.older_than]
        waits = diff.waits_at(thread) if any(entry.node for entry in old) else ()
        nodes = {f"{diff.transition.graph}/{node}" for node in waits}
        return {
            concern: entry
            for entry in old
            for concern in diff.concerns
            if entry.finding == concern.id or entry.node in nodes
        }

    def record(self, entry: GiveUp, thread: Thread) -> None:
        self._threads[entry].add(thread.id)

    @property
    def count(self) -> int:
        return len(set[str]().union(*self._threads.values()))

    def notes(self, deployment: str) -> Iterator[str]:
        for entry, threads in self._threads.items():
            about = f"for {quoted(entry.finding)}" if entry.finding else f"at {quoted(entry.node)}"
            yield (
                f"Harmed threads on {quoted(deployment)} that the policy gives up on {about}: "
                f"{len(threads):,}. Its reason: {quoted(entry.reason)}."
            )
