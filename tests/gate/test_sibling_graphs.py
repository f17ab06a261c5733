"""Graphs that no manifest lists, and that share a factory, a base class or a container."""

from textwrap import indent

import pytest

from tests.gate.test_lookalikes import TOOLS, check

SHARED = f"""{TOOLS}
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    x: str

def ask(state):
    return {{"x": interrupt("ok?")}}

def single(name, action, saver=None):
    builder = StateGraph(State)
    builder.add_node(name, action)
    builder.add_edge(START, name)
    return builder.compile(checkpointer=saver)
"""
MAKE = """\
from langchain.agents import create_agent
def make(tools):
    return create_agent("openai:gpt-4o", tools, checkpointer=InMemorySaver())
"""
FORM = """\
from langgraph.graph import StateGraph
def form(questions, done="thanks"):
    def review(state):
        answers = [interrupt(question) for question in questions]
        print(done)
        return {"x": answers}
    builder = StateGraph(State)
    builder.add_node("review", review)
    builder.add_edge(START, "review")
    return builder.compile(checkpointer=InMemorySaver())
"""
BASE = """\
from langgraph.graph import StateGraph
class Base:
    def review(self, state):
        return {"x": interrupt("ok?")}
    def extra(self, builder):
        pass
    def build(self):
        builder = StateGraph(State)
        builder.add_node("review", self.review)
        builder.add_edge(START, "review")
        self.extra(builder)
        return builder.compile(checkpointer=InMemorySaver())
"""
BUILT = BASE + "    def __init__(self):\n        self.graph = self.build()\n"
AGENT = """\
from langchain.agents import create_agent
class Base:
    tools = []
    def __init__(self):
        self.agent = create_agent("openai:gpt-4o", self.tools, checkpointer=InMemorySaver())
"""
HOOK = """\
class Refunds(Base):
    def extra(self, builder):
        builder.add_node("legal", ask)
        builder.add_edge("review", "legal")
        print("thanks")
"""
OVERRIDE = """\
class Refunds(Base):
    def review(self, state):
        answers = [interrupt(question) for question in ["Name?", "Age?"]]
        print("thanks")
        return {"x": answers}
"""
BOTH = "[lookup, refund]"
# Each is an edit that harms a thread, and one that does not. They apply to the first match.
TOOL = (BOTH, "[lookup]"), (BOTH, "[refund, lookup]")
ORDER = ('"Name?", "Age?"', '"Age?", "Name?"'), ("thanks", "bye")
NODE = ('"legal", ask', '"law", ask'), ("thanks", "bye")
ASKED = 'a = form(["Name?", "Age?"], "thanks")\n'
BARE = 'create_agent("openai:gpt-4o", {})'
FIRST, SECOND = BARE.format(BOTH), BARE.format("[lookup]")
IMPORT = "from langchain.agents import create_agent\n"
ATTACH = "def attach(agent):\n    agent.checkpointer = InMemorySaver()\n"


def local(code):
    return "def make(app):\n" + indent(code, "    ")


CASES = {
    "local subclass": (BASE, local(HOOK + "return Refunds().build()\n"), NODE),
    "local subclass that is handed out": (BASE, local(HOOK + "return Refunds\n"), NODE),
    "local subclass that is stored": (BASE, local(OVERRIDE + "app.a = Refunds().build()\n"), ORDER),
    "subclass in a method": (
        BUILT,
        "class Service:\n" + indent(local(HOOK + "return Refunds()\n"), "    "),
        NODE,
    ),
    "returned for a checkpointer": (ATTACH, IMPORT + local(f"return {FIRST}, {SECOND}\n"), TOOL),
    "stored for a checkpointer": (
        ATTACH,
        IMPORT + local(f"app.a = {FIRST}\nreturn {SECOND}\n"),
        TOOL,
    ),
    "builders returned together": (
        "",
        local(
            'print("thanks")\na, b = StateGraph(State), StateGraph(State)\n'
            'a.add_node("legal", ask)\nb.add_node("tax", ask)\nreturn {"a": a, "b": b}\n'
        ),
        NODE,
    ),
    "subclass with a hook": (BASE, HOOK, NODE),
    "subclass built by __init__": (BUILT, HOOK, NODE),
    "subclass of a subclass": (
        BASE + "class Middle(Base): ...\n",
        HOOK.replace("Base", "Middle"),
        NODE,
    ),
    "subclass with its own node": (BASE, OVERRIDE, ORDER),
    "subclass with its own tools": (AGENT, f"class Billing(Base):\n    tools = {BOTH}\n", TOOL),
    "closure": (FORM, ASKED, ORDER),
    "one of two closures": (FORM, ASKED + 'b = form(["x", "y"])\n', ORDER),
    "one of two subgraphs": (
        "",
        'a = single("review", single("legal", ask), InMemorySaver())\nprint("thanks")\n'
        'b = single("review", single("tax", ask), InMemorySaver())\n',
        NODE,
    ),
    "two hops": (MAKE, f"from service import serve\na = serve({BOTH})\n", TOOL),
    "alias": (MAKE, f"from factory import make as mk\na = mk({BOTH})\n", TOOL),
    "partial": (
        MAKE,
        f"from functools import partial\nmk = partial(make, tools={BOTH})\na = mk()\n",
        TOOL,
    ),
    "lifespan": (
        MAKE,
        "async def lifespan(app):\n"
        f"    app.a = make({BOTH})\n    app.b = make({BOTH})\n    yield\n",
        TOOL,
    ),
    "attributes": (
        MAKE,
        "class Service:\n    def __init__(self):\n"
        f"        self.a = make({BOTH})\n        self.b = make({BOTH})\n",
        TOOL,
    ),
    "returned together": (
        MAKE,
        f'def setup():\n    return {{"a": make({BOTH}), "b": make([lookup])}}\n',
        TOOL,
    ),
    "stored beside the one returned": (
        MAKE,
        f"def setup(app):\n    app.state.a = make({BOTH})\n    return make({BOTH})\n",
        TOOL,
    ),
    "captured by a tool": (
        "from langchain.agents import create_agent\n"
        "def make(questions, done):\n"
        "    @tool\n    def ask():\n        'Asks.'\n"
        "        return [interrupt(question) for question in questions]\n"
        "    return create_agent('openai:gpt-4o', [ask], checkpointer=InMemorySaver())\n",
        'a = make(["Name?", "Age?"], "thanks")\nb = make(["Name?", "Age?"], "bye")\n',
        (('"Name?", "Age?"', '"Age?", "Name?"'), ("thanks", "cheers")),
    ),
    "dict": (MAKE, f'AGENTS = {{"a": make({BOTH}), "b": make({BOTH})}}\n', TOOL),
    "comprehension": (
        MAKE,
        f'T = {{"a": {BOTH}, "b": {BOTH}}}\nAGENTS = {{k: make(v) for k, v in T.items()}}\n',
        TOOL,
    ),
}


@pytest.mark.parametrize("harmful", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_a_change_to_one_of_several_related_graphs(tmp_path, case, harmful):
    factory, app, edits = CASES[case]
    files = {
        "shared.py": SHARED,
        "factory.py": "from shared import *\n" + factory,
        "service.py": "from factory import *\ndef serve(tools):\n    return make(tools)\n",
        "app.py": "from factory import *\n" + app,
    }
    edited = files["app.py"].replace(*edits[0 if harmful else 1], 1)
    assert edited != files["app.py"]
    report = check(tmp_path, files, ("app.py", files["app.py"], edited))
    assert (report["verdict"] != "clear") == harmful


@pytest.mark.parametrize(
    ("code", "edited"),
    [
        ('a = form(load("a"))\nb = form(load("b"))', "forms.py"),
        ('FORMS = {name: form(load(name)) for name in "ab"}', "forms.py"),
        ('def main(app):\n    app.a = form(load("a"))', "forms.py"),
        ('a = form(json.load(open("a.json")))\nb = form(json.load(open("b.json")))', "a.json"),
    ],
)
def test_a_graph_whose_questions_come_from_a_call(tmp_path, code, edited):
    files = {
        "factory.py": SHARED + FORM,
        "forms.py": 'def load(name):\n    return {"a": ["Name?", "Age?"], "b": ["City?"]}[name]\n',
        "a.json": '["Name?", "Age?"]',
        "b.json": '["City?"]',
        "app.py": "import json\nfrom factory import form\nfrom forms import load\n" + code,
    }
    assert check(tmp_path / "harmful", files, (edited, *ORDER[0]))["verdict"] != "clear"
    assert check(tmp_path / "harmless", files, ("factory.py", *ORDER[1]))["verdict"] == "clear"


def test_graphs_that_differ_in_a_call_that_is_not_followed_are_both_compared(tmp_path):
    factory = FORM.replace("[interrupt(question) for question in questions]", "ask_all(questions)")
    helper = "def ask_all(questions):\n    return [interrupt(question) for question in questions]\n"
    files = {
        "factory.py": SHARED + helper + factory,
        "forms.py": 'def load(name):\n    return {"a": ["City?"], "b": ["Name?", "Age?"]}[name]\n',
        "app.py": "from factory import form\nfrom forms import load\n"
        'a = form(load("a"))\nb = form(load("b"))',
    }
    assert check(tmp_path, files, ("forms.py", *ORDER[0]))["verdict"] != "clear"


def test_a_subgraph_is_not_listed_apart_where_checkpointers_are_attached(tmp_path):
    app = local(
        'inner = StateGraph(State).add_node("legal", ask).compile()\n'
        'outer = StateGraph(State).add_node("review", inner)\n'
        'return outer.add_edge(START, "review").compile()\n'
    )
    report = check(tmp_path, {"app.py": SHARED + ATTACH + app}, ("app.py", *NODE[0]))
    assert not [finding for finding in report["findings"] if "[" in finding["id"]]


ASK_ALL = "def ask_all(texts):\n    return [interrupt(text) for text in texts]\n"
ASKING = "[interrupt(question) for question in questions]"
METHODS = """\
class Form:
    def __init__(self, questions):
        self.questions = questions
    def review(self, state):
        print("thanks")
        return {"x": self.ask_all()}
    def ask_all(self):
        return [interrupt(question) for question in self.questions]
def form(questions):
    builder = StateGraph(State).add_node("review", Form(questions).review)
    return builder.add_edge(START, "review").compile(checkpointer=InMemorySaver())
"""
PARTIAL = """\
from functools import partial
def review(texts, state):
    print("thanks")
    return {"x": helpers.ask_all(texts)}
def form(questions):
    builder = StateGraph(State).add_node("review", partial(review, questions))
    return builder.add_edge(START, "review").compile(checkpointer=InMemorySaver())
"""
HELPED = {
    "helper": ASK_ALL + FORM.replace(ASKING, "ask_all(questions)"),
    "imported helper": FORM.replace(ASKING, "helpers.survey(texts=questions)"),
    "helper in a loop": FORM.replace(ASKING, "[helpers.ask_all([q]) for q in questions]"),
    "variable": FORM.replace(ASKING, "list(questions)\n        answers = helpers.ask_all(answers)"),
    "method": METHODS,
    "partial": PARTIAL,
}


@pytest.mark.parametrize("case", HELPED)
def test_the_only_caller_of_a_factory_whose_node_asks_through_a_helper(tmp_path, case):
    survey = "def survey(texts):\n    return ask_all(texts)\n"
    files = {
        "factory.py": "import helpers\n" + SHARED + HELPED[case],
        "helpers.py": "from langgraph.types import interrupt\n" + ASK_ALL + survey,
        "forms.py": 'def load(name):\n    return {"a": ["Name?", "Age?"]}[name]\n',
        "app.py": 'from factory import form\nfrom forms import load\na = form(load("a"))',
    }
    assert check(tmp_path / "harmful", files, ("forms.py", *ORDER[0]))["verdict"] != "clear"
    assert check(tmp_path / "harmless", files, ("factory.py", *ORDER[1]))["verdict"] == "clear"


def test_a_graph_that_starts_ahead_of_the_others_takes_the_place_of_none(tmp_path):
    makers = "".join(MAKE.replace("def make", f"def {name}") for name in ("help", "pay", "shop"))
    app = local(f"app.a = pay({BOTH})\napp.b = shop([lookup])\napp.c = shop([])\n")
    files = {"app.py": SHARED + makers + app}
    added = "app.py", "    app.a =", "    app.h = help([lookup])\n    app.a ="
    assert check(tmp_path / "added", files, added)["findings"] == []
    report = check(tmp_path / "harmful", files, ("app.py", *TOOL[0]))
    assert {finding["graph"] for finding in report["findings"]} == {"app.make[pay]"}
