"""The result of `lgcompat migrate`, for people and as JSON. Its JSON fields are public."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from lgcompat.migrate.outcome import ThreadOutcome
from lgcompat.report.data import dumped
from lgcompat.report.terminal import Line, styled
from lgcompat_rules.model.finding import quoted

VERSION = 1
LISTED_IDS = 10  # for each reason

Mode = Literal["dry-run", "apply", "undo", "map"]

_HEADLINES: dict[Mode, str] = {
    "dry-run": "Dry run: {moved:,} would move, {unchanged:,} would stay, {refused:,} refused.",
    "apply": "Moved {moved:,}, left {unchanged:,} as they were, refused {refused:,}.",
    "undo": "Restored {moved:,}, and could not restore {refused:,}.",
    "map": "This plan has moved {moved:,}.",
}


@dataclass
class MigrationReport:
    plan: str
    mode: Mode
    show_ids: bool
    threads: list[ThreadOutcome] = field(default_factory=list)
    failure: str = ""  # why it stopped before the last thread

    @property
    def counts(self) -> dict[str, int]:
        counted = Counter(thread.outcome for thread in self.threads)
        return {kind: counted[kind] for kind in ("moved", "unchanged", "refused")}


def as_json(report: MigrationReport) -> str:
    threads = [
        {
            "id": thread.id if report.show_ids else None,
            "outcome": thread.outcome,
            "reason": thread.reason or None,
            "interrupts": thread.interrupts,
            "moved_earlier": thread.earlier,
        }
        for thread in report.threads
    ]
    about = {"version": VERSION, "plan": report.plan, "mode": report.mode}
    ending = {"complete": not report.failure, "failure": report.failure or None}
    return dumped(about | ending | report.counts | {"threads": threads})


def as_lines(report: MigrationReport) -> Iterator[Line]:
    yield Line(styled(f"Threads. {_HEADLINES[report.mode].format(**report.counts)}", "bold"))
    if earlier := sum(thread.earlier for thread in report.threads):
        yield Line(styled(f"An earlier run has already moved {earlier:,} of those that stay."))
    yield from _refusals(report)
    yield from _interrupts(report)
    if report.mode == "dry-run" and report.counts["moved"]:
        advice = "add `--apply`, with `--offline` or `--lock`"
        yield Line(styled(f"Nothing was written. Each move was proved on a copy: {advice}."))


def _refusals(report: MigrationReport) -> Iterator[Line]:
    reasons: dict[str, list[str]] = {}
    for thread in report.threads:
        if thread.outcome == "refused":
            reasons.setdefault(thread.reason, []).append(thread.id)
    for reason, ids in sorted(reasons.items(), key=lambda item: -len(item[1])):
        yield Line(styled(f"{len(ids):,} refused. {reason}"), "  ")
        if report.show_ids:
            more = f" and {len(ids) - LISTED_IDS:,} more: see `--format json`" * (
                len(ids) > LISTED_IDS
            )
            yield Line(styled(", ".join(map(quoted, ids[:LISTED_IDS])) + more), "    ")


def _interrupts(report: MigrationReport) -> Iterator[Line]:
    moved = [thread for thread in report.threads if thread.outcome == "moved"]
    pairs = [(thread.id, *pair) for thread in moved for pair in thread.interrupts.items()]
    if not pairs or report.mode == "dry-run":
        return
    yield Line(styled("These interrupt ids have changed. An answer to an old id is ignored."))
    shown = pairs[:LISTED_IDS] if report.mode == "apply" else pairs
    for id, old, new in shown:
        thread = f"{quoted(id)}  " * report.show_ids
        yield Line(styled(f"{thread}{old} -> {new}"), "  ", wraps=False)
    if len(shown) < len(pairs):
        yield Line(styled(f"and {len(pairs) - len(shown):,} more: `--map` lists them all."), "  ")
