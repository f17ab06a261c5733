"""Asks the sandbox for threads' new rows, and trusts no more of its replies than it must."""

import re
from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from lgcompat.deployments.checkpoints.codec import Blob
from lgcompat.deployments.checkpoints.export import (
    BlobRow,
    CheckpointRow,
    ExportedRow,
    ThreadRows,
    WriteRow,
    collect,
)
from lgcompat.errors import Refusal
from lgcompat.migrate import outcome
from lgcompat.migrate.outcome import ThreadOutcome, refused
from lgcompat.migrate.plan import GraphPlan, Plan
from lgcompat.rehearse.worker import SandboxWorker

JOBS = "lgcompat.migrate.inside.jobs"
_INTERRUPT_ID = re.compile("[0-9a-f]{32}")
_CLASS = re.compile(r"[\w.]{1,200}:[A-Z_]\w{0,80}")


@dataclass(frozen=True)
class Move:
    rows: ThreadRows  # as they were read
    added: ThreadRows
    interrupts: Mapping[str, str]
    repeatable: bool  # the plan's functions would leave their own results alone

    @property
    def moved(self) -> ThreadRows:
        parts = ((each.checkpoints, each.blobs, each.writes) for each in (self.rows, self.added))
        return collect(self.rows.id, (row for tables in parts for table in tables for row in table))


@dataclass(frozen=True)
class GraphMover:
    """For one graph."""

    graph: str
    plan: Plan
    base: SandboxWorker
    head: SandboxWorker
    change: Mapping[str, Any] = field(repr=False)  # as `inside.frames.Change` takes it

    async def moves(self, threads: Sequence[tuple[ThreadRows, bool]]) -> list[Move | ThreadOutcome]:
        """Each thread comes with whether this plan has yet to move it."""
        given = [
            {"rows": rows.plain(), "first": first, "replayed": None} for rows, first in threads
        ]
        replies = await self._ask(given)
        for position, thread in enumerate(given):
            if replies[position] == {"replay": True}:
                (replies[position],) = await self._ask_with_replay(thread)
        return [self._move(rows, reply) for (rows, _), reply in zip(threads, replies, strict=True)]

    async def _ask(self, threads: Sequence[Mapping[str, object]]) -> list[Any]:
        classes = {old: new for old, new in self.plan.classes.items() if new}
        reply = await self.head.run(
            f"{JOBS}:move", graph=self.graph, change=self.change, classes=classes, threads=threads
        )
        if isinstance(reply.result, list) and len(reply.result) == len(threads):
            return reply.result
        if half := len(threads) // 2:  # one thread must not cost the others their move
            return await self._ask(threads[:half]) + await self._ask(threads[half:])
        return [None]

    async def _ask_with_replay(self, thread: Mapping[str, object]) -> list[Any]:
        reply = await self.base.run(
            f"{JOBS}:replay", graph=self.graph, change=self.change, rows=thread["rows"]
        )
        try:
            replayed = {
                namespace: {key: tuple(_blob(value)) for key, value in values.items()}
                for namespace, values in reply.result.items()
            }
        except (AttributeError, TypeError, ValueError):
            return [None]
        return await self._ask([{**thread, "replayed": replayed}])

    def _move(self, rows: ThreadRows, reply: Any) -> Move | ThreadOutcome:
        match reply:
            case {"refused": [str(code), str(name)]} if code in outcome.REASONS:
                reason = outcome.REASONS[code]
                if isinstance(failure := reply.get("failure"), list) and len(failure) == 3:
                    reason = reason.replace("an exception", str(self.head.failure(*failure)))
                return refused(rows.id, reason, *([name] if self._may_show(name) else ()))
            case {"rows": dict(added), "interrupts": dict(ids), "repeatable": bool(repeatable)}:
                try:
                    move = Move(rows, collect(rows.id, _rows(added)), ids, repeatable)
                    if _only_appends(move):
                        return move
                except (KeyError, TypeError, ValueError, Refusal):
                    pass
                return refused(rows.id, outcome.UNEXPECTED)
        return (
            ThreadOutcome(rows.id, "unchanged")
            if reply == {}
            else refused(rows.id, outcome.UNFINISHED)
        )

    def _may_show(self, name: str) -> bool:
        """`change` holds the graphs' names and the plan, and no thread had been seen by then."""
        return bool(name) and (name in repr(self.change) or bool(_CLASS.fullmatch(name)))


def sections(plan: Plan, graph: str) -> dict[str, object]:
    own = {path[1:]: vars(each) for path, each in plan.graphs.items() if path[0] == graph}
    return {"sections": own, "blank": vars(GraphPlan())}


def _blob(encoded: Any) -> Blob:
    kind, data = encoded
    return Blob(str(kind), b64decode(data))


def _rows(added: Mapping[str, Any]) -> Iterator[ExportedRow]:
    for row in added["checkpoints"]:
        body, metadata = _blob(row["checkpoint"]), _blob(row["metadata"])
        yield CheckpointRow(row["namespace"], row["id"], row["parent"], body, metadata)
    for row in added["blobs"]:
        yield BlobRow(**row | {"value": _blob(row["value"])})
    for row in added["writes"]:
        yield WriteRow(**row | {"value": _blob(row["value"])})


def _only_appends(move: Move) -> bool:
    """Each new checkpoint comes right after a head, and no old checkpoint gains a row."""
    heads = {row.namespace: row.id for row in move.rows.checkpoints}
    following = {UUID(id).int + 1 for id in heads.values()}
    new = {row.namespace: row for row in move.added.checkpoints}
    return (
        "" in new
        and len(new) == len(move.added.checkpoints)
        and all(UUID(row.id).int in following for row in new.values())
        and all(row.parent == heads.get(row.namespace) for row in new.values())
        and all(new[row.namespace].id == row.checkpoint for row in move.added.writes)
        and all(row.namespace in new for row in move.added.blobs)
        and all(_INTERRUPT_ID.fullmatch(id) for pair in move.interrupts.items() for id in pair)
    )
