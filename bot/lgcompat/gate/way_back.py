"""Both ends of a change's life in a report: moving the last threads, and rolling back."""

from dataclasses import replace

from lgcompat.gate import findings as weigh
from lgcompat.gate.changes import Changes
from lgcompat.gate.offload import offload
from lgcompat.gate.options import Options
from lgcompat.gate.sides import Sides, reader, request_for
from lgcompat.policy.model import Policy
from lgcompat.report.model import Report
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import Finding
from lgcompat_rules.one_way.changes import OneWay, new_classes, one_ways
from lgcompat_rules.one_way.rule import RULE

_MOVABLE_STORES = ("PostgreSQL", "SQLite")
_MOVABLE_RULES = frozenset(
    {"node-removed", "entrypoint-renamed", "join-changed", "defer-changed", "breakpoint-loop"}
    | {"key-removed", "key-missing", "schema-tightened", "channel-changed", "class-changed"}
    | {"send-changed"}
)
_MOVE = " Or move the threads to the new code: `lgcompat migrate --draft moves.yml`."


async def find_one_ways(
    base: Revision, sides: Sides, policy: Policy, options: Options
) -> list[OneWay]:
    reading = sides.base
    if wanted := await offload(new_classes, sides.diffs):
        request = replace(request_for(policy, options.project, options.graphs), lookups=wanted)
        reading = await reader(options)(base, request)
    return await offload(lambda: list(one_ways(sides.diffs, reading, sides.head)))


async def with_way_back(
    report: Report, changes: Changes, policy: Policy, options: Options
) -> Report:
    movable = {scan.deployment for scan in report.scans if scan.kind in _MOVABLE_STORES}
    findings = [_with_offer(finding, movable) for finding in report.findings]
    level, added = policy.rules.get(RULE.name, "warning"), dict[str, Finding]()
    # A graph that cannot go forward yet gets no advice about going back.
    held = {finding.graph for finding in findings if finding.level == "error"}
    given = (*options.acceptances, *weigh.policy_acceptances(policy))
    for live in changes.baselines.values():
        free = tuple(diff for diff in live.sides.diffs if diff.transition.graph not in held)
        if level == "off" or not free:
            continue
        sides = replace(live.sides, diffs=free)
        for found in await find_one_ways(live.revision, sides, policy, options):
            finding = replace(found.finding, level=level)
            added.setdefault(found.id, weigh.accepted(finding, given, False, report.at.date()))
    blocks = any(finding.level == "error" for finding in added.values())
    return replace(
        report,
        verdict="blocked" if blocks else report.verdict,
        findings=tuple(sorted([*findings, *added.values()], key=weigh.gravity)),
    )


def _with_offer(finding: Finding, deployments: set[str]) -> Finding:
    blocking = any(hit.blocks and hit.deployment in deployments for hit in finding.threads)
    offered = blocking and finding.rule in _MOVABLE_RULES
    return replace(finding, fix=finding.fix + _MOVE) if offered else finding
