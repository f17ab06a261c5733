"""Every route to production. Each test asks whether GitHub would let the change through."""

import time

from tests.app.world import GRAPH, NAME, POLICY, RENAME, graph, prose, shown


def test_a_rename_is_blocked_until_its_threads_are_answered(world):
    repo, threads = world.team()
    first, second = threads.pause(), threads.pause()
    pull = repo.open_pull(RENAME)
    run = pull.wait_for_check()
    assert (run.name, run.conclusion, pull.can_merge) == (NAME, "failure", False)
    assert first in shown(run)
    assert run.annotations[0]["path"] == "graph.py"

    threads.answer(first)
    assert world.ask(pull, "/lgcompat recheck") == ("+1", "")
    assert not pull.can_merge

    threads.answer(second)
    repo.rerun(pull.check())
    assert "2 → 1 → 0" in shown(pull.wait_for_check("success"))
    assert pull.can_merge

    threads.pause()
    repo.rerun_suite(pull.check())
    pull.wait_for_check("failure")


def test_without_its_deployment_only_a_harmless_change_merges(world):
    repo, threads = world.team()
    threads.path.unlink()
    breaking, harmless = repo.open_pull(RENAME), repo.open_pull(prose())
    assert breaking.wait_for_check().conclusion == "action_required"
    assert harmless.wait_for_check().conclusion == "success"
    assert (breaking.can_merge, harmless.can_merge) == (False, True)


def test_a_pull_request_cannot_relax_its_own_policy_but_the_target_can(world):
    repo, threads = world.team()
    threads.pause()
    pull = repo.open_pull(RENAME | {POLICY: "mode: warn\n"})
    assert pull.wait_for_check().conclusion == "failure"
    repo.commit({POLICY: "mode: warn\n"})
    pull.wait_for_check("success")


def test_a_pass_against_another_branch_does_not_serve_after_a_retarget(world):
    repo, threads = world.team({POLICY: "branches: [main, next]\n"})
    threads.pause()
    repo.create_branch("next")
    repo.commit(RENAME, branch="next")
    pull = repo.open_pull(prose(), base="next")
    run = pull.wait_for_check()
    assert (run.name, run.conclusion) == ("lgcompat (next)", "success")

    pull.retarget("main")
    assert not pull.can_merge
    world.settle()
    assert (pull.check(NAME).conclusion, pull.can_merge) == ("failure", False)


def test_a_branch_is_gated_once_the_default_branch_lists_it(world):
    repo, _ = world.team()
    repo.create_branch("release/1#2")
    pull = repo.open_pull(prose(), base="release/1#2")
    world.settle()
    assert pull.check() is None
    assert "does not gate" in world.ask(pull, "/lgcompat recheck")[1]

    repo.commit({POLICY: 'branches: [main, "release/1#2"]\n'})
    assert pull.wait_for_check("success").name == "lgcompat (release/1#2)"


def test_a_pass_is_withdrawn_while_its_pull_request_is_closed(world):
    repo, threads = world.team()
    pull = repo.open_pull(RENAME)
    pull.wait_for_check("success")
    pull.close()
    pull.wait_for_check("cancelled")
    waiting = threads.pause()
    with world.app.deliveries_held():
        pull.reopen()
        assert not pull.can_merge
    pull.wait_for_check("failure")

    threads.answer(waiting)
    world.ask(pull, "/lgcompat recheck")
    pull.merge()
    world.settle()
    assert pull.check().conclusion == "success"


def test_a_stacked_pull_request_is_held_to_the_base_of_its_stack(world):
    repo, threads = world.team()
    threads.pause()
    bottom = repo.open_pull(prose())
    top = repo.open_pull(RENAME, base=bottom.branch)
    repo.stack(bottom, top)
    run = top.wait_for_check()
    assert (run.name, run.conclusion) == (NAME, "failure")


def test_what_the_target_gained_since_branching_is_not_a_removal(world):
    repo, threads = world.team(node="draft")
    pull = repo.open_pull(prose())
    pull.wait_for_check("success")
    threads.pause("review")
    repo.commit(graph("review"))
    world.settle()
    assert pull.can_merge
    assert len(repo.check_runs(pull.head_sha)) == 1  # the result is the same, so nothing is written


def test_a_conflict_fails_and_says_so(world):
    repo, _ = world.team()
    pull = repo.open_pull(RENAME)
    run = pull.wait_for_check("success")
    repo.commit(graph("verify"))
    run = pull.wait_for_check(after=run)
    assert run.conclusion in ("failure", "action_required")
    assert "conflict" in shown(run).lower()


def test_a_pass_is_not_published_if_the_target_moved_during_the_check(world):
    repo, threads = world.team({POLICY: "mode: warn\n"})
    threads.pause()
    world.settle()
    with world.github.stalled("GET", r"/compare/") as stall:
        pull = repo.open_pull(RENAME)
        stall.wait_until_hit()
        repo.commit({POLICY: "mode: block\n"})
    world.settle()
    assert [run.conclusion for run in repo.check_writes if run.conclusion] == ["failure"]
    assert not pull.can_merge


def test_the_merge_queue_compares_each_entry_with_the_tip(world):
    repo, threads = world.team()
    breaking, harmless = repo.open_pull(RENAME), repo.open_pull(prose())
    breaking.wait_for_check("success")
    harmless.wait_for_check("success")
    threads.pause()
    first, second = breaking.enqueue(), harmless.enqueue()
    # The second holds the first, and with HEADGREEN its pass alone would merge both.
    assert [entry.wait_for_check().conclusion for entry in (first, second)] == ["failure"] * 2
    assert not second.can_merge

    second.destroy()
    first.destroy()
    alone = harmless.enqueue()
    assert alone.wait_for_check().name == NAME
    assert alone.can_merge


def test_a_strangers_fork_asks_no_deployment_until_a_maintainer_rechecks_that_commit(world):
    repo, threads = world.team(private=False)
    waiting = threads.pause()
    pull = repo.open_pull(RENAME, author="stranger", fork=True)
    run = pull.wait_for_check()
    assert run.conclusion == "action_required"
    assert f"/lgcompat recheck {pull.head_sha}" in shown(run)

    assert world.ask(pull, "/lgcompat recheck", author="stranger")[0] == "-1"
    repo.rerun(run)
    world.settle()
    assert pull.check().conclusion == "action_required"

    assert world.ask(pull, "/lgcompat recheck")[0] == "+1"
    assert pull.check().conclusion == "failure"
    assert waiting not in shown(pull.check())  # the repository is public

    read = pull.head_sha
    pull.push(prose())
    assert pull.wait_for_check().conclusion == "action_required"
    assert world.ask(pull, f"/lgcompat recheck {read}")[0] == "confused"
    assert pull.check().conclusion == "action_required"


def test_a_recheck_does_not_approve_a_commit_pushed_after_it_was_written(world):
    repo, _ = world.team()
    pull = repo.open_pull(RENAME, author="stranger", fork=True)
    pull.wait_for_check()
    with world.app.deliveries_held(reverse=True):
        comment = pull.comment("/lgcompat recheck")
        time.sleep(1.1)  # comments are timed in whole seconds
        pull.push({"graph.py": GRAPH.format(node="probe")})
        pull.fork_deleted = True  # and it is no more trusted for that
    world.settle()
    assert comment.reactions == ["confused"]
    assert pull.check().conclusion == "action_required"


def test_forks_of_writers_and_trusted_authors_are_judged_at_once(world):
    repo, _ = world.team()
    for author in ("dev", "dependabot[bot]"):
        pull = repo.open_pull(RENAME | prose(), author=author, fork=True)
        assert pull.wait_for_check().conclusion == "success"


def test_a_strangers_copy_of_a_commit_does_not_block_the_original(world):
    repo, _ = world.team()
    pull = repo.open_pull(RENAME)
    pull.wait_for_check("success")
    repo.open_pull(head=pull.head_sha, author="stranger", fork=True)
    world.settle()
    assert pull.can_merge
