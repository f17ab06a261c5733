"""Work that grows with a report or a repository stays off the loop that answers webhooks."""

import sys
from contextlib import contextmanager
from unittest.mock import AsyncMock

from lgcompat.app import runs
from lgcompat.app.database import Database
from lgcompat.app.decisions import Decisions
from lgcompat.app.readings import Readings
from lgcompat.sources.memory import in_memory
from tests.report.samples import finding, hit, report

MANY = 30_000


@contextmanager
def calls_on_this_thread():
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(event))
    try:
        yield calls
    finally:
        sys.setprofile(None)


async def test_publishing_a_report_of_many_threads(tmp_path):
    crowded = report(finding(threads=tuple(hit(f"t-{n}") for n in range(MANY))))
    database = Database(f"sqlite:///{tmp_path}/app.sqlite")
    database.migrate()
    repository = AsyncMock()
    repository.latest_run.return_value = None
    with calls_on_this_thread() as calls:
        last = await Decisions(database).remember(1, 1, "sha", crowded)
        assert await runs.conclude(repository, "sha", "lgcompat (main)", crowded) == "failure"
    assert last.trend[-1][1] == MANY
    assert len(calls) < MANY


async def test_looking_up_the_reading_of_many_files():
    revision = in_memory({f"module_{n}.py": b"" for n in range(MANY)})
    read = AsyncMock()
    read.return_value.graphs = {}
    readings = Readings(read)
    with calls_on_this_thread() as calls:
        assert await readings.read(revision, None) is await readings.read(revision, None)
    assert read.await_count == 1
    assert len(calls) < MANY
