"""A graph that the change cannot reach is read only once."""

from lgcompat.gate import sides
from lgcompat.reader import worker
from tests.gate.conftest import REFUNDS, RENAMED, listed, manifest

TWO = {
    "langgraph.json": manifest(refunds="./graph.py:graph", claims="./claims.py:graph"),
    "claims.py": REFUNDS.replace('"review"', '"assess"').replace('"pay"', '"settle"'),
}


def test_leaving_out_the_untouched_graphs_changes_no_finding(project, monkeypatch):
    project.start("refund")
    project.start("claim", source=TWO["claims.py"])
    read, readings = worker.read, []

    async def watched(revision, request):
        reading = await read(revision, request)
        readings.append(set(reading.graphs))
        return reading

    monkeypatch.setattr(worker, "read", watched)
    quick = project.check(RENAMED, base=TWO)
    assert readings[:2] == [{"refunds", "claims"}, {"refunds"}]
    assert listed(quick) == {"refund": True}

    monkeypatch.setattr(sides, "_out_of_reach", lambda *_: {})
    plain = project.check(RENAMED, base=TWO)
    assert readings[-1] == {"refunds", "claims"}
    for field in "verdict", "findings", "notes", "graphs":
        assert quick[field] == plain[field]


def test_a_new_file_that_an_untouched_graph_would_import_counts(project):
    optional = 'try:\n    from names import STEP\nexcept ImportError:\n    STEP = "assess"\n'
    claims = optional + TWO["claims.py"].replace('"assess"', "STEP")
    project.start("claim", source=claims)
    head = {"graph.py": REFUNDS + "LIMIT = 5\n", "names.py": 'STEP = "weigh"\n'}
    assert listed(project.check(head, base=TWO | {"claims.py": claims})) == {"claim": True}
