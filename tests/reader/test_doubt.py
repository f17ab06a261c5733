"""What only a run could tell is possible or in doubt, and the doubt stays where it belongs."""

import pytest

from tests.reader.support import graph_of, outline, shape_of

BUILDER = 'graph = StateGraph(State).add_node("a", step)\n'


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('if os.getenv("X"): graph.add_node("b", step)', "a b?"),
        ('if os.getenv("X"): graph.add_node("b", step)\nelse: graph.add_node("b", print)', "a b"),
        ('if not os.getenv("X"): raise SystemExit\ngraph.add_node("b", step)', "a b"),
        ('graph.add_node("b" if os.getenv("X") else "c", step)', "a b? c?"),
        ('try:\n import extra\n graph.add_node("b", step)\nexcept ImportError: pass', "a b?"),
        ('match os.getenv("X"):\n case "1": graph.add_node("b", step)', "a b?"),
        ('if __name__ == "__main__": graph.add_node("b", step)', "a"),
        ('for name in os.listdir("steps"): graph.add_node(name, step)', "a ..."),
        ('for name in ["b", *os.listdir("steps")]: graph.add_node(name, step)', "a b ..."),
        ('for x in os.listdir(): graph.add_node({"1": "b"}.get(x).upper(), step)', "B? a"),
        ("import plugins\nplugins.extend(graph)", "a ..."),
        ("import logging\nlogging.info(graph)\nprint(graph)", "a"),
        ("exec(open('more.py').read())", "a ..."),
    ],
)
def test_nodes_are_certain_possible_or_unknown(code, expected):
    assert outline(shape_of(BUILDER + code)) == expected


@pytest.mark.parametrize(
    "factory",
    [
        "def graph(config): return build()",
        "async def graph(config, runtime): return build().compile()",
        "@asynccontextmanager\nasync def graph():\n  async with connect() as db: yield build()",
        "@contextmanager\ndef graph():\n  try: yield build()\n  finally: print()",
        "def graph(saver=None): return build().compile(saver) if saver else build().compile()",
        "def graph():\n  try: return build()\n  except Exception: return None",
        "def graph(): return build().compile(), connect()",
        "graph = partial(build, verbose=True)",
    ],
)
def test_factories_give_a_certain_graph(factory):
    code = (
        "from contextlib import asynccontextmanager, contextmanager\n"
        "from functools import partial\n"
        "from database import connect\n"
        "def build(verbose=False): return StateGraph(State).add_node(step)\n"
    )
    assert outline(shape_of(code + factory)) == "step"


def test_an_argument_of_a_factory_may_be_anything():
    code = """
        def graph(review=False):
            builder = StateGraph(State).add_node(step)
            if review:
                builder.add_node("review", step)
            return builder
    """
    assert outline(shape_of(code)) == "review? step"


def test_of_several_graphs_what_they_share_is_certain():
    code = """
        def graph(config):
            if config["configurable"].get("short"):
                return StateGraph(State).add_sequence([("a", step), ("b", step)])
            return StateGraph(State).add_sequence([("a", step), ("c", step)])
    """
    assert outline(shape_of(code)) == "a b? c?"


def test_a_base_class_of_another_library_leaves_the_keys_open():
    shape = shape_of("import kit\nclass Full(kit.Base):\n  total: int\ngraph = StateGraph(Full)")
    assert list(shape.keys) == ["total"]
    assert [doubt.part for doubt in shape.doubts] == ["keys"]


LOADED = """
    from steps import load
    graph = StateGraph(State)
    for name in load():
        graph.add_node(name, step)
"""
LOADER = """
import yaml
def load(): return parse(yaml.safe_load(open("steps.yaml")))
def parse(rows): return rows["steps"] if rows else load()
def unrelated(): ...
"""


def doubts(code=LOADED, loader=LOADER, table="steps: [a]"):
    return shape_of(code, {"steps.py": loader, "steps.yaml": table}).doubts


def test_a_doubt_names_its_line_and_what_would_settle_it():
    (doubt,) = doubts()
    assert (doubt.place.path, doubt.place.line) == ("graph.py", 14)
    assert "the node's name comes from `" in doubt.reason
    assert "literal" in doubt.remedy


@pytest.mark.parametrize(
    "edit",
    [
        {"code": LOADED + '    graph.add_node("more", step)\n'},
        {"loader": "# A comment.\n" + LOADER.replace('"', "'")},
        {"loader": LOADER.replace("unrelated(): ...", "unrelated(): return 1")},
    ],
)
def test_a_doubt_with_the_same_inputs_is_no_change(edit):
    assert doubts(**edit) == doubts()


@pytest.mark.parametrize(
    "edit", [{"table": "steps: [b]"}, {"loader": LOADER.replace('"steps"]', '"stages"]')}]
)
def test_a_doubt_changes_with_the_code_or_data_behind_it(edit):
    assert doubts(**edit) != doubts()


def branching(count):
    return "".join(
        f"    if os.getenv('A{i}') and os.getenv('B{count - i}') or found == {i}: found = {i}\n"
        for i in range(count)
    )


def test_settings_that_branch_without_end_leave_the_graph_certain():
    settings = f"import os\ndef load():\n    found = None\n{branching(24)}    return found\n"
    code = """
        from settings import load
        def graph():
            builder = StateGraph(State).add_node(step)
            if load():
                builder.add_node("extra", step)
            return builder
    """
    assert outline(shape_of(code, {"settings.py": settings})) == "extra? step"


def test_a_graph_is_found_behind_code_that_seems_unrelated():
    wiring = (
        "import os\nfrom flow import make\n"
        f"def start():\n    found = None\n{branching(10)}    return make()\n"
    )
    flow = "from langgraph.graph import StateGraph\ndef make(): return StateGraph(dict)"
    code = "from wiring import start\ndef graph(): return start()"
    assert list(shape_of(code, {"wiring.py": wiring, "flow.py": flow}).keys) == ["__root__"]


def test_only_the_files_that_the_definition_needs_are_read():
    code = "from state import Full\nimport reports\ngraph = StateGraph(Full)"
    others = {"state.py": "class Full:\n  total: int", "reports.py": "def ("}
    graph = graph_of(code, others)
    assert list(graph.shape.keys) == ["total"]
    assert "state.py" in graph.files


def test_a_registry_that_subclasses_join_is_never_taken_to_be_whole():
    code = """
        class Stage:
            known = []
            def __init_subclass__(cls):
                cls.name = cls.__name__.lower()
                Stage.known.append(cls)
        class Review(Stage): ...
        class Audit(Stage): ...
        graph = StateGraph(dict).add_node(f"after_{Audit.name}", print)
        for stage in Stage.known:
            graph.add_node(stage.name, print)
    """
    assert not shape_of(code).complete
