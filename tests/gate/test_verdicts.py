"""When a change is clear, blocked or unknown."""

import sqlite3
from contextlib import closing

import pytest

from lgcompat.gate import scan
from tests.gate.conftest import CHAT, REFUNDS, RENAMED, listed, manifest
from tests.support.cli import lgcompat
from tests.support.git import Repo


def test_a_waiting_thread_blocks_and_a_finished_one_does_not(project):
    project.start("waiting")
    project.start("done", "yes")
    report = project.check(RENAMED)
    assert (report["verdict"], listed(report)) == ("blocked", {"waiting": True})
    assert [finding["id"] for finding in report["findings"]] == ["node-removed:refunds/review"]


def test_a_break_that_no_thread_meets_is_clear_but_warns_of_new_arrivals(project):
    project.start("done", "yes")
    report = project.check(RENAMED)
    assert (report["verdict"], report["findings"][0]["level"]) == ("clear", "warning")
    assert "can bring one there" in report["findings"][0]["waiting"]


def test_a_harmless_change_asks_no_deployment(project):
    tidied = REFUNDS.replace("def ask(", "def ask_a_person(").replace(", ask)", ", ask_a_person)")
    for head in {"README.md": "Hello"}, tidied:
        report = project.check(head)  # the database does not exist
        assert (report["verdict"], report["deployments"], report["findings"]) == ("clear", [], [])


def test_a_break_is_unknown_when_the_deployment_cannot_be_read(project):
    result = project.run(RENAMED, "--format", "json")
    assert (result.code, result.json["verdict"]) == (3, "unknown")
    assert "`live` could not be checked" in result.json["unknowns"][0]


def test_shown_harm_to_a_chat_blocks_at_any_age_unless_the_policy_says_otherwise(project):
    project.source, renamed = CHAT, CHAT.replace("order", "purchase")
    project.start("last-month", "yes", days_ago=30)
    report = project.check(renamed)
    assert (report["verdict"], listed(report)) == ("blocked", {"last-month": True})
    assert "`threads.finished_within`" in report["findings"][0]["waiting"]
    assert project.check(CHAT.replace('"paid"', '"settled"'))["verdict"] == "clear"

    project.start("yesterday", "yes", days_ago=1)
    report = project.check(renamed, policy="threads: {finished_within: 7d}")
    assert listed(report) == {"yesterday": True, "last-month": False}
    assert project.check(renamed, policy="threads: {finished_within: 12h}")["verdict"] == "clear"


@pytest.mark.parametrize(("days_ago", "verdict"), [(1, "unknown"), (8, "clear")])
def test_possible_harm_to_a_chat_only_warns_after_a_week(project, days_ago, verdict):
    project.source = CHAT.replace('"paid",', 'state.get("coupon"),')
    project.start("chat", "yes", days_ago=days_ago, coupon="SPRING")
    with closing(sqlite3.connect(project.path / "live.db")) as db, db:
        for rowid, stored in db.execute("SELECT rowid, checkpoint FROM checkpoints").fetchall():
            # An extension type that no release writes, in place of the six letters.
            hidden = stored.replace(b"\xa6SPRING", b"\xd6\x7f0000")
            db.execute("UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?", (hidden, rowid))
    report = project.check(project.source.replace("coupon", "voucher"))
    assert (report["verdict"], listed(report)) == (verdict, {"chat": verdict == "unknown"})


def test_further_turns_of_an_old_thread_make_a_graph_a_conversation(project):
    for _ in range(2):
        project.start("twice", "yes", days_ago=30)
    assert listed(project.check(REFUNDS.replace("order", "purchase"))) == {"twice": True}


def test_a_finished_chat_does_not_block_the_loss_of_a_key_that_nothing_reads(project):
    project.source = CHAT
    project.start("done", "yes", coupon="SPRING")
    report = project.check(CHAT.replace("    coupon: str\n", ""))
    assert (report["verdict"], listed(report)) == ("clear", {"done": False})


def test_finished_threads_block_only_once_some_take_further_turns(project):
    renamed_key = REFUNDS.replace("order", "purchase")
    project.start("once", "yes")
    assert listed(project.check(renamed_key)) == {"once": False}
    for _ in range(2):
        project.start("twice", "yes")
    assert listed(project.check(renamed_key)) == {"once": True, "twice": True}


def test_empty_values_are_no_loss_but_zero_is(project):
    for id, value in {"none": None, "blank": "", "zero": 0, "held": "SPRING"}.items():
        project.start(id, coupon=value)
    report = project.check(REFUNDS.replace("    coupon: str\n", ""))
    assert listed(report) == {"zero": True, "held": True}


def test_a_thread_that_base_already_strands_only_warns(project):
    project.start(
        "old",
        "yes",
        source=REFUNDS.replace('"pay", pay', '"pay", ask').replace('"pay"', '"confirm"'),
    )
    report = project.check(REFUNDS.replace('"pay"', '"settle"'))
    assert (report["verdict"], listed(report)) == ("clear", {"old": False})


@pytest.mark.parametrize(("moves_on", "verdict"), [(True, "clear"), (False, "blocked")])
def test_a_running_thread_is_judged_at_a_second_look(project, monkeypatch, moves_on, verdict):
    async def wait():
        if moves_on:
            project.start("busy", "yes")

    # A checkpoint before a breakpoint is the same as one whose node is executing.
    project.start(
        "busy", "yes", source=REFUNDS.replace("compile(", "compile(interrupt_before=['pay']")
    )
    monkeypatch.setattr(scan, "_give_time_to_move", wait)
    assert project.check(REFUNDS.replace('"pay"', '"settle"'))["verdict"] == verdict


def test_a_graph_that_head_no_longer_lists_is_removed(project):
    project.start("waiting")
    report = project.check({"langgraph.json": manifest(returns="./graph.py:graph")})
    assert [finding["id"] for finding in report["findings"]] == ["graph-removed:refunds/refunds"]
    assert listed(report) == {"waiting": True}


def test_a_change_to_code_that_cannot_be_read_is_unknown(project):
    project.start("done", "yes")
    report = project.check(REFUNDS.replace("def pay(state):", "def pay(state)"))
    assert (report["verdict"], report["findings"][0]["rule"]) == ("unknown", "unresolved")


@pytest.mark.parametrize(
    ("base", "verdict"),
    [
        ({"langgraph.json": manifest(refunds="/deps/shop/graph.py:graph")}, "unknown"),
        ({"langgraph.json": manifest(refunds="generated.py:graph")}, "unknown"),
        ({"langgraph.json": "{"}, "unknown"),
        ({"langgraph.json": manifest(refunds="./main.py:app"), "main.py": "app = ("}, "unknown"),
        ({"langgraph.json": manifest(refunds="library.flows:graph")}, "clear"),
        ({"langgraph.json": manifest(), "sample/langgraph.json": "{"}, "clear"),
    ],
)
def test_an_unread_graph_may_need_any_python_of_its_project(project, base, verdict):
    assert project.check({"steps.py": "FIRST = 'review'"}, base=base)["verdict"] == verdict


def test_a_broken_manifest_removes_no_graph(project):
    project.start("waiting")
    report = project.check({"langgraph.json": "{"})
    assert [finding["id"] for finding in report["findings"]] == ["unresolved:refunds/source"]


def test_names_beyond_the_reader_matter_only_when_they_change_under_a_thread(project):
    hidden = "import os\nNAME = os.environ.get('FIRST_STEP') or os.path.basename('a/review')\n"
    project.source = hidden + REFUNDS.replace('"review"', "NAME")
    moved = project.source.replace("FIRST_STEP", "OPENING_STEP")
    project.start("done", "yes")
    assert project.check(moved)["verdict"] == "clear"
    project.start("waiting")
    assert project.check(project.source + "# tidied\n")["verdict"] == "clear"
    report = project.check(moved)
    assert (report["verdict"], listed(report)) == ("unknown", {"waiting": True})


def test_a_key_named_source_is_unknown_for_a_stated_reason(project):
    project.source = REFUNDS.replace("coupon", "source")
    report = project.check(project.source.replace("    source: str\n", ""))
    assert "`live` could not be checked" in report["unknowns"][0]


@pytest.mark.parametrize(
    ("entry", "moved", "verdict"),
    [
        ("./Flows/graph.py:graph", "Flows", "unknown"),
        ("./graph.py:graph", "Flows", "unknown"),
        ("./graph.py:graph", "sibling", "unknown"),
        ("./graph.py:graph", "docs/theme", "clear"),
        ("./graph.py:graph", "protos", "clear"),
    ],
)
def test_a_submodule_that_moves_unseen_is_unknown_if_it_may_hold_a_graph(
    tmp_path, entry, moved, verdict
):
    repo = Repo(tmp_path)
    source = "from Flows.steps import wire\n" + REFUNDS.replace("graph =", "wire(builder)\ngraph =")
    policy = {".github/lgcompat.yml": "search: {ignore_paths: [protos, Flows]}"}
    repo.commit({"graph.py": source, "langgraph.json": manifest(refunds=entry)} | policy)
    for digit in "12":
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},{moved}")
        repo.git("commit", "--quiet", "--message", "Move the submodule")
    result = lgcompat("check", tmp_path, "--base", "HEAD~", "--head", "HEAD", "--format", "json")
    assert result.json["verdict"] == verdict
