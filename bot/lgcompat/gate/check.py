"""From a change and some deployments to a report."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal
from lgcompat.gate.changes import read_changes
from lgcompat.gate.evidence import scan_deployments, with_rehearsal
from lgcompat.gate.lifecycle.notices import with_lifecycle
from lgcompat.gate.offload import offload
from lgcompat.gate.options import Options
from lgcompat.gate.patches import Patches
from lgcompat.gate.selection import select
from lgcompat.gate.verdict import conclude
from lgcompat.gate.way_back import with_way_back
from lgcompat.policy.governing import Governing, PolicyProblem
from lgcompat.policy.model import Policy
from lgcompat.report.model import Report
from lgcompat.sources.revision import Comparison
from lgcompat_rules.model.finding import Finding, quoted


async def check(
    comparison: Comparison,
    deployments: Sequence[Deployment],
    governing: Governing,
    options: Options,
) -> Report:
    policy = governing.policy
    report = Report(
        verdict="unknown",
        base=comparison.base.label,
        head=comparison.head.label,
        at=datetime.now(UTC),
        show_ids=policy.threads.shows_ids(options.private),
    )
    if comparison.conflicts:
        paths = ", ".join(map(quoted, sorted(comparison.conflicts)[:5]))
        reason = f"This change conflicts with the target branch in {paths}. Resolve that first."
        report = replace(report, unknowns=(reason,))
    else:
        try:
            report = await _judged(report, comparison, deployments, policy, options)
        except Refusal as refusal:
            report = replace(report, unknowns=(str(refusal),))
    if governing.note:
        report = replace(report, notes=(governing.note, *report.notes))
    if governing.broken:
        findings = (_invalid(governing.broken), *report.findings)
        return replace(report, verdict="blocked", findings=findings)
    if policy.mode == "warn":
        return replace(report, verdict="clear", would_be=report.verdict)
    return report


async def _judged(
    report: Report,
    comparison: Comparison,
    deployments: Sequence[Deployment],
    policy: Policy,
    options: Options,
) -> Report:
    """The four steps of a check: read, scan, rehearse, and weigh the findings."""
    head, selection = comparison.head, select(deployments, policy, options)
    changes = await read_changes(comparison, selection.refs, policy, options)
    with closing(Patches(changes, head, policy, options)) as patches:
        evidence = await scan_deployments(selection, changes, policy, options, patches.begin)
        evidence = await with_rehearsal(evidence, head, policy, options)
        report = await offload(conclude, report, changes, evidence, policy, options)
        report = await patches.added_to(report)
    report = await with_way_back(report, changes, policy, options)
    # Marks are the target branch's, whichever revision is deployed.
    return await with_lifecycle(report, comparison, changes.tip, evidence, policy, options)


def _invalid(problem: PolicyProblem) -> Finding:
    path, rule = problem.place.path, "policy-invalid"
    fix = "Correct the policy in this pull request."
    return Finding(
        f"{rule}:{path}", rule, "error", "", path, problem.message, fix, place=problem.place
    )
