import json
import re

import pytest

from tests.cli.conftest import CASE
from tests.support.cli import lgcompat
from tests.support.git import write

POLICY = ".github/lgcompat.yml"


def blocking(result):
    return [t["id"] for f in result.json["findings"] for t in f["threads"] if t["blocks"]]


def test_a_first_run_lists_the_change_and_says_how_to_connect(renamed):
    code, out, err = lgcompat("check", cwd=renamed.path)
    assert (code, err) == (3, "")
    assert "[node-removed]" in out
    assert '41 |  builder.add_node("manager_review", manager_review)' in out
    assert "--deployment URL" in out
    assert "\x1b" not in out


def test_a_run_with_nothing_to_compare_says_so(unchanged):
    code, out, _ = lgcompat("check", cwd=unchanged.path)
    assert code == 0
    assert "Nothing differs from `main (" in out
    unchanged.write({"README.md": "Hello"})
    assert "Nothing differs" not in lgcompat("check", cwd=unchanged.path).out


def test_two_directories_compare_from_anywhere(store, tmp_path):
    sides = "--base", CASE / "before", "--head", CASE / "after"
    result = lgcompat("check", *sides, "--deployment", store, "--format", "json", cwd=tmp_path)
    assert (result.code, result.json["verdict"], blocking(result)) == (1, "blocked", ["at-review"])


def test_a_spot_check_judges_only_its_threads(renamed, store):
    environ = {"LGCOMPAT_DEPLOYMENT_STAGING_URL": store}
    result = lgcompat("check", renamed.path, "--thread=at-confirm", "--format=JSON", env=environ)
    assert (result.code, result.json["deployments"][0]["threads"]) == (0, 1)
    assert "spot check" in result.json["notes"][-1]


def test_a_slip_in_a_graphs_name_does_not_pass_the_change(renamed):
    result = lgcompat("check", renamed.path, "--graph", "grahp.py:graph")
    assert result.code == 3
    assert "`grahp.py` is not in the repository" in result.out


def test_lines_are_those_of_the_file_on_disk(renamed):
    renamed.commit()
    renamed.switch("main")
    renamed.commit({"graph.py": "# One\n# Two\n" + (CASE / "before/graph.py").read_text()})
    renamed.switch("feature")
    (renamed.path / "inner").mkdir()
    out = lgcompat("check", "..", cwd=renamed.path / "inner").out
    assert re.search(r'--> +\.\./graph\.py:41\n +41 \|  builder.add_node\("manager_review"', out)


@pytest.mark.parametrize(
    ("format", "private"), [("github", True), ("github", False), ("json", False)]
)
def test_a_workflow_shows_ids_only_in_a_private_repository(
    renamed, store, tmp_path, format, private
):
    write(tmp_path, {"event": json.dumps({"repository": {"private": private}}), "summary": ""})
    environ = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_PATH": tmp_path / "event",
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
    }
    result = lgcompat("check", renamed.path, "--deployment", store, "--format", format, env=environ)
    shown = result.out + result.err + (tmp_path / "summary").read_text()
    assert (result.code, "at-review" in shown, "checkpoints.db" in shown) == (1, private, private)
    assert ("\n::error file=graph.py,line=41," in result.out) == (format == "github")


def test_an_invalid_policy_exits_with_2_and_shows_its_line(unchanged):
    unchanged.write({POLICY: "mode: warn\nbranchs: [main]\n"})
    code, out, _ = lgcompat("check", cwd=unchanged.path)
    assert code == 2
    assert "2 |  branchs: [main]" in out
    assert "did you mean `branches`?" in out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["check", "missing"], "`missing` is not a directory"),
        (["check", "--base", "nowhere"], "has no revision `nowhere`"),
        (["check", "--base", ""], "is empty"),
        (["check", "--graph", "graph.py"], "give a file and a name"),
        (["check", "--deployment", "mysql://user:hunter2@db.invalid/x"], "postgresql://"),
        (["graph", "graph.py"], "`graph.py` is not a directory"),
        (["explain", "node-remove"], "did you mean `node-removed`?"),
    ],
)
def test_a_wrong_call_gets_one_sentence(unchanged, arguments, said):
    code, out, err = lgcompat(*arguments, cwd=unchanged.path)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("error: ")
    assert said in err
    assert "hunter2" not in err


def test_an_unexpected_error_is_unknown_and_keeps_its_message_to_itself(unchanged, monkeypatch):
    async def fail(*_):
        raise ValueError("card 4242-4242")

    monkeypatch.setattr("lgcompat.gate.check.check", fail)
    code, out, err = lgcompat("check", unchanged.path)
    assert (code, out) == (3, "")
    assert "`ValueError`" in err
    assert "4242-4242" not in err


def test_a_deploy_must_say_what_is_live(unchanged):
    code, _, err = lgcompat("check", "--no-merge", cwd=unchanged.path)
    assert code == 2
    assert "--base REV" in err


def test_a_deploy_is_governed_by_the_policy_that_has_merged(renamed, store):
    renamed.git("tag", "live")
    renamed.switch("main")
    renamed.commit()
    args = "check", "--base", "live", "--no-merge", "--deployment", store
    assert lgcompat(*args, cwd=renamed.path).code == 1
    renamed.commit({POLICY: "mode: warn"})
    assert lgcompat(*args, cwd=renamed.path).code == 0
