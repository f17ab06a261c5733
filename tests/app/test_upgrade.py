"""A database that release 0.1.0 wrote keeps its acceptances and its queued jobs."""

import sqlite3
from contextlib import closing
from pathlib import Path
from string import Template
from types import SimpleNamespace

import pytest

from tests.app.world import FINDING, POLICY, RENAME, World, shown

DUMP = Template(Path(__file__).with_name("database-0.1.0.sql").read_text())
# The dates in the dump are fixed, so an acceptance has to outlast them.
LASTING = {POLICY: "accept: {expires_after: 5200w}\n"}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """GitHub as it was when 0.1.0 stopped, and today's App on that release's database."""
    with World(tmp_path_factory.mktemp("upgrade"), teams=1) as world:
        # GitHub has no delivery to repeat, so only the database knows of the commands.
        with world.app.deliveries_lost(logged=False):
            repo, threads = world.team(LASTING)
            repo.record_deployment("production", repo.tip("main"))
            accepted, asked, unchecked = (repo.open_pull(RENAME) for _ in range(3))
            answered = accepted.comment(f"/lgcompat accept {FINDING} accepted before the upgrade")
            waiting = asked.comment(f"/lgcompat accept {FINDING} queued during the upgrade")
            deploy = repo.deploy("production", ref=unchecked.head_sha)
        [installation] = world.app.installations
        script = DUMP.substitute(
            installation=installation.id,
            repository=repo.id,
            main=repo.tip("main"),
            accepted_head=accepted.head_sha,
            asked_head=asked.head_sha,
            unchecked_head=unchecked.head_sha,
            answered_comment=answered.id,
            waiting_comment=waiting.id,
            run=deploy.run_id,
            thread=threads.pause(),
        )
        replica = world.replica()
        with closing(sqlite3.connect(replica.directory / "lgcompat.sqlite")) as connection:
            connection.executescript(script)
        assert len(world.unfinished_jobs()) == 3
        replica.start()
        world.settle()
        yield SimpleNamespace(
            world=world,
            accepted=accepted,
            asked=asked,
            unchecked=unchecked,
            waiting=waiting,
            deploy=deploy,
        )


def test_an_acceptance_still_applies_and_can_be_revoked(upgraded):
    world, pull = upgraded.world, upgraded.accepted
    world.ask(pull, "/lgcompat recheck")
    assert pull.can_merge
    assert "accepted before the upgrade" in shown(pull.check())

    world.ask(pull, f"/lgcompat revoke {FINDING}")
    assert not pull.can_merge


def test_a_queued_command_is_carried_out(upgraded):
    assert upgraded.waiting.reactions == ["+1"]
    assert "queued during the upgrade" in shown(upgraded.asked.wait_for_check("success"))


def test_a_queued_deploy_is_reviewed(upgraded):
    assert upgraded.deploy.wait_for_review() == "rejected"


def test_a_job_that_was_running_is_taken_over(upgraded):
    assert upgraded.unchecked.wait_for_check().conclusion == "failure"
    # A sweep would check that pull request too, so look at the jobs themselves.
    assert not upgraded.world.sql("SELECT 1 FROM workflow_status WHERE status = 'ERROR'")
    [replica] = upgraded.world.replicas
    assert "took over 1 jobs" in replica.log
