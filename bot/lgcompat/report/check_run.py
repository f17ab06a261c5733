"""The report as the body of a check run, within GitHub's limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from lgcompat.report import hits, wording
from lgcompat.report.escape import clipped, printable
from lgcompat.report.markdown import Trend, details, summary
from lgcompat.report.model import Report, Verdict
from lgcompat_rules.finding import Finding, Level

MAX_ANNOTATIONS = 50  # in one request; a second request would append, and twice if retried

Conclusion = Literal["success", "failure", "action_required"]
CONCLUSIONS: Mapping[Verdict, Conclusion] = {
    "clear": "success",
    "blocked": "failure",
    "unknown": "action_required",
}


class Annotation(TypedDict):
    path: str
    start_line: int
    end_line: int
    annotation_level: str
    title: str
    message: str


@dataclass(frozen=True)
class CheckRun:
    conclusion: Conclusion
    title: str
    summary: str
    text: str
    annotations: tuple[Annotation, ...]

    @property
    def output(self) -> dict[str, object]:
        """As the checks API takes it."""
        parts = {"text": self.text, "annotations": list(self.annotations)}
        optional = {key: value for key, value in parts.items() if value}
        return {"title": self.title, "summary": self.summary, **optional}


def check_run(
    report: Report,
    *,
    author_lines: Mapping[str, Sequence[int]] | None = None,
    trend: Trend = (),
    footer: str = "",
) -> CheckRun:
    """`footer` is Markdown of the caller's own, to end the summary."""
    report = wording.on_author_lines(report, author_lines or {})
    placed = [(finding, finding.place) for finding in report.findings if finding.place]
    annotations = tuple(
        Annotation(
            path=place.path.encode(errors="replace").decode(),
            start_line=place.line,
            end_line=place.line,
            annotation_level=shown_level(report, finding).replace("error", "failure"),
            title=clipped(printable(finding.id), 255),
            message=annotation_text(report, finding),
        )
        for finding, place in placed[:MAX_ANNOTATIONS]
    )
    return CheckRun(
        CONCLUSIONS[report.verdict],
        wording.title(report),
        summary(report, trend, footer),
        details(report),
        annotations,
    )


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
