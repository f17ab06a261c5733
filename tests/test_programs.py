"""The tests' own set-up, on a machine that lacks a server."""

import shutil

import pytest

from tests.support import postgres, programs


@pytest.fixture(autouse=True)
def nothing_installed(monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    monkeypatch.setattr(postgres, "DEBIAN", tmp_path)


def test_postgresql_comes_from_conda_forge():
    try:
        initdb = postgres.program("initdb")
    except programs.MissingProgram as missing:
        pytest.skip(str(missing))
    assert initdb.startswith(str(programs.folder().resolve()))
    with postgres.Postgres() as server:
        assert postgres.execute(server.database(), "SELECT 1") == [(1,)]


def test_a_fetch_that_fails_halfway_says_what_to_do_and_is_made_again(monkeypatch, tmp_path):
    fetches = []

    async def install(package, prefix):
        prefix.mkdir(exist_ok=True)
        fetches.append(package)
        if len(fetches) == 1:
            raise OSError("offline")

    monkeypatch.setattr(programs, "folder", lambda: tmp_path)
    monkeypatch.setattr(programs, "_install", install)
    with pytest.raises(programs.MissingProgram, match=r"mongod is not on PATH.*Install it"):
        programs.program("mongod", "mongodb")
    for _ in range(2):
        assert programs.program("mongod", "mongodb") == str(tmp_path / "mongodb/bin/mongod")
    assert fetches == ["mongodb"] * 2
