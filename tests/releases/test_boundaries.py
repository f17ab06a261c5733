"""Each boundary, on rows that the real releases wrote and with the harm that they really did."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from lgcompat_rules.upgrades.boundaries import BOUNDARIES
from tests.releases import dumps
from tests.releases.checking import check, held
from tests.releases.lab import PROJECT
from tests.releases.scenarios import OUTCOMES, ROWS, SCENARIOS, pins
from tests.releases.threads import THREADS
from tests.support.postgres import PASSWORD, execute

OBSERVED = json.loads(OUTCOMES.read_text())
SETS_UP = {"storage.py": (PROJECT / "storage.py").read_text() + "saver.setup()\n"}
# Their client answers by id, which the rows do not say.
UNPROVABLE = {"two-open-by-id"}


@pytest.fixture
def restore(request, tmp_path):
    def restored(name):
        store = SCENARIOS[name].store
        sqlite = f"sqlite:///{tmp_path}/threads.db"
        url = sqlite if store == "sqlite" else request.getfixturevalue(store).database()
        dumps.load(url, gzip.decompress((ROWS / f"{name}.gz").read_bytes()).decode())
        return url

    return restored


def moved(tmp_path, url, name, head, files=None, new_files=None):
    scenario = SCENARIOS[name]
    graphs = sorted({THREADS[id][0] for id in scenario.threads.split()})
    # The rows are as old as the day that they were recorded.
    policy = {".github/lgcompat.yml": "version: 1\nthreads:\n  finished_within: 3650d\n"}
    before = {"requirements.txt": pins(scenario.base)} | policy | (files or {})
    after = {"requirements.txt": pins(scenario.base, head)} | (new_files or {})
    return check(tmp_path, url, before | (SETS_UP if scenario.setup else {}), after, graphs).json


def test_every_boundary_has_been_seen_to_harm_and_to_be_missed():
    assert [boundary.name for boundary in BOUNDARIES] == list(SCENARIOS) == list(OBSERVED)
    for name, scenario in SCENARIOS.items():
        harmed = OBSERVED[name][scenario.head]
        assert harmed, name
        assert set(scenario.threads.split()) - set(harmed) or OBSERVED[name][scenario.near] == []


@pytest.mark.parametrize("name", SCENARIOS)
def test_exactly_the_threads_that_were_harmed_block(restore, tmp_path, name):
    url = restore(name)
    for head, harmed in OBSERVED[name].items():
        report = moved(tmp_path, url, name, head)
        blocking = held(report)
        assert blocking.keys() - UNPROVABLE == set(harmed)
        assert all(any(cause.endswith(f"/{name}") for cause in blocking[id]) for id in harmed)
        assert (report["verdict"] == "clear") == (not harmed)


def test_a_listed_class_gets_past_the_json_boundary(restore, tmp_path):
    storage = (PROJECT / "storage.py").read_text() + (
        "from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer\n"
        "saver.serde = JsonPlusSerializer(allowed_json_modules=[('chat', 'Guest')])\n"
    )
    name = "json-objects"
    report = moved(tmp_path, restore(name), name, SCENARIOS[name].head, {}, {"storage.py": storage})
    assert held(report).keys() == {"holds-time"}


def test_a_missing_column_blocks_with_no_thread_and_the_documented_role(
    restore, postgres, tmp_path
):
    url, name = restore("task-path"), "task-path"
    execute(
        url,
        f"""TRUNCATE checkpoints; CREATE ROLE column_reader LOGIN PASSWORD '{PASSWORD}';
        GRANT SELECT ON checkpoints, checkpoint_blobs, checkpoint_writes TO column_reader""",
    )
    reader = postgres.url(url.rpartition("/")[2], "column_reader")
    report = moved(tmp_path, reader, name, SCENARIOS[name].head)
    assert report["verdict"] == "blocked"
    assert {finding["rule"] for finding in report["findings"]} == {"database-mismatch"}
    assert "`setup()`" in report["findings"][0]["fix"]


@pytest.mark.parametrize(
    ("added", "verdict"),
    [
        ("saver.setup()", "clear"),
        ("if URL:\n    saver.setup()", "clear"),
        ("if os.getenv('MIGRATE'):\n    saver.setup()", "unknown"),
        ("def install():\n    saver.setup()", "unknown"),
        ("store.setup()", "blocked"),
    ],
)
def test_code_that_calls_setup_adds_the_column_itself(restore, tmp_path, added, verdict):
    files = {"storage.py": f"{(PROJECT / 'storage.py').read_text()}{added}\n"}
    name = "task-path"
    assert moved(tmp_path, restore(name), name, SCENARIOS[name].head, files)["verdict"] == verdict


@pytest.mark.parametrize(
    ("used", "verdict"), [("", "unknown"), ("builder.compile(checkpointer=saver)", "clear")]
)
def test_a_script_that_only_calls_setup_may_never_run(restore, tmp_path, used, verdict):
    files = {"main.py": f"from storage import saver\nsaver.setup()\n{used}\n"}
    name = "task-path"
    assert moved(tmp_path, restore(name), name, SCENARIOS[name].head, files)["verdict"] == verdict


OWN = '{"configurable": {"thread_id": config["configurable"]["thread_id"] + "-books"}}'


@pytest.mark.parametrize(
    ("config", "held_up"),
    [
        ("dict(configurable=dict(thread_id='books'))", {"keeps-books"}),
        ("for_books(config)", {"keeps-books"}),
        ("config", set()),
    ],
)
def test_a_thread_id_of_its_own_however_it_is_spelt(restore, tmp_path, config, held_up):
    code = (PROJECT / "orders.py").read_text().replace(OWN, config)
    files = {
        "orders.py": f"from helpers import for_books\n{code}",
        "helpers.py": f"def for_books(config):\n    return {OWN}\n",
    }
    name = "own-thread-id"
    assert held(moved(tmp_path, restore(name), name, SCENARIOS[name].head, files)).keys() == held_up


@pytest.mark.parametrize("name", ["old-triggers", "bare-resume", "json-objects"])
def test_a_thread_that_cannot_be_read_is_not_passed(restore, tmp_path, name):
    url = restore(name)
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection, connection:
        connection.execute("UPDATE checkpoints SET checkpoint = x'85a176'")
    report = moved(tmp_path, url, name, SCENARIOS[name].head)
    assert report["verdict"] == "unknown"
    assert held(report).keys() & {"holds-model", "sent"}
