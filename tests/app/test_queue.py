"""The order in which waiting jobs run, on the real queue."""

import asyncio

import pytest

from lgcompat.app import queue as queueing
from lgcompat.app.jobs import HEAD_START_SECONDS, LANES, CheckPull, Tick
from lgcompat.app.queue import Queue


class Held:
    """A queue whose one lane is taken, so that jobs pile up until `run`."""

    def __init__(self, queue):
        self.queue = queue
        self.ran = []
        self.taken, self.released = asyncio.Event(), asyncio.Event()

    async def work(self, job):
        self.taken.set()
        await self.released.wait()
        self.ran.append(job.delivery)

    async def add(self, name, **fields):
        await self.queue.add(CheckPull(number=1, delivery=name, **fields))

    async def run(self, last):
        self.released.set()
        async with asyncio.timeout(120):
            while last not in self.ran:
                await asyncio.sleep(0.02)
        return self.ran[1:]


@pytest.fixture
async def held(tmp_path):
    held = Held(Queue(f"sqlite:///{tmp_path}/queue.sqlite", workers=2))
    await held.queue.start(held.work)
    await held.add("first")
    await asyncio.wait_for(held.taken.wait(), 120)
    yield held
    await held.queue.stop(patience=0)


async def test_passes_go_first_but_starve_nothing_and_only_equal_jobs_merge(held, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(queueing, "EPOCH", queueing.EPOCH + 2 * HEAD_START_SECONDS)
        await held.add("waited long", announce=True)
    await held.add("timer", timer=True)
    await held.add("event")
    await held.add("the same event")
    await held.add("retry", attempt=3)
    await held.add("pass", urgent=True)
    assert await held.run("timer") == ["waited long", "pass", "event", "retry", "timer"]


@pytest.mark.parametrize("stored", [True, False], ids=["handed on", "recovered"])
async def test_a_job_that_runs_only_once_outlives_a_stop(tmp_path, monkeypatch, stored):
    url, started = f"sqlite:///{tmp_path}/queue.sqlite", asyncio.Queue()

    async def work(job):
        started.put_nowait(job)
        if not job.repeated:
            await asyncio.Event().wait()

    async def fail(*_):
        raise OSError

    first, second = Queue(url, workers=1), Queue(url, workers=1)
    await first.start(work)
    await first.add(Tick(number=1))
    await asyncio.wait_for(started.get(), 120)
    if not stored:
        monkeypatch.setattr(first, "_store", fail)
        monkeypatch.setattr(queueing, "HANDING_ON_SECONDS", 1)
    await first.stop(patience=0)

    await second.start(work)
    try:
        await second.take_over([first.replica])
        again = await asyncio.wait_for(started.get(), 120)
    finally:
        await second.stop(patience=0)
    assert (again.number, again.handed_on, again.deaths) == (1, stored, not stored)


def test_a_flood_holds_no_more_lanes_than_any_installation_has():
    flood = {CheckPull(installation=1, repository_id=n % 7, number=n).lane for n in range(1_000)}
    assert len(flood) == LANES
    assert CheckPull(installation=2, repository_id=1, number=1).lane not in flood
