"""What a check says about marks, on real repositories and real threads."""

import pytest

from tests.lifecycle.project import (
    ALIASED,
    FIRST,
    MANIFEST,
    MARK,
    RENAMED,
    Project,
    adding,
    ago,
    finding,
    levels,
    marking,
)
from tests.support.cli import lgcompat
from tests.support.git import write

STRICT = "rules: {removed-early: error}"
EARLY = "removed-early:refunds/review"
NO_STORE = {"LGCOMPAT_DEPLOYMENT_PROD_URL": "sqlite:///absent.db"}
OLD_COUPON = marking(FIRST, "coupon:", "deprecated use=voucher")
# Can harm a thread, so the deployment is asked, but harms none of those here.
BREAKING = ALIASED.replace("    coupon: str\n", "")


def line(source, found):
    return source.splitlines()[found["line"] - 1].strip()


def test_a_new_mark_is_listed_without_a_question_to_the_deployment(project):
    report = project.merge(FIRST).check(ALIASED, env=NO_STORE)
    assert (report["verdict"], report["deployments"]) == ("clear", [])
    assert levels(report) == {
        "one-way:refunds/approve": "warning",
        "removal-announced:refunds/review": "notice",
    }
    [_, found] = report["findings"]
    assert found["message"] == "The node `review` is deprecated, in favour of `approve`."
    assert line(ALIASED, found).endswith(MARK)


def test_a_mark_on_something_still_in_use_says_so(project):
    marked = marking(FIRST, 'builder.add_node("pay"', "deprecated")
    assert "`review` routes to it" in project.merge(FIRST).check(marked)["findings"][0]["fix"]


def test_a_pending_mark_is_repeated_only_where_its_code_changes(project):
    pending = marking(FIRST, 'builder.add_node("pay"', "pending")
    project.merge(pending, 30)
    unrelated = pending.replace("    order: str\n", "    order: str\n    note: str\n")
    assert project.check(unrelated)["findings"] == []
    related = pending.replace("    return {}", '    return {"coupon": ""}')
    assert "pending removal" in finding(project.check(related), "removal-announced")["message"]


ROUTER = (
    "def route(state):",
    '    if state["order"]:',
    '        return "review"',
    "    return END",
)
JUMP = ("def appeal(state):", '    """Back."""', '    return Command(goto="review")')


@pytest.mark.parametrize(
    ("lines", "user", "at"),
    [
        (['builder.add_edge("pay", "review")'], "pay", 0),
        (['builder.add_edge(["pay"], "review")'], "pay", 0),
        ([*ROUTER, 'builder.add_conditional_edges("pay", route)'], "pay", 2),
        ([*JUMP, "builder.add_node(appeal)"], "appeal", 2),
    ],
    ids=["edge", "join", "router", "command"],
)
def test_a_new_route_warns_at_its_line(project, lines, user, at):
    source = adding(ALIASED, *lines)
    found = finding(project.merge(ALIASED).check(source), "deprecated-use")
    assert (found["id"], found["level"]) == (f"deprecated-use:refunds/review/{user}", "warning")
    assert line(source, found) == lines[at].strip()
    assert found["fix"] == "Use `approve` instead."


@pytest.mark.parametrize("use", ['return {"coupon": "x"}', 'print(state.get("coupon"))'])
def test_a_new_use_of_a_key_warns_at_its_line(project, use):
    source = OLD_COUPON.replace("return {}", use)
    found = finding(project.merge(OLD_COUPON).check(source), "deprecated-use")
    assert line(source, found) == use


def test_an_old_use_is_not_new_when_its_node_is_renamed(project):
    source = OLD_COUPON.replace("return {}", 'return {"coupon": "x"}')
    report = project.merge(source).check(source.replace('"pay"', '"settle"'))
    assert "deprecated-use" not in {found["rule"] for found in report["findings"]}


def test_the_fallback_that_comes_with_a_deprecation_is_no_misuse(project):
    source = OLD_COUPON.replace("return {}", 'return {"decision": state.get("coupon")}')
    assert set(levels(project.merge(FIRST).check(source))) == {"removal-announced:refunds/coupon"}


@pytest.mark.parametrize(
    ("policy", "level", "verdict"),
    [
        ("rules: {deprecated-use: error}", "error", "blocked"),
        ("{rules: {deprecated-use: error}, mode: warn}", "error", "clear"),
        ("rules: {deprecated-use: off}", None, "clear"),
        ("deprecation: {ignore_paths: ['**/graph.py']}", None, "clear"),
        ("deprecation: {ignore_paths: [legacy]}", "warning", "clear"),
    ],
)
def test_the_policy_weighs_and_filters(project, policy, level, verdict):
    project.merge(ALIASED, policy=policy)
    report = project.check(adding(ALIASED, *JUMP, "builder.add_node(appeal)"))
    assert levels(report).get("deprecated-use:refunds/review/appeal") == level
    assert report["verdict"] == verdict


@pytest.fixture
def drained(project):
    project.start(FIRST, "old")
    project.answer(ALIASED, "old")
    project.start(ALIASED, "new")
    return project.merge(FIRST, 60)


@pytest.mark.parametrize(
    ("days", "policy", "level", "verdict"),
    [
        (13, None, "warning", "clear"),
        (13, STRICT, "error", "blocked"),
        (15, STRICT, None, "clear"),
        (3, "deprecation: {min_age: 2d}", None, "clear"),
    ],
)
def test_a_removal_waits_for_the_minimum_age(drained, days, policy, level, verdict):
    report = drained.merge(ALIASED, days, policy).check(RENAMED)
    assert (levels(report).get(EARLY), report["verdict"]) == (level, verdict)


def test_an_early_removal_can_be_accepted(drained):
    accepted = f"accepted: [{{finding: '{EARLY}', reason: unused, until: {ago(-2).date()}}}]"
    report = drained.merge(ALIASED, 1, f"{STRICT}\n{accepted}").check(RENAMED)
    assert (levels(report)[EARLY], report["verdict"]) == ("warning", "clear")


def test_age_counts_from_the_merge_whatever_the_mark_or_its_commit_says(drained):
    repo = drained.repo
    repo.switch("--create", "feature")
    drained.merge(ALIASED.replace(MARK, f"{MARK} since=2020-01-01"), 40)
    repo.switch("main")
    repo.git("merge", "--quiet", "--no-ff", "--no-commit", "feature")
    repo.commit(when=ago(2))
    assert levels(drained.check(RENAMED))[EARLY] == "warning"


def test_a_moved_mark_keeps_its_age(drained):
    moved = {"graph.py": None, "flow.py": ALIASED.replace(MARK, " #lgcompat:deprecated")}
    manifest = {"langgraph.json": MANIFEST.replace("graph.py", "flow.py")}
    drained.merge(ALIASED, 30).repo.commit(moved | manifest, when=ago(1))
    drained.repo.write({"flow.py": RENAMED})
    assert set(levels(drained.check(""))) == {"node-removed:refunds/review"}


def test_time_as_pending_does_not_count(drained):
    report = drained.merge(ALIASED.replace("deprecated", "pending"), 30).check(RENAMED)
    assert "only pending" in finding(report, "removed-early")["message"]


def test_a_past_that_cannot_be_read_is_not_called_recent(drained):
    report = drained.merge("def (", 20).merge(ALIASED, 1).check(RENAMED)
    assert "cannot be analysed as it stood" in finding(report, "removed-early")["message"]


def test_a_shallow_clone_cannot_vouch_for_an_age(drained, tmp_path):
    drained.merge(ALIASED, 30, STRICT).repo.commit()
    drained.repo.clone(tmp_path / "shallow/project", "--depth=1")
    env = {"LGCOMPAT_DEPLOYMENT_PROD_URL": drained.url}
    found = finding(Project(tmp_path / "shallow").check(RENAMED, env=env), "removed-early")
    assert found["level"] == "error"
    assert "git fetch --unshallow" in found["message"]


@pytest.mark.parametrize(("days", "level"), [(20, None), (2, "warning")])
def test_without_history_the_date_in_the_mark_counts(drained, tmp_path, days, level):
    base = ALIASED.replace(MARK, f"{MARK} since={ago(days).date()}")
    for name, source in ("base", base), ("head", RENAMED):
        write(tmp_path / name, {"graph.py": source, "langgraph.json": MANIFEST})
    flags = "--base", tmp_path / "base", "--head", tmp_path / "head", "--deployment", drained.url
    assert levels(lgcompat("check", *flags, "--format", "json").json).get(EARLY) == level


@pytest.mark.parametrize("mark", ["beta", "pending", "deprecated"])
@pytest.mark.parametrize("name", ["review", "_review"])
def test_no_tier_or_name_exempts_a_thread(project, mark, name):
    source = marking(FIRST, 'builder.add_node("review"', mark).replace('"review"', f'"{name}"')
    project.start(source, "waiting")
    report = project.merge(source, 90).check(RENAMED)
    assert report["verdict"] == "blocked"
    assert levels(report)[f"node-removed:refunds/{name}"] == "error"


def test_an_internal_name_gets_no_notices(drained):
    internal = ALIASED.replace('"review"', '"_review"')
    routed = adding(internal, 'builder.add_edge("pay", "_review")')
    drained.merge(internal)
    rules = {f["rule"] for head in (routed, RENAMED) for f in drained.check(head)["findings"]}
    assert rules <= {"node-removed", "route-changed"}


@pytest.mark.parametrize("marked", ['builder.add_node("pay"', "graph ="])
def test_beta_goes_without_notice_but_not_unchecked(drained, marked):
    renamed = RENAMED.replace('"pay"', '"settle"')
    assert levels(drained.merge(RENAMED).check(renamed))
    drained.merge(marking(RENAMED, marked, "beta"))
    assert levels(drained.check(renamed)).keys() <= {"one-way:refunds/settle"}
    assert drained.check(renamed, env=NO_STORE)["verdict"] == "unknown"


def test_a_check_that_asks_anyway_says_what_can_go(project):
    project.start(FIRST, "old")
    project.merge(ALIASED, 30)
    assert "can-go:refunds/review" not in levels(project.check(BREAKING))
    project.answer(ALIASED, "old")
    assert levels(project.check(BREAKING))["can-go:refunds/review"] == "notice"
    assert "can-go:refunds/review" not in levels(project.check(BREAKING, "--thread", "old"))
    harmless = project.check(f"{ALIASED}# A comment\n")
    assert (harmless["findings"], harmless["deployments"]) == ([], [])


def test_a_spot_check_judges_only_the_chosen_threads(project):
    project.start(FIRST, "waiting", "done")
    project.answer(FIRST, "done")
    project.merge(FIRST)
    verdicts = [
        project.check(RENAMED, "--thread", id)["verdict"] for id in ("waiting", "done", "x")
    ]
    assert verdicts == ["blocked", "clear", "unknown"]
