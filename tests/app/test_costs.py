"""What a check costs in requests to GitHub."""

import pytest

from tests.app.world import MANIFEST, RENAME, graph, prose

HELPERS = 25
# A chain of imports is the worst case: no file is known to be needed before the last is read.
CHAIN = {f"steps/s{n}.py": f"from steps.s{n + 1} import NAME\n" for n in range(HELPERS)}


def imported(node):
    source = graph()["graph.py"].replace("'review'", "NAME")
    return {
        "graph.py": f"from steps.s0 import NAME\n{source}",
        f"steps/s{HELPERS}.py": f"NAME = {node!r}\n",
    }


@pytest.mark.parametrize("manifest", [MANIFEST, None], ids=["listed", "discovered"])
def test_requests_on_a_repository_of_5000_files(world, manifest):
    files = {f"src/part{n % 50}/module{n}.py": f"VALUE = {n}\n" for n in range(5_000)}
    repo, threads = world.team(files | CHAIN | imported("review") | {"langgraph.json": manifest})
    threads.pause()
    world.settle()
    with world.app.deliveries_lost():
        pull = repo.open_pull(imported("approve"))
        repo.commit({"README.md": "The target has moved since."})

    def cost(action):
        world.github.requests.clear()
        action()
        world.settle()
        assert pull.check().conclusion == "failure"
        return len(world.github.requests)

    opened = world.last_delivery("pull_request", "opened")
    cold = cost(lambda: world.app.send(opened.event, opened.payload))
    quiet = cost(lambda: world.app.send(opened.event, opened.payload))
    asked = cost(lambda: pull.comment("/lgcompat recheck"))
    print(f"requests: {cold} cold, {quiet} for a quiet recheck, {asked} for a comment's")
    assert cold < 60
    assert quiet <= asked < 10


def test_a_passing_recheck_is_as_cheap(world):
    repo, _ = world.team()
    pull = repo.open_pull(RENAME)
    pull.wait_for_check("success")
    world.settle()
    world.github.requests.clear()
    world.ask(pull, "/lgcompat recheck")
    print(f"requests: {len(world.github.requests)} for a comment's recheck that passes")
    assert len(world.github.requests) < 10


def test_with_few_requests_left_a_moved_target_rechecks_only_breaking_changes(world, monkeypatch):
    repo, _ = world.team()
    breaking, harmless = repo.open_pull(RENAME), repo.open_pull(prose())
    world.settle()

    def rechecked():
        world.github.requests.clear()
        repo.commit({"NEWS.md": prose()["README.md"]})
        world.settle()
        paths = "".join(request.path for request in world.github.requests)
        return [pull for pull in (breaking, harmless) if pull.head_sha in paths]

    with monkeypatch.context() as scarce:
        scarce.setattr(world.github, "requests_left", 2_000)
        assert rechecked() == [breaking]
    assert rechecked() == [breaking, harmless]


def test_requests_for_a_change_to_prose_on_a_repository_of_5000_files(world):
    repo, _ = world.team({f"src/part{n % 50}/module{n}.py": f"VALUE = {n}\n" for n in range(5_000)})

    def cost():
        world.settle()
        world.github.requests.clear()
        pull = repo.open_pull(prose())
        world.settle()
        assert pull.check().conclusion == "success"
        return len(world.github.requests)

    first, second = cost(), cost()
    print(f"requests: {first} for the first change to prose, {second} for the next")
    assert first < 60
    assert second < 15
