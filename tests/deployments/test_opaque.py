"""Encrypted and pickled rows are never opened, and never taken for harmless."""

import os

from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from lgcompat_rules.model.thread import HIDDEN, Needs
from tests.deployments.checking import blocking, check
from tests.deployments.old_formats.write import write
from tests.deployments.reading import read, work
from tests.deployments.zoo.threads import SECRET, THREADS, fill, some

ENCRYPTED = EncryptedSerializer.from_pycryptodome_aes(key=b"sixteen byte key")


class Trap:
    """Makes a directory when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_postgres_shows_where_an_encrypted_thread_waits(database):
    waiting = some("asked", "nested", "past-join", "fanned-out", "half-joined")
    fill(database, waiting | some("fanned-in", "joined", "joined-deferred"), serde=ENCRYPTED)
    threads = read(database)
    assert work(threads) == {
        "asked": "review paused",
        "nested": "outer paused 0[middle paused 0[review paused]]",
        "past-join": "merge paused, join:left+right:merge has ?",
        "fanned-out": "?",
        "half-joined": "?",
    }
    assert read(database, Needs()).keys() == waiting.keys()
    assert threads["asked"].root.values == {"note": SECRET, "order": HIDDEN, "log": HIDDEN}
    assert threads["asked"].opaque == "encrypted"
    assert read(database, Needs())["asked"].opaque == ""


def test_sqlite_shows_nothing_of_an_encrypted_thread(sqlite):
    fill(sqlite, some("asked", "approved"), serde=ENCRYPTED)
    threads = read(sqlite, Needs())
    assert work(threads) == {"asked": "?", "approved": "?"}
    assert {thread.opaque for thread in threads.values()} == {"encrypted"}


def test_a_pickle_is_never_loaded(url, tmp_path):
    proof = tmp_path / "unpickled"
    threads = {"pickled": (THREADS["asked"][0], [{"order": Trap(str(proof))}])}
    fill(url, threads, serde=JsonPlusSerializer(pickle_fallback=True))
    proof.rmdir()  # LangGraph's own reading has sprung it

    thread = read(url)["pickled"]
    assert (thread.opaque, thread.state) == ("pickled", "paused")
    assert not proof.exists()


def test_opaque_rows_make_a_check_unknown_only_where_they_decide(sqlite, database, tmp_path):
    write(sqlite.removeprefix("sqlite:///"), ENCRYPTED)
    write(database, ENCRYPTED)

    result = check(tmp_path, sqlite)
    assert (result.code, result.json["verdict"]) == (3, "unknown")
    assert "(encrypted)" in result.json["unknowns"][0]

    hits = blocking(check(tmp_path, database).json)
    assert {(id, certain) for _, id, _, certain in hits} == {
        ("answered-once", True),
        ("sent", False),
        ("half-joined", False),
    }
