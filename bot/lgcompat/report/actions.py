"""The report for GitHub Actions: workflow commands, the step's summary and its outputs."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from lgcompat.report import wording
from lgcompat.report.annotations import MAX_ANNOTATIONS, annotation_text, shown_level
from lgcompat.report.escape import printable
from lgcompat.report.markdown import as_markdown
from lgcompat.report.model import Report

_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def repository_is_private(environ: Mapping[str, str]) -> bool:
    """False unless the workflow's event says so."""
    try:
        event = json.loads(Path(environ["GITHUB_EVENT_PATH"]).read_bytes())
        return event["repository"]["private"] is True
    except (KeyError, TypeError, OSError, ValueError):
        return False


def workflow_commands(report: Report) -> Iterator[str]:
    for unknown in report.unknowns[:5]:
        level = "warning" if report.verdict == "clear" else "error"
        yield _command(level, printable(unknown), title="lgcompat cannot tell")
    for finding in report.findings[:MAX_ANNOTATIONS]:
        place = finding.place
        where = {"file": place.path, "line": str(place.line)} if place else {}
        text = annotation_text(report, finding)
        yield _command(shown_level(report, finding), text, **where, title=printable(finding.id))


def write_step_files(report: Report, environ: Mapping[str, str]) -> None:
    outputs = {
        "verdict": report.verdict,
        "findings": len(report.findings),
        "blocking-threads": wording.blocking_threads(report),
        "title": wording.title(report),
    }
    contents = {
        "GITHUB_STEP_SUMMARY": as_markdown(report),
        "GITHUB_OUTPUT": "".join(f"{name}={value}\n" for name, value in outputs.items()),
    }
    for variable, content in contents.items():
        if path := environ.get(variable):
            with open(path, "a", encoding="utf-8") as file:
                file.write(content)


def _command(name: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{key}={value.translate(_PROPERTY)}" for key, value in properties.items())
    return f"::{name} {listed}::{message.translate(_DATA)}"
