"""Source that is meant to hang, crash or escape the reader, through the real worker process."""

import json

import pytest

from lgcompat.reader import limits
from tests.reader.support import PRELUDE, outline, shape_of
from tests.support.cli import lgcompat

MANIFEST = json.dumps({"graphs": {"g": "./graph.py:graph"}})
BUILDER = 'graph = StateGraph(State).add_node("a", step)\n'


def project(directory, code):
    directory.mkdir(exist_ok=True)
    (directory / "langgraph.json").write_text(MANIFEST)
    (directory / "graph.py").write_text(PRELUDE + BUILDER + code)
    return directory


def checked(tmp_path, head):
    return lgcompat("check", head, "--base", project(tmp_path / "base", ""), "--format", "json")


def assert_unknown(result, words):
    assert (result.code, result.json["verdict"]) == (3, "unknown")
    assert any(words in finding["message"] for finding in result.json["findings"]), result.out


def test_a_module_that_writes_a_file_on_import_leaves_none(tmp_path):
    trace = tmp_path / "imported"
    code = f"open({str(trace)!r}, 'w').close()\nimport helper\ngraph.add_node(helper.NAME, step)"
    head = project(tmp_path / "head", code)
    (head / "helper.py").write_text(f"import os\nos.mkdir({str(trace)!r})\nNAME = 'b'")
    (graph,) = lgcompat("graph", head, "--format", "json").json["graphs"]
    assert [node["name"] for node in graph["nodes"]] == ["a", "b"]
    assert not trace.exists()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = " + "(" * 3_000 + ")" * 3_000, "brackets deeper than the limit of 100"),
        ("x = " + "1 + " * 50_000 + "1", "limit of 2,000 operators"),
        ("x = " + "-" * 50_000 + "1", "limit of 2,000 operators"),
        ("x = " + "not " * 50_000 + "1", "limit of 2,000 operators"),
        ("x = y" + ".z()" * 50_000, "limit of 2,000 operators"),
        ("#" * 50_000_000, "larger than the limit of 2 MB"),
    ],
    ids=["brackets", "sum", "signs", "negations", "calls", "size"],
)
def test_a_file_past_a_limit_is_unknown(tmp_path, code, words):
    assert_unknown(checked(tmp_path, project(tmp_path / "head", code)), words)


@pytest.mark.parametrize(
    ("target", "words"),
    [("graph.py", "loop of symbolic links"), ("../base/graph.py", "leads out of the repository")],
)
def test_a_link_that_loops_or_leaves_is_unknown(tmp_path, target, words):
    head = project(tmp_path / "head", "")
    (head / "graph.py").unlink()
    (head / "graph.py").symlink_to(target)
    assert_unknown(checked(tmp_path, head), words)


@pytest.mark.parametrize(
    "code",
    ["R = {}\nR['g'] = StateGraph(State).add_node('a', step)\n", BUILDER + "#" * 2_000_000],
    ids=["no-name-gives-it", "size"],
)
def test_a_change_to_a_graph_that_a_search_cannot_read_is_unknown(tmp_path, code):
    for side, edited in ("base", code), ("head", code.replace("add_node(", "add_node('b' + ")):
        (project(tmp_path / side, "") / "langgraph.json").unlink()
        (tmp_path / side / "second.py").write_text(PRELUDE + edited)
    result = lgcompat("check", tmp_path / "head", "--base", tmp_path / "base", "--format", "json")
    assert_unknown(result, "`second.py`")


def test_a_manifest_path_that_leaves_is_unknown(tmp_path):
    head = project(tmp_path / "head", "")
    (head / "langgraph.json").write_text(MANIFEST.replace("./", "../base/"))
    assert_unknown(checked(tmp_path, head), "leads out of the repository")


@pytest.mark.parametrize(
    ("limit", "words"), [("DEADLINE_SECONDS", "0 seconds"), ("CPU_SECONDS", "0 CPU seconds")]
)
def test_a_read_that_takes_too_long_is_unknown(tmp_path, monkeypatch, limit, words):
    monkeypatch.setattr(limits, limit, 0)
    slow = "for i in range(9_999):\n  for j in range(99): x = " + "i + " * 200 + "j\n"
    result = checked(tmp_path, project(tmp_path / "head", slow * 5))
    assert result.code == 3
    assert f"limit of {words}" in result.out + result.err


@pytest.mark.parametrize(
    ("code", "limit"),
    [
        ("def name(n): return name(n + 1)\ngraph.add_node(name(0), step)", "40 nested calls"),
        ("def name(): return name() + name()\ngraph.add_node(name(), step)", "40 nested calls"),
        ("for i in range(10**12): graph.add_node(f'n{i}', step)", "10,000 items"),
        ("graph.add_node('a' * 10**10, step)", "100,000 characters"),
        ("graph.add_node(str(9**9**9), step)", "256 bits"),
        ("x = 'a'\nfor _ in range(99): x += x\ngraph.add_node(x, step)", "100,000 characters"),
        ("x = ['b']\nfor _ in range(99): x += x\nfor n in x: graph.add_node(n, step)", "items"),
        ("n = 0\nwhile True:\n  n += 1\n  if n < 0: break\ngraph.add_node(str(n), step)", "limit"),
    ],
    ids=["recursion", "forks", "range", "text", "number", "doubled-text", "doubled-list", "loop"],
)
def test_a_value_past_a_limit_is_a_doubt_that_names_it(code, limit, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STATEMENT_STEPS", 5_000)
    shape = shape_of(BUILDER + code)
    assert not shape.complete
    assert any(limit in doubt.reason for doubt in shape.doubts), shape.doubts


@pytest.mark.parametrize(
    "left",
    [
        "from right import *\nfrom right import NAME",
        "NAME = load()\ntry:\n  from right import NAME\n  {**NAME}[0]\nexcept KeyError: pass",
    ],
    ids=["always", "under-a-condition"],
)
def test_an_import_cycle_ends(left):
    others = {"left.py": left, "right.py": "from left import *\nfrom left import NAME"}
    code = BUILDER + "from left import NAME\ngraph.add_node(NAME, step)"
    assert outline(shape_of(code, others)) == "a ..."


def test_a_loop_that_never_ends_leaves_steps_for_the_graph(monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 3_000)
    code = (
        "def name(): return 'b'\n"
        "if os.getenv('WATCH'):\n"
        "  while True:\n"
        "    if os.path.exists(os.getcwd() + input()): print('stale')\n"
        "graph.add_node(name(), step)"
    )
    assert outline(shape_of(BUILDER + code)) == "a b"
