"""What happens with no event and no comment from anyone."""

import pytest

from tests.app.world import RENAME, World, prose


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with World(tmp_path_factory.mktemp("timer"), teams=5, LGCOMPAT_RECHECK_SECONDS="2") as world:
        world.replica().start()
        yield world


def rechecks(world, count):
    def done():
        return world.replicas[0].metric("lgcompat_jobs_total", kind="pull")

    goal = done() + count
    world.github.wait_until(lambda: done() >= goal)


def test_red_turns_green_as_threads_drain_and_green_turns_red_as_one_arrives(world):
    repo, threads = world.team()
    waiting = threads.pause()
    pull = repo.open_pull(RENAME)
    pull.wait_for_check("failure")
    threads.answer(waiting)
    pull.wait_for_check("success")
    assert pull.can_merge

    writes = len(repo.check_writes)
    rechecks(world, 2)
    assert len(repo.check_writes) == writes

    threads.pause()
    pull.wait_for_check("failure")
    assert not pull.can_merge
    pull.close()


def test_an_acceptance_expires_even_of_code_that_cannot_be_read(world):
    repo, _ = world.team()
    pull = repo.open_pull({"graph.py": "def broken(:"})
    pull.wait_for_check("action_required")
    pull.comment("/lgcompat accept unresolved:refunds/source it is a template")
    pull.wait_for_check("success")
    world.sql("UPDATE lgcompat_acceptances SET until = date('now', '-1 day')")
    pull.wait_for_check("action_required")
    pull.close()


def test_the_sweep_makes_up_for_events_that_were_never_sent(world):
    with world.app.deliveries_lost(logged=False):
        repo, _ = world.team()
        pull = repo.open_pull(prose())
        pull.wait_for_check("success")
        entry = pull.enqueue()
        assert entry.wait_for_check().conclusion == "success"
        entry.merge()


def test_a_command_whose_delivery_failed_is_asked_for_again(world):
    repo, _ = world.team()
    pull = repo.open_pull(prose())
    world.github.wait_for_deliveries()
    with world.app.deliveries_lost():
        comment = pull.comment("/lgcompat help")
        world.github.wait_for_deliveries()
    assert world.github.wait_until(lambda: comment.reactions) == ["+1"]


def test_a_run_left_on_an_abandoned_commit_is_ended(world):
    repo, _ = world.team()
    with world.github.stalled("GET", r"/compare/") as stall:
        pull = repo.open_pull(prose())
        stall.wait_until_hit()
        pull.close()
        assert pull.wait_for_check().conclusion == "cancelled"


def test_the_timer_lets_go_of_an_installation_that_is_gone(world):
    repo = world.repository("leaving/agents")
    repo.open_pull(prose()).wait_for_check("success")
    world.app.installation_on(repo).uninstall()
    live = "SELECT 1 FROM lgcompat_checks WHERE live = 1 AND repository_id = ?"
    world.github.wait_until(lambda: not world.sql(live, repo.id))
