"""The reader's shapes equal the graphs that LangGraph compiles from the same files."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reader.support import files_of, read

HERE = Path(__file__).parent
SIDES = sorted(path.parent for path in HERE.parent.glob("cases/*/*/langgraph.json"))


@pytest.fixture(scope="module")
def compiled():
    command = [sys.executable, "-B", HERE / "compile_projects.py", *SIDES]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def described(shape):
    nodes = shape.nodes.values()
    found = {
        "nodes": sorted(shape.nodes),
        "keys": {name: key.channel for name, key in shape.keys.items()},
        "managed": sorted(shape.managed),
        "joins": sorted(join.channel for join in shape.joins),
        "before": sorted(shape.interrupt_before),
        "after": sorted(shape.interrupt_after),
    }
    if shape.kind != "entrypoint":
        found["triggers"] = sorted(f"branch:to:{node.label}" for node in nodes)
        found["deferred"] = sorted(f"branch:to:{node.label}" for node in nodes if node.defer)
    if shape.kind == "graph":
        found["edges"] = sorted([edge.source, edge.target] for edge in shape.edges)
        found["routers"] = sorted(router.source for router in shape.routers)
    return found


def assert_same(directory, real):
    graphs = read(files_of(directory), bodies=False).graphs
    assert graphs.keys() == real.keys()
    for id, graph in graphs.items():
        ours = described(graph.shape)
        assert ours == {part: real[id][part] for part in ours}
        assert [doubt for doubt in graph.shape.doubts if doubt.part != "library"] == []
        assert all(p.certain for p in (*graph.shape.nodes.values(), *graph.shape.keys.values()))


@pytest.mark.parametrize("side", SIDES, ids=lambda side: f"{side.parent.name}/{side.name}")
def test_each_side_of_each_case(side, compiled):
    assert_same(side, compiled[str(side)])
