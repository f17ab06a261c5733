"""Turns changes and the threads that they hit into findings, as the policy weighs them."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from lgcompat.policy.model import Policy
from lgcompat.report.wording import span
from lgcompat_rules.model.finding import EFFECTS, Acceptance, Finding, Hit, Level
from lgcompat_rules.obligations import Concern

RECENT = timedelta(days=7)  # past this, only harm that is shown blocks for a finished thread
_LEVELS: tuple[Level, ...] = ("error", "warning", "notice")


def may_block(concern: Concern, policy: Policy) -> bool:
    level = policy.rules.get(concern.rule)
    return not concern.change.incidental and (
        concern.change.may_block if level is None else level == "error"
    )


def is_forbidden(concern: Concern, policy: Policy) -> bool:
    """Blocks with no thread at all."""
    removes_route = concern.rule == "node-removed" and concern.change.inflow
    return policy.require_unreachable and removes_route and may_block(concern, policy)


def finding_of(
    concern: Concern, hits: Sequence[Hit], unchecked: bool, policy: Policy, outage: bool = False
) -> Finding | None:
    """`unchecked` says that some deployment's threads could not all be judged.

    `outage` says that the change may break every run on one, whatever threads it has.
    """
    change, blocking = concern.change, any(hit.blocks for hit in hits)
    unchecked = unchecked or outage
    level: Level = "warning"
    if blocking or is_forbidden(concern, policy) or (unchecked and may_block(concern, policy)):
        level = "error"
    elif outage or change.warns_alone:
        level = "warning"
    elif not hits and (change.speculative or change.doubt or not (change.may_block or unchecked)):
        return None
    elif not hits and not change.inflow:
        level = "notice"
    return Finding(
        id=concern.id,
        rule=concern.rule,
        level=level,
        graph=concern.transition.graph,
        subject=change.subject,
        message=change.message,
        fix=change.fix,
        consequence=change.consequence if hits or unchecked or change.warns_alone else "",
        waiting="" if outage or change.warns_alone else _waiting(concern, hits, unchecked, policy),
        place=change.place,
        threads=tuple(hits),
        steps=change.steps if level == "error" else (),
    )


def _waiting(concern: Concern, hits: Sequence[Hit], unchecked: bool, policy: Policy) -> str:
    inflow, blocking = concern.change.inflow, [hit for hit in hits if hit.blocks]
    if is_forbidden(concern, policy):
        return (
            "Waiting will not clear it: the policy forbids removing a node that is still routed to."
        )
    if blocking and all(hit.state == "finished" for hit in blocking):
        if (within := policy.threads.finished_within) is not None:
            return f"Waiting clears it only once these have been idle for {span(within)}."
        if any(hit.certain for hit in blocking):
            return (
                "Waiting will not clear it, since a conversation can be taken up at any age. "
                "If yours cannot, set `threads.finished_within` in the policy."
            )
        return f"Waiting clears it only once these have been idle for {span(RECENT)}."
    if hits and not blocking:
        return "New threads can be affected until you deploy." if inflow else ""
    if hits or unchecked:
        if inflow:
            return "Waiting may not clear it: the live code keeps bringing new threads there."
        return "Waiting clears it, once these threads have finished."
    if inflow:
        return "No thread is affected now, but the live code can bring one there before you deploy."
    return "No thread is affected, and the live code brings none there."


def accepted(
    finding: Finding, given: Iterable[Acceptance], unchecked: bool, today: date
) -> Finding:
    """An acceptance lapses on its date, or when a thread that it did not cover blocks."""
    if finding.level != "error":
        return finding
    lapse = ""
    for acceptance in (each for each in given if each.finding == finding.id):
        if not (lapse := _lapse(acceptance, finding, unchecked, today)):
            hits = tuple(replace(hit, blocks=False) for hit in finding.threads)
            return replace(finding, level="warning", threads=hits, accepted=acceptance)
    return replace(finding, waiting=f"{finding.waiting} {lapse}".strip())


def _lapse(acceptance: Acceptance, finding: Finding, unchecked: bool, today: date) -> str:
    known = acceptance.threads
    if today > acceptance.until:
        return f"Its acceptance ended on {acceptance.until}."
    if known is not None and any(hit.blocks and hit.id not in known for hit in finding.threads):
        return "Its acceptance has lapsed, because threads are hit that it did not cover."
    if known and unchecked:
        return "Its acceptance covers certain threads, so it waits until all can be checked."
    return ""


def without_waived(
    findings: Sequence[Finding], concerns: Sequence[Concern], unchecked: bool
) -> list[Finding]:
    """An accepted finding covers those of its cause that add no thread, and no graver harm."""
    causes = _causes(concerns)
    waived = {
        (causes.get(finding.id, finding.id), hit.deployment, hit.id, effect)
        for finding in findings
        for hit in (finding.threads if finding.accepted and not unchecked else ())
        for effect in EFFECTS[EFFECTS.index(hit.effect) :]
    }

    def is_waived(finding: Finding) -> bool:
        cause = causes.get(finding.id, finding.id)
        blocked = {(cause, h.deployment, h.id, h.effect) for h in finding.threads if h.blocks}
        return bool(blocked) and blocked <= waived

    return [finding for finding in findings if not is_waived(finding)]


def folded_by_cause(findings: Sequence[Finding], concerns: Sequence[Concern]) -> list[Finding]:
    """One finding for each cause, with the threads of all that share it. The gravest come first.

    An accepted one stays apart.
    """
    causes = _causes(concerns)
    vague = {concern.id for concern in concerns if concern.change.speculative}
    kept: dict[Hashable, Finding] = {}
    for finding in sorted(findings, key=lambda f: (*gravity(f)[:2], f.id in vague, gravity(f))):
        cause = finding.id if finding.accepted else causes.get(finding.id, finding.id)
        first = kept.setdefault(cause, finding)
        if first is not finding:
            hits = (*first.threads, *finding.threads)
            unique: dict[tuple[str, str], Hit] = {}
            for hit in sorted(hits, key=lambda hit: (not hit.blocks, not hit.certain)):
                unique.setdefault((hit.deployment, hit.id), hit)
            kept[cause] = replace(first, threads=tuple(unique.values()))
    return sorted(kept.values(), key=gravity)


def _causes(concerns: Sequence[Concern]) -> dict[str, Hashable]:
    return {
        c.id: (c.transition.graph, c.transition.path, c.change.cause)
        for c in concerns
        if c.change.cause
    }


def policy_acceptances(policy: Policy) -> Iterator[Acceptance]:
    return (Acceptance(entry.finding, entry.reason, entry.until) for entry in policy.accepted)


def gravity(finding: Finding) -> tuple[int, bool, int]:
    shown = any(hit.blocks and hit.certain for hit in finding.threads)
    effects = {hit.effect for hit in finding.threads}
    worst = min(map(EFFECTS.index, effects), default=len(EFFECTS))
    return _LEVELS.index(finding.level), not shown, worst
