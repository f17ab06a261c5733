"""From a change and some deployments to a report."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from lgcompat.deployments.config import UNNAMED
from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal
from lgcompat.gate import findings as weigh
from lgcompat.gate.diagrams import diagram
from lgcompat.gate.lifecycle.notices import with_lifecycle
from lgcompat.gate.lifecycle.standings import Live
from lgcompat.gate.options import Options
from lgcompat.gate.patches import Patch
from lgcompat.gate.scan import ThreadScan
from lgcompat.gate.sides import Sides, live_revision, read_sides
from lgcompat.policy.governing import Governing, Problem
from lgcompat.policy.model import DeploymentPolicy, Policy
from lgcompat.report.model import Diagram, Report, Verdict
from lgcompat.sources.revision import Comparison, changed_paths
from lgcompat_rules.model.finding import Finding, Hit, quoted
from lgcompat_rules.obligations import Concern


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


def _invalid(problem: Problem) -> Finding:
    path, rule = problem.place.path, "policy-invalid"
    fix = "Correct the policy in this pull request."
    return Finding(
        f"{rule}:{path}", rule, "error", "", path, problem.message, fix, place=problem.place
    )


async def _judged(
    report: Report,
    comparison: Comparison,
    deployments: Sequence[Deployment],
    policy: Policy,
    options: Options,
) -> Report:
    asked, missing = chosen(deployments, policy, options)
    wishes = [*(wanted for _, wanted in asked), *(policy.deployments[name] for name in missing)]
    refs = dict.fromkeys(wanted.deployed for wanted in wishes or [DeploymentPolicy()])
    tip = await read_sides(comparison.base, comparison.head, policy, options)
    live, sides = dict.fromkeys(refs, comparison.base), dict.fromkeys(refs, tip)
    for ref in refs:
        if ref and not _leaves_graphs_alone(comparison, tip):
            live[ref] = await live_revision(comparison, ref)
            sides[ref] = await read_sides(live[ref], comparison.head, policy, options)
    concerns = {ref: list(_concerns(side, policy)) for ref, side in sides.items()}
    censuses = [
        (ThreadScan(deployment, sides[wanted.deployed], policy, options), wanted)
        for deployment, wanted in asked
        if not options.withheld and any(not c.change.incidental for c in concerns[wanted.deployed])
    ]
    taken = [census for census, _ in censuses]
    every = [concern for found in concerns.values() for concern in found]
    patches = {ref: Patch(live[ref], comparison.head, sides[ref], policy, options) for ref in refs}
    try:
        await asyncio.gather(*(c.take(w, patches[w.deployed].begin) for c, w in censuses))
        gaps = list(_gaps(taken, missing, bool(asked), options))
        findings = _findings(every, taken, list(sides.values()), bool(gaps), policy, options)
        for patch in patches.values():
            findings = await patch.added_to(findings)
    finally:
        for patch in patches.values():
            patch.abandon()
    errors = [finding for finding in findings if finding.level == "error"]
    forbidden = {concern.id for concern in every if weigh.is_forbidden(concern, policy)}
    breaking = any(weigh.may_block(concern, policy) for concern in every)
    notes = [note for side in sides.values() for note in side.notes]
    notes += (note for census in taken for note in census.notes)
    unexcused = not all(map(_is_unanalysed, errors))
    report = replace(
        report,
        verdict=_verdict(errors, forbidden),
        findings=tuple(findings),
        unknowns=(*(gaps if unexcused else ()), *_doubts(errors, taken)),
        notes=tuple(dict.fromkeys([*notes, *(gaps if findings and not unexcused else ())])),
        graphs=tuple(dict.fromkeys(id for side in sides.values() for id in side.base.graphs)),
        scans=tuple(census.scan for census in taken),
        diagrams=tuple(_diagrams(findings, every, taken)),
        breaking=breaking,
    )
    answered = not gaps and len(censuses) == len(asked)
    lives = [Live(c.deployment, wanted, c.sides.base) for c, wanted in censuses if answered]
    # Marks are the target branch's, whichever revision is deployed.
    return await with_lifecycle(report, comparison, tip, lives, policy, options)


def _leaves_graphs_alone(comparison: Comparison, tip: Sides) -> bool:
    """Such a pull request does not answer for what others have merged since the last deploy."""
    proposed = comparison.merged and changed_paths(comparison.base, comparison.head)
    concerns = any(diff.concerns for diff in tip.diffs)
    return (
        bool(proposed) and tip.base.graphs == tip.head.graphs and not (concerns or tip.unanalysed)
    )


def chosen(
    deployments: Sequence[Deployment], policy: Policy, options: Options
) -> tuple[list[tuple[Deployment, DeploymentPolicy]], list[str]]:
    """The deployments to ask, and those that the policy names but that are not given."""
    named = {name.replace("-", "_"): name for name in policy.deployments}
    given = {deployment.name.replace("-", "_"): deployment for deployment in deployments}
    if options.handpicked and len(named) == 1:  # a URL with no name can only mean that one
        named.setdefault(UNNAMED, *named.values())
    asked = [
        (deployment, policy.deployments.get(named.get(key, ""), DeploymentPolicy()))
        for key, deployment in given.items()
        if key in named or not named or options.handpicked
    ]
    return asked, [
        name for key, name in named.items() if key not in given and not options.handpicked
    ]


def _concerns(sides: Sides, policy: Policy) -> Iterator[Concern]:
    found = (concern for diff in sides.diffs for concern in diff.concerns)
    return (concern for concern in found if policy.rules.get(concern.rule) != "off")


def _gaps(
    censuses: Sequence[ThreadScan], missing: Sequence[str], any_given: bool, options: Options
) -> Iterator[str]:
    """Why some threads went unjudged."""
    if options.withheld:
        yield options.withheld
        return
    for name in missing:
        yield f"The policy names {quoted(name)}, which is not connected. {options.connect_hint}"
    if not any_given and not missing:
        yield f"No deployment is connected, so no thread was checked. {options.connect_hint}"
    for census in censuses:
        if census.scan.failure:
            yield f"{quoted(census.deployment.name)} could not be checked. {census.scan.failure}"


def _findings(
    concerns: Sequence[Concern],
    censuses: Sequence[ThreadScan],
    sides: Sequence[Sides],
    unchecked: bool,
    policy: Policy,
    options: Options,
) -> list[Finding]:
    hits: dict[str, list[Hit]] = defaultdict(list)
    for concern in concerns:
        hits[concern.id] += (hit for census in censuses for hit in census.hits_of(concern))
    found = {finding.id: finding for side in sides for finding in _unanalysed(side, policy)}
    for concern in concerns:
        if finding := weigh.finding_of(concern, hits[concern.id], unchecked, policy):
            found.setdefault(finding.id, finding)
    given = (*options.acceptances, *weigh.policy_acceptances(policy))
    today = datetime.now(UTC).date()
    weighed = (weigh.accepted(finding, given, unchecked, today) for finding in found.values())
    return sorted(weighed, key=weigh.gravity)


def _unanalysed(sides: Sides, policy: Policy) -> Iterator[Finding]:
    level = policy.rules.get("unresolved", "error")
    return (replace(finding, level=level) for finding in sides.unanalysed if level != "off")


def _verdict(errors: Sequence[Finding], forbidden: set[str]) -> Verdict:
    for finding in errors:
        if finding.id in forbidden or any(hit.blocks and hit.certain for hit in finding.threads):
            return "blocked"
    return "unknown" if errors else "clear"


def _doubts(errors: Sequence[Finding], censuses: Sequence[ThreadScan]) -> Iterator[str]:
    doubted = [f for f in errors if any(hit.blocks and not hit.certain for hit in f.threads)]
    opaque = sorted({cause for census in censuses for cause in census.opaque})
    if doubted and opaque:
        yield (
            f"Some threads are stored in a form that lgcompat cannot read ({', '.join(opaque)}). "
            "Make the edit shown, which is safe for any thread, or check them yourself."
        )
    elif doubted:
        yield (
            "For some threads, the code or the deployment does not show what decides the harm. "
            "Make the edit shown, or check them yourself and accept the finding."
        )
    for finding in filter(_is_unanalysed, errors):
        yield f"{finding.message} {finding.fix}"


def _is_unanalysed(finding: Finding) -> bool:
    return (finding.rule, finding.subject) == ("unresolved", "source")


def _diagrams(
    findings: Sequence[Finding], concerns: Sequence[Concern], censuses: Sequence[ThreadScan]
) -> Iterator[Diagram]:
    hit = {finding.id for finding in findings if finding.threads}
    roots: Mapping[str, Concern] = {
        c.transition.graph: c for c in concerns if c.id in hit and not c.transition.path
    }
    for graph, concern in roots.items():
        waiting = sum((census.waiting[graph] for census in censuses), Counter[str]())
        if drawn := diagram(concern.transition, waiting):
            yield drawn
