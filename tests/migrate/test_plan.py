"""A mistake in a plan or a call is refused with its cause, before any code of the project runs."""

import pytest
from langgraph.checkpoint.postgres.shallow import ShallowPostgresSaver

from lgcompat.errors import Refusal
from lgcompat.migrate.plan import read_plan
from tests.fixes.cases import edited, make
from tests.fixes.styles import PLAIN
from tests.migrate.conftest import migrate, run, saver_at

PLAN = "id: first\ngraphs:\n  refunds:\n    nodes:\n      review: approve\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (PLAN.replace("nodes", "node"), 4, "did you mean `nodes`"),
        (PLAN.replace("approve", "[a, b]"), 5, "write one name"),
        (PLAN + "      approve: pay\n", 5, "both a new name and an old one"),
        (PLAN + "      review: pay\n", 6, "review"),
        (PLAN + "    drop:\n      coupon: yes\n", 7, "`always` or `if-empty`"),
        (PLAN + "    convert:\n      amount: to_cents\n", 7, "a file and a function"),
        (PLAN.replace("      review", "\treview"), 5, "tab"),
        (PLAN.replace("id: first", "version: 2"), 1, "needs an upgrade"),
        (PLAN.replace("id: first\n", ""), 1, "needs an `id`"),
    ],
)
def test_a_bad_plan_gets_its_line_and_the_cause(text, line, cause, tmp_path):
    (tmp_path / "plan.yml").write_text(text)
    with pytest.raises(Refusal, match=f"(?is)plan.yml:{line}`: .*{cause}"):
        read_plan(tmp_path / "plan.yml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_that_was_saved_on_windows_reads_the_same(encoding, tmp_path):
    (tmp_path / "clean.yml").write_text(PLAN)
    (tmp_path / "saved.yml").write_text(PLAN, encoding, newline="\r\n")
    assert read_plan(tmp_path / "saved.yml") == read_plan(tmp_path / "clean.yml")


@pytest.fixture
def case(tmp_path):
    (tmp_path / "plan.yml").write_text(PLAN)
    return make(tmp_path, PLAIN, edited(PLAIN, ('"review"', '"approve"')))


@pytest.mark.parametrize("flag", ["--apply", "--undo"])
def test_writing_needs_stopped_workers_or_the_lock(flag, case):
    with saver_at(url := f"sqlite:///{case}/threads.db"):
        unstated, unlocked = run(case, url, flag), run(case, url, flag, "--lock")
    assert (unstated.code, "`--offline`" in unstated.err) == (2, True)
    assert (unlocked.code, "does not take the lock" in unlocked.err) == (2, True)


def test_an_agent_server_is_refused_without_being_asked(case):
    refused = run(case, "https://agents.invalid")
    assert (refused.code, "Keep the alias" in refused.err) == (2, True)


@pytest.mark.filterwarnings("ignore:.*Shallow")
def test_a_shallow_saver_is_refused(case, database):
    with ShallowPostgresSaver.from_conn_string(database) as saver:
        saver.setup()
    refused = run(case, database)
    assert (refused.code, "A shallow saver" in refused.err) == (2, True)


def test_a_draft_never_replaces_a_plan_and_needs_something_to_move(case, tmp_path):
    assert (migrate(case, "--draft", case / "plan.yml").code, read_plan(case / "plan.yml").id) == (
        2,
        "first",
    )
    same = make(tmp_path / "same", PLAIN, PLAIN)
    assert (migrate(same, "--draft", same / "new.yml").code, (same / "new.yml").exists()) == (
        0,
        False,
    )


def test_a_draft_leaves_open_the_successor_of_a_node_that_does_other_work(tmp_path):
    other = edited(
        PLAIN,
        ('"review"', '"screen"'),
        ("def review", "def screen"),
        (", review)", ", screen)"),
        ("interrupt(", "print("),
    )
    result = migrate(make(tmp_path, PLAIN, other), "--draft", tmp_path / "plan.yml")
    assert "Left open: `review` under `nodes`" in result.out
    assert read_plan(tmp_path / "plan.yml").graphs["refunds",].nodes == {"review": None}
