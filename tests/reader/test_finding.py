"""Where a revision's graphs are: in manifests, by name, or by search."""

import json

import pytest

from lgcompat.reader.request import Entry
from lgcompat_rules.model.shape import Unread
from tests.reader.support import PRELUDE, Link, outline, read

GRAPH = PRELUDE + "graph = StateGraph(State).add_node(step).compile()\n"


def manifest(graphs, **more):
    return json.dumps({"graphs": graphs, **more}, indent=2)


def outlines(files, **request):
    return {id: outline(graph.shape) for id, graph in read(files, **request).graphs.items()}


def entries(files, **request):
    return [graph.entry for graph in read(files, **request).graphs.values()]


def unread(files):
    graph = read(files).graphs["g"]
    assert isinstance(graph.shape, Unread)
    return graph.shape


@pytest.mark.parametrize("name", ["langgraph.json", "aegra.json"])
@pytest.mark.parametrize(
    "target",
    [
        "./src/shop/graph.py:graph",
        ".\\src\\shop\\graph.py:graph",
        {"path": "src/shop/graph.py:graph", "description": "Refunds"},
        "shop.graph:graph",
        "shop:exported",
    ],
)
def test_each_form_of_a_target(name, target):
    files = {
        f"api/{name}": manifest({"Deep refunds": target}, dependencies=["."]),
        "api/src/shop/__init__.py": "from shop.graph import graph as exported",
        "api/src/shop/graph.py": GRAPH,
    }
    assert outlines(files) == {"Deep refunds": "step"}


@pytest.mark.parametrize(
    ("more", "layout"),
    [
        ({"dependencies": [".", "../lib"]}, {"lib/flows.py": GRAPH}),
        (
            {"source": {"kind": "uv", "root": "..", "package": "api"}},
            {"packages/x/pyproject.toml": "", "packages/x/src/flows/__init__.py": GRAPH},
        ),
    ],
)
def test_imports_reach_local_dependencies_and_workspace_members(more, layout):
    files = {
        "api/langgraph.json": manifest({"g": "./main.py:graph"}, **more),
        "api/main.py": "from flows import graph",
    }
    assert outlines(files | layout, project="api") == {"g": "step"}


def test_manifests_that_share_an_id_keep_both_graphs():
    listing = manifest({"agent": "./graph.py:graph"})
    files = {"a/langgraph.json": listing, "b/langgraph.json": listing}
    files |= {"a/graph.py": GRAPH, "b/graph.py": GRAPH}
    assert list(read(files).graphs) == ["agent", "b/agent"]
    assert list(read(files, project="b").graphs) == ["agent"]


def test_a_shared_id_stays_with_the_manifest_that_had_it():
    listing = manifest({"agent": "./graph.py:graph"})
    z = {"z/langgraph.json": listing, "z/graph.py": GRAPH}
    both = z | {"a/langgraph.json": listing, "a/graph.py": GRAPH}
    added = read(both, listed=frozenset({("agent", "z/langgraph.json")})).graphs
    assert added["agent"].entry == "z/graph.py:graph"
    listed = frozenset({("agent", "a/langgraph.json"), ("z/agent", "z/langgraph.json")})
    assert list(read(z, listed=listed).graphs) == ["z/agent"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it(encoding):
    text = manifest({"g": "./graph.py:graph"}).replace("\n", "\r\n")
    graph = read({"langgraph.json": text.encode(encoding), "graph.py": GRAPH}).graphs["g"]
    assert (outline(graph.shape), graph.place.line) == ("step", 3)


def test_a_broken_manifest_leaves_its_graphs_unread_and_not_removed():
    files = {"langgraph.json": '{"graphs": {\n"g": "./graph.py:graph",\n}}', "graph.py": GRAPH}
    assert "not valid JSON at line" in unread(files).reason


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("./agent.ts:graph", "JavaScript"),
        ("./gone.py:graph", "is not in the repository"),
        ("./graph.py:gone", "defines no `gone`"),
        ("./graph.py:State", "is not a graph"),
        ("./graph.py", "does not name a graph"),
        ("../outside.py:graph", "leads out of the repository"),
        ("/etc/graph.py:graph", "leads out of the repository"),
    ],
)
def test_a_target_that_cannot_be_read_says_why(target, reason):
    assert reason in unread({"langgraph.json": manifest({"g": target}), "graph.py": GRAPH}).reason


@pytest.mark.parametrize(
    ("name", "pins"),
    [
        ("requirements.txt", "acme-flows=={}\nrich=={}\n"),
        ("uv.lock", 'name = "acme-flows"\nversion = "{}"\n\nname = "rich"\nversion = "{}"\n'),
    ],
)
def test_a_graph_of_an_installed_package_follows_that_packages_pin(name, pins):
    def pinned(*versions):
        files = {"langgraph.json": manifest({"g": "acme_flows.graph:graph"})}
        return read(files | {name: pins.format(*versions)}).graphs["g"].libraries

    assert pinned(1, 1) == pinned(1, 2) != pinned(2, 1)


def test_links_inside_the_repository_are_followed():
    files = {"langgraph.json": manifest({"g": "./app/graph.py:graph"}), "app": Link("v2")}
    assert outlines(files | {"v2/graph.py": GRAPH}) == {"g": "step"}


def test_a_syntax_error_matters_only_within_reach():
    files = {
        "langgraph.json": manifest({"g": "./main.py:graph"}),
        "main.py": "from graph import graph",
        "template.py": "def {{ name }}(): ...",
    }
    assert outlines(files | {"graph.py": GRAPH}) == {"g": "step"}
    place = unread(files | {"graph.py": GRAPH + "def (\n"}).place
    assert (place.path, place.line) == ("graph.py", GRAPH.count("\n") + 1)
    misplaced = "try:\n    pass\nexcept:\n    pass\nexcept KeyError:\n    pass\n"
    assert "syntax error" in unread(files | {"graph.py": GRAPH + misplaced}).reason


@pytest.mark.parametrize(
    "source",
    [
        GRAPH.replace("\n", "\r\n").encode("utf-8-sig"),
        f"# coding: latin-1\n# café\n{GRAPH}".encode("latin-1"),
        f"{GRAPH}\\\nx = 1\n".encode(),
    ],
    ids=["windows", "declared-encoding", "lone-backslash"],
)
def test_source_that_python_accepts_is_read(source):
    assert outlines({"graph.py": source}) == {"graph.graph": "step"}


def test_named_graphs_replace_the_manifest_and_the_policy_adds_to_it():
    files = {"langgraph.json": manifest({"g": "./a.py:graph"}), "a.py": GRAPH, "b.py": GRAPH}
    assert entries(files, only=(Entry(None, "b.py:graph"),)) == ["b.py:graph"]
    added = Entry("g", "b.py:graph"), Entry("h", "b.py:graph")
    assert entries(files, also=added) == ["a.py:graph", "b.py:graph"]
    assert entries(files, ignore=frozenset({"g"})) == ["b.py:graph"]


def test_a_search_skips_tests_examples_and_installed_packages():
    aside = ("tests/graph.py", "test_graph.py", "examples/graph.py", ".venv/lib/graph.py")
    assert entries(dict.fromkeys(("app/graph.py", *aside), GRAPH)) == ["app/graph.py:graph"]


def test_a_package_is_searched_whatever_it_is_called():
    files = {"agents/__init__.py": "", "agents/docs/graph.py": GRAPH, "docs/graph.py": GRAPH}
    assert entries(files) == ["agents/docs/graph.py:graph"]


@pytest.mark.parametrize("bodies", [True, False])
def test_a_search_skips_graphs_that_are_only_subgraphs(bodies):
    code = """
inner = StateGraph(State).add_node(step).compile()
called = StateGraph(State).add_node(step).compile()
def call(state): return called.invoke(state)
def ask(state): return StateGraph(State).add_node(step).compile().invoke(state)
def build(): return StateGraph(State).add_node("inner", inner).add_node(call).add_node(ask)
app = build().compile()
"""
    assert entries({"flow.py": PRELUDE + code}, bodies=bodies) == ["flow.py:app"]


def test_a_search_finds_a_graph_that_a_class_keeps():
    code = """
class Service:
    def start(self, saver):
        self.app = StateGraph(State).add_node(step).compile(checkpointer=saver)
"""
    assert outlines({"src/flow.py": PRELUDE + code}) == {"flow.Service.start": "step"}


def test_a_search_follows_a_factory_to_those_that_give_it_nodes():
    files = {
        "template.py": PRELUDE + "def flow(name): return StateGraph(State).add_node(name, step)",
        "desks.py": """
            from template import flow
            def refunds(): return flow("refund")
            def claims(): return flow("claim")
        """,
    }
    assert outlines(files) == {"desks.claims": "claim", "desks.refunds": "refund"}


@pytest.mark.parametrize("path", ["shop/refunds.py", "flows/returns.py"])
def test_a_graph_that_moves_keeps_its_id(path):
    before = read({"refunds.py": GRAPH, "claims.py": GRAPH}).graphs
    counterparts = tuple((id, graph.entry) for id, graph in before.items())
    after = read({path: GRAPH, "claims.py": GRAPH}, counterparts=counterparts).graphs
    assert after.keys() == before.keys()
    assert after["refunds.graph"].entry == f"{path}:graph"


def test_langgraph_code_without_a_graph_is_unexplained():
    files = {
        "nodes.py": "from langgraph.types import interrupt",
        "hosted.py": "from managed_deepagents import define_deep_agent",
        "other.py": "import re\nPATTERN = re.compile('x')",
        "web/package.json": '{"dependencies": {"@langchain/langgraph": "1"}}',
        "web/agent.ts": "",
    }
    reading = read(files)
    assert (reading.graphs, reading.unexplained) == ({}, {"nodes.py", "hosted.py", "web/agent.ts"})


LISTED = {"langgraph.json": manifest({"g": "./flow.py:graph"})}
FACTORY = """
def build(review=False, saver=None):
    builder = StateGraph(State).add_node(step)
    if review:
        builder.add_node("review", step)
    return builder.compile(checkpointer=saver)
"""


def test_another_name_for_a_listed_graph_is_no_second_graph():
    files = {
        "flow.py": PRELUDE + FACTORY + "graph = build()",
        "api.py": "from flow import build\nfrom db import saver\nserved = build(saver=saver)",
    }
    assert outlines(LISTED | files) == {"g": "step"}


def test_what_a_caller_adds_to_a_listed_factory_is_a_graph():
    files = {
        "flow.py": PRELUDE + FACTORY + "graph = build()",
        "api.py": "from flow import build\ndef start(app, db): app.graph = build(True, db.saver)",
    }
    assert outlines(LISTED | files) == {"g": "step", "api.start": "review step"}


def test_what_another_method_sets_up_for_the_builder_is_seen():
    code = """
class Agent:
    def __init__(self):
        self.steps = ["ask"]
    def load(self):
        self.steps = ["ask", "pay"]
        self.graph = self.build()
    def build(self):
        builder = StateGraph(State)
        for name in self.steps:
            builder.add_node(name, step)
        return builder.compile()
"""
    assert "ask pay" in outlines({"flow.py": PRELUDE + code}).values()


@pytest.mark.parametrize(
    ("service", "found"),
    [
        ("self.checkpointer = saver", False),
        ("for agent in AGENTS: agent.checkpointer = saver", True),
        ("agent.copy(update={'checkpointer': saver})", True),
        ("agent.invoke({}, {'configurable': {'__pregel_checkpointer': saver}})", True),
        ("build(saver=saver).invoke({})", True),
    ],
)
def test_a_subgraph_with_a_checkpointer_from_elsewhere_is_a_graph_too(service, found):
    outer = 'inner = build()\ngraph = StateGraph(State).add_node("inner", inner).compile()'
    api = f"from flow import build\nfrom db import saver\ndef start(self):\n    {service}"
    files = LISTED | {"flow.py": PRELUDE + FACTORY + outer, "api.py": api}
    assert ("step" in outlines(files).values()) == found


@pytest.mark.parametrize(("saver", "found"), [("None", False), ("saver", True)])
def test_a_graph_that_a_function_runs_counts_if_it_may_be_given_a_checkpointer(saver, found):
    run = "def run(saver=None): StateGraph(State).add_node(step).compile(checkpointer={}).invoke(1)"
    reading = read(LISTED | {"flow.py": GRAPH, "job.py": PRELUDE + run.format(saver)})
    assert ("job.run" in reading.graphs, "job.run" in reading.left_out) == (found, not found)


@pytest.mark.parametrize(
    ("path", "statement"),
    [
        ("app/docs/flow.py", "from app.docs.flow import graph"),
        ("app/docs/flow.py", "from .docs import flow"),
        ("app/demo/flow.py", "from app import (\n    api,\n    demo,\n)"),
        ("samples/flow.py", "graph = importlib.import_module('samples.flow').graph"),
        ("app/fixtures/flow.py", "def load():\n    import app.fixtures.flow"),
        ("app/ab_test.py", "from app.ab_test import graph"),
    ],
)
def test_what_the_application_imports_is_searched_whatever_it_is_called(path, statement):
    files = LISTED | {"flow.py": GRAPH, path: GRAPH}
    assert entries(files) == ["flow.py:graph"]
    assert entries(files | {"app/main.py": statement}) == ["flow.py:graph", f"{path}:graph"]


def test_examples_are_searched_when_they_are_all_there_is():
    assert entries({"demo/flow.py": GRAPH, "tests/flow.py": GRAPH}) == ["demo/flow.py:graph"]


def test_a_manifest_does_not_explain_graphs_that_cannot_be_read():
    files = {
        "flow.py": GRAPH,
        "hosted.py": "from managed_deepagents import define_deep_agent\ndefine_deep_agent()",
        "web/package.json": '{"dependencies": {"@langchain/langgraph": "1"}}',
        "web/agent.ts": 'import { StateGraph } from "@langchain/langgraph";\nnew StateGraph(S)',
        "web/page.tsx": "",
    }
    assert read(LISTED | files).unexplained == {"hosted.py", "web/agent.ts"}
    assert read(LISTED | files, unsearched=("web", "./host*.py")).unexplained == set()
