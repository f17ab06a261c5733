"""A finding on its line of source, as check runs, workflows and SARIF show it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lgcompat.report import hits, wording
from lgcompat.report.escape import clipped, printable
from lgcompat.report.model import Report
from lgcompat_rules.model.finding import Finding, Level
from lgcompat_rules.model.place import Place

# Of a job, and of one request to the checks API. A second request would append, twice if retried.
MAX_ANNOTATIONS = 50


def shown_level(report: Report, finding: Finding) -> Level:
    """In warn mode, nothing may look as if it blocked."""
    return "warning" if report.verdict == "clear" and finding.level == "error" else finding.level


def annotation_text(report: Report, finding: Finding) -> str:
    """Plain text that names no thread."""
    lines = (
        finding.message,
        wording.acceptance(finding.accepted) if finding.accepted else "",
        f"Threads: {hits.who(report, finding)}" if finding.threads else "",
        hits.effect(finding),
        f"Fix: {finding.fix}" if finding.fix else "",
    )
    return clipped("\n".join(printable(line) for line in lines if line), 4000)


def on_author_lines(report: Report, author_lines: Mapping[str, Sequence[int]]) -> Report:
    """Findings have the merged file's lines, but people look at the file that the author wrote."""

    def moved(place: Place | None) -> Place | None:
        if place is None or not (lines := author_lines.get(place.path)):
            return place
        return Place(place.path, lines[min(place.line, len(lines)) - 1])

    return replace(
        report, findings=tuple(replace(f, place=moved(f.place)) for f in report.findings)
    )
