import pytest

from tests.app.world import POLICY, RENAME
from tests.support.github.deploys import Deploy


def test_a_deploy_and_its_rollback_are_each_judged_against_what_is_live(world):
    repo, threads = world.team()
    old = repo.tip("main")
    repo.record_deployment("production", old)
    new = repo.commit(RENAME)
    waiting = threads.pause("review")

    deploy = repo.deploy("production", ref=new)
    assert deploy.wait_for_review() == "rejected"
    assert "`review`" in deploy.comment
    assert [run.name for run in repo.check_runs(new)] == ["lgcompat (deploy to production)"]

    threads.answer(waiting)
    assert repo.deploy("production", ref=new).wait_for_review() == "approved"

    threads.pause("approve")
    rollback = repo.deploy("production", ref=old)
    assert rollback.wait_for_review() == "rejected"
    assert "`approve`" in rollback.comment


def marked_inactive_late(repo, old, new):
    first = repo.record_deployment("production", old)
    repo.record_deployment("production", new)
    first.retire_others()


def only_the_older_one_looks_active(repo, old, new):
    repo.record_deployment("production", old)
    live = Deploy(repo, "production", new)
    live.set_status("success")
    live.set_status("inactive")


def approved_out_of_order(repo, old, new):
    waited = Deploy(repo, "production", new)
    repo.record_deployment("production", old)
    waited.set_status("success")


def followed_by_a_failure_marked_inactive(repo, old, new):
    repo.record_deployment("production", new).set_status("inactive")
    failed = Deploy(repo, "production", old)
    failed.set_status("failure")
    failed.set_status("inactive")


@pytest.mark.parametrize(
    "history",
    [
        marked_inactive_late,
        only_the_older_one_looks_active,
        approved_out_of_order,
        followed_by_a_failure_marked_inactive,
    ],
)
def test_what_succeeded_last_is_live_whatever_its_status_is_now(world, history):
    repo, threads = world.team()
    old, new = repo.tip("main"), repo.commit(RENAME)
    history(repo, old, new)
    threads.pause("approve")
    rollback = repo.deploy("production", ref=old)
    assert rollback.wait_for_review() == "rejected"
    assert "`approve`" in rollback.comment
    assert repo.deploy("production", ref=new).wait_for_review() == "approved"


def test_every_check_run_links_to_a_page_that_shows_it(world):
    repo, _ = world.team()
    repo.deploy("production").wait_for_review()
    [posted_at_once] = repo.check_runs(repo.tip("main"))
    assert posted_at_once.details_url == f"{repo.html_url}/commit/{repo.tip('main')}/checks"
    run = repo.open_pull(RENAME).wait_for_check()
    assert run.details_url == f"{repo.html_url}/runs/{run.id}"


def test_a_deploy_cannot_bring_its_own_policy(world):
    repo, threads = world.team()
    repo.record_deployment("production", repo.tip("main"))
    threads.pause()
    repo.create_branch("hotfix")
    repo.commit(RENAME | {POLICY: "mode: warn\n"}, branch="hotfix")
    assert repo.deploy("production", ref="hotfix").wait_for_review() == "rejected"


def test_with_no_recorded_deploy_the_policy_must_say_what_is_live(world):
    repo, threads = world.team()
    waiting = threads.pause()
    repo.tag("v1", repo.tip("main"))
    repo.commit(RENAME)
    deploy = repo.deploy("production", ref="main")
    assert deploy.wait_for_review() == "rejected"
    assert "no successful deployment" in deploy.comment

    repo.commit({POLICY: f"deployments: {{{threads.path.stem}: {{deployed: v1}}}}\n"})
    deploy = repo.deploy("production", ref="main")
    assert deploy.wait_for_review() == "rejected"
    assert "`review`" in deploy.comment
    threads.answer(waiting)
    assert repo.deploy("production", ref="main").wait_for_review() == "approved"


def test_an_environment_named_like_a_deployment_asks_only_that_one(world):
    repo, threads = world.team()
    name = threads.path.stem
    repo.commit({POLICY: f"deployments: [{name}, elsewhere]\n"})
    for environment in (name.title(), "other"):
        repo.record_deployment(environment, repo.tip("main"))
    repo.commit(RENAME)
    assert repo.deploy(name.title(), ref="main").wait_for_review() == "approved"
    assert repo.deploy("other", ref="main").wait_for_review() == "rejected"


def test_a_deploy_is_reviewed_though_its_report_is_refused_and_a_reply_is_lost(world):
    repo, _ = world.team()
    repo.record_deployment("production", repo.tip("main"))
    world.settle()
    world.github.fail("POST", r"/check-runs$", 403)
    world.github.fail("POST", r"/deployment_protection_rule$", 502, applied=True)
    assert repo.deploy("production").wait_for_review() == "approved"
    world.settle()
    assert world.replicas[0].metric("lgcompat_jobs_total", kind="deploy", outcome="retried") == 1


def test_in_warn_mode_a_deploy_that_cannot_be_judged_goes_through(world):
    repo, _ = world.team({POLICY: "mode: warn\n"})
    assert repo.deploy("production").wait_for_review() == "approved"
