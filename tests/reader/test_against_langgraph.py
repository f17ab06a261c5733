"""The reader's shapes equal the graphs that LangGraph compiles from the same files."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from tests.reader.idioms import IDIOMS
from tests.reader.support import PRELUDE, files_of, read

HERE = Path(__file__).parent
# These take their nodes from a data file, or their keys from a state class inside a library.
IN_DOUBT = ("config-file-picks-nodes", "deep-agent-backend-switched-key-kept")
MANIFESTS = HERE.parent.glob("cases/*/*/langgraph.json")
SIDES = sorted(path.parent for path in MANIFESTS if path.parent.parent.name not in IN_DOUBT)


def really_compiled(directories):
    command = [sys.executable, "-B", HERE / "compile_projects.py", *directories]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def compiled():
    return really_compiled(SIDES)


@pytest.fixture(scope="module")
def idioms(tmp_path_factory):
    root = tmp_path_factory.mktemp("idioms")
    for name, idiom in IDIOMS.items():
        files = {"graph.py": PRELUDE + dedent(idiom)} if isinstance(idiom, str) else idiom
        files = files | {"langgraph.json": '{"graphs": {"g": "./graph.py:graph"}}'}
        for path, text in files.items():
            (root / name / path).parent.mkdir(parents=True, exist_ok=True)
            (root / name / path).write_text(dedent(text))
    return root, really_compiled(root / name for name in IDIOMS)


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


@pytest.mark.parametrize("name", IDIOMS)
def test_each_idiom(name, idioms):
    root, real = idioms
    assert_same(root / name, real[str(root / name)])
