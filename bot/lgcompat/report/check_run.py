"""The report as the body of a check run, within GitHub's limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypedDict

from lgcompat.report import wording
from lgcompat.report.annotations import (
    MAX_ANNOTATIONS,
    annotation_text,
    shown_level,
)
from lgcompat.report.escape import clipped, printable
from lgcompat.report.markdown import Trend, details, summary
from lgcompat.report.model import Report, Verdict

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


def check_run(report: Report, *, trend: Trend = (), footer: str = "") -> CheckRun:
    """`footer` is Markdown of the caller's own, to end the summary."""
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
        wording.title(report),
        summary(report, trend, footer),
        details(report),
        annotations,
    )
