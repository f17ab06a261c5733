"""A saver's tables, for reading whole threads and for adding or removing the rows of a move."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from lgcompat.deployments.checkpoints.export import ThreadRows

PAGE_THREADS = 500
LOCK_SECONDS = 5.0  # that one attempt waits for a run to let go of its thread

AGENT_SERVER = (
    "An Agent Server's threads cannot be moved: its API would drop answers and revive finished "
    "threads, and it keeps copies of their state. Keep the alias that `lgcompat fix` writes, or "
    "give up on the last threads with `give_up` in the policy."
)


class Busy(Exception):
    """The application holds the thread's lock."""


class RowsRejected(Exception):
    """The database refused this thread's rows. Others may still be written."""


class SaverTables(Protocol):
    """Its methods block. They raise `Refusal` when the database fails."""

    def reading(self) -> AbstractContextManager[object]: ...

    def writing(self, thread: str) -> AbstractContextManager[object]:
        """One transaction, under the thread's lock. Raises `Busy` or `RowsRejected`."""
        ...

    def ids(self, below: str | None) -> list[str]:
        """The next `PAGE_THREADS` threads, in descending order."""
        ...

    def export(self, thread: str) -> ThreadRows:
        """Within `reading` or `writing`."""
        ...

    def moved_by(self, plan: str) -> Mapping[str, str]:
        """By thread, when it was first moved."""
        ...

    def add(self, rows: ThreadRows) -> None:
        """Never replaces a row."""
        ...

    def remove(self, rows: ThreadRows) -> None: ...

    def close(self) -> None: ...
