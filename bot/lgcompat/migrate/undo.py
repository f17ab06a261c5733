"""Takes a migration back, and lists what it moved. Neither runs any of the project's code."""

from collections.abc import Iterator
from dataclasses import replace

from lgcompat.deployments.checkpoints.export import ThreadTooLarge
from lgcompat.migrate import outcome
from lgcompat.migrate.outcome import ThreadOutcome, refused
from lgcompat.migrate.record import MoveRecord, interrupt_map, records, without
from lgcompat.migrate.tables import Busy, SaverTables


def undone(tables: SaverTables, plan: str, thread: str) -> ThreadOutcome:
    try:
        with tables.writing(thread):
            return _undone(tables, plan, thread)
    except Busy:
        return refused(thread, outcome.BUSY)
    except ThreadTooLarge as refusal:
        return refused(thread, str(refusal))


def _undone(tables: SaverTables, plan: str, thread: str) -> ThreadOutcome:
    """All of its moves or none: there are two if an open line was completed in between."""
    rows = stored = tables.export(thread)
    moves = list(records(rows, plan))
    for move in reversed(moves):
        if not move.is_latest(rows):
            return refused(thread, outcome.RAN_SINCE)
        if move.source_of(rows) is None:
            return refused(thread, outcome.PRUNED)
        rows = without(rows, move.added(rows))
    if not moves:
        return ThreadOutcome(thread, "unchanged")
    tables.remove(without(stored, rows))
    return ThreadOutcome(thread, "moved", interrupts=interrupt_map(_backwards(moves)))


def _backwards(moves: list[MoveRecord]) -> Iterator[MoveRecord]:
    for move in reversed(moves):
        yield replace(move, interrupts={new: old for old, new in move.interrupts.items()})


def mapped(tables: SaverTables, plan: str, thread: str) -> ThreadOutcome:
    try:
        with tables.reading():
            moves = list(records(tables.export(thread), plan))
    except ThreadTooLarge as refusal:
        return refused(thread, str(refusal))
    return ThreadOutcome(thread, "moved", interrupts=interrupt_map(moves))
