"""Giving up on old threads, for one finding or one node."""

import pytest

from tests.gate.conftest import RENAMED, listed
from tests.support.cli import lgcompat

FINDING = "finding: node-removed:refunds/review"


def giving_up(which):
    return f"give_up:\n  - {which}\n    older_than: 90d\n    reason: The offers have expired.\n"


@pytest.mark.parametrize("which", [FINDING, "node: refunds/review"])
def test_old_threads_are_given_up_and_counted_while_young_ones_block(project, which):
    project.start("abandoned", days_ago=100)
    report = project.check(RENAMED, policy=giving_up(which))
    assert (report["verdict"], report["deployments"][0]["given_up"]) == ("clear", 1)
    assert any("The offers have expired." in note for note in report["notes"])
    project.start("recent", days_ago=80)
    report = project.check(RENAMED, policy=giving_up(which))
    assert (report["verdict"], listed(report)) == ("blocked", {"abandoned": False, "recent": True})


@pytest.mark.parametrize("which", ["finding: key-removed:refunds/coupon", "node: refunds/pay"])
def test_another_harm_to_an_old_thread_still_blocks(project, which):
    project.start("abandoned", days_ago=100)
    report = project.check(RENAMED, policy=giving_up(which))
    assert (report["verdict"], report["deployments"][0]["given_up"]) == ("blocked", 0)


def test_an_entry_names_a_finding_or_a_node(project):
    project.start("waiting")
    report = project.check({".github/lgcompat.yml": giving_up(f"{FINDING}\n    node: refunds/pay")})
    assert "either `finding` or `node`" in report["findings"][0]["message"]


def test_threads_can_be_listed_by_age(project):
    project.start("abandoned", days_ago=100)
    project.start("recent", days_ago=80)
    project.check(RENAMED)
    asked = "threads", project.path / "base", "--deployment", project.url(), "--format", "json"
    listing = lgcompat(*asked, "--older-than", "90d").json
    assert [thread["id"] for thread in listing["threads"]] == ["abandoned"]
    assert "a number and a unit" in lgcompat(*asked, "--older-than", "90").err
