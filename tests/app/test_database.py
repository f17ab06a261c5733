import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest
from sqlalchemy import inspect

from lgcompat.app import database as schema
from lgcompat.app.database import Database
from lgcompat.app.decisions import Decisions
from lgcompat.app.ledger import Ledger, Slot
from lgcompat.errors import Refusal
from lgcompat.report.model import Report
from lgcompat_rules.model.finding import Acceptance

SLOT = Slot(1, "a" * 40, "main")
ACCEPTANCE = Acceptance("r:g/s", "it's fine; --", date(2030, 1, 1), "dev", frozenset({"t"}))
RESULT = {"conclusion": "success", "tip": "b" * 40, "pulls": [1], "due": None}


@pytest.fixture(params=["sqlite", "postgresql"])
def empty(request, tmp_path):
    url = f"sqlite:///{tmp_path}/app.sqlite"
    if request.param == "postgresql":
        url = request.getfixturevalue("database").replace("postgresql:", "postgresql+psycopg:")
    database = Database(url)
    yield database
    database.engine.dispose()


@pytest.fixture
def migrated(empty):
    empty.migrate()
    return empty


async def test_a_later_release_migrates_and_an_earlier_one_then_refuses(migrated, monkeypatch):
    await Ledger(migrated).begin(SLOT, 5, "acme/agents", [1])
    with monkeypatch.context() as later:
        step = ("ALTER TABLE lgcompat_checks ADD COLUMN colour TEXT",)
        later.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, step))
        with ThreadPoolExecutor() as replicas:
            for start in [replicas.submit(migrated.migrate) for _ in range(3)]:
                start.result()
    rows = await migrated.run("SELECT repository, colour FROM lgcompat_checks")
    assert rows == [{"repository": "acme/agents", "colour": None}]
    with pytest.raises(Refusal, match="run a newer release"):
        migrated.migrate()


async def test_a_migration_that_fails_leaves_nothing_half_done(migrated, monkeypatch):
    steps = (("CREATE TABLE first (a TEXT)",), ("CREATE TABLE second (a TEXT)", "NO SUCH SQL"))
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, *steps))
    with pytest.raises(Refusal, match="syntax error"):
        migrated.migrate()
    assert not {"first", "second"} & set(inspect(migrated.engine).get_table_names())
    [row] = await migrated.run("SELECT max(version) AS version FROM lgcompat_versions")
    assert row["version"] == len(schema.MIGRATIONS) - len(steps)


async def test_a_slot_is_unfinished_while_a_later_job_has_it(migrated):
    ledger = Ledger(migrated)
    old, _ = [await ledger.begin(SLOT, 5, "acme/agents", [1]) for _ in range(2)]
    await ledger.retire(SLOT)
    assert await ledger.claim(SLOT, old)
    assert await ledger.finish(SLOT, old, **RESULT)
    assert [record.conclusion for record in await ledger.live(1)] == [""]


async def test_an_old_job_cannot_publish_after_a_newer_one(migrated):
    ledger = Ledger(migrated)
    oldest, old, new = [await ledger.begin(SLOT, 5, "acme/agents", [1]) for _ in range(3)]
    assert await ledger.claim(SLOT, old)
    assert await ledger.claim(SLOT, new)
    assert not await ledger.claim(SLOT, oldest)
    assert await ledger.finish(SLOT, new, **RESULT | {"conclusion": "failure"})
    assert not await ledger.finish(SLOT, old, **RESULT)
    assert (await ledger.find(SLOT)).conclusion == "failure"


async def test_a_late_acceptance_does_not_undo_a_later_revocation(migrated):
    decisions = Decisions(migrated)
    assert await decisions.decide(SLOT, 1, 20, ACCEPTANCE, revoked=True)
    assert not await decisions.decide(SLOT, 1, 10, ACCEPTANCE, revoked=False)
    assert await decisions.acceptances(1, "main") == {}
    assert await decisions.decide(SLOT, 1, 30, ACCEPTANCE, revoked=False)
    assert await decisions.acceptances(1, "main") == {1: [ACCEPTANCE]}
    assert await decisions.acceptances(2, "main") == {}


async def test_a_purge_keeps_only_what_is_open(migrated):
    ledger, decisions = Ledger(migrated), Decisions(migrated)
    closed = Slot(1, "c" * 40, "main")
    report = Report("clear", "main", "head", datetime.now(UTC))
    for number, slot in enumerate([SLOT, closed]):
        await ledger.begin(slot, 5, "acme/agents", [number])
        await decisions.approve(1, slot.sha)
        await decisions.remember(1, number, slot.sha, report)
    await ledger.retire(closed)
    await decisions.decide(SLOT, 1, 10, Acceptance("r:g/s", "", date(2020, 1, 1)), revoked=False)

    await ledger.purge(time.time() + 1)
    await decisions.purge(time.time() + 1)

    for table in ("checks", "approvals", "pulls"):
        assert await migrated.run(f"SELECT sha FROM lgcompat_{table}") == [{"sha": SLOT.sha}]
    assert await decisions.acceptances(1, "main") == {}


def test_a_database_that_cannot_be_opened_is_refused_with_the_cause(tmp_path):
    with pytest.raises(Refusal, match=r"DATABASE_URL.*unable to open"):
        Database(f"sqlite:///{tmp_path}/missing/app.sqlite").migrate()
