import time

import pytest

from tests.app.world import FINDING, NAME, POLICY, RENAME, prose, shown

ACCEPT = f"/lgcompat accept {FINDING} only test orders wait there"


@pytest.fixture
def blocked(world):
    repo, threads = world.team()
    threads.pause()
    pull = repo.open_pull(RENAME)
    pull.wait_for_check("failure")
    return repo, threads, pull


def test_an_acceptance_holds_across_a_push_and_lapses_with_one_more_thread(world, blocked):
    _, threads, pull = blocked
    reaction, reply = world.ask(pull, ACCEPT)
    assert (reaction, pull.can_merge) == ("+1", True)
    assert "1 thread " in reply

    pull.push(prose())
    run = pull.wait_for_check()
    assert pull.can_merge
    assert "only test orders wait there" in shown(run)

    threads.pause()
    world.ask(pull, "/lgcompat recheck")
    assert not pull.can_merge

    for _ in range(2):  # the second time, the acceptance itself keeps the threads from blocking
        assert "2 threads " in world.ask(pull, ACCEPT)[1]
        assert pull.can_merge
    world.ask(pull, f"/lgcompat revoke {FINDING}")
    assert not pull.can_merge


def test_an_acceptance_given_for_a_lax_branch_serves_no_other(world):
    repo, threads = world.team({POLICY: "accept: {by: admin}\n"})
    repo.record_deployment("production", repo.tip("main"))
    repo.create_branch("lax")
    repo.commit({POLICY: "branches: [lax]\n"}, branch="lax")
    threads.pause()
    pull = repo.open_pull(RENAME, head="main", base="lax")
    pull.wait_for_check("failure")
    world.ask(pull, ACCEPT)
    assert pull.check().conclusion == "success"

    pull.retarget("main")
    assert pull.wait_for_check(name=NAME).conclusion == "failure"
    pull.retarget("lax")
    assert repo.deploy("production", ref=pull.merge()).wait_for_review() == "rejected"


def test_an_acceptance_does_not_serve_another_pull_request(world, blocked):
    repo, _, pull = blocked
    world.ask(pull, ACCEPT)
    other = repo.open_pull(RENAME | prose())
    assert other.wait_for_check().conclusion == "failure"

    twin = repo.open_pull(head=pull.head_sha)
    world.settle()
    assert (pull.can_merge, twin.can_merge) == (False, False)
    world.ask(pull, "/lgcompat recheck")
    assert (pull.can_merge, twin.can_merge) == (False, False)
    assert "same commit" in shown(pull.check())

    world.ask(twin, ACCEPT)
    assert (pull.can_merge, twin.can_merge) == (True, True)
    world.ask(twin, f"/lgcompat revoke {FINDING}")
    assert not pull.can_merge

    twin.close()
    world.settle()
    assert pull.can_merge


def test_an_acceptance_follows_its_own_pull_request_through_queue_and_deploy(world):
    repo, threads = world.team()
    repo.record_deployment("production", repo.tip("main"))
    pull, other = repo.open_pull(RENAME), repo.open_pull(RENAME | prose())
    world.settle()
    threads.pause()
    world.ask(pull, "/lgcompat recheck")
    world.ask(pull, ACCEPT)

    stranger = other.enqueue()
    assert stranger.wait_for_check().conclusion == "failure"
    stranger.destroy()
    assert repo.deploy("production", ref=pull.head_sha).wait_for_review() == "rejected"

    own = pull.enqueue()
    assert own.wait_for_check().conclusion == "success"
    own.merge()
    assert repo.deploy("production", ref="main").wait_for_review() == "approved"


def test_only_those_with_the_right_may_command(world):
    repo, threads = world.team({POLICY: "accept: {by: maintain}\n"})
    repo.grant("rita", "triage")
    repo.grant("max", "maintain")
    threads.pause()
    pull = repo.open_pull(RENAME)
    run = pull.wait_for_check("failure")

    for command in ("/lgcompat recheck", ACCEPT, f"/lgcompat revoke {FINDING}"):
        reaction, reply = world.ask(pull, command, author="rita")
        assert reaction == "-1"
        assert "needs write access" in reply
    reaction, reply = world.ask(pull, ACCEPT, author="dev")
    assert reaction == "-1"
    assert "`maintain` role" in reply
    assert pull.check() == run

    world.ask(pull, ACCEPT, author="max")
    assert pull.can_merge


def test_a_late_acceptance_covers_no_thread_that_its_author_never_saw(world, blocked):
    repo, threads, pull = blocked
    with world.app.deliveries_lost():
        comment = pull.comment(ACCEPT)
    lost = world.last_delivery("issue_comment", "created")
    time.sleep(1.1)  # comments are timed in whole seconds
    threads.pause()
    repo.rerun(pull.check())
    world.settle()
    world.app.redeliver(lost)
    world.settle()
    assert (comment.reactions, pull.can_merge) == (["confused"], False)


def test_mistakes_get_a_helpful_reply_and_other_comments_get_none(world, blocked):
    repo, _, pull = blocked
    assert "/lgcompat accept FINDING REASON" in world.ask(pull, "/lgcompat help", "stranger")[1]
    assert "Did you mean `/lgcompat accept`?" in world.ask(pull, "/lgcompat acept x y")[1]
    reaction, reply = world.ask(pull, "/lgcompat accept node-removed:refunds/reviw why not")
    assert reaction == "confused"
    assert f"- `{FINDING}`" in reply

    ignored = [pull.comment(ACCEPT, author="helper[bot]"), pull.comment("Looks good")]
    ignored[1].edit(ACCEPT)
    repo.comment_on_issue(ACCEPT)
    world.settle()
    assert [comment.reactions for comment in ignored] == [[], []]
    assert (len(pull.replies), pull.can_merge) == (3, False)


def test_a_command_is_answered_once_though_delivery_and_reply_are_repeated(world, blocked):
    _, _, pull = blocked
    world.github.fail("POST", r"/issues/\d+/comments$", 502, applied=True)
    world.ask(pull, "/lgcompat help")
    asked = [
        each
        for each in world.app.deliveries
        if each.event == "issue_comment" and each.payload["comment"]["body"] == "/lgcompat help"
    ]
    world.app.redeliver(asked[-1])
    world.settle()
    assert len(pull.replies) == 1
