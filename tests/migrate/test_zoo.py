"""Real threads of every kind are moved in each database, resumed, and put back."""

import re
import uuid
from typing import NamedTuple

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.migrate import zoo
from tests.migrate.conftest import connection_to, migrate, outcomes, rows_in, run, saver_at
from tests.support.cli import lgcompat
from tests.support.git import write


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    root = tmp_path_factory.mktemp("zoo")
    write(root / "before", zoo.BASE)
    write(root / "after", zoo.HEAD)
    plan = root / "plan.yml"
    assert migrate(root, "--draft", plan).code == 0
    # The tasks' code changes with their names, so only a person can pair them.
    text, completed = re.subn(r"old_(\w+):  # OPEN.*", r"old_\1: new_\1", plan.read_text())
    assert completed == 2
    plan.write_text(text)
    return root


def drive(module, saver):
    """Each thread's graph, and the ids of the questions that its people have been shown."""
    found = {}
    for thread, (name, steps) in zoo.THREADS.items():
        graph = getattr(module, name).copy({"checkpointer": saver})
        state = [zoo.step(graph, thread) for _ in range(steps)][-1]
        found[thread] = graph, [each.id for each in state.interrupts]
    return found


@pytest.fixture(scope="module")
def expected(case):
    with zoo.imported(case / "after") as module:
        driven = drive(module, InMemorySaver())
        return {thread: zoo.rest(module, graph, thread) for thread, (graph, _) in driven.items()}


class Moved(NamedTuple):
    url: str
    shown: dict
    seeded: set
    threads: dict


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def moved(request, case):
    url = f"sqlite:///{case}/threads.db"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").database()
    with zoo.imported(case / "before") as module, saver_at(url) as saver:
        shown = {thread: ids for thread, (_, ids) in drive(module, saver).items()}
    seeded = rows_in(url)
    return Moved(url, shown, seeded, outcomes(run(case, url, "--apply", "--offline")))


def test_no_thread_is_refused_and_no_row_is_changed(moved):
    assert {id: t["reason"] for id, t in moved.threads.items() if t["reason"]} == {}
    assert moved.threads.keys() == zoo.THREADS.keys()
    assert moved.threads["flow-3"]["outcome"] == "unchanged"
    assert rows_in(moved.url) > moved.seeded


def test_a_second_run_changes_nothing_and_the_ids_can_be_had_again(case, moved):
    rows, ids = rows_in(moved.url), {id: t["interrupts"] for id, t in moved.threads.items()}
    again = outcomes(run(case, moved.url, "--apply", "--offline"))
    assert {thread["outcome"] for thread in again.values()} == {"unchanged"}
    assert {id: thread["interrupts"] for id, thread in again.items()} == ids
    listed = outcomes(run(case, moved.url, "--map"))
    assert {id: thread["interrupts"] for id, thread in listed.items()} | {"flow-3": {}} == ids
    assert rows_in(moved.url) == rows


def test_the_check_turns_green(case, moved):
    check = lgcompat("check", case / "after", "--base", case / "before", "--deployment", moved.url)
    assert check.code == 0, check.out


def test_a_moved_thread_goes_on_like_one_that_began_on_the_new_code(case, moved, expected, request):
    copy = copy_of(moved.url, request)
    with saver_at(copy) as saver, zoo.imported(case / "after") as module:
        for thread, (name, _) in zoo.THREADS.items():
            graph = getattr(module, name).copy({"checkpointer": saver})
            ids = [moved.threads[thread]["interrupts"][id] for id in moved.shown[thread]]
            assert zoo.rest(module, graph, thread, ids) == expected[thread], thread
    rows, undone = rows_in(copy), run(case, copy, "--undo", "--offline")
    assert (undone.code, undone.json["moved"], rows_in(copy)) == (1, 0, rows)
    assert all("has run since" in thread["reason"] for thread in undone.json["threads"])


def test_undo_restores_every_row_and_gives_the_ids_back(case, moved, request):
    copy = copy_of(moved.url, request)
    restored = outcomes(run(case, copy, "--undo", "--offline"))
    assert rows_in(copy) == moved.seeded
    assert all(list(t["interrupts"].values()) == moved.shown[id] for id, t in restored.items())


def copy_of(url, request):
    if url.startswith("sqlite"):
        path = request.getfixturevalue("tmp_path") / "copy.db"
        with connection_to(url) as connection:
            connection.execute("VACUUM INTO ?", [str(path)])
        return f"sqlite:///{path}"
    server, name = request.getfixturevalue("postgres"), f"copy_{uuid.uuid4().hex}"
    with connection_to(server.url()) as connection:
        connection.execute(f'CREATE DATABASE {name} TEMPLATE "{url.rpartition("/")[2]}"')
    return server.url(name)
