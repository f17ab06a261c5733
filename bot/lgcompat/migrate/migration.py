"""Takes each thread through the three steps of a move: compute it, prove it, write it."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from lgcompat.deployments import layout
from lgcompat.deployments.checkpoints.export import ThreadRows, ThreadTooLarge
from lgcompat.deployments.store import Query, Store
from lgcompat.gate.ownership import Owners
from lgcompat.migrate import outcome
from lgcompat.migrate.moves import Move
from lgcompat.migrate.outcome import ThreadOutcome, refused
from lgcompat.migrate.proof import Prover
from lgcompat.migrate.record import Origin, interrupt_map, recorded, records
from lgcompat.migrate.tables import Busy, RowsRejected, SaverTables
from lgcompat_rules.model.thread import Needs

BATCH_THREADS = 100
BATCH_BYTES = 8 * 2**20
ATTEMPTS = 4  # for a thread that runs while its move is being proved


@dataclass
class Migration:
    plan: str  # its id
    provers: Mapping[str, Prover]  # by graph
    tables: SaverTables
    report: Callable[[ThreadOutcome], None]
    applies: bool
    _began: list[datetime] | None = field(default=None, init=False)

    async def run(self, store: Store, owners: Owners) -> None:
        # A whole scan would read far ahead of the proofs, and hold all that in memory.
        below = None
        while page := await asyncio.to_thread(self.tables.ids, below):
            below, query = page[-1], Query(Needs(finished=True), frozenset(page), owners.metadata)
            by_owners: dict[tuple[str, ...], list[str]] = {}
            async for threads in store.threads(query):
                for thread in threads:
                    by_owners.setdefault(tuple(owners.of(thread)), []).append(thread.id)
            for graphs, ids in by_owners.items():
                if any(graph in self.provers for graph in graphs):
                    await self._until_settled(graphs, ids)

    async def _until_settled(self, graphs: tuple[str, ...], ids: list[str]) -> None:
        for _ in range(ATTEMPTS):
            waiting, ids = ids[::-1], []
            while waiting:
                ids += await self._batch(graphs, await asyncio.to_thread(self._read, waiting))
        for id in ids:
            self.report(refused(id, outcome.BUSY))

    def _read(self, waiting: list[str]) -> list[ThreadRows]:
        batch, size = list[ThreadRows](), 0
        with self.tables.reading():
            while waiting and len(batch) < BATCH_THREADS and size < BATCH_BYTES:
                try:
                    rows = self.tables.export(id := waiting.pop())
                except ThreadTooLarge as refusal:
                    self.report(refused(id, str(refusal)))
                    break  # ending its statement early has ended the transaction
                batch += [rows] if rows.checkpoints else []  # or else it was deleted meanwhile
                size += _size(rows)
        return batch

    async def _batch(self, graphs: tuple[str, ...], batch: list[ThreadRows]) -> list[str]:
        """Returns the threads that ran meanwhile."""
        earlier = [list(records(rows, self.plan)) for rows in batch]
        given = [(rows, not moves) for rows, moves in zip(batch, earlier, strict=True)]
        planned = [self.provers[graph] for graph in graphs if graph in self.provers]
        again = []
        by_graph = [await prover.mover.moves(given) for prover in planned] if batch else []
        for rows, moves, *found in zip(batch, earlier, *by_graph, strict=True):
            result = found[0]
            if moves and moves[-1].is_overtaken(rows):
                result = refused(rows.id, outcome.OVERTAKEN)
            elif all(isinstance(f, ThreadOutcome) and f.outcome == "unchanged" for f in found):
                result = ThreadOutcome(rows.id, "unchanged", "", interrupt_map(moves), bool(moves))
            elif graphs[1:]:
                result = refused(rows.id, outcome.SEVERAL_GRAPHS, *graphs)
            elif isinstance(result, Move):
                result = await self._carry_out(planned[0], result)
            if result:
                self.report(result)
            else:
                again.append(rows.id)
        return again

    async def _carry_out(self, prover: Prover, move: Move) -> ThreadOutcome | None:
        id = move.rows.id
        if not move.repeatable and await self._may_be_new(move.rows):
            return refused(id, outcome.MAYBE_NEW)
        proof = await prover.prove(move)
        if proof.objection:
            return ThreadOutcome(id, "refused", proof.objection)
        origin = Origin(self.plan, prover.mover.graph, proof.proved_for)
        moved = ThreadOutcome(id, "moved", interrupts=move.interrupts)
        if not self.applies:
            return moved
        # Not on another thread: Ctrl-C must not come between a commit and its report.
        try:
            with self.tables.writing(id):
                if self.tables.export(id) != move.rows:
                    return None
                self.tables.add(recorded(origin, move.rows, move.added, move.interrupts))
        except (Busy, ThreadTooLarge):
            return None
        except RowsRejected:
            return refused(id, outcome.REJECTED)
        return moved

    async def _may_be_new(self, rows: ThreadRows) -> bool:
        """Rows do not say which code wrote them, and cents look just like dollars."""
        if self._began is None:
            times = await asyncio.to_thread(self.tables.moved_by, self.plan)
            self._began = sorted(map(datetime.fromisoformat, times.values()))[:1]
        saved = layout.written_at(max(row.id for row in rows.checkpoints))
        return any(saved is None or saved > began for began in self._began)


def _size(rows: ThreadRows) -> int:
    stored = [row.checkpoint for row in rows.checkpoints]
    stored += [row.value for row in rows.blobs] + [row.value for row in rows.writes]
    return sum(len(blob.data or b"") for blob in stored)
