"""Writes check runs. Each write is safe to repeat, and an unchanged result is not written."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from http import HTTPStatus
from typing import Any

from gidgethub import BadRequest

from lgcompat.app import metrics
from lgcompat.app.ledger import Slot
from lgcompat.app.logs import log
from lgcompat.app.repository import Repository
from lgcompat.app.settings import Settings
from lgcompat.gate.offload import offload
from lgcompat.report.check_run import CONCLUSIONS, check_run
from lgcompat.report.model import Report

REFUSED_BODY = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)


async def start(repository: Repository, slot: Slot) -> None:
    output = {"title": "Checking", "summary": "Comparing the graphs with their live threads."}
    await repository.create_run(slot.sha, slot.name, {"status": "in_progress", "output": output})


async def abandon(repository: Repository, slot: Slot, *, withdraw: bool) -> None:
    """Ends a run in progress on a commit that nothing open points to, and can withdraw its pass."""
    summary = "Nothing open has this commit as its head. It is checked again when something does."
    output = {"title": "Superseded", "summary": summary}
    fields = {"status": "completed", "conclusion": "cancelled", "output": output}
    run = await repository.latest_run(slot.sha, slot.name)
    if run and not run.conclusion:
        await repository.update_run(run, fields)
    elif run and run.conclusion == "success" and withdraw:
        await repository.create_run(slot.sha, slot.name, fields)


async def conclude(
    repository: Repository,
    sha: str,
    name: str,
    report: Report,
    trend: Sequence[tuple[datetime, int]] = (),
    footer: str = "",
) -> str:
    """Makes the newest run of this name say what the report says, and gives its conclusion."""
    conclusion = CONCLUSIONS[report.verdict]
    identity = await offload(fingerprint, report)
    run = await repository.latest_run(sha, name)
    if run and (run.conclusion, run.external_id) == (conclusion, identity):
        return conclusion

    async def write(output: dict[str, Any]) -> None:
        fields = {
            "status": "completed",
            "conclusion": conclusion,
            "external_id": identity,
            "output": output,
        }
        # Annotations can only be added to, so a new result needs a new run.
        if run and not run.conclusion:
            await repository.update_run(run, fields)
        else:
            await repository.create_run(sha, name, fields)

    try:
        await write(await offload(_output, report, trend, footer))
    except BadRequest as error:
        if error.status_code not in REFUSED_BODY:
            raise
        log.exception("GitHub refused the report")
        await write(_bare_output(report))
    metrics.CHECKS.labels(conclusion).inc()
    log.info("concluded %s on %s", conclusion, sha[:12])
    return conclusion


def _output(report: Report, trend: Sequence[tuple[datetime, int]], footer: str) -> dict[str, Any]:
    try:
        rendered = check_run(report, trend=trend, footer=footer)
    except Exception:
        log.exception("could not render the report")
        return _bare_output(report)
    return rendered.output


def _bare_output(report: Report) -> dict[str, Any]:
    summary = "The full report could not be shown here. `lgcompat check` prints it."
    return {"title": f"The verdict is {report.verdict}", "summary": summary}


def fingerprint(report: Report) -> str:
    """Of what a person would call the result. Times, ages and the tip's hash are left out."""
    findings = [
        (
            (finding.id, finding.level, finding.message, finding.place, finding.patch),
            finding.accepted and (finding.accepted.by, finding.accepted.reason),
            finding.accepted and finding.accepted.until,
            sorted(
                Counter(
                    (
                        hit.deployment,
                        hit.effect,
                        hit.certain,
                        hit.blocks,
                        report.show_ids and hit.id,
                    )
                    for hit in finding.threads
                ).items()
            ),
        )
        for finding in report.findings
    ]
    result = report.verdict, report.would_be, report.unknowns, report.notes, report.show_ids
    return hashlib.sha256(repr((result, findings)).encode()).hexdigest()[:32]


def is_perishable(report: Report) -> bool:
    """Whether the result can change though nothing is pushed: threads move, and days pass."""
    accepted = any(finding.accepted for finding in report.findings)
    return report.breaking or accepted or (report.would_be or report.verdict) != "clear"


def footer(report: Report, settings: Settings, *, commands: bool) -> str:
    sentences = []
    if is_perishable(report):
        seconds = settings.variables.recheck_seconds
        period = f"{seconds / 60:g} minutes" if seconds >= 120 else f"{seconds:g} seconds"
        sentences.append(f"lgcompat looks again every {period}, and posts when the result changes.")
    if commands and report.verdict != "clear":
        sentences.append("Comment `/lgcompat recheck` to look now, or `/lgcompat help` for more.")
    return " ".join(sentences)
