"""A checkpoint does not name its graph."""

import pytest

from tests.gate.conftest import REFUNDS, RENAMED, listed, manifest

RETURNS = REFUNDS.replace('"review"', '"inspect"').replace('"pay"', '"restock"')
BOTH = manifest(refunds="./graph.py:graph", returns="./returns.py:graph")


def test_threads_go_to_the_graph_that_has_their_nodes(project):
    project.start("refund", coupon="A")
    project.start("return", source=RETURNS, coupon="B")
    base = {"returns.py": RETURNS, "langgraph.json": BOTH}
    report = project.check(REFUNDS.replace("    coupon: str\n", ""), base=base)
    assert listed(report) == {"refund": True}


def test_another_application_is_counted_and_left_alone(project):
    project.start("theirs", source=RETURNS, coupon="B")
    project.start("ours", "yes")
    report = project.check(REFUNDS.replace("    coupon: str\n", ""))
    assert (report["verdict"], listed(report)) == ("clear", {})
    assert any("another application's: 1" in note for note in report["notes"])


@pytest.mark.parametrize("claim", ["id_prefix: return-", "metadata: {app: returns}"])
def test_the_policy_tells_twin_graphs_apart(project, claim):
    project.start("refund-1")
    project.start("return-1", metadata={"app": "returns"})
    base = {"returns.py": REFUNDS, "langgraph.json": BOTH}
    assert listed(project.check(RENAMED, base=base)) == {"refund-1": True, "return-1": True}
    policy = f"graphs: {{returns: {{threads: {{{claim}}}}}}}"
    assert listed(project.check(RENAMED, base=base, policy=policy)) == {"refund-1": True}


def test_an_ignored_graph_keeps_the_threads_that_it_claims(project):
    project.start("refund-1")
    project.start("return-1")
    base = {"returns.py": REFUNDS, "langgraph.json": BOTH}
    policy = "graphs: {returns: {ignore: true, threads: {id_prefix: return-}}}"
    assert listed(project.check(RENAMED, base=base, policy=policy)) == {"refund-1": True}


def test_two_manifests_with_one_id_share_its_threads(project):
    project.start("waiting", metadata={"graph_id": "refunds"})
    base = {"z/graph.py": REFUNDS, "z/langgraph.json": manifest(refunds="./graph.py:graph")}
    assert listed(project.check({"z/graph.py": RENAMED}, base=base)) == {"waiting": True}
