"""The record of a rehearsal, which a workflow writes and the App reads.

It names no thread. Each result stands under a digest of both revisions, the graph and the point at
which the thread stood, so it is found only by a check for which all of those are the same.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints

from lgcompat.gate.rehearsal import ChosenThread
from lgcompat.gate.scan import ThreadScan
from lgcompat.report.model import Rehearsal, Rehearsed
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import Effect, quoted
from lgcompat_rules.model.place import Place


class RecordedResult(BaseModel):
    outcome: Literal["harmed", "differs", "agrees", "not rehearsed"]
    effect: Effect
    certain: bool
    settled: list[str]  # findings, without the graph's id, which depends on where a check starts
    error: Annotated[str, StringConstraints(pattern=r"^\w{0,64}$")]
    place: Place | None


class RehearsalRecord(BaseModel):
    version: Literal[1] = 1
    results: dict[str, RecordedResult]


def _digest(revision: Revision) -> str:
    """A merge that was worked out locally has no commit, so its content stands for it."""
    files = sorted((path, file.blob, file.kind) for path, file in revision.files.items())
    return hashlib.sha256(repr(files).encode()).hexdigest()


def _keyed(head: Revision, scans: Sequence[ThreadScan]) -> Iterator[tuple[str, ChosenThread]]:
    after = _digest(head)
    for scan in scans:
        before = _digest(scan.sides.revision)
        for each in scan.candidates:
            parts = before, after, scan.sides.base.graphs[each.graph].entry, each.stamp
            yield hashlib.sha256(repr(parts).encode()).hexdigest()[:32], each


def _bare(finding: str, graph: str) -> str:
    return finding.replace(f":{graph}/", ":", 1)


def record_of(rehearsal: Rehearsal, head: Revision, scans: Sequence[ThreadScan]) -> RehearsalRecord:
    threads = {(t.hit.deployment, t.graph, t.stamp): t for t in rehearsal.threads}
    results = {
        key: RecordedResult(
            outcome=thread.outcome,
            effect=thread.hit.effect,
            certain=thread.hit.certain,
            settled=sorted(_bare(finding, thread.graph) for finding in thread.settled),
            error=thread.error,
            place=thread.place,
        )
        for key, each in _keyed(head, scans)
        if (thread := threads.get((each.hit.deployment, each.graph, each.stamp)))
    }
    return RehearsalRecord(results=results)


def rehearsal_in(
    records: Iterable[RehearsalRecord], head: Revision, scans: Sequence[ThreadScan], workflow: str
) -> Rehearsal:
    """`records` come oldest first. Nothing that they hold is shown but a class and a place."""
    results = {key: result for record in records for key, result in record.results.items()}
    threads = []
    for key, each in _keyed(head, scans):
        if result := results.get(key):
            threads.append(_rehearsed(each, result, head))
        elif each.doubts:
            reason = (
                f"base, head or the thread has moved since {quoted(workflow)} ran, so run it again"
            )
            threads.append(Rehearsed(each.graph, each.stamp, each.hit, "not rehearsed", reason))
    return Rehearsal(tuple(threads), origin=f" in {quoted(workflow)}")


def _rehearsed(candidate: ChosenThread, result: RecordedResult, head: Revision) -> Rehearsed:
    doubts = {concern.id for concern, _ in candidate.doubts}
    named = (id for id in doubts if _bare(id, candidate.graph) in result.settled)
    settled = frozenset(named if result.outcome == "agrees" else ())
    place = result.place if result.place and result.place.path in head.files else None
    reason = ""
    if result.error:
        reason = f"head raises {quoted(result.error)}{f' at {quoted(place)}' if place else ''}"
    elif result.outcome != "agrees" or doubts - settled:
        reason = "the workflow's own report says more"
    hit = replace(candidate.hit, effect=result.effect, certain=result.certain)
    thread = Rehearsed(candidate.graph, candidate.stamp, hit, result.outcome, reason, settled)
    return replace(thread, error=result.error, place=place, listed=candidate.listed)
