"""What the databases have in common, on threads that LangGraph wrote."""

from dataclasses import replace
from datetime import datetime
from unittest.mock import Mock

import pytest

from lgcompat.deployments import limits
from lgcompat.deployments.checkpoints import whole as whole_checkpoints
from lgcompat.deployments.mongodb import database as mongodb
from lgcompat.deployments.postgres import database as postgres
from lgcompat.deployments.postgres import queries as postgres_queries
from lgcompat.deployments.sqlite import database as sqlite
from lgcompat_rules.model.thread import HIDDEN, Needs
from tests.deployments.reading import EVERYTHING, ask, read, sql, work
from tests.deployments.zoo.threads import ORDER, SECRET, THREADS, WORK, fill, some


def test_every_thread_shows_its_work(zoo):
    threads = read(zoo.url)
    assert threads.keys() == THREADS.keys()
    assert work(threads) == WORK
    assert not any(thread.opaque for thread in threads.values())


def test_threads_agree_with_langgraph(zoo):
    for id, thread in read(zoo.url).items():
        state = zoo.states[id]
        assert sorted(t.node for t in thread.root.tasks if t.state != "finished") == sorted(
            state.next or [task.name for task in state.tasks if task.interrupts]
        )
        assert thread.updated >= datetime.fromisoformat(state.created_at)
        assert (thread.state == "finished") == (not state.tasks)


def test_a_run_that_saves_only_on_exit_leaves_the_same_work(url):
    fill(url, durability="exit")
    found = work(read(url))
    # A finished subgraph call is never saved, and a barrier may be saved ahead of its time.
    assert found.pop("second-call") == "both paused 1[review paused]"
    assert found.pop("joining").startswith("check finished, review paused, join:")
    assert found == {id: WORK[id] for id in WORK.keys() - {"second-call", "joining"}}


def test_evidence_that_is_asked_for(zoo):
    threads = read(zoo.url)
    (review,) = threads["answered-once"].root.tasks
    assert (review.question, review.answers) == ("sure?", (SECRET,))
    assert threads["answered-once"].root.values == ORDER | {"log": ["draft"]}
    assert threads["answered-once"].root.ran == {"draft"}
    assert threads["second-turn"].root.values["note"] is None
    assert [task.payload for task in threads["fanned-out"].root.tasks] == [{"n": 0}, {"n": 1}]
    quick, _ = threads["beside-finished"].root.tasks
    assert (quick.writes, quick.triggers) == ({"log": ["quick"]}, {"branch:to:after", "send:extra"})
    assert threads["in-entrypoint"].root.tasks[0].calls[0].result == 2
    assert threads["in-entrypoint"].root.values == {"__start__": 1}
    assert threads["entrypoint-finished"].root.values["__previous__"] == 11
    assert threads["streams"].root.values == {"notes": HIDDEN, "events": ["e"]}
    assert "branch:to:pay" in threads["at-breakpoint"].root.unseen
    several = {id for id, thread in threads.items() if thread.several_turns}
    assert several == {"second-turn", "finished-twice", "nested-restarted"}


def test_no_value_is_read_unless_it_is_asked_for(zoo):
    thread = read(zoo.url, Needs())["answered-once"]
    assert thread.root.values == {}
    assert (thread.root.tasks[0].question, thread.root.tasks[0].answers) == (HIDDEN, (HIDDEN,))
    assert read(zoo.url, Needs(keys=frozenset({"note"})))["asked"].root.values == {"note": SECRET}


def test_a_thread_prints_no_value(zoo):
    assert SECRET not in repr(read(zoo.url))


def test_the_quick_test_for_a_finished_thread_changes_nothing(zoo, monkeypatch):
    questions = Needs(), Needs(finished=True, keys=frozenset({"note", "log", "notes"})), EVERYTHING
    quick = [read(zoo.url, needs) for needs in questions]
    monkeypatch.setattr(postgres_queries, "_IDLE", "false")
    monkeypatch.setitem(sqlite._PACKED, "format", b"none")
    monkeypatch.setattr(whole_checkpoints, "is_idle", lambda _: False)
    monkeypatch.setattr(whole_checkpoints, "is_packed_idle", lambda _: False)
    assert [read(zoo.url, needs) for needs in questions] == quick


def test_sqlite_keeps_finished_threads_back(tmp_path, monkeypatch):
    fill(url := f"sqlite:///{tmp_path}/threads.db", some("asked", "approved"))
    monkeypatch.setattr(whole_checkpoints, "wanted", spy := Mock(wraps=whole_checkpoints.wanted))
    assert (read(url, Needs()).keys(), spy.call_count) == ({"asked"}, 1)


def test_a_value_that_looks_like_a_checkpoint_hides_no_work(url):
    lookalike = {"order": {"channel_versions": {}, "versions_seen": {}, "updated_channels": []}}
    fill(url, {"stopped": ("stopping", [lookalike])})
    assert work(read(url, Needs())) == {"stopped": "pay due"}


def test_no_earlier_checkpoint_with_work_is_taken_for_finished(url):
    """As a process that died would leave them: before any task of the step had written."""
    fill(url)
    sql(url, f"DELETE FROM {'writes' if url.startswith('sqlite') else 'checkpoint_writes'}")
    latest = (
        "SELECT max(checkpoint_id) FROM checkpoints WHERE checkpoint_ns = '' GROUP BY thread_id"
    )
    sql(url, f"DELETE FROM checkpoints WHERE checkpoint_id IN ({latest})")
    while ids := {
        id for (id,) in sql(url, "SELECT thread_id FROM checkpoints WHERE checkpoint_ns = ''")
    }:
        resting = ids - read(url, Needs()).keys()
        assert resting <= {"second-turn", "finished-twice"}
        assert all(read(url, ids=frozenset({id}))[id].root.ran >= {"pay"} for id in resting)
        sql(url, f"DELETE FROM checkpoints WHERE checkpoint_id IN ({latest})")


def test_small_pages_and_batches_give_the_same_threads(zoo, monkeypatch):
    whole, in_flight = read(zoo.url), read(zoo.url, replace(EVERYTHING, finished=False))
    assert in_flight == {id: whole[id] for id in WORK}
    for page, size in (4, 2**20), (len(THREADS), 2**20), (7, 500):
        monkeypatch.setattr(postgres, "PAGE", page)
        monkeypatch.setattr(sqlite, "PAGE", page)
        monkeypatch.setattr(mongodb, "PAGE", page)
        monkeypatch.setattr(limits, "BATCH_BYTES", size)
        assert read(zoo.url) == whole
        assert read(zoo.url, replace(EVERYTHING, finished=False)) == in_flight


@pytest.mark.parametrize("size", [1, 2**20])
def test_chosen_threads_come_finished_or_not(zoo, monkeypatch, size):
    monkeypatch.setattr(limits, "BATCH_BYTES", size)
    ids = {"approved", "nested", "streams", "absent", "nul\0", "'; DROP TABLE checkpoints; --"}
    assert read(zoo.url, Needs(), ids=frozenset(ids)).keys() == {"approved", "nested", "streams"}


def test_counting_stops_where_it_is_told(zoo):
    assert ask(zoo.url, lambda store: store.count(3)) == 3
    assert ask(zoo.url, lambda store: store.count(1000)) == len(THREADS)


def test_history_names_the_steps(url):
    fill(url, some("approved", "fanned-out"))
    steps = ask(url, lambda store: store.history("approved"))
    assert [s.nodes for s in steps] == [("__start__",), ("draft",), ("review",), ("pay",), ()]
    assert [s.at for s in steps] == sorted(s.at for s in steps)
    assert ask(url, lambda store: store.history("fanned-out"))[-1].nodes == ("item", "item")
    assert ask(url, lambda store: store.history("absent")) == []


def test_labels_come_from_the_metadata_of_a_run(url):
    fill(url, some("asked"), metadata={"graph_id": "refunds", "team": "billing", "user": SECRET})
    thread = read(url, metadata=frozenset({"team", "absent"}))["asked"]
    assert (thread.graph, thread.metadata) == ("refunds", {"team": "billing"})


def test_any_text_can_be_a_thread_id(url):
    ids = ["", " ", "Zoë 线程", "a'b\"c%s\\", "0042", "A", "a"]
    fill(url, dict.fromkeys(ids, THREADS["asked"]))
    assert read(url).keys() == read(url, ids=frozenset(ids)).keys() == set(ids)


def test_tables_from_before_task_paths_are_read(url):
    threads = some("answered-once", "fanned-out", "beside-finished", "past-join", "nested")
    fill(url, threads)
    writes = "writes" if url.startswith("sqlite") else "checkpoint_writes"
    sql(url, f"ALTER TABLE {writes} DROP COLUMN task_path")
    assert work(read(url)) == {id: WORK[id] for id in threads}
