"""Several graphs in one database, which does not record whose a thread is."""

from pathlib import Path

from tests.deployments.checking import blocking, check
from tests.deployments.zoo.threads import THREADS, fill, some

ZOO = Path(__file__).parent / "zoo"
# Both have a node called `review`.
ENTRIES = '{"graphs": {"approval": "./graphs.py:approval", "join": "./graphs.py:join"}}'
RENAME = {'review=asks("amount?", "sure?")': 'approve=asks("amount?", "sure?")'}


def harmed(tmp_path, url, policy=""):
    project = tmp_path / "project"
    project.mkdir(exist_ok=True)
    (project / "graphs.py").write_text((ZOO / "graphs.py").read_text())
    (project / "langgraph.json").write_text(ENTRIES)
    report = check(tmp_path, url, RENAME, project, policy).json
    return {id for _, id, _, _ in blocking(report)}, report["notes"]


def test_threads_are_told_apart_by_their_nodes_and_labels(sqlite, tmp_path):
    fill(sqlite, some("asked", "half-joined", "second-node"))
    fill(sqlite, {"labelled": THREADS["asked"]}, metadata={"graph_id": "approval"})
    fill(sqlite, {"mislabelled": THREADS["asked"]}, metadata={"graph_id": "old-name"})
    ids, notes = harmed(tmp_path, sqlite)
    assert ids == {"asked", "labelled", "mislabelled"}
    assert "another application's: 1." in notes[0]


def test_the_policy_can_say_which_threads_are_a_graphs_own(database, tmp_path):
    for id, team in ("eu-1", "billing"), ("eu-2", "support"), ("us-1", "billing"):
        fill(database, {id: THREADS["asked"]}, metadata={"team": team})
    policy = "graphs: {approval: {threads: {id_prefix: eu-, metadata: {team: billing}}}}"
    assert harmed(tmp_path, database, policy)[0] == {"eu-1"}
