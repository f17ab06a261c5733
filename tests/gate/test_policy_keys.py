"""What each key of the policy does to a verdict."""

from datetime import date, timedelta

import pytest

from tests.gate.conftest import REFUNDS, RENAMED, listed, manifest
from tests.support.cli import lgcompat
from tests.support.git import Repo

FINDING = "node-removed:refunds/review"
NESTING = """\
inner = builder.compile()
class Outer(TypedDict, total=False):
    note: str
def refund(state):
    inner.invoke({"order": 'A'})
graph = StateGraph(Outer).add_node(refund).add_edge(START, "refund").compile()
"""


@pytest.fixture
def waiting(project):
    project.start("waiting")
    return project


def test_warn_mode_reports_all_and_blocks_nothing(waiting):
    result = waiting.run(RENAMED, "--format", "json", policy="mode: warn")
    assert (result.code, result.json["verdict"], result.json["would_be"]) == (0, "clear", "blocked")


@pytest.mark.parametrize(("level", "threads"), [("warning", {"waiting": False}), ("off", {})])
def test_a_rule_can_be_relaxed(waiting, level, threads):
    report = waiting.check(RENAMED, policy=f"rules: {{node-removed: {level}}}")
    assert (report["verdict"], listed(report)) == ("clear", threads)


def test_a_rule_that_warns_can_be_made_to_block(waiting):
    reworded = REFUNDS.replace("Refund {", "Pay back {")
    assert listed(waiting.check(reworded)) == {"waiting": False}
    report = waiting.check(reworded, policy="rules: {question-changed: error}")
    assert listed(report) == {"waiting": True}
    assert report["verdict"] != "clear"


def test_a_change_cannot_relax_its_own_policy(waiting):
    relaxed = "mode: warn\ngraphs: {refunds: {ignore: true}}"
    head = {"graph.py": RENAMED, ".github/lgcompat.yml": relaxed}
    assert waiting.check(head)["verdict"] == "blocked"


def test_an_ignored_graph_is_not_judged(waiting):
    assert waiting.check(RENAMED, policy="graphs: {refunds: {ignore: true}}")["verdict"] == "clear"


def test_old_threads_can_be_left_out_and_are_counted(project):
    project.start("abandoned", days_ago=100)
    project.start("done", "yes")
    assert project.check(RENAMED)["verdict"] == "blocked"
    report = project.check(RENAMED, policy="threads: {ignore_older_than: 90d}")
    assert (report["verdict"], report["deployments"][0]["too_old"]) == ("clear", 1)


def test_require_unreachable_blocks_until_the_inflow_has_stopped(project):
    policy = "require_unreachable: true"
    project.start("done", "yes")
    assert project.check(RENAMED, policy=policy)["verdict"] == "blocked"
    kept = 'builder.add_node("review", ask)\nbuilder.add_edge("review", "pay")\ngraph = '
    project.source = RENAMED.replace("graph = ", kept)
    assert project.check(RENAMED, policy=policy)["verdict"] == "clear"


@pytest.mark.parametrize(
    ("wish", "verdict"),
    [
        ("min_threads: 1", "clear"),
        ("min_threads: 2", "unknown"),
        ("canary: done", "clear"),
        ("canary: other", "unknown"),
    ],
)
def test_a_deployment_must_show_what_the_policy_expects(project, wish, verdict):
    project.start("done", "yes")
    report = project.check(RENAMED, policy=f"deployments: {{live: {{{wish}}}}}")
    assert report["verdict"] == verdict


def test_every_deployment_counts_unless_the_policy_names_some(project):
    project.start("done", "yes")
    project.start("in-europe", store="eu")
    env = {"LGCOMPAT_DEPLOYMENT_EU_URL": project.url("eu")}
    assert listed(project.check(RENAMED, env=env)) == {"in-europe": True}
    assert project.check(RENAMED, env=env, policy="deployments: [live]")["verdict"] == "clear"
    report = project.check(RENAMED, env=env, policy="deployments: [live, asia]")
    assert report["verdict"] == "unknown"
    assert "`asia`, which is not connected" in report["unknowns"][0]


def test_head_is_compared_with_the_ref_that_is_deployed(waiting):
    repo = Repo(waiting.path / "repo")
    repo.commit({"graph.py": REFUNDS, "langgraph.json": manifest(refunds="./graph.py:graph")})
    repo.git("tag", "production")
    policy = "deployments: {live: {deployed: production}}"
    repo.commit({"graph.py": RENAMED, ".github/lgcompat.yml": policy})
    repo.switch("--create", "topic")

    def threads(*args):
        given = "--deployment", waiting.url()  # with no name, it is the policy's only one
        return listed(lgcompat("check", *given, *args, "--format", "json", cwd=repo.path).json)

    repo.commit({"README.md": "Hello"})
    assert threads() == {}
    assert threads("--no-merge") == {"waiting": True}
    repo.commit({"graph.py": RENAMED.replace("    coupon:", "    note: str\n    coupon:")})
    assert threads() == {"waiting": True}


def test_breakpoints_that_callers_set_are_taken_into_account(project):
    project.source = REFUNDS.replace("interrupt(f\"Refund {state['order']}?\")", '"yes"')
    stopping = project.source.replace("compile()", "compile(interrupt_before=['pay'])")
    project.start("stopped", source=stopping, coupon=None)
    head = project.source.replace("    coupon: str\n", "")
    report = project.check(head, policy="graphs: {refunds: {interrupt_before: [pay]}}")
    assert [(f["rule"], f["threads"][0]["effect"]) for f in report["findings"] if f["threads"]] == [
        ("breakpoint-loop", "stuck")
    ]


@pytest.mark.parametrize(("days", "verdict"), [(1, "clear"), (-2, "blocked")])
def test_an_accepted_finding_holds_until_its_date(waiting, days, verdict):
    until = date.today() + timedelta(days=days)
    policy = f"accepted: [{{finding: '{FINDING}', reason: test data, until: {until}}}]"
    report = waiting.check(RENAMED, policy=policy)
    assert report["verdict"] == verdict
    assert (f"ended on {until}" in report["findings"][0]["waiting"]) == (days < 0)


def test_an_accepted_finding_hides_no_other(project):
    project.start("waiting", coupon="SPRING")
    swapped = REFUNDS.replace('START, "review"', 'START, "pay"')
    head = swapped.replace('"review", "pay"', '"pay", "review"').replace("    coupon: str\n", "")
    policy = (
        "accepted: [{finding: 'key-removed:refunds/coupon', reason: unused, until: 2999-01-01}]"
    )
    report = project.check(head, policy=policy)
    assert (report["verdict"], report["findings"][0]["rule"]) == ("blocked", "route-changed")


@pytest.mark.parametrize("accepted", [False, True])
def test_a_renamed_key_is_one_finding_to_accept(project, accepted):
    project.start("waiting")
    entry = "{finding: 'key-removed:refunds/order', reason: stale, until: 2999-01-01}"
    head = REFUNDS.replace("order", "sale")
    report = project.check(head, policy=f"accepted: [{entry}]" if accepted else "")
    listing = [finding["id"] for finding in report["findings"] if finding["threads"]]
    assert listing == ["key-removed:refunds/order"]
    assert report["verdict"] == ("clear" if accepted else "blocked")


def test_ids_can_be_hidden(waiting):
    result = waiting.run(RENAMED, "--format", "json", policy="threads: {show_ids: never}")
    assert listed(result.json) == {None: True}


def test_a_slip_in_an_entry_does_not_pass_a_change(waiting):
    policy = "graphs: {refunds: {entry: 'grpah.py:graph'}}"
    report = waiting.check(RENAMED, policy=policy, base={"langgraph.json": manifest()})
    assert report["verdict"] != "clear"


def test_accepting_a_renamed_key_hides_no_crash_on_its_namesake_in_a_subgraph(project):
    project.source = REFUNDS.replace("graph = builder.compile()", NESTING)
    project.start("waiting", note="urgent")
    head = project.source.replace("note", "order").replace("'A'", "{'id': 'A'}")
    head = head.replace('"paid", state["order"]', '"paid", state["order"]["id"]')
    policy = "accepted: [{finding: 'key-removed:refunds/note', reason: unused, until: 2999-01-01}]"
    report = project.check(head, policy=policy)
    blocking = [finding["id"] for finding in report["findings"] if finding["level"] == "error"]
    assert "key-missing:refunds/refund/order" in blocking
