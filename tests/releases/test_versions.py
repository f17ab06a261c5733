"""Bumps that cross no known boundary: ordinary ones, unlocked ones and those past the table."""

import json

import pytest

from lgcompat_rules.model.runtime import Runtime
from lgcompat_rules.upgrades.tested import TESTED
from lgcompat_rules.upgrades.versions import Installed
from tests.releases.checking import check, held, leave

NEWEST = {package: newest for package, (_, newest) in TESTED.items()}
CURRENT = {"requirements.txt": NEWEST}


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('threads')}/threads.db"
    leave(url, "chatting", "two-open", "asked", "to-be-approved")
    return url


def bump(tmp_path, url, package, version, graphs=("chat",), **files):
    after = {"requirements.txt": NEWEST | {package: version}}
    return check(tmp_path, url, CURRENT | files, after, graphs).json


def test_a_bump_inside_the_table_asks_no_deployment(tmp_path):
    before = {"requirements.txt": NEWEST | {"langgraph": "1.2.25", "langchain": "1.7.0"}}
    report = check(tmp_path, None, before, CURRENT, ("chat", "orders", "agent")).json
    assert (report["verdict"], report["findings"]) == ("clear", [])


def test_a_team_can_set_its_level(tmp_path, threads):
    policy = {".github/lgcompat.yml": "version: 1\nrules:\n  release-untested: warning\n"}
    report = bump(tmp_path, threads, "langgraph", "99.0.0", **policy)
    assert (report["verdict"], report["findings"][0]["level"]) == ("clear", "warning")


@pytest.mark.parametrize(
    ("package", "verdict"),
    [("sqlite", "unknown"), ("postgres", "clear")],
)
def test_a_saver_past_the_table_concerns_only_its_own_database(tmp_path, threads, package, verdict):
    report = bump(tmp_path, threads, f"langgraph-checkpoint-{package}", "99.0.0")
    assert report["verdict"] == verdict
    assert all("--rehearse" not in finding["fix"] for finding in report["findings"])


def test_a_saver_that_cannot_be_read_is_never_clear(tmp_path, threads):
    before, after = (
        {"requirements.txt": {"langgraph-checkpoint-redis": v}} for v in ("0.5.1", "0.5.2")
    )
    report = check(tmp_path, threads, before, after).json
    assert report["verdict"] == "unknown"
    assert "cannot read what that saver stores" in report["unknowns"][0]


def test_code_from_a_repository_is_no_known_release(tmp_path, threads):
    after = {"requirements.txt": "langgraph @ git+https://example.com/langgraph@main\n"}
    report = check(tmp_path, threads, {"requirements.txt": {"langgraph": "1.3.6"}}, after).json
    assert held(report) == {"chatting": {"release-untested/langgraph"}}


LOCKS = {
    "uv.lock": '[[package]]\nname = "langgraph"\nversion = "{}"\n',
    "Pipfile.lock": json.dumps({"default": {"langgraph": {"version": "=={}"}}}),
    "pyproject.toml": '[project]\ndependencies = ["LangGraph=={}"]\n',
}


@pytest.mark.parametrize("name", LOCKS)
def test_a_boundary_is_seen_in_any_file_of_versions(tmp_path, threads, name):
    before, after = ({name: LOCKS[name].replace("{}", version)} for version in ("0.6.7", "0.6.8"))
    report = check(tmp_path, threads, before, after, ("orders",)).json
    assert held(report) == {"two-open": {"release-changed/bare-resume"}}


@pytest.mark.parametrize(
    ("pin", "live", "fresh"),
    [
        ("0.6.8", True, True),
        ("0.6.8.post1", True, True),
        ("0.6.7", False, False),
        (">=0.6", None, True),
        (">=1.0,<2", True, True),
        ("~=0.5.0", False, False),
        ("==0.6.*", None, True),
        ("<0.6.8", False, False),
        ("0.6.7 or 0.6.8", None, None),
        ("", None, True),
    ],
)
def test_a_range_is_live_at_any_release_and_installed_at_its_newest(pin, live, fresh):
    sides = (Installed(Runtime({"langgraph": pin}), fresh) for fresh in (False, True))
    assert [side.meets("langgraph>=0.6.8") for side in sides] == [live, fresh]


def test_an_unnamed_checkpoint_library_follows_langgraph():
    old, new = (Installed(Runtime({"langgraph": v}), fresh=True) for v in ("0.6.11", "1.3.6"))
    assert [side.meets("langgraph-checkpoint>=3") for side in (old, new)] == [False, True]
