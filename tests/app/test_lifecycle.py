"""A mark's age through GitHub, and what it costs."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.app.world import POLICY, RENAME, shown

ALIAS = """\
builder.add_node("review", ask)  # lgcompat: deprecated use=approve
builder.add_edge("review", END)
graph = """


@pytest.mark.parametrize(("days", "conclusion"), [(3, "failure"), (20, "success")])
def test_a_removal_is_dated_once(world, days, conclusion):
    repo, _ = world.team({POLICY: "rules: {removed-early: error}"})
    now = datetime.now(UTC)
    repo.commit({"README.md": "Long ago."}, when=now - timedelta(days=60))
    aliased = RENAME["graph.py"].replace("graph = ", ALIAS)
    repo.commit({"graph.py": aliased}, when=now - timedelta(days=days))
    pull = repo.open_pull(RENAME)
    run = pull.wait_for_check(conclusion)
    assert ("removed-early:refunds/review" in shown(run)) == (conclusion == "failure")
    world.settle()
    world.github.requests.clear()
    world.ask(pull, "/lgcompat recheck")
    assert len(world.github.requests) < 10
