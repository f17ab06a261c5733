"""Five pull requests against examples/refunds, and what must happen to each."""

from contextlib import suppress

from examples.demo import screen
from tests.support.github import MergeRefused

COUPON = "SPRING-4711"  # a state value, which no check run may show
PATIENCE = 180  # seconds


class Differs(Exception):
    pass


def play(repo, server, scratch):
    rename_the_approval_node(repo, server)
    deploy(repo, server, scratch)
    waiting = request_refunds(server, "manager_review", ["B-201", "B-202"])
    drop_a_key(repo, waiting)
    rename_the_safe_way(repo)
    lose_the_deployment(repo, server)


def rename_the_approval_node(repo, server):
    screen.chapter("1. A rename that would strand waiting threads")
    waiting = request_refunds(server, "approve", ["A-101", "A-102", "A-103"])
    pull = propose(repo, "Rename approve to manager_review", {'"approve"': '"manager_review"'})
    expect_check(pull, "failure", naming=["node-removed", *waiting])
    expect_refusal(pull)

    screen.say("A manager answers all three, and the author comments `/lgcompat recheck`.")
    for thread in waiting:
        state = server.client.runs.wait(thread, "refunds", command={"resume": "yes"})
        expect(state.get("outcome") == "paid", "an approved refund is paid")
    comment = pull.comment("/lgcompat recheck")
    reactions = repo.github.wait_until(lambda: comment.reactions, PATIENCE)
    expect(reactions == ["+1"], "the comment gets a thumbs-up")
    # The App's own timer may have looked while only some threads were answered.
    pull.wait_for_check("success", timeout=PATIENCE)
    expect_check(pull, "success")
    repo.github.wait_until(lambda: merges(pull), PATIENCE)
    screen.say(f"Pull request #{pull.number} is merged.", "green")


def drop_a_key(repo, waiting):
    screen.chapter("2. A state key that waiting threads still hold")
    pull = propose(repo, "Drop the coupon key", {"    coupon: str\n": ""})
    expect_check(pull, "failure", naming=["key-removed", *waiting])
    expect_refusal(pull)


def rename_the_safe_way(repo):
    screen.chapter("3. A rename that keeps the old node beside the new one")
    both = (
        'builder.add_node("finance_review", ask_for_approval)\n'
        'builder.add_edge(START, "finance_review")\n'
        'builder.add_edge("finance_review", "settle")\n'
    )
    edit = {'builder.add_edge(START, "manager_review")\n': both}
    pull = propose(repo, "Send new refunds to finance_review", edit)
    expect_check(pull, "success")
    expect(pull.can_merge, "the pull request can merge")
    screen.say("It can merge at once: the waiting threads keep their node.", "green")


def lose_the_deployment(repo, server):
    screen.chapter("4. The deployment is down")
    server.stop()
    breaking = propose(repo, "Rename settle to pay", {'"settle"': '"pay"'})
    expect_check(breaking, "action_required")
    expect_refusal(breaking)

    harmless = propose(repo, "Reword the README", {"# Refunds": "# Refund agent"}, "README.md")
    expect_check(harmless, "success")
    expect(harmless.can_merge, "the pull request can merge")
    screen.say("It can merge: a change that cannot harm a thread needs no deployment.", "green")


def request_refunds(server, node, orders):
    requests = ({"order": order, "amount": 40, "coupon": COUPON} for order in orders)
    threads = [server.drive("refunds", [{"input": each}], each["order"]) for each in requests]
    for thread in threads:
        expect(server.client.threads.get_state(thread)["next"] == [node], f"a thread is at {node}")
    screen.say(f"{len(threads)} customers ask for a refund. Their threads pause at `{node}`.")
    return threads


def deploy(repo, server, scratch):
    screen.say("Deploying main...")
    release = scratch / "release"
    release.mkdir()
    for path in ("graph.py", "langgraph.json"):
        (release / path).write_text(on_main(repo, path))
    server.redeploy(release)


def on_main(repo, path):
    _, _, content = repo.git.read(f"main:{path}")
    return content.decode()


def propose(repo, title, replacements, path="graph.py"):
    before = after = on_main(repo, path)
    for old, new in replacements.items():
        expect(old in after, f"{path} holds {old!r}")
        after = after.replace(old, new)
    pull = repo.open_pull({path: after}, title=title)
    screen.say(f"Pull request #{pull.number}: {title}", "bold")
    screen.diff(before, after)
    return pull


def expect_check(pull, conclusion, naming=()):
    run = pull.wait_for_check(timeout=PATIENCE)
    screen.check_run(run)
    shown = f"{run.title} {run.summary} {run.text} {run.annotations}"
    expect(run.conclusion == conclusion, f"the check concludes {conclusion}")
    expect(COUPON not in shown, "the check shows no state value")
    for name in naming:
        expect(name in shown, f"the check names {name}")


def merges(pull):
    with suppress(MergeRefused):  # while a check is running again
        pull.merge()
    return pull.merged


def expect_refusal(pull):
    try:
        pull.merge()
    except MergeRefused as refusal:
        screen.say(f"The merge is refused. {refusal}", "red")
    expect(not pull.merged, "the merge is refused")


def expect(holds, expectation):
    if not holds:
        raise Differs(f"expected that {expectation}")
