"""Checks that ask at the same time share one scan."""

import asyncio
from contextlib import aclosing

import pytest

from lgcompat.deployments.sharing import SharedScans
from lgcompat.deployments.sqlite import database as driver
from lgcompat.deployments.store import Deployment, Query
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import Needs
from tests.deployments.zoo.threads import SECRET, THREADS, fill, some


@pytest.fixture
def live(sqlite, monkeypatch):
    monkeypatch.setattr(driver, "PAGE", 1)
    fill(sqlite, some("approved", "asked", "failed", "nested", "streams"))
    return Deployment("live", sqlite)


async def listen(scans, deployment, needs, on_batch=None):
    found = {}
    async with scans.connect(deployment) as store, aclosing(store.threads(Query(needs))) as batches:
        async for batch in batches:
            found |= {thread.id: thread for thread in batch}
            if on_batch and await on_batch():
                break
    return found


async def test_one_scan_brings_what_each_check_needs(live, monkeypatch):
    monkeypatch.setattr("lgcompat.deployments.sharing.GATHER_SECONDS", 1)
    scans = SharedScans()
    few, all_ = await asyncio.gather(
        listen(scans, live, Needs()),
        listen(scans, live, Needs(finished=True, keys=frozenset({"note"}))),
    )
    assert all_.keys() - few.keys() == {"approved"}
    assert few["asked"] is all_["asked"]
    assert all_["asked"].root.values == {"note": SECRET}


async def test_a_check_never_joins_a_scan_under_way(live):
    scans, later = SharedScans(), []

    async def once_begun():
        if not later:
            await asyncio.to_thread(fill, live.url, {"a-new-one": THREADS["asked"]})
            later.append(asyncio.create_task(listen(scans, live, Needs())))

    first = await listen(scans, live, Needs(), once_begun)
    assert (await later[0]).keys() == first.keys() | {"a-new-one"}


async def test_a_check_that_leaves_holds_up_no_other(live):
    async def leave():
        return True

    scans = SharedScans()
    left, stayed = await asyncio.gather(
        listen(scans, live, Needs(), leave), listen(scans, live, Needs())
    )
    assert (len(left), len(stayed)) == (1, 4)


async def test_a_failure_reaches_every_check(live, monkeypatch):
    monkeypatch.setattr("lgcompat.deployments.limits.SCAN_SECONDS", 0)
    scans = SharedScans()
    listeners = (listen(scans, live, Needs()) for _ in range(2))
    failures = await asyncio.gather(*listeners, return_exceptions=True)
    assert [type(failure) for failure in failures] == [Refusal, Refusal]
