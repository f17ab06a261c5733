"""Seeing no harmed thread counts only if the right threads were in sight."""

import pytest

from tests.gate.conftest import REFUNDS, RENAMED

THEIRS = REFUNDS.replace('"review"', '"inspect"').replace('"pay"', '"restock"')
AGENT = """\
from langchain.agents import create_agent
from langchain_core.tools import tool

@tool
def refund(order: str):
    "Refunds an order."

graph = create_agent("openai:gpt-5", [refund])
"""


@pytest.mark.parametrize("answers", [(), ("yes",)], ids=["waiting", "finished"])
@pytest.mark.parametrize("source", [THEIRS, THEIRS.replace("restock", "pay")], ids=["none", "one"])
def test_another_applications_threads_do_not_meet_min_threads(project, source, answers):
    project.start("theirs", *answers, source=source)
    report = project.check(RENAMED)
    assert report["verdict"] == "unknown"
    assert "0 could be this project's" in report["unknowns"][0]
    assert project.check(RENAMED, policy="deployments: {live: {min_threads: 0}}")["deployments"]

    project.start("ours", "yes")
    assert project.check(RENAMED)["verdict"] == "clear"
    policy = "deployments: {live: {min_threads: 2}}"
    assert project.check(RENAMED, policy=policy)["verdict"] == "unknown"


def test_the_verdict_line_counts_the_threads_that_were_too_old(project):
    project.start("abandoned", days_ago=100)
    title = project.check(RENAMED, policy="threads: {ignore_older_than: 90d}")["title"]
    assert title.startswith("Clear") and title.endswith("leaving out 1 thread as too old")


@pytest.mark.parametrize("by_hand", [True, False])
def test_the_verdict_line_counts_the_deployments_that_were_not_asked(project, by_hand):
    project.start("done", "yes")
    assert "leaving out" not in project.check(RENAMED)["title"]
    if by_hand:
        given = "--deployment", f"live={project.url()}"
        report = project.check(RENAMED, *given, policy="deployments: [live, eu]")
    else:
        env = {"LGCOMPAT_DEPLOYMENT_EU_URL": project.url("eu")}
        report = project.check(RENAMED, env=env, policy="deployments: [live]")
    assert report["title"].endswith("leaving out 1 other deployment")
    assert (report["verdict"], report["deployments_not_asked"]) == ("clear", ["eu"])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "shift_jis", "utf-16"])
def test_a_library_bump_is_seen_however_the_requirements_are_saved(project, encoding):
    def pinned(langchain, rich):
        text = f"# § 2\r\nlangchain=={langchain}\r\nrich=={rich}\r\n"
        return {"requirements.txt": text.encode(encoding)}

    project.source = AGENT
    assert project.check(pinned("9.0.0", 13), base=pinned("1.2.13", 13))["verdict"] == "unknown"
    assert project.check(pinned("1.2.13", 14), base=pinned("1.2.13", 13))["verdict"] == "clear"


@pytest.mark.parametrize(
    ("path", "content"),
    [("pyproject.toml", "[project\n"), ("Pipfile.lock", "{"), ("uv.lock", "<<<<<<< HEAD\n")],
)
def test_a_file_of_versions_that_cannot_be_read_is_a_doubt_that_names_it(project, path, content):
    report = project.check({path: f"{content}\n"}, base={path: content})
    assert report["verdict"] == "unknown"
    assert f"`{path}` is malformed" in report["unknowns"][0]
    report = project.check(f"{REFUNDS}# tidied\n", base={path: content})
    assert report["verdict"] == "clear"
    assert f"`{path}` is malformed" in report["notes"][0]
