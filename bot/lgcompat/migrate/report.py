"""The result of `lgcompat migrate`, for people and as JSON. Its JSON fields are public."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from itertools import islice
from typing import IO, Literal, get_args

from lgcompat.migrate.outcome import OutcomeKind, ThreadOutcome
from lgcompat.report.data import dumped
from lgcompat.report.terminal import Line, styled
from lgcompat_rules.model.finding import quoted

VERSION = 1
LISTED_IDS = 10  # for each reason

Mode = Literal["dry-run", "apply", "undo", "map"]

_HEADLINES: dict[Mode, str] = {
    "dry-run": "Would move {moved}, leave {unchanged:,} as they are, and refuse {refused:,}.",
    "apply": "Moved {moved}, left {unchanged:,} as they were, and refused {refused:,}.",
    "undo": "Restored {moved}, and could not restore {refused:,}.",
    "map": "This plan has moved {moved}.",
}


@dataclass
class MigrationReport:
    plan: str
    mode: Mode
    show_ids: bool
    spool: IO[str]  # a line for each thread, so that a million of them take no memory
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(get_args(OutcomeKind), 0))
    failure: str = ""  # why it stopped before the last thread

    def add(self, thread: ThreadOutcome) -> None:
        self.spool.write(json.dumps(astuple(thread)) + "\n")
        self.counts[thread.outcome] += 1

    def threads(self) -> Iterator[ThreadOutcome]:
        self.spool.seek(0)
        return (ThreadOutcome(*json.loads(line)) for line in self.spool)


def as_json(report: MigrationReport) -> Iterator[str]:
    """In pieces."""
    about = {"version": VERSION, "plan": report.plan, "mode": report.mode}
    ending = {"complete": not report.failure, "failure": report.failure or None}
    opening, _, closing = dumped(about | ending | report.counts | {"threads": []}).rpartition("]")
    yield opening
    for position, thread in enumerate(report.threads()):
        entry = {
            "id": thread.id if report.show_ids else None,
            "outcome": thread.outcome,
            "reason": thread.reason or None,
            "interrupts": thread.interrupts,
            "moved_earlier": thread.earlier,
        }
        yield (", " if position else "") + dumped(entry).rstrip()
    yield f"]{closing}"


def as_lines(report: MigrationReport) -> Iterator[Line]:
    moved = report.counts["moved"]
    counts = {**report.counts, "moved": f"{moved:,} thread{'s' * (moved != 1)}"}
    yield Line(styled(_HEADLINES[report.mode].format(**counts), "bold"))
    if earlier := sum(thread.earlier for thread in report.threads()):
        yield Line(styled(f"An earlier run has already moved {earlier:,} of those that stay."))
    yield from _refusals(report)
    if report.mode != "dry-run":
        yield from _interrupts(report)
    elif moved:
        advice = "add `--apply`, with `--offline` or `--lock`"
        yield Line(styled(f"Nothing was written. Each move was proved on a copy: {advice}."))


def _refusals(report: MigrationReport) -> Iterator[Line]:
    counts, listed = Counter[str](), defaultdict[str, list[str]](list)
    for thread in (thread for thread in report.threads() if thread.outcome == "refused"):
        counts[thread.reason] += 1
        if counts[thread.reason] <= LISTED_IDS:
            listed[thread.reason].append(quoted(thread.id))
    for reason, count in counts.most_common():
        yield Line(styled(f"{count:,} refused. {reason}"), "  ")
        if report.show_ids:
            more = f" and {count - LISTED_IDS:,} more: see `--format json`" * (count > LISTED_IDS)
            yield Line(styled(", ".join(listed[reason]) + more), "    ")


def _interrupts(report: MigrationReport) -> Iterator[Line]:
    moved = (thread for thread in report.threads() if thread.outcome == "moved")
    pairs = ((thread.id, *pair) for thread in moved for pair in thread.interrupts.items())
    shown = list(islice(pairs, LISTED_IDS if report.mode == "apply" else None))
    if shown:
        yield Line(styled("These interrupt ids have changed. An answer to an old id is ignored."))
    for id, old, new in shown:
        thread = f"{quoted(id)}  " * report.show_ids
        yield Line(styled(f"{thread}{old} -> {new}"), "  ", wraps=False)
    if more := sum(1 for _ in pairs):
        yield Line(styled(f"and {more:,} more: `--map` lists them all."), "  ")
