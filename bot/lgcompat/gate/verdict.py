"""The last step of a check: from the changes and the evidence to findings and a verdict."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from lgcompat.gate import findings as weigh
from lgcompat.gate import rehearsal
from lgcompat.gate.changes import Changes
from lgcompat.gate.diagrams import diagram
from lgcompat.gate.evidence import Evidence
from lgcompat.gate.options import Options
from lgcompat.gate.scan import ThreadScan
from lgcompat.policy.model import Policy
from lgcompat.report.model import Diagram, Report, Verdict
from lgcompat_rules.model.finding import Finding, Hit
from lgcompat_rules.obligations import Concern


def conclude(
    report: Report, changes: Changes, evidence: Evidence, policy: Policy, options: Options
) -> Report:
    findings = _findings(changes, evidence, policy, options)
    errors = [finding for finding in findings if finding.level == "error"]
    # A deployment that could not be asked is a cause of doubt only if its answer would matter.
    gaps_matter = not all(map(_is_unanalysed, errors))
    notes = [note for sides in changes.sides for note in sides.notes]
    notes += (note for scan in evidence.scans for note in scan.notes)
    notes += evidence.gaps if findings and not gaps_matter else ()
    verdict = _verdict(errors, changes.concerns, evidence.scans, policy)
    failures = evidence.rehearsal.failures if evidence.rehearsal else ()
    return replace(
        report,
        verdict="unknown" if failures and verdict == "clear" else verdict,
        findings=tuple(findings),
        unknowns=(
            *(evidence.gaps if gaps_matter else ()),
            *failures,
            *_doubts(errors, evidence),
        ),
        rehearsal=evidence.rehearsal,
        notes=tuple(dict.fromkeys(notes)),
        graphs=tuple(dict.fromkeys(id for sides in changes.sides for id in sides.covered)),
        left_out=tuple(dict.fromkeys(each for sides in changes.sides for each in sides.left_out)),
        unasked=tuple(evidence.unasked),
        scans=tuple(scan.summary for scan in evidence.scans),
        diagrams=tuple(_diagrams(findings, changes.concerns, evidence.scans)),
        breaking=any(weigh.may_block(concern, policy) for concern in changes.concerns)
        or any(finding.rule == rehearsal.RULE for finding in errors),
    )


def _findings(
    changes: Changes, evidence: Evidence, policy: Policy, options: Options
) -> list[Finding]:
    unchecked = bool(evidence.gaps)
    hits: dict[str, list[Hit]] = defaultdict(list)
    for concern in changes.concerns:
        hits[concern.id] += (hit for scan in evidence.scans for hit in scan.hits_of(concern))
    outages = {concern.id for scan in evidence.scans for concern in scan.outages}
    found = {finding.id: finding for finding in _unanalysed(changes, policy)}
    if evidence.rehearsal:
        hits = rehearsal.settle(hits, evidence.rehearsal)
        found |= {finding.id: finding for finding in rehearsal.findings(evidence.rehearsal, policy)}
    for concern in changes.concerns:
        outage = concern.id in outages
        if finding := weigh.finding_of(concern, hits[concern.id], unchecked, policy, outage):
            found.setdefault(finding.id, finding)
    if evidence.rehearsal:
        found = {id: rehearsal.unsettled(finding) for id, finding in found.items()}
    given = (*options.acceptances, *weigh.policy_acceptances(policy))
    today = datetime.now(UTC).date()
    weighed = [weigh.accepted(finding, given, unchecked, today) for finding in found.values()]
    left = weigh.without_waived(weighed, changes.concerns, unchecked)
    return weigh.folded_by_cause(left, changes.concerns)


def _unanalysed(changes: Changes, policy: Policy) -> Iterator[Finding]:
    level = policy.rules.get("unresolved", "error")
    found = (finding for sides in changes.sides for finding in sides.unanalysed)
    return (replace(finding, level=level) for finding in found if level != "off")


def _is_unanalysed(finding: Finding) -> bool:
    return (finding.rule, finding.subject) == ("unresolved", "source")


def _verdict(
    errors: Sequence[Finding],
    concerns: Sequence[Concern],
    scans: Sequence[ThreadScan],
    policy: Policy,
) -> Verdict:
    forbidden = {concern.id for concern in concerns if weigh.is_forbidden(concern, policy)}
    forbidden |= {c.id for scan in scans for c, certain in scan.outages.items() if certain}
    for finding in errors:
        if finding.id in forbidden or any(hit.blocks and hit.certain for hit in finding.threads):
            return "blocked"
    return "unknown" if errors else "clear"


def _doubts(errors: Sequence[Finding], evidence: Evidence) -> Iterator[str]:
    scans, rehearsed = evidence.scans, evidence.rehearsal is not None
    hits = [hit for finding in errors for hit in finding.threads if hit.blocks]
    harmed = {(hit.deployment, hit.id) for hit in hits if hit.certain}
    doubted = any((hit.deployment, hit.id) not in harmed for hit in hits)
    opaque = sorted({cause for scan in scans for cause in scan.opaque})
    if doubted and opaque:
        yield (
            f"Some threads are stored in a form that lgcompat cannot read ({', '.join(opaque)}). "
            "Follow the finding's fix, which is safe for any thread, or check them yourself."
        )
    elif doubted:
        first = (
            "Follow" if rehearsed else "Try copies of them with `lgcompat check --rehearse`, follow"
        )
        yield (
            "For some threads, the code or the deployment does not show what decides the harm. "
            f"{first} the finding's fix, or check them yourself and accept the finding."
        )
    unproven = {c.id for scan in scans for c, certain in scan.outages.items() if not certain}
    for finding in errors:
        if _is_unanalysed(finding) or finding.id in unproven:
            yield f"{finding.message} {finding.fix}"


def _diagrams(
    findings: Sequence[Finding], concerns: Sequence[Concern], scans: Sequence[ThreadScan]
) -> Iterator[Diagram]:
    hit = {finding.id for finding in findings if finding.threads}
    transitions = (concern.transition for concern in concerns if concern.id in hit)
    for graph, transition in {t.graph: t for t in transitions if not t.path}.items():
        waiting = sum((scan.waiting[graph] for scan in scans), Counter[str]())
        if drawn := diagram(transition, waiting):
            yield drawn
