"""The Action, on the stand-in's repositories and events, against a real paused thread."""

import runpy
import sys
import tempfile
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.action import runner
from tests.support.github import GitHub

PROJECT = runner.ROOT / "examples" / "refunds"
GRAPH = (PROJECT / "graph.py").read_text()
FILES = {"graph.py": GRAPH, "langgraph.json": (PROJECT / "langgraph.json").read_text()}
RENAMED = GRAPH.replace('"approve"', '"review"')
URL = "LGCOMPAT_DEPLOYMENT_PROD_URL"


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    path = tmp_path_factory.mktemp("deployment") / "threads.db"
    with SqliteSaver.from_conn_string(str(path)) as saver:
        graph = runpy.run_path(PROJECT / "graph.py")["builder"].compile(checkpointer=saver)
        graph.invoke({"order": "A-1", "amount": 40}, {"configurable": {"thread_id": "waiting-1"}})
    return f"sqlite:///{path}"


@pytest.fixture
def repo(tmp_path):
    with GitHub(tmp_path) as github:
        repo = github.create_repo("acme/refunds", FILES)
        github.create_app().install(repo)  # only to see the events
        yield repo


@pytest.fixture
def job(repo, deployment, tmp_path):
    def run(event, commit, inputs=None, origin=repo, checkout=None, **env):
        """Runs on the newest event of that name, with `commit` checked out."""
        [app] = repo.github.apps
        payload = [each.payload for each in app.deliveries if each.event == event][-1]
        workspace, temp = (Path(tempfile.mkdtemp(dir=tmp_path)) for _ in range(2))
        if commit:
            runner.checkout(origin, commit, workspace, **checkout or {})
        return runner.run(repo, workspace, temp, payload, inputs or {}, {URL: deployment} | env)

    return run


def test_a_breaking_pull_request_fails_with_an_annotation_a_summary_and_outputs(repo, job):
    pull = repo.open_pull({"graph.py": RENAMED})
    done = job("pull_request", pull.merge_commit(repo.tip()))
    assert done.status == 1, done.log
    assert "\n::error file=graph.py,line=" in done.log
    assert "waiting-1" in done.summary
    assert (done.outputs["verdict"], done.outputs["blocking-threads"]) == ("blocked", "1")
    assert all(done.outputs.values())


def test_the_target_is_taken_at_its_tip_and_nothing_in_the_checkout_runs(repo, job):
    repo.commit({"graph.py": RENAMED})
    planted = dict.fromkeys(["json.py", "libcst.py", "lgcompat/__init__.py"], "raise SystemExit(9)")
    pull = repo.open_pull({"graph.py": RENAMED + "# A comment.\n"} | planted)
    test_merge = pull.merge_commit(repo.tip())
    # The waiting thread's node comes back after the event. The pull request does not remove it.
    repo.commit({"graph.py": GRAPH})
    done = job("pull_request", test_merge)
    assert (done.status, done.outputs["verdict"]) == (0, "clear"), done.log


def test_a_stacked_pull_request_answers_for_those_below_it(repo, job):
    repo.create_branch("it's-$(exit)")
    low = repo.open_pull({"graph.py": RENAMED}, base="it's-$(exit)")
    top = repo.open_pull({"notes.md": ""}, base=low.branch)
    repo.stack(low, top)
    assert job("pull_request", top.head_sha).outputs["verdict"] == "blocked"


def test_a_queue_entry_answers_for_those_before_it(repo, job):
    repo.open_pull({"graph.py": RENAMED}).enqueue()
    last = repo.open_pull({"notes.md": ""}).enqueue()
    assert job("merge_group", last.head_sha).outputs["verdict"] == "blocked"


def test_a_fork_learns_nothing_until_a_person_runs_the_job_again(repo, job):
    repo.private = False
    repo.open_pull({"graph.py": RENAMED}, author="stranger", fork=True)
    target = repo.tip()  # what pull_request_target checks out
    again = {"GITHUB_RUN_ATTEMPT": "2"}

    for attempt in ({}, again | {"GITHUB_TRIGGERING_ACTOR": "retry[bot]"}):
        done = job("pull_request", target, **attempt)
        assert (done.status, done.outputs["blocking-threads"]) == (3, "0"), done.log
        assert "re-run this job" in done.summary

    done = job("pull_request", target, **again)
    assert done.outputs["verdict"] == "blocked"
    assert "waiting-1" not in done.log + done.summary


def test_a_rehearsal_leaves_a_record_and_never_runs_a_forks_code(repo, job):
    inputs = {"rehearse": "true", "python": sys.executable}
    change = {"graph.py": GRAPH.replace('"paid"', '__import__("missing_bank").pay()')}
    pull = repo.open_pull(change)
    done = job("pull_request", pull.head_sha, inputs)
    assert "ModuleNotFoundError" in done.summary and done.status != 0, done.log
    [(name, files)] = done.artifacts.items()
    assert name.startswith("lgcompat-rehearsal-") and b"waiting-1" not in files["rehearsal.json"]

    repo.open_pull(change, author="stranger", fork=True)
    done = job("pull_request", repo.tip(), inputs | {"install": "true"}, GITHUB_RUN_ATTEMPT="2")
    assert "never rehearsed" in done.log and "ModuleNotFoundError" not in done.summary
    assert done.artifacts == {}


def test_a_checkout_of_the_fork_does_not_make_its_main_the_base(repo, job):
    fork = repo.github.create_repo("stranger/refunds", FILES | {"graph.py": RENAMED})
    repo.open_pull({"graph.py": RENAMED}, author="stranger", fork=True)
    done = job("pull_request", fork.tip(), origin=fork, GITHUB_RUN_ATTEMPT="2")
    assert done.outputs["verdict"] == "blocked", done.log


@pytest.mark.parametrize(
    "checkout", [{"sparse": "docs"}, {"sparse": "agent"}, {"filter": "tree:0"}]
)
def test_a_checkout_that_lacks_files_is_checked_in_full(repo, job, checkout):
    moved = dict.fromkeys(FILES) | {f"agent/{name}": text for name, text in FILES.items()}
    repo.tag("live", repo.commit(moved | {"docs/a.md": "", ".github/lgcompat.yml": "version: 1"}))
    inputs = {"path": "agent", "base": "live"}
    for text, verdict in (RENAMED, "blocked"), (GRAPH + "# A comment.\n", "clear"):
        pull = repo.open_pull({"agent/graph.py": text})
        done = job("pull_request", pull.merge_commit(repo.tip()), inputs, checkout=checkout)
        assert done.outputs["verdict"] == verdict, done.log
    done = job("push", repo.commit({"agent/graph.py": RENAMED}), inputs, checkout=checkout)
    assert done.outputs["verdict"] == "blocked", done.log


def test_in_a_container_the_checkout_belongs_to_another_user(repo, job):
    pull = repo.open_pull({"graph.py": RENAMED})
    done = job("pull_request", pull.head_sha, GIT_TEST_ASSUME_DIFFERENT_OWNER="1")
    assert done.outputs["verdict"] == "blocked", done.log


def test_a_missing_secret_is_unknown(repo, job):
    pull = repo.open_pull({"graph.py": RENAMED}, author="dependabot[bot]")
    done = job("pull_request", pull.head_sha, **{URL: ""})
    assert (done.status, done.outputs["verdict"]) == (3, "unknown"), done.log


def test_a_rollback_is_checked_against_what_is_live(repo, job):
    policy = {".github/lgcompat.yml": "deployments: {prod: {deployed: release}}"}
    old = repo.commit(dict.fromkeys(FILES) | policy | {"my agent/flow.py": RENAMED})
    repo.tag("release", old)  # moved already, which is what started this deploy
    repo.tag("live", repo.commit({"my agent/flow.py": GRAPH}))
    inputs = {"base": "live", "path": "my agent", "graphs": "\n refunds=flow.py:graph\n"}
    done = job("push", old, inputs)
    assert done.outputs["verdict"] == "blocked", done.log


def test_a_step_that_cannot_compare_fails_and_says_why(repo, job):
    repo.commit({"graph.py": RENAMED})
    without_base, without_checkout = job("push", repo.tip()), job("push", None)
    assert (without_base.status, without_checkout.status) == (2, 2)
    assert "Set the input 'base'" in without_base.log
    assert "run actions/checkout" in without_checkout.log
