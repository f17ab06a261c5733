"""The report as JSON. Its fields are public: add to them, and never change one."""

import json

from lgcompat.report import rehearsal, wording
from lgcompat.report.model import Report, Scan
from lgcompat_rules.model.finding import Acceptance, Finding

VERSION = 1


def dumped(document: object) -> str:
    # Spelt with an escape, `##[` is the same JSON and no longer a command to a workflow's runner.
    return json.dumps(document).replace("##[", r"#\u0023[") + "\n"


def as_json(report: Report) -> str:
    return dumped(
        {
            "version": VERSION,
            "verdict": report.verdict,
            "would_be": report.would_be,
            "title": wording.title(report),
            "base": report.base,
            "head": report.head,
            "at": report.at.isoformat(),
            "graphs": report.graphs,
            "left_out": [{"graph": each.graph, "reason": each.reason} for each in report.left_out],
            "breaking": report.breaking,
            "blocking_threads": wording.blocking_threads(report),
            "ids_shown": report.show_ids,
            "unknowns": report.unknowns,
            "notes": report.notes,
            "deployments": [scan_fields(scan, report.show_ids) for scan in report.scans],
            "deployments_not_asked": report.unasked,
            "rehearsal": report.rehearsal and rehearsal.fields(report.rehearsal, report.show_ids),
            "findings": [_finding(finding, report.show_ids) for finding in report.findings],
        }
    )


def scan_fields(scan: Scan, show_address: bool) -> dict[str, object]:
    return {
        "name": scan.deployment,
        "kind": scan.kind,
        "address": scan.address if show_address else None,
        "at": scan.at.isoformat(),
        "threads": scan.threads,
        "too_old": scan.too_old,
        "given_up": scan.given_up,
        "failure": scan.failure or None,
    }


def _finding(finding: Finding, show_ids: bool) -> dict[str, object]:
    return {
        "id": finding.id,
        "rule": finding.rule,
        "level": finding.level,
        "graph": finding.graph,
        "subject": finding.subject,
        "path": finding.place and finding.place.path,
        "line": finding.place and finding.place.line,
        "message": finding.message,
        "consequence": finding.consequence,
        "waiting": finding.waiting,
        "fix": finding.fix,
        "steps": finding.steps,
        "patch": finding.patch or None,
        "accepted": finding.accepted and _acceptance(finding.accepted),
        "threads": [
            {
                "id": hit.id if show_ids else None,
                "state": hit.state,
                "effect": hit.effect,
                "certain": hit.certain,
                "blocks": hit.blocks,
                "deployment": hit.deployment,
                "updated": hit.updated and hit.updated.isoformat(),
            }
            for hit in finding.threads
        ],
    }


def _acceptance(accepted: Acceptance) -> dict[str, object]:
    return {"by": accepted.by or None, "reason": accepted.reason, "until": str(accepted.until)}
