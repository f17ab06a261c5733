"""Adds the lifecycle to a check's report. It takes nothing away that could block."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from lgcompat.gate import findings as weigh
from lgcompat.gate.evidence import Evidence
from lgcompat.gate.lifecycle.ages import Ages
from lgcompat.gate.lifecycle.lines import line_of
from lgcompat.gate.lifecycle.standings import Live, standings
from lgcompat.gate.offload import offload
from lgcompat.gate.options import Options
from lgcompat.gate.sides import Sides
from lgcompat.policy.model import Policy
from lgcompat.report.model import Report
from lgcompat.report.wording import span
from lgcompat.sources.relevance import matches
from lgcompat.sources.revision import Comparison
from lgcompat_rules.lifecycle import notices, rules
from lgcompat_rules.lifecycle.members import Member, in_beta, members
from lgcompat_rules.lifecycle.uses import uses
from lgcompat_rules.model.finding import Acceptance, Finding
from lgcompat_rules.model.place import Place


async def with_lifecycle(
    report: Report,
    comparison: Comparison,
    sides: Sides,
    evidence: Evidence,
    policy: Policy,
    options: Options,
) -> Report:
    """`sides` are the target branch and head."""
    if not sides.diffs:
        return report
    review = await offload(_Review, comparison, sides, policy, options)
    answered = evidence.scans if evidence.whole else ()
    lives = [Live(scan.deployment, scan.wanted, scan.sides.base) for scan in answered]
    found = [finding async for finding in review.findings(lives)]
    given = (*options.acceptances, *weigh.policy_acceptances(policy))
    return await offload(_added, report, found, given, review)


def _added(
    report: Report, found: Sequence[Finding], given: Sequence[Acceptance], review: "_Review"
) -> Report:
    added = {
        finding.id: weigh.accepted(finding, given, False, report.at.date())
        for finding in reversed(found)
    }
    kept = [finding for finding in report.findings if not review.excuses(finding)]
    forbidden = any(finding.level == "error" for finding in added.values())
    return replace(
        report,
        verdict="blocked" if forbidden else report.verdict,
        findings=tuple(sorted([*kept, *reversed(added.values())], key=weigh.gravity)),
        notes=tuple(dict.fromkeys([*report.notes, *review.notes])),
    )


class _Review:
    def __init__(
        self, comparison: Comparison, sides: Sides, policy: Policy, options: Options
    ) -> None:
        self._comparison, self._policy, self._options = comparison, policy, options
        self._diffs = {diff.transition.graph: diff for diff in sides.diffs}
        self._base, self._head = members(sides.base), members(sides.head)
        self._beta = {name: member for name, member in self._base.items() if member.tier == "beta"}
        self._ages = Ages(comparison, sides.base, policy, options)
        self.notes: list[str] = []

    def excuses(self, finding: Finding) -> bool:
        """What the target branch has in beta may change without notice, unless a thread is hit."""
        quiet = finding.level != "error" and not finding.threads and not finding.accepted
        return quiet and in_beta(self._beta, finding.id.partition(":")[2])

    async def findings(self, lives: Sequence[Live]) -> AsyncIterator[Finding]:
        base, head = self._base, self._head
        for member, use in await offload(lambda: list(notices.new_uses(base, head, self._origin))):
            place = await line_of(use, member, self._comparison)
            if self._wanted(rules.USED.name, place):
                yield self._weighed(notices.misuse(member, use, place))
        for member in await offload(lambda: list(notices.removed(base, head))):
            wanted = self._wanted(rules.REMOVED_EARLY.name, member.marked_at)
            if wanted and not (age := await self._ages.of(member)).enough:
                min_age = span(self._policy.deprecation.min_age)
                finding = await offload(notices.early_removal, member, age, min_age, head)
                # A deploy's two commits bring no history, and its pull request has been judged.
                undatable = age.unknown and not self._comparison.base_as_of
                yield finding if undatable else self._weighed(finding)
        for member in await offload(lambda: list(notices.touched(base, head))):
            if self._wanted(rules.ANNOUNCED.name, member.marked_at):
                yield self._weighed(await offload(notices.announcement, member))
        async for finding in self._releases(lives):
            yield self._weighed(finding)

    async def _releases(self, lives: Sequence[Live]) -> AsyncIterator[Finding]:
        if not lives or self._options.threads is not None:
            return
        ready = await offload(lambda: list(filter(self._may_be_ready, self._head.values())))
        ages = {
            member: age
            for member in ready
            if (age := await self._ages.of(self._base[member.name])).enough
        }
        if ages:
            found, self.notes = await standings(ages, lives, self._policy, self._options)
            for standing in found:
                if standing.can_go:
                    yield notices.release(standing)

    def _may_be_ready(self, member: Member) -> bool:
        """As far as the source says, in a graph that the deployments were asked about."""
        diff = self._diffs.get(member.name.graph)
        return (
            member.is_leaving
            and member.name in self._base
            and bool(diff and diff.concerns)
            and self._wanted(rules.CAN_GO.name, member.marked_at)
            and not any(use.live and use.verb != "may route to" for use in uses(member))
        )

    def _origin(self, graph: str, nodes: tuple[str, ...]) -> tuple[str, ...]:
        diff = self._diffs.get(graph)
        return diff.transition.base_nodes(nodes) if diff else nodes

    def _wanted(self, rule: str, place: Place | None) -> bool:
        ignored = place is not None and matches(place.path, self._policy.deprecation.ignore_paths)
        return self._policy.rules.get(rule) != "off" and not ignored

    def _weighed(self, finding: Finding) -> Finding:
        level = self._policy.rules.get(finding.rule)
        return finding if level is None or level == "off" else replace(finding, level=level)
