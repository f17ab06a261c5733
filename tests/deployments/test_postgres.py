"""Roles, schemas, Aegra's tables, and being a good guest."""

import asyncio
import time
import uuid
from urllib.parse import quote, urlsplit

import psycopg
import pytest
from psycopg.types.json import Jsonb

from lgcompat.deployments import limits
from lgcompat.deployments.connect import connect
from lgcompat.deployments.postgres import database as driver
from lgcompat.deployments.postgres import queries as postgres_queries
from lgcompat.deployments.store import Deployment, Query
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import Needs
from tests.deployments.reading import read, scan, work
from tests.deployments.zoo.threads import WORK, Answer, fill, some
from tests.support.ports import free_port
from tests.support.postgres import execute

FEW = some("asked", "approved", "nested")
THEIR_WORK = {id: WORK[id] for id in ("asked", "nested")}
TABLES = "checkpoints, checkpoint_blobs, checkpoint_writes"


@pytest.fixture
def filled(database):
    fill(database, FEW)
    return database


def role(postgres, database, password="reader-password"):
    """The name of a new role with no rights, and its URL."""
    name = f"reader_{uuid.uuid4().hex}"
    execute(database, f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
    return name, postgres.url(urlsplit(database).path[1:], name, password)


def fill_schema(database, schema, threads):
    execute(database, f'CREATE SCHEMA "{schema}"')
    fill(database + "?options=" + quote(f'-csearch_path="{schema}"'), threads)


def test_a_role_needs_only_select(postgres, filled):
    name, url = role(postgres, filled)
    execute(filled, f"GRANT SELECT ON checkpoints TO {name}")
    with pytest.raises(Refusal, match=r"grant it USAGE .* and SELECT"):
        read(url)
    execute(filled, f"GRANT SELECT ON {TABLES} TO {name}")
    assert work(read(url)) == THEIR_WORK


def test_row_level_security_never_hides_a_thread_in_silence(postgres, filled):
    name, url = role(postgres, filled)
    execute(filled, f"GRANT SELECT ON {TABLES} TO {name}")
    execute(filled, "ALTER TABLE checkpoints ENABLE ROW LEVEL SECURITY")
    execute(filled, "CREATE POLICY own ON checkpoints USING (thread_id = 'approved')")
    with pytest.raises(Refusal, match="Row-level security"):
        read(url)
    execute(filled, f"CREATE POLICY gate ON checkpoints FOR SELECT TO {name} USING (true)")
    assert work(read(url)) == THEIR_WORK


def test_nor_does_it_behind_a_view(postgres, filled):
    name, url = role(postgres, filled)
    execute(
        filled,
        f"""ALTER TABLE checkpoints RENAME TO stored;
        ALTER TABLE stored ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON stored USING (thread_id = 'approved');
        CREATE VIEW checkpoints AS SELECT * FROM stored;
        GRANT SELECT ON stored, {TABLES} TO {name}""",
    )
    assert work(read(url)) == THEIR_WORK
    execute(filled, f"ALTER VIEW checkpoints OWNER TO {name}")
    with pytest.raises(Refusal, match="behind a view"):
        read(url)


def test_schemas(database):
    fill_schema(database, "Agents", FEW)
    assert work(read(database)) == THEIR_WORK

    fill_schema(database, "other", some("failed"))
    with pytest.raises(Refusal, match="Several schemas"):
        read(database)
    for parameter in "schema=other", "currentSchema=other", "options=-csearch_path%3Dother":
        assert read(f"{database}?{parameter}").keys() == {"failed"}
    with pytest.raises(Refusal, match="The schema has no LangGraph checkpoint tables"):
        read(f"{database}?schema=absent")


def test_aegra_labels_threads_in_a_table_of_its_own(filled):
    execute(
        filled,
        """CREATE TABLE thread (thread_id text PRIMARY KEY, status text, metadata_json jsonb);
        INSERT INTO thread
        VALUES ('asked', 'idle', '{"graph_id": "refunds", "team": "billing"}')""",
    )
    threads = read(filled, Needs(), metadata=frozenset({"team"}))
    assert work(threads) == THEIR_WORK
    assert (threads["asked"].graph, threads["asked"].metadata) == ("refunds", {"team": "billing"})
    assert threads["nested"].graph is None


def test_urls_as_other_tools_write_them(postgres, filled):
    name, url = role(postgres, filled, password="p@ss:word")
    execute(filled, f"GRANT SELECT ON {TABLES} TO {name}")
    assert work(read(f"{url}?pgbouncer=true&ssl=false&connection_limit=1")) == THEIR_WORK


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"database": "absent"}, "does not exist"),
        ({"password": "sl/ash"}, "percent-encode"),
        ({"password": "100%"}, "percent-encode"),
        ({"password": ""}, "wants a password"),
        ({"database": "postgres?sslmode=require"}, "TLS"),
    ],
)
def test_a_wrong_url_is_explained(postgres, parts, cause):
    with pytest.raises(Refusal, match=cause):
        read(postgres.url(**parts))


def test_a_database_that_is_down_is_explained():
    with pytest.raises(Refusal, match="cannot be reached"):
        read(f"postgresql://gate:password@127.0.0.1:{free_port()}/threads")


def test_a_statement_that_stalls_is_given_up(filled, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 0.3)
    with psycopg.connect(filled) as migration:
        migration.execute("LOCK TABLE checkpoints")
        with pytest.raises(Refusal, match=r"limit of 0\.3 seconds"):
            read(filled)


async def test_a_statement_ends_with_the_scan_that_was_cancelled(database):
    await asyncio.to_thread(fill, database, FEW)
    waiting = """SELECT pid FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'"""
    with psycopg.connect(database) as migration:
        migration.execute("LOCK TABLE checkpoint_writes")
        scanning = asyncio.create_task(scan(database))
        while not execute(database, waiting):
            assert not scanning.done()
            await asyncio.sleep(0.02)
        scanning.cancel()
        await asyncio.wait([scanning])
        deadline = time.monotonic() + limits.REQUEST_SECONDS / 2
        while execute(database, waiting):
            assert time.monotonic() < deadline
            await asyncio.sleep(0.05)


def test_ids_in_a_column_of_uuids_come_as_text(filled):
    for table in TABLES.split(", "):
        execute(filled, f"ALTER TABLE {table} ALTER thread_id TYPE uuid USING md5(thread_id)::uuid")
    assert [type(id) for id in read(filled)] == [str] * len(FEW)


def test_a_scan_takes_no_lock_that_a_writer_waits_for(filled, monkeypatch):
    """A view stands in for the table, to look around from within each of the scan's statements."""
    monkeypatch.setattr(driver, "PAGE", 1)
    execute(
        filled,
        """ALTER TABLE checkpoints RENAME TO stored;
        CREATE VIEW checkpoints AS SELECT * FROM stored
        WHERE current_setting('transaction_read_only')::bool AND NOT EXISTS (
            SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'
                AND mode <> 'AccessShareLock')""",
    )
    assert work(read(filled)) == THEIR_WORK


def test_finished_threads_that_stand_alike_keep_their_own_time_and_labels(database, monkeypatch):
    for id, note in ("a", "x"), ("b", "x"), ("c", "y"):
        fill(database, {id: ("plain", [{"note": note}])}, metadata={"graph_id": id, "user": id})
    fill(database, {"d": ("plain", [{"note": "x"}, {"note": "x"}])})
    fill(database, {"e": ("approval", [{"note": "x"}, Answer(40), Answer("yes")])})
    fill(database, {id: ("plain", [{"note": [id]}]) for id in "hij"})
    execute(database, "UPDATE checkpoint_blobs SET blob = '\\xc1' WHERE thread_id = 'h'")
    counted = {"counters_since_delta_snapshot": {"notes": [1, 1]}}
    fill(database, {id: ("plain", [{"note": "x"}]) for id in "fg"})
    execute(
        database,
        """UPDATE checkpoints
        SET metadata = metadata || CASE thread_id WHEN 'f' THEN %s ELSE '{}' END,
            checkpoint = jsonb_set(checkpoint, '{channel_versions,notes}', '"1"')
        WHERE thread_id IN ('f', 'g')""",
        [Jsonb(counted)],
    )
    question = Needs(finished=True, keys=frozenset({"note", "notes"}))
    quick = read(database, question, metadata=frozenset({"user"}))
    assert quick["a"].root is quick["b"].root
    assert (quick["i"].root.values, quick["h"].opaque) == ({"note": ["i"]}, "corrupt")
    monkeypatch.setattr(postgres_queries, "_IDLE", "false")
    assert read(database, question, metadata=frozenset({"user"})) == quick


def test_one_malformed_checkpoint_hides_no_other_thread(filled):
    execute(
        filled,
        """UPDATE checkpoints SET checkpoint = jsonb_set(checkpoint, '{channel_values}', 'null')
        WHERE thread_id = 'approved'""",
    )
    assert work(read(filled)).items() >= THEIR_WORK.items()


@pytest.mark.parametrize(("connections", "collation"), [(1, "C"), (2, "C"), (2, "und-x-icu")])
def test_a_large_table_is_read_in_halves_where_the_role_may(
    postgres, database, monkeypatch, connections, collation
):
    ids = "aAbBéÉß_ 日Zz"
    fill(database, {id: FEW["approved" if n % 3 else "asked"] for n, id in enumerate(ids)})
    for table in TABLES.split(", "):
        execute(database, f'ALTER TABLE {table} ALTER thread_id TYPE text COLLATE "{collation}"')
    whole = read(database)
    name, url = role(postgres, database)
    execute(database, f"GRANT SELECT ON {TABLES} TO {name}")
    execute(database, f"ALTER ROLE {name} CONNECTION LIMIT {connections}")
    execute(database, "ALTER TABLE checkpoints ALTER thread_id SET STATISTICS 2; ANALYZE")
    monkeypatch.setattr(driver, "HALVED_FROM", 1)
    monkeypatch.setattr(driver, "PAGE", 2)
    found = read(url)
    assert found == whole
    assert (list(found) == list(whole)) == (connections == 1)


async def test_threads_that_come_and_go_hide_no_other(database, monkeypatch):
    monkeypatch.setattr(driver, "PAGE", 2)
    threads = {f"t{n:02}": FEW["asked"] for n in range(12)}
    await asyncio.to_thread(fill, database, threads)
    seen = []
    async with connect(Deployment("test", database)) as store:
        async for batch in store.threads(Query(Needs())):
            seen += [thread.id for thread in batch]
            execute(database, "DELETE FROM checkpoints WHERE thread_id = ANY(%s)", [seen])
    assert sorted(seen) == list(threads)
