"""What `lgcompat fix` writes and where, and that a check shows the same edit."""

import runpy
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from lgcompat.fixes.mending import Mender
from lgcompat.gate import patches
from tests.fixes import styles
from tests.fixes.cases import MANIFEST, contents, edited, fix, make, undated
from tests.support.cli import lgcompat
from tests.support.git import Repo, write

RENAME = ('"review"', '"approve"')
RENAMED = edited(styles.PLAIN, RENAME)
FINDING = "node-removed:refunds/review"
TIGHTENED = edited(styles.PYDANTIC, RENAME, ("order: str", "order: int"))


def check(case):
    return lgcompat("check", case / "after", "--base", case / "before", "--format", "json").json


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit(MANIFEST | styles.PLAIN)
    repo.switch("--create", "rename")
    repo.write(RENAMED)
    return repo


def test_the_alias_is_marked_with_the_day_and_its_replacement(repo):
    days = {datetime.now(UTC).date()}
    assert lgcompat("fix", cwd=repo.path).code == 0
    days.add(datetime.now(UTC).date())
    text = (repo.path / "graph.py").read_text()
    alias = '\nbuilder.add_node("review", review)\nbuilder.add_edge("review", "pay")\n'
    assert any(f"# lgcompat: deprecated since={day} use=approve{alias}" in text for day in days)
    assert lgcompat("check", cwd=repo.path).code == 0


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: f"# coding: latin-1\n# café\n{text}".encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "single quotes": lambda text: text.replace('"', "'").encode(),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "one odd line": lambda text: text.replace("\n", "\r\n", 1).encode(),
}


@pytest.fixture(scope="module")
def mended_plainly(tmp_path_factory):
    after = edited(styles.TABLE, RENAME, ('"reason"', '"motive"'), ("reason:", "motive:"))
    return after["graph.py"], fix(
        make(tmp_path_factory.mktemp("plain"), styles.TABLE, after)
    ).text()


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_stays_as_its_author_saves_it(saved, mended_plainly, tmp_path):
    written, mended = mended_plainly
    before = {"graph.py": saved(styles.TABLE["graph.py"])}
    fixed = fix(make(tmp_path, before, {"graph.py": saved(written)}))
    got, expected = (data.decode("latin-1") for data in (fixed.files["graph.py"], saved(mended)))
    assert undated(got) == undated(expected)


def test_a_file_without_a_last_newline_can_be_added_to(tmp_path):
    before = {"graph.py": styles.PLAIN["graph.py"].replace("\n", "\r\n").rstrip()}
    fixed = fix(make(tmp_path, before, before | edited(MANIFEST, ("refunds", "returns"))))
    assert undated(fixed.text()) == before["graph.py"] + (
        "\r\n\r\n\r\n# lgcompat: deprecated since=DATE use=returns\r\nlegacy_refunds = graph\r\n"
    )


def test_the_diff_is_the_edit_and_the_patch_of_the_check(repo, tmp_path):
    repo.write({"graph.py": RENAMED["graph.py"].replace("\n", "\r\n").rstrip()})
    written = (repo.path / "graph.py").read_bytes()
    command = [sys.executable, "-m", "lgcompat", "fix", "--diff"]
    diff = subprocess.run(command, cwd=repo.path, capture_output=True, check=True).stdout
    assert (repo.path / "graph.py").read_bytes() == written
    (finding,) = lgcompat("check", "--format", "json", cwd=repo.path).json["findings"]
    assert undated(finding["patch"]) == undated(diff.decode())

    repo.git("apply", write(tmp_path, {"edit.diff": diff}) / "edit.diff")
    applied = (repo.path / "graph.py").read_bytes()
    repo.write({"graph.py": written})
    lgcompat("fix", cwd=repo.path)
    assert undated((repo.path / "graph.py").read_bytes().decode()) == undated(applied.decode())


def test_one_change_without_an_edit_holds_back_the_rest_until_asked(tmp_path):
    case = make(tmp_path, styles.PYDANTIC, TIGHTENED)
    held = fix(case)
    assert (held.result.code, held.changed) == (1, False)
    assert f"--only {FINDING}" in held.result.out
    shown = {finding["id"]: finding for finding in check(case)["findings"]}
    assert f"lgcompat fix --only {FINDING}" in shown[FINDING]["fix"]
    assert [id for id, finding in shown.items() if finding["patch"]] == [FINDING]

    chosen = fix(case, "--only", FINDING)
    assert (chosen.result.code, chosen.changed) == (0, True)
    assert "schema-tightened:refunds/order" in chosen.result.out
    assert fix(case, "--only", "node-removed:refunds/typo").result.code == 2


@pytest.mark.parametrize("trouble", ["fails", "is slow"])
def test_a_verdict_does_not_depend_on_its_patch(trouble, tmp_path, monkeypatch):
    case = make(tmp_path, styles.PLAIN, RENAMED)
    expected = check(case)
    assert expected["findings"][0]["patch"]
    if trouble == "fails":
        monkeypatch.delattr(Mender, "mend")
    else:
        monkeypatch.setattr(patches, "MAX_SECONDS", 0)
    report = check(case)
    assert report["verdict"] == expected["verdict"]
    assert report["findings"] == [expected["findings"][0] | {"patch": None}]


def test_a_warning_gets_no_patch(tmp_path):
    policy = {".github/lgcompat.yml": "rules: {node-removed: warning}\n"}
    case = make(tmp_path, styles.PLAIN | policy, RENAMED | policy)
    assert not any(finding["patch"] for finding in check(case)["findings"])
    assert not fix(case).changed


def test_nothing_is_written_outside_the_project(tmp_path):
    manifest = {"app/langgraph.json": '{"graphs": {"refunds": "../graph.py:graph"}}'}
    repo = Repo(tmp_path)
    repo.commit(manifest | styles.PLAIN)
    repo.write(RENAMED)
    result = lgcompat("fix", "app", "--base", "main", cwd=tmp_path)
    assert (result.code, "outside the project" in result.err) == (2, True)
    assert (tmp_path / "graph.py").read_text() == RENAMED["graph.py"]


def test_a_deleted_module_is_not_restored_through_a_symlink(tmp_path):
    moved = {"lib/flow.py": styles.PLAIN["graph.py"]}
    manifest = edited(MANIFEST, ("./graph", "./lib/flow"))
    other = edited(MANIFEST, ("refunds", "other")) | styles.module("graph = StateGraph(State)\n")
    case = make(tmp_path / "case", moved | manifest, other)
    (outside := tmp_path / "outside").mkdir()
    (case / "after/lib").symlink_to(outside)
    fixed = fix(case)
    assert (fixed.result.code != 0, fixed.changed, contents(outside)) == (True, False, {})


def test_a_file_that_the_target_branch_has_changed_must_be_merged_first(repo):
    repo.commit()
    repo.switch("main")
    repo.commit({"graph.py": "# Refunds.\n" + styles.PLAIN["graph.py"]})
    repo.switch("rename")
    result = lgcompat("fix", cwd=repo.path)
    assert (result.code, "merge that in first" in result.err) == (2, True)
    repo.git("merge", "--quiet", "--no-edit", "main")
    assert lgcompat("fix", cwd=repo.path).code == 0


def test_source_that_cannot_be_read_is_left_alone(tmp_path):
    hostile = {"graph.py": RENAMED["graph.py"] + "x = " + "(" * 3000 + ")" * 3000 + "\n"}
    fixed = fix(make(tmp_path, styles.PLAIN, hostile))
    assert (fixed.result.code, fixed.changed) == (3, False)
    assert "nests brackets" in fixed.result.err


def test_only_the_worker_loads_libcst():
    code = "import sys, lgcompat.fixes.mending; sys.exit('libcst' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


class TestARenamedKey:
    CONFIG = {"configurable": {"thread_id": "t"}}  # noqa: RUF012

    def graphs(self, case):
        saver = InMemorySaver()
        modules = (runpy.run_path(case / side / "graph.py") for side in ("before", "after"))
        return [module["builder"].compile(checkpointer=saver) for module in modules]

    def test_two_values_are_an_error_that_names_both_keys(self, tmp_path):
        after = edited(styles.PLAIN, ('"reason"', '"motive"'), ("reason:", "motive:"))
        old, new = self.graphs(fix(make(tmp_path, styles.PLAIN, after)).case)
        old.invoke({"order": "A-17"}, self.CONFIG)
        old.invoke(Command(resume="damaged"), self.CONFIG)
        with pytest.raises(ValueError, match="motive and its deprecated name reason") as raised:
            new.invoke(Command(resume="yes", update={"motive": "late"}), self.CONFIG)
        assert "damaged" not in str(raised.value)

    def test_a_new_input_wins_over_the_value_of_an_earlier_turn(self, tmp_path, capsys):
        after = edited(styles.PLAIN, ('"order"', '"ticket"'), ("order:", "ticket:"))
        old, new = self.graphs(fix(make(tmp_path, styles.PLAIN, after)).case)
        for graph, start in (old, {"order": "A-17"}), (new, {"ticket": "A-18"}):
            for step in start, Command(resume="damaged"), Command(resume="yes"):
                graph.invoke(step, self.CONFIG)
        assert "paid A-18 damaged" in capsys.readouterr().out
