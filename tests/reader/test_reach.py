"""Doubt arises only where a change touches what is in doubt."""

from textwrap import dedent

import pytest

from lgcompat_rules.obligations import diffs
from tests.reader.support import PRELUDE, graph_of, outline, read, shape_of

LOCK = 'name = "langchain"\nversion = "1.2.0"\nname = "langgraph"\nversion = "1.0.5"\n'
AGENT = """
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain.tools import tool
from vendor import permitted, wrapped

@tool
def refund(amount: int):
    '''Pays back.'''
    return "paid"

class Audit(AgentMiddleware):
    tools = []
    def before_model(self, state, runtime):
        self.log("asking")
    def log(self, text):
        print(text)
    def wanted(self):
        return "refund"

class Hidden(AgentMiddleware):
    def after_model(self, state, runtime):
        print("hidden")

audit = Audit()
graph = create_agent(
    "model",
    permitted([refund], lambda: audit.wanted(), "v1"),
    middleware=[audit, wrapped(audit, Hidden())],
)
"""


def concerns(files, old, new):
    files = {"langgraph.json": '{"graphs": {"g": "./graph.py:graph"}}', "uv.lock": LOCK, **files}
    edited = {path: text.replace(old, new) for path, text in files.items()}
    assert edited != files
    found = (concern for diff in diffs(read(files), read(edited)) for concern in diff.concerns)
    return {c.id.replace(":g/", ":") for c in found if not c.change.incidental}


@pytest.mark.parametrize(
    ("old", "new", "doubts"),
    [
        ('"paid"', '"done"', set()),
        ('"asking"', '"thinking"', set()),
        ("print(text)", "print(text, flush=True)", set()),
        ('"v1"', '"v2"', {"tools"}),
        ("@tool", '@tool("repay")', {"tools"}),
        ("amount: int", "cents: int", {"tools"}),
        ('return "refund"', 'return "other"', {"tools"}),
        ('"hidden"', '"other"', {"nodes"}),
    ],
)
def test_code_that_only_a_thread_runs_leaves_an_agents_outline_alone(old, new, doubts):
    found = concerns({"graph.py": AGENT}, old, new)
    assert {id.partition(":")[2] for id in found if id.startswith("unresolved")} == doubts


def test_a_tool_in_a_list_that_is_in_doubt_is_still_compared():
    asking = 'first = interrupt("Sure?"); second = interrupt("Which card?"); return first, second'
    code = "from langgraph.types import interrupt\n" + AGENT.replace('return "paid"', asking)
    swapped = 'second = interrupt("Which card?"); first = interrupt("Sure?"); return first, second'
    assert "interrupt-moved:refund" in concerns({"graph.py": code}, asking, swapped)


HIDDEN_CALL = PRELUDE + dedent("""
    import importlib
    from vendor import retrying

    def label():
        return "v1"

    def inner():
        return StateGraph(State).add_node("draft", step).set_entry_point("draft").compile()

    def work(state):
        print(label())
        RUN

    def node(state):
        retrying(work, state)

    graph = StateGraph(State).add_node(node).set_entry_point("node")
""")
PAUSING = {"plugin.py": "from langgraph.types import (\n    Command,\n    interrupt,\n)\n"}
PLUGIN, SUBGRAPH = 'importlib.import_module(state["order"]).run()', "inner().invoke(state)"


@pytest.mark.parametrize(
    ("run", "others", "old", "doubted"),
    [
        (PLUGIN, {}, "v1", False),
        (PLUGIN, PAUSING, "v1", True),
        (SUBGRAPH, {}, "v1", False),
        (SUBGRAPH, PAUSING, "v1", True),
        (SUBGRAPH, {}, "draft", True),
        (SUBGRAPH, {}, "invoke", True),
    ],
)
def test_unfollowed_code_asks_only_if_some_file_of_the_project_does(run, others, old, doubted):
    found = concerns({"graph.py": HIDDEN_CALL.replace("RUN", run), **others}, old, "stream")
    assert ("unresolved:node" in found) == doubted


STEPS = {
    "steps/pay/node.py": "NAME = 'pay'\n",
    "steps/ship/node.py": "from names import SHIP as NAME\n",
    "steps/notes/README.md": "",
    "names.py": "SHIP = 'ship'\n",
}
LOADING = """
    import importlib.util
    from pathlib import Path
    HERE = Path(__file__).resolve().parents[0]
    def load(path):
        spec = importlib.util.spec_from_file_location("step", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.NAME
    graph = StateGraph(State)
    for name in {}:
        graph.add_node(name, step)
"""


@pytest.mark.parametrize(
    ("names", "nodes"),
    [
        ('map(load, HERE.glob("steps/*/node.py"))', "pay ship"),
        ('[p.parent.name for p in sorted(HERE.rglob("node.py"))]', "pay ship"),
        ('[d.name for d in (HERE / "steps").iterdir() if (d / "node.py").is_file()]', "pay ship"),
        ('os.listdir(os.path.join(os.path.dirname(__file__), "steps"))', "notes pay ship"),
        ('[p.name for p in (HERE / "generated").iterdir()]', "..."),
        ('[p.name for p in Path("steps").iterdir()]', "..."),
        ('["extra"] if (HERE / "generated.txt").exists() else []', "extra?"),
    ],
)
def test_a_directory_of_the_repository_is_listed(names, nodes):
    assert outline(shape_of(LOADING.format(names), STEPS)) == nodes


REGISTRY = PRELUDE + dedent("""
    PRICES = {}
    def priced(amount):
        def register(function):
            PRICES[function.__name__] = amount
            return function
        return register

    @priced(90)
    def spa(): ...

    def node(state):
        LATER
        return {"order": PRICES[state["order"]]}

    graph = StateGraph(State).add_node(node)
""")


@pytest.mark.parametrize(
    ("later", "is_constant"),
    [("pass", True), ("priced(5)(step)", False), ("PRICES.pop('spa')", False)],
)
def test_a_table_that_only_decorators_fill_is_a_constant(later, is_constant):
    body = repr(shape_of(REGISTRY.replace("LATER", later)).nodes["node"].body)
    assert "Constant(value=90)" in body
    assert ("what='variable'" not in body) == is_constant


def test_searching_the_project_for_pauses_makes_no_file_a_part_of_the_graph():
    stray = "from langgraph.graph import StateGraph\nprint(StateGraph(dict))\n"
    reading = read({"graph.py": HIDDEN_CALL.replace("RUN", SUBGRAPH), "stray.py": stray})
    assert reading.unexplained == {"stray.py"}


@pytest.mark.parametrize("path", ["steps/pay/node.py", "steps/notes/README.md"])
def test_what_a_listing_finds_is_among_the_graphs_files(path):
    names = '[p.name for p in (HERE / "steps").iterdir()]'
    assert path in graph_of(LOADING.format(names), STEPS).files
