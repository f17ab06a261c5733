"""The sentences that every rendering shares. Names stand in backticks, as in a finding."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from lgcompat.report import rehearsal
from lgcompat.report.model import OTHERS, Report, Scan
from lgcompat_rules.model.finding import Acceptance, Hit, quoted

MAX_NAMES = 15
MAX_REASONS = 8


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def span(time: timedelta) -> str:
    for unit, seconds in ("day", 86_400), ("hour", 3600), ("minute", 60):
        if time.total_seconds() >= seconds:
            return counted(int(time.total_seconds() // seconds), unit)
    return "under a minute"


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def blocking_threads(report: Report) -> int:
    """A thread that several findings hit counts once."""
    return _distinct(hit for finding in report.findings for hit in finding.threads if hit.blocks)


def title(report: Report) -> str:
    """The verdict in one line. It holds no name, so it is safe anywhere."""
    if report.would_be not in (None, "clear"):
        return f"Warn mode, so not blocked: {_reason(report)}{_omissions(report)}"
    return f"{report.verdict.capitalize()}: {_reason(report)}{_omissions(report)}"


def _omissions(report: Report) -> str:
    """The threads that the verdict does not speak for."""
    parts = []
    if old := sum(scan.too_old for scan in report.scans):
        parts.append(f"{counted(old, 'thread')} as too old")
    if report.unasked:
        parts.append(counted(len(report.unasked), "other deployment"))
    return f", leaving out {' and '.join(parts)}" if parts else ""


def _reason(report: Report) -> str:
    verdict = report.would_be or report.verdict
    hits = [hit for finding in report.findings for hit in finding.threads]
    if verdict != "blocked" or not any(hit.blocks and hit.certain for hit in hits):
        return _reason_without_harm(report, hits)
    harmed = _distinct(hit for hit in hits if hit.blocks and hit.certain)
    doubtful = blocking_threads(report) - harmed
    more = f", and {doubtful:,} more may be" if doubtful else ""
    return f"{counted(harmed, 'live thread')} would be harmed{more}"


def _reason_without_harm(report: Report, hits: Sequence[Hit]) -> str:
    verdict = report.would_be or report.verdict
    errors = [finding for finding in report.findings if finding.level == "error"]
    if verdict == "blocked":
        if any(finding.rule == "policy-invalid" for finding in errors):
            return "the policy file is invalid"
        return f"the policy forbids {counted(len(errors), 'change')}"
    if verdict == "unknown":
        if doubtful := blocking_threads(report):
            return f"{counted(doubtful, 'live thread')} may be harmed"
        if report.breaking and all(scan.failure for scan in report.scans):
            return "this change can harm threads, and they could not be checked"
        return "harm to live threads could not be ruled out"
    accepted = sum(finding.accepted is not None for finding in report.findings)
    warnings = sum(f.level == "warning" and not f.accepted for f in report.findings)
    remarks = [counted(accepted, "accepted finding")] * bool(accepted)
    remarks += [counted(warnings, "warning")] * bool(warnings)
    if hits:
        reason = "no thread blocks this change"
    elif report.scans:
        reason = "no live thread would be harmed"
    else:
        reason = "nothing here can harm a thread" if not remarks else "nothing blocks this change"
    return f"{reason} ({', '.join(remarks)})" if remarks else reason


def _distinct(hits: Iterable[Hit]) -> int:
    return len({(hit.deployment, hit.id) for hit in hits})


def patches(report: Report) -> list[str]:
    """Each once: one edit often mends several findings."""
    return list(dict.fromkeys(finding.patch for finding in report.findings if finding.patch))


def remedy(report: Report) -> str:
    """How far `lgcompat fix` gets with what blocks."""
    errors = [finding for finding in report.findings if finding.level == "error"]
    if not (mended := sum(bool(finding.patch) for finding in errors)):
        return ""
    if mended < len(errors):
        return f"`lgcompat fix --only FINDING` can mend {mended:,} of these {len(errors):,} errors."
    return "Run `lgcompat fix` to make this change safe."


def acceptance(accepted: Acceptance) -> str:
    by = f"by {quoted(accepted.by)}" if accepted.by else "in the policy"
    scope = ""
    if accepted.threads is not None:
        scope = f", for {counted(len(accepted.threads), 'thread')}"
    return f"Accepted {by} until {accepted.until}{scope}: {quoted(accepted.reason)}"


def provenance(report: Report) -> Iterator[str]:
    """What was compared, and when and where lgcompat looked."""
    yield f"Compared {quoted(report.head)} with {quoted(report.base)}."
    yield from coverage(report)
    for scan in report.scans:
        yield looked(scan, report.show_ids)
    if report.rehearsal:
        yield from rehearsal.sentences(report.rehearsal, report.show_ids)
    if not report.scans and not report.unknowns:
        yield "No deployment was asked."
    if report.unasked:
        yield f"Did not ask {_listed(report.unasked)}."


def coverage(report: Report) -> Iterator[str]:
    """Which graphs the verdict speaks for, and which it does not."""
    noun = "graph" if len(report.graphs) == 1 else "graphs"
    yield f"Covered the {noun} {_listed(report.graphs)}." if report.graphs else "Covered no graph."
    by_reason: dict[str, list[str]] = {}
    for each in report.left_out:
        by_reason.setdefault(each.reason, []).append(each.graph)
    for reason, names in list(by_reason.items())[:MAX_REASONS]:
        if names == [OTHERS]:
            yield f"Left out {'any others' if report.graphs else 'all graphs'}: {reason}."
        else:
            yield f"Left out {_listed(names)}{', each because' if names[1:] else ':'} {reason}."
    if more := sum(map(len, list(by_reason.values())[MAX_REASONS:])):
        yield f"Left out {more:,} more, which `--format json` lists."


def _listed(names: Sequence[str]) -> str:
    more = len(names) - MAX_NAMES
    shown = ", ".join(map(quoted, names[:MAX_NAMES]))
    return f"{shown} and {more:,} more" if more > 0 else shown


def looked(scan: Scan, show_address: bool) -> str:
    address = quoted(scan.address) if show_address and scan.address else ""
    details = ", ".join(filter(None, (scan.kind, address)))
    where = f"{quoted(scan.deployment)} ({details})" if details else quoted(scan.deployment)
    if scan.failure:
        return f"Got no full answer from {where} at {moment(scan.at)}."
    old = f", leaving out {scan.too_old:,} as too old" if scan.too_old else ""
    # Most changes ask only for the threads in flight, so none at all is no empty deployment.
    seen = (
        f"Checked {counted(scan.threads, 'thread')}"
        if scan.threads
        else "Found no thread in flight"
    )
    return f"{seen} on {where} at {moment(scan.at)}{old}."
