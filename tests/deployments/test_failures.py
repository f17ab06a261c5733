"""A deployment that cannot be read in full makes a check unknown, and the report says why."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from lgcompat.deployments import limits
from lgcompat.deployments.postgres import database as driver
from lgcompat.deployments.sqlite import database as sqlite_driver
from lgcompat.deployments.store import Query
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import Needs
from tests.deployments.checking import check
from tests.deployments.old_formats.write import write
from tests.deployments.reading import ask, read, sql
from tests.deployments.zoo.threads import fill, some
from tests.support.postgres import PASSWORD
from tests.support.relay import Relay

# No thread waits there, so a deployment that could be read would be clear.
HARMLESS = {'"close"': '"end"'}


def assert_unknown(result, cause):
    assert (result.code, result.json["verdict"]) == (3, "unknown")
    assert cause in " ".join(result.json["unknowns"])
    assert PASSWORD not in result.out + result.err


def test_a_wrong_password(postgres, tmp_path):
    url = postgres.url(password=f"{PASSWORD}-mistyped")
    assert_unknown(check(tmp_path, url, HARMLESS), "refused the password")


def test_a_database_with_no_checkpoint_tables(database, tmp_path):
    assert_unknown(check(tmp_path, database, HARMLESS), "no LangGraph checkpoint tables")


def test_a_missing_sqlite_file_is_not_created(sqlite, tmp_path):
    assert_unknown(check(tmp_path, sqlite, HARMLESS), "does not exist")
    assert not list(tmp_path.glob("threads.db*"))


def test_a_connection_cut_in_the_middle_of_a_scan(postgres, database, tmp_path, monkeypatch):
    write(database)
    monkeypatch.setattr(driver, "PAGE", 1)

    def through(relay):
        return database.replace(f":{postgres.port}/", f":{relay.port}/")

    with Relay(postgres.port) as whole:
        assert check(tmp_path, through(whole), HARMLESS).code == 0
    with Relay(postgres.port, cut_after=whole.replied * 0.7) as cut:
        result = check(tmp_path, through(cut), HARMLESS)
    assert_unknown(result, "connection to the database was cut")
    assert 0 < result.json["deployments"][0]["threads"] < 7


def test_a_corrupt_blob(url, tmp_path):
    write(url.removeprefix("sqlite:///"))
    table, column = (
        ("checkpoints", "checkpoint") if "sqlite" in url else ("checkpoint_blobs", "blob")
    )
    sql(url, f"UPDATE {table} SET {column} = substr({column}, 1, 9) WHERE thread_id = 'sent'")
    assert_unknown(check(tmp_path, url, HARMLESS), "(corrupt)")


def test_files_that_are_no_checkpoint_database(sqlite):
    file = Path(sqlite.removeprefix("sqlite:///"))
    file.touch()
    with pytest.raises(Refusal, match="no LangGraph checkpoint tables"):
        read(sqlite)
    file.write_text("thread,node\n" * 100)
    with pytest.raises(Refusal, match="not a SQLite database"):
        read(sqlite)


def test_a_truncated_sqlite_file(sqlite):
    fill(sqlite, some("asked", "nested", "approved"))
    file = Path(sqlite.removeprefix("sqlite:///"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(Refusal, match="corrupt"):
        read(sqlite)


def test_a_sqlite_file_is_read_unchanged_while_a_writer_holds_it(sqlite):
    fill(sqlite, some("asked"))
    file = Path(sqlite.removeprefix("sqlite:///"))
    before = file.read_bytes()
    with closing(sqlite3.connect(file)) as writer:
        writer.execute("DELETE FROM checkpoints")
        assert read(sqlite).keys() == {"asked"}
        assert file.read_bytes() == before


@pytest.mark.parametrize(("journal", "pages"), [("WAL", 1), ("DELETE", 2)])
def test_sqlite_is_read_in_short_pages_where_a_writer_waits(sqlite, monkeypatch, journal, pages):
    async def batches(store):
        return [batch async for batch in store.threads(Query(Needs()))]

    fill(sqlite, some("asked", "nested"))
    sql(sqlite, f"PRAGMA journal_mode = {journal}")
    monkeypatch.setattr(sqlite_driver, "LOCKING_PAGE", 1)
    assert len(ask(sqlite, batches)) == pages


def test_a_minimum_of_threads_beyond_any_sql_integer(url):
    fill(url, some("asked"))
    assert ask(url, lambda store: store.count(10**30)) == 1


def test_a_checkpoint_format_of_the_future_is_opaque(database):
    fill(database, some("approved"))
    sql(database, """UPDATE checkpoints SET checkpoint = checkpoint || '{"v": 5}'""")
    assert "newer than this lgcompat" in read(database)["approved"].opaque


def test_a_value_past_the_size_limit_is_opaque(url):
    fill(url, some("asked"))
    if url.startswith("sqlite"):
        enlarge = "UPDATE checkpoints SET checkpoint = zeroblob(?) WHERE checkpoint_id = ?"
        ((latest,),) = sql(url, "SELECT max(checkpoint_id) FROM checkpoints")
        sql(url, enlarge, [limits.VALUE_BYTES + 1, latest])
    else:
        enlarge = "UPDATE checkpoint_blobs SET blob = repeat('x', ?)::bytea WHERE channel = ?"
        sql(url, enlarge, [limits.VALUE_BYTES + 1, "order"])
    assert read(url)["asked"].opaque == "larger than 32 MiB"


def test_a_scan_has_a_time_limit(sqlite, monkeypatch):
    fill(sqlite, some("asked"))
    monkeypatch.setattr(limits, "SCAN_SECONDS", 0)
    with pytest.raises(Refusal, match="went past its limit of 0 seconds"):
        read(sqlite)
