"""What the App last did about each commit, so that a sweep can tell what is missing or stale."""

import json
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import RowMapping

from lgcompat.app.database import Database

_KEY = "repository_id = :repository_id AND sha = :sha AND target = :target"


def check_name(target: str) -> str:
    """It holds the target, so that a pass against one branch is worth nothing on another."""
    return f"lgcompat ({target})"


@dataclass(frozen=True)
class Slot:
    """GitHub keeps one result for each commit and check name, whoever asked for it."""

    repository_id: int
    sha: str
    target: str

    @property
    def name(self) -> str:
        return check_name(self.target)


@dataclass(frozen=True)
class Record:
    slot: Slot
    installation: int
    repository: str
    pulls: tuple[int, ...]  # the open pull requests with this head; none for the merge queue
    live: bool  # false once nothing open has this head, when the result is no longer kept fresh
    conclusion: str  # "" while a job has it in hand, or if one failed
    tip: str  # of the target, that it was compared with
    due: float | None  # when to look again though nothing was pushed
    created: float

    @property
    def is_perishable_pass(self) -> bool:
        return self.conclusion == "success" and self.due is not None

    @property
    def resting(self) -> bool:
        """Its check kept killing the App, so for a while only a person may start another."""
        return bool(self.conclusion) and self.due is not None and self.due > time.time()


class Ledger:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    async def find(self, slot: Slot) -> Record | None:
        rows = await self._run(f"SELECT * FROM lgcompat_checks WHERE {_KEY}", **vars(slot))
        return _record(rows[0]) if rows else None

    async def live(self, repository_id: int) -> list[Record]:
        rows = await self._run(
            "SELECT * FROM lgcompat_checks WHERE repository_id = :id AND live = 1", id=repository_id
        )
        return [_record(row) for row in rows]

    async def perishable_passes(self) -> list[Record]:
        rows = await self._run(
            "SELECT * FROM lgcompat_checks "
            "WHERE live = 1 AND conclusion = 'success' AND due IS NOT NULL"
        )
        return [_record(row) for row in rows]

    async def begin(
        self, slot: Slot, installation: int, repository: str, pulls: Sequence[int]
    ) -> int:
        """Gives the job its turn: a number that orders it among all jobs on this slot."""
        [row] = await self._run(
            """INSERT INTO lgcompat_checks (repository_id, sha, target, installation, repository,
                                            pulls, live, begun, created, updated)
            VALUES (:repository_id, :sha, :target, :installation, :repository,
                    :pulls, 1, 1, :now, :now)
            ON CONFLICT (repository_id, sha, target) DO UPDATE
            SET installation = :installation, repository = :repository, live = 1, conclusion = '',
                begun = lgcompat_checks.begun + 1, updated = :now
            RETURNING begun""",
            **vars(slot),
            installation=installation,
            repository=repository,
            pulls=json.dumps(sorted(pulls)),
            now=time.time(),
        )
        return int(row["begun"])

    async def claim(self, slot: Slot, turn: int) -> bool:
        """Whether this job may publish: not once a later one has."""
        rows = await self._run(
            f"UPDATE lgcompat_checks SET claimed = :turn WHERE {_KEY} AND claimed <= :turn "
            "RETURNING claimed",
            **vars(slot),
            turn=turn,
        )
        return bool(rows)

    async def finish(
        self,
        slot: Slot,
        turn: int,
        *,
        conclusion: str,
        tip: str,
        pulls: Sequence[int],
        due: float | None,
    ) -> bool:
        """False if a later job published meanwhile, so that either write may be the last."""
        # The slot stays unfinished while a later job has it in hand. It is live even if a sweep
        # retired it meanwhile, so that the next one sees to what has just been written.
        rows = await self._run(
            f"""UPDATE lgcompat_checks
            SET conclusion = CASE WHEN begun = :turn THEN :conclusion ELSE '' END,
                tip = :tip, pulls = :pulls, due = :due, live = 1
            WHERE {_KEY} AND claimed = :turn RETURNING claimed""",
            **vars(slot),
            turn=turn,
            conclusion=conclusion,
            tip=tip,
            pulls=json.dumps(sorted(pulls)),
            due=due,
        )
        return bool(rows)

    async def retire(self, slot: Slot) -> None:
        await self._run(
            f"UPDATE lgcompat_checks SET live = 0, updated = :now WHERE {_KEY}",
            **vars(slot),
            now=time.time(),
        )

    async def retire_others(self, installation: int, repository_ids: Collection[int]) -> None:
        """Of repositories that the installation no longer reaches."""
        rows = await self._run(
            "SELECT * FROM lgcompat_checks WHERE installation = :id AND live = 1", id=installation
        )
        for record in map(_record, rows):
            if record.slot.repository_id not in repository_ids:
                await self.retire(record.slot)

    async def installations(self) -> set[int]:
        rows = await self._run("SELECT DISTINCT installation FROM lgcompat_checks WHERE live = 1")
        return {row["installation"] for row in rows}

    async def mark(self, name: str) -> float | None:
        rows = await self._run("SELECT at FROM lgcompat_marks WHERE name = :name", name=name)
        return rows[0]["at"] if rows else None

    async def set_mark(self, name: str, at: float) -> None:
        await self._run(
            "INSERT INTO lgcompat_marks VALUES (:name, :at) "
            "ON CONFLICT (name) DO UPDATE SET at = :at",
            name=name,
            at=at,
        )

    async def purge(self, before: float) -> None:
        await self._run("DELETE FROM lgcompat_checks WHERE live = 0 AND updated < :t", t=before)


def _record(row: RowMapping) -> Record:
    return Record(
        Slot(row["repository_id"], row["sha"], row["target"]),
        row["installation"],
        row["repository"],
        tuple(json.loads(row["pulls"])),
        bool(row["live"]),
        row["conclusion"],
        row["tip"],
        row["due"],
        row["created"],
    )
