"""Nothing lost, nothing hanging: when GitHub misbehaves, and when the App itself is stopped."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from lgcompat.app.judging import MAX_DEATHS
from lgcompat.reader import processes
from lgcompat.reader.request import Request
from lgcompat.reader.worker import read
from lgcompat.sources.memory import in_memory
from tests.app.world import MANIFEST, POLICY, RENAME, World, graph, prose, shown

ROOT = Path(__file__).parents[2]


@pytest.fixture
def fresh(tmp_path):
    """A world whose replica the test starts itself."""
    with World(tmp_path, teams=1, LGCOMPAT_DRAIN_SECONDS="1") as world:
        yield world


def test_reordered_and_repeated_deliveries_give_one_run_on_the_latest_commit(world):
    repo, threads = world.team()
    threads.pause()
    with world.app.deliveries_held(reverse=True) as held:
        pull = repo.open_pull(prose())
        pull.push(RENAME)
    world.settle()
    for delivery in held:
        world.app.redeliver(delivery)
    world.settle()
    assert [(run.head_sha, run.conclusion) for run in repo.check_writes] == [
        (pull.head_sha, None),
        (pull.head_sha, "failure"),
    ]


def test_a_head_that_the_api_shows_later_than_its_event_is_checked(world):
    repo, _ = world.team()
    pull = repo.open_pull(prose())
    world.settle()
    before = pull.head_sha
    with world.app.deliveries_lost():
        after = pull.push(prose())
    pushed = world.last_delivery("pull_request", "synchronize")
    pull.head_sha = before
    with world.github.stalled("GET", r"/git/ref/") as stall:
        world.app.redeliver(pushed)
        stall.wait_until_hit()
        pull.head_sha = after
    pull.wait_for_check("success")


def test_a_queue_entry_that_the_api_shows_later_than_its_event_is_checked(world):
    repo, _ = world.team()
    pull = repo.open_pull(prose())
    world.settle()
    with world.app.deliveries_held():
        entry = pull.enqueue()
        del repo.git.refs[entry.head_ref]
        world.github.requests.clear()
    world.github.wait_until(lambda: any("matching-refs" in r.path for r in world.github.requests))
    repo.git.refs[entry.head_ref] = entry.head_sha
    entry.wait_for_check("success")


@pytest.mark.parametrize("method", ["POST", "PATCH"])
def test_a_write_whose_reply_is_lost_is_not_made_twice(world, method):
    repo, threads = world.team()
    threads.pause()
    world.github.fail(method, r"/check-runs(/\d+)?$", 502, applied=True)
    pull = repo.open_pull(RENAME)
    world.settle()
    [run] = repo.check_runs(pull.head_sha)
    assert (run.conclusion, len(run.annotations)) == ("failure", 1)


def test_a_report_that_github_refuses_still_concludes(world):
    repo, threads = world.team()
    threads.pause()
    world.github.fail("PATCH", r"/check-runs/\d+$", 422)
    assert repo.open_pull(RENAME).wait_for_check().conclusion == "failure"


def test_a_failed_download_is_tried_again_and_not_taken_for_the_code(world):
    repo, _ = world.team()
    world.settle()
    world.github.fail("GET", r"/git/blobs/", 500, times=5)
    assert repo.open_pull(graph("verify")).wait_for_check().conclusion == "success"


def test_when_github_keeps_failing_the_check_is_unknown(world):
    repo, threads = world.team()
    world.settle()
    world.github.fail("GET", rf"/{threads.path.stem}/compare/", 404, times=4)
    run = repo.open_pull(prose()).wait_for_check()
    assert run.conclusion == "action_required"
    assert "status 404" in shown(run)


def test_a_failure_of_the_apps_database_is_tried_again_and_blocks_nobody(world):
    repo, _ = world.team()
    world.settle()
    [replica] = world.replicas
    before = replica.metric("lgcompat_jobs_total", outcome="retried")
    world.sql("ALTER TABLE lgcompat_acceptances RENAME TO away")
    try:
        pull = repo.open_pull(prose())
        world.github.wait_until(
            lambda: replica.metric("lgcompat_jobs_total", outcome="retried") > before
        )
    finally:
        world.sql("ALTER TABLE away RENAME TO lgcompat_acceptances")
    assert pull.wait_for_check().conclusion == "success"


def test_a_job_that_was_claimed_and_never_started_frees_its_lane(world):
    repo, _ = world.team()
    pull = repo.open_pull(prose())
    world.settle()
    with world.app.deliveries_lost():
        pull.push(prose())
    world.sql(
        "UPDATE workflow_status SET status = 'PENDING', started_at_epoch_ms = 1 "
        "WHERE workflow_uuid LIKE ?",
        f"pull/%/{repo.id}/%",
    )
    pull.wait_for_check("success")


def test_a_check_past_its_deadline_is_unknown_and_blocks_unless_the_mode_is_warn(fresh):
    fresh.environ["LGCOMPAT_JOB_SECONDS"] = "1"
    fresh.replica().start()
    repo, _ = fresh.team()
    with fresh.github.stalled("GET", r"/compare/"):
        run = repo.open_pull(prose()).wait_for_check()
    assert run.conclusion == "action_required"
    assert "LGCOMPAT_JOB_SECONDS" in shown(run)

    lenient = fresh.repository("acme/first-week", {POLICY: "mode: warn\n"})
    with fresh.github.stalled("GET", r"first-week/compare/", times=10):
        run = lenient.open_pull(prose()).wait_for_check()
    assert run.conclusion == "success"
    assert "LGCOMPAT_JOB_SECONDS" in shown(run)


def test_the_procfile_serves_and_sigterm_hands_back_the_work_in_hand(fresh):
    kind, command = (ROOT / "Procfile").read_text().strip().split(": ", 1)
    assert kind == "web"
    fresh.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    replica = fresh.replica(command=["sh", "-c", command]).start()
    assert replica.get("/healthz").status_code == 200
    repo, _ = fresh.team()
    fresh.settle()

    with fresh.github.stalled("GET", r"/compare/") as stall:
        pull = repo.open_pull(prose())
        stall.wait_until_hit()
        assert replica.stop() == 0
    assert pull.check().status == "in_progress"
    assert len(fresh.unfinished_jobs()) == 1
    missed = repo.open_pull(prose())
    fresh.github.wait_for_deliveries()

    replica.start()
    assert pull.wait_for_check().conclusion == missed.wait_for_check().conclusion == "success"
    assert len(repo.check_runs(pull.head_sha)) == 1
    assert [line for line in replica.log_lines if line["level"] == "error"] == []


def test_sigterm_hands_a_job_on_without_an_error_and_restarts_never_fail_its_check(fresh):
    # The shortest lease, so that renewals fall within the stop.
    fresh.environ |= {"LGCOMPAT_LEASE_SECONDS": "1", "LGCOMPAT_DRAIN_SECONDS": "0"}
    repo, _ = fresh.team()
    replica = fresh.replica().start()
    fresh.settle()
    pull = None
    for _ in range(MAX_DEATHS):
        with fresh.github.stalled("GET", r"/compare/") as stall:
            if pull:
                replica.start()
            else:
                pull = repo.open_pull(prose())
            stall.wait_until_hit()
            assert replica.stop() == 0
        assert [line for line in replica.log_lines if line["level"] != "info"] == []
        assert fresh.sql("SELECT 1 FROM workflow_status WHERE status = 'PENDING'") == []
    replica.start()
    assert pull.wait_for_check().conclusion == "success"


async def test_a_read_outlives_the_sigterm_that_heroku_and_systemd_send_to_every_process():
    await read(in_memory({"langgraph.json": MANIFEST, **graph()}), Request())
    revision = in_memory({"langgraph.json": MANIFEST, **graph("signalled")})
    worker = processes.take()
    processes.rest(worker)

    async def signalled(paths):
        worker.process.terminate()
        return await revision.read(paths)

    reading = await read(replace(revision, read=signalled), Request())
    assert worker.process.poll() is None
    assert "signalled" in reading.graphs["refunds"].shape.nodes


def test_a_job_that_keeps_dying_concludes_as_unknown(fresh):
    repo, _ = fresh.team()
    replica = fresh.replica().start()
    fresh.settle()
    with fresh.github.stalled("GET", r"/compare/") as stall:
        pull = repo.open_pull(prose())
        stall.wait_until_hit()
        replica.kill()
    # Two more deaths, without the wait for two more starts.
    fresh.sql(
        "UPDATE workflow_status SET recovery_attempts = recovery_attempts + 2 "
        "WHERE status = 'PENDING'"
    )
    replica.start()
    fresh.settle()
    assert pull.check().conclusion == "action_required"
    assert "stopped 3 times" in shown(pull.check())


def test_it_refuses_to_start_without_a_webhook_secret(fresh):
    fresh.environ["LGCOMPAT_WEBHOOK_SECRET"] = ""
    replica = fresh.replica().start(wait=False)
    assert replica.process.wait(60) == 2
    assert "LGCOMPAT_WEBHOOK_SECRET is not set" in replica.log
