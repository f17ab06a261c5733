"""What people were shown on a pull request, and what they decided about it."""

import json
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from sqlalchemy import RowMapping

from lgcompat.app.database import Database
from lgcompat.app.ledger import Slot
from lgcompat.gate.offload import offload
from lgcompat.report.model import Report
from lgcompat_rules.model.finding import Acceptance, Finding

TREND_POINTS = 8


@dataclass(frozen=True)
class Shown:
    """A finding that blocks, or would but for its acceptance."""

    threads: frozenset[str]
    grew: float  # when it last gained a thread


@dataclass(frozen=True)
class LastCheck:
    sha: str = ""
    findings: Mapping[str, Shown] = field(default_factory=dict)
    trend: tuple[tuple[datetime, int], ...] = ()  # harmed threads, each time their number changed

    def after(self, sha: str, report: Report) -> "LastCheck":
        findings = {}
        for finding in filter(_can_be_accepted, report.findings):
            threads = _blocking(finding)
            before = self.findings.get(finding.id)
            grew = before.grew if before and threads <= before.threads else time.time()
            findings[finding.id] = Shown(threads, grew)

        trend = self.trend
        harmed = len({id for shown in findings.values() for id in shown.threads})
        counted = report.scans and not any(scan.failure for scan in report.scans)
        if counted and not (trend and trend[-1][1] == harmed):
            trend = (*trend, (report.at, harmed))[-TREND_POINTS:]
        return LastCheck(sha, findings, trend)


def _as_row(check: LastCheck) -> dict[str, str]:
    findings = [(id, sorted(each.threads), each.grew) for id, each in check.findings.items()]
    trend = [(at.timestamp(), count) for at, count in check.trend]
    return {"sha": check.sha, "findings": json.dumps(findings), "trend": json.dumps(trend)}


def _from_row(row: RowMapping) -> LastCheck:
    findings, trend = json.loads(row["findings"]), json.loads(row["trend"])
    return LastCheck(
        row["sha"],
        {id: Shown(frozenset(threads), grew) for id, threads, grew in findings},
        tuple((datetime.fromtimestamp(at, UTC), count) for at, count in trend),
    )


def _can_be_accepted(finding: Finding) -> bool:
    if finding.accepted:
        return bool(finding.accepted.by)  # a comment can renew another's acceptance
    return finding.level == "error" and finding.rule != "policy-invalid"


def _blocking(finding: Finding) -> frozenset[str]:
    """The threads that block, or that would without the acceptance."""
    excused = (finding.accepted and finding.accepted.threads) or frozenset()
    return frozenset(hit.id for hit in finding.threads if hit.blocks or hit.id in excused)


class Decisions:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    async def last_check(self, repository_id: int, pull: int) -> LastCheck:
        rows = await self._run(
            "SELECT * FROM lgcompat_pulls WHERE repository_id = :id AND pull = :pull",
            id=repository_id,
            pull=pull,
        )
        return await offload(_from_row, rows[0]) if rows else LastCheck()

    async def remember(self, repository_id: int, pull: int, sha: str, report: Report) -> LastCheck:
        before = await self.last_check(repository_id, pull)
        now = await offload(before.after, sha, report)
        if now != before:
            await self._run(
                """INSERT INTO lgcompat_pulls VALUES (:id, :pull, :sha, :findings, :trend, :now)
                ON CONFLICT (repository_id, pull) DO UPDATE
                SET sha = :sha, findings = :findings, trend = :trend, updated = :now""",
                id=repository_id,
                pull=pull,
                now=time.time(),
                **await offload(_as_row, now),
            )
        return now

    async def acceptances(
        self, repository_id: int, target: str
    ) -> Mapping[int, Sequence[Acceptance]]:
        """By pull request, those given for this target: another's policy may let anyone accept.

        Expired ones too, for the gate to weigh.
        """
        rows = await self._run(
            "SELECT * FROM lgcompat_acceptances "
            "WHERE repository_id = :id AND target = :target AND revoked = 0 ORDER BY pull, finding",
            id=repository_id,
            target=target,
        )
        found = defaultdict(list)
        for row in rows:
            until, threads = date.fromisoformat(row["until"]), json.loads(row["threads"])
            found[row["pull"]].append(
                Acceptance(row["finding"], row["reason"], until, row["author"], frozenset(threads))
            )
        return dict(found)

    async def decide(
        self, slot: Slot, pull: int, comment: int, acceptance: Acceptance, *, revoked: bool
    ) -> bool:
        """False if a later comment has decided already: deliveries come in any order."""
        rows = await self._run(
            """INSERT INTO lgcompat_acceptances
            VALUES (:id, :pull, :finding, :target, :comment, :author, :reason, :until, :threads,
                    :revoked)
            ON CONFLICT (repository_id, pull, finding) DO UPDATE
            SET target = :target, comment = :comment, author = :author, reason = :reason,
                until = :until, threads = :threads, revoked = :revoked
            WHERE lgcompat_acceptances.comment <= :comment
            RETURNING comment""",
            id=slot.repository_id,
            pull=pull,
            finding=acceptance.finding,
            target=slot.target,
            comment=comment,
            author=acceptance.by,
            reason=acceptance.reason,
            until=acceptance.until.isoformat(),
            threads=json.dumps(sorted(acceptance.threads or ())),
            revoked=int(revoked),
        )
        return bool(rows)

    async def approve(self, repository_id: int, sha: str) -> None:
        """A maintainer lets this commit of a fork be judged against the deployments."""
        await self._run(
            "INSERT INTO lgcompat_approvals VALUES (:id, :sha, :now) ON CONFLICT DO NOTHING",
            id=repository_id,
            sha=sha,
            now=time.time(),
        )

    async def is_approved(self, repository_id: int, sha: str) -> bool:
        rows = await self._run(
            "SELECT sha FROM lgcompat_approvals WHERE repository_id = :id AND sha = :sha",
            id=repository_id,
            sha=sha,
        )
        return bool(rows)

    async def purge(self, before: float) -> None:
        day = datetime.fromtimestamp(before, UTC).date().isoformat()
        await self._run("DELETE FROM lgcompat_acceptances WHERE until < :day", day=day)
        for table, column in (("lgcompat_pulls", "updated"), ("lgcompat_approvals", "created")):
            await self._run(
                f"""DELETE FROM {table} WHERE {column} < :before AND NOT EXISTS (
                    SELECT 1 FROM lgcompat_checks c
                    WHERE c.repository_id = {table}.repository_id AND c.sha = {table}.sha)""",
                before=before,
            )
