"""What is particular to MongoDB. test_databases.py reads the whole zoo from it too."""

import sys

import pytest

from lgcompat.deployments import limits
from lgcompat.deployments.mongodb import access
from lgcompat.deployments.mongodb import database as driver
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import Needs
from tests.deployments.checking import RETURNS, blocking, check
from tests.deployments.old_formats.write import write_to
from tests.deployments.reading import ask, read, work
from tests.deployments.test_failures import HARMLESS, assert_unknown
from tests.deployments.zoo.threads import SECRET, WORK, fill, some
from tests.support.cli import lgcompat
from tests.support.mongodb import MongoDB, mongodb_saver, opened
from tests.support.postgres import PASSWORD

HARMED = {("node-removed:returns/review", "answered-once", "skipped", True)}


def written(server, **names):
    url = server.database()
    with mongodb_saver(url, **names) as saver:
        write_to(saver)
    return url


@pytest.fixture(scope="module")
def returns(mongodb):
    """For tests that only read."""
    return written(mongodb)


def user(mongodb, url, name, privileges):
    with opened(url) as database:
        admin = database.client.admin
        admin.command("createRole", name, privileges=privileges(database.name), roles=[])
        admin.command("createUser", name, pwd=PASSWORD, roles=[name])
        return mongodb.url(database.name, name)


def test_a_user_who_may_only_find_in_two_collections_can_check(mongodb, returns, tmp_path):
    def privileges(database):
        names = "checkpoints", "checkpoint_writes"
        return [{"resource": {"db": database, "collection": n}, "actions": ["find"]} for n in names]

    url = user(mongodb, returns, "reader", privileges)
    report = check(tmp_path, url).json
    assert blocking(report) == HARMED
    assert report["deployments"][0]["kind"] == "MongoDB"
    assert check(tmp_path, url, HARMLESS).code == 0
    assert "answered-once" in lgcompat("threads", RETURNS, "--deployment", url, "--format=json").out


def test_a_user_who_may_not_read(mongodb, returns, tmp_path):
    url = user(mongodb, returns, "stranger", lambda _: [])
    assert_unknown(check(tmp_path, url, HARMLESS), "may not read")


def test_a_wrong_password(returns, tmp_path):
    url = returns.replace(PASSWORD, f"{PASSWORD}-mistyped")
    assert_unknown(check(tmp_path, url, HARMLESS), "refused the password")


def test_names_are_given_as_the_saver_takes_them(mongodb, tmp_path):
    url = written(mongodb, checkpoint_collection_name="my steps", writes_collection_name="out")
    with opened(url) as database:
        names = "checkpoint_collection_name=my%20steps&writes_collection_name=out"
        named = f"{mongodb.url()}&db_name={database.name}&{names}"
    assert blocking(check(tmp_path, named).json) == HARMED


@pytest.mark.parametrize(
    "slip",
    [
        "db_name=chekpointing_db",
        "checkpoint_collection_name=checkpoint",
        "writes_collection_name=writes",
        "writes_collection_name=checkpoints",
    ],
)
def test_a_misspelt_name_is_an_error_and_creates_nothing(returns, slip):
    with opened(returns) as database:
        before = database.client.list_database_names(), database.list_collection_names()
        with pytest.raises(Refusal, match="no LangGraph collection"):
            read(f"{returns}&{slip}")
        assert (database.client.list_database_names(), database.list_collection_names()) == before


def test_the_old_asynchronous_savers_collections_are_not_passed_over(mongodb):
    url = written(mongodb)
    with opened(url) as database:
        database.create_collection("checkpoints_aio")
    with pytest.raises(Refusal, match="say which to read"):
        read(url)


def test_a_server_that_dies_in_the_middle_of_a_scan(tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "PAGE", 2)
    monkeypatch.setattr(limits, "CONNECT_SECONDS", 2)
    page = driver.MongoDatabase.page
    with MongoDB() as server:

        def dying(database, query, start):
            if start is not None:
                server.kill()
            return page(database, query, start)

        url = written(server)
        monkeypatch.setattr(driver.MongoDatabase, "page", dying)
        result = check(tmp_path, url, HARMLESS)
    assert_unknown(result, "could not be checked")


@pytest.mark.parametrize(
    ("collection", "damage"),
    [
        ("checkpoints", {"$set": {"checkpoint": b"\x85\xa1v"}}),
        ("checkpoints", {"$set": {"checkpoint": SECRET}}),
        ("checkpoints", {"$unset": {"type": 1}}),
        ("checkpoints", {"$set": {"metadata.step": 7}}),
        ("checkpoints", {"$unset": {"metadata": 1}}),
        ("checkpoint_writes", {"$unset": {"channel": 1}}),
    ],
)
def test_a_corrupt_document(mongodb, tmp_path, collection, damage):
    url = written(mongodb)
    with opened(url) as database:
        database[collection].update_many({"thread_id": "sent"}, damage)
    result = check(tmp_path, url, HARMLESS)
    assert_unknown(result, "(corrupt)")
    assert SECRET not in result.out


def test_ids_that_an_older_saver_stored_as_numbers(mongodb):
    url = mongodb.database()
    fill(url, some("asked", "nested"))
    with opened(url) as database:
        for name in "checkpoints", "checkpoint_writes":
            database[name].update_many({"thread_id": "nested"}, {"$set": {"thread_id": 42}})
    assert work(read(url)) == {"asked": WORK["asked"], "42": WORK["nested"]}
    assert read(url, Needs(), ids=frozenset({"42"})).keys() == {"42"}


def test_a_scan_fetches_no_older_checkpoint(mongodb):
    url = written(mongodb)
    with opened(url) as database:
        database.command("profile", 2)
        threads = read(url, Needs(finished=True))
        heads = database.system.profile.find_one({"command.aggregate": "checkpoints"})
    assert heads["docsExamined"] <= len(threads) + 1


def test_labels_and_history(mongodb):
    url = mongodb.database()
    fill(url, some("approved"), metadata={"graph_id": "refunds", "team": "billing", "user": SECRET})
    thread = read(url, metadata=frozenset({"team"}))["approved"]
    assert (thread.graph, thread.metadata) == ("refunds", {"team": "billing"})
    steps = ask(url, lambda store: store.history("approved"))
    assert [s.nodes for s in steps] == [("__start__",), ("draft",), ("review",), ("pay",), ()]


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("mongodb://db", "mongodb://db/checkpointing_db"),
        ("mongodb://u:p@a:1,b:2/admin?tls=true", "mongodb://a:1,b:2/checkpointing_db"),
        ("mongodb+srv://u:p@cluster/app?w=1", "mongodb+srv://cluster/app"),
        ("mongodb://u:p@db/app?db_name=threads", "mongodb://db/threads"),
    ],
)
def test_the_address_names_the_database_and_no_user(url, address):
    assert access.target(url).address == address


@pytest.mark.parametrize("password", ["a/b", "a?b", "a@b", "a%b"])
def test_a_password_that_is_not_percent_encoded(mongodb, password):
    with pytest.raises(Refusal, match="percent-encode"):
        read(mongodb.url(password=password))


def test_without_the_driver_the_message_says_what_to_install(returns, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymongo", None)
    assert_unknown(check(tmp_path, returns, HARMLESS), "lgcompat[mongodb]")
