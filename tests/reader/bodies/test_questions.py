"""Each way of asking "a" and then "b" must give the rules those two questions, in that order."""

import pytest

from lgcompat_rules.simulate.blank_runs import blank_run
from lgcompat_rules.simulate.node_summary import label
from tests.reader.bodies.reading import PRELUDE, graph_of, node_body

IMPORTS = """
import dataclasses, enum, functools, json, string, typing
from dataclasses import dataclass
from pydantic import BaseModel, Field
"""

WAYS = {
    "zip": """
        K = ["x", "y"]
        Q = ("a", "b")
        def node(state):
            for k, q in zip(K, Q):
                interrupt(q)
    """,
    "sorted with a key": """
        @dataclass
        class Q:
            text: str
            rank: int
        QS = [Q("b", 2), Q("a", 1)]
        def node(state):
            for q in sorted(QS, key=lambda q: q.rank):
                interrupt(q.text)
    """,
    "reversed": """
        def node(state):
            for q in reversed(["b", "a"]):
                interrupt(q)
    """,
    "a slice": """
        Q = ["a", "b", "c"]
        def node(state):
            for q in Q[:2]:
                interrupt(q)
    """,
    "a starred target": """
        Q = ["c", "a", "b"]
        def node(state):
            _, *rest = Q
            for q in rest:
                interrupt(q)
    """,
    "an enum's members": """
        class K(enum.Enum):
            A = "a"
            B = "b"
            def ask(self):
                return interrupt(self.value)
        def node(state):
            for k in K:
                k.ask()
    """,
    "a model's fields": """
        class F(BaseModel):
            x: str = Field(description="a")
            y: str = Field(description="b")
        def node(state):
            for n, f in F.model_fields.items():
                interrupt(f.description)
    """,
    "a dataclass's fields": """
        @dataclass
        class F:
            a: str
            b: str
        def node(state):
            for f in dataclasses.fields(F):
                interrupt(f.name)
    """,
    "named tuples": """
        class Q(typing.NamedTuple):
            key: str
            text: str
        QS = [Q("x", "a"), Q("y", "b")]
        def node(state):
            for key, text in QS:
                interrupt(text)
    """,
    "a settings object": """
        class S(BaseModel):
            qs: list[str] = ["a", "b"]
        @functools.lru_cache
        def get():
            return S()
        def node(state):
            for q in get().qs:
                interrupt(q)
    """,
    "a dict of pairs": """
        def node(state):
            for k, q in dict([("x", "a"), ("y", "b")]).items():
                interrupt(q)
    """,
    "methods found by name": """
        class N:
            def ask_x(self):
                interrupt("a")
            def ask_y(self):
                interrupt("b")
            def __call__(self, state):
                for k in ("x", "y"):
                    getattr(self, f"ask_{k}")()
        node = N()
    """,
    "reduce": """
        def f(state):
            interrupt("a")
            return state
        def g(state):
            interrupt("b")
            return state
        def node(state):
            return functools.reduce(lambda acc, fn: fn(acc), [f, g], state)
    """,
    "a library's decorator, called": """
        from langsmith import traceable
        def f(state):
            interrupt("a")
            interrupt("b")
        node = traceable(f)
    """,
    "a chain": """
        from langchain_core.runnables import RunnableLambda
        def f(state):
            interrupt("a")
        def g(state):
            interrupt("b")
        node = RunnableLambda(f) | g
    """,
    "a configured runnable": """
        from langchain_core.runnables import RunnableLambda
        def f(state):
            interrupt("a")
            interrupt("b")
        node = RunnableLambda(f).with_retry().with_config(tags=["x"])
    """,
    "a tool, given a call or its arguments": """
        from langchain_core.tools import tool
        @tool
        def t(q: str):
            "Asks."
            return interrupt(q)
        def node(state):
            t.invoke({"type": "tool_call", "name": "t", "id": "1", "args": {"q": "a"}})
            t.run({"q": "b"})
    """,
    "a service in the runtime's context": """
        class Svc:
            def ask(self):
                interrupt("a")
        @dataclass
        class Ctx:
            svc: Svc
        from langgraph.runtime import Runtime
        def node(state, runtime: Runtime[Ctx]):
            runtime.context.svc.ask()
            interrupt("b")
    """,
    "a class as a decorator": """
        class deco:
            def __init__(self, f):
                self.f = f
                functools.update_wrapper(self, f)
            def __call__(self, *a, **k):
                interrupt("a")
                return self.f(*a, **k)
        @deco
        def node(state):
            interrupt("b")
    """,
    "a node made of objects": """
        class A:
            def __init__(self, q):
                self.q = q
            def run(self):
                return interrupt(self.q)
        class N:
            def __init__(self, *parts):
                self.parts = list(parts)
            def __call__(self, state):
                return [p.run() for p in self.parts]
        node = N(A("a"), A("b"))
    """,
}


def questions(code):
    events = blank_run(node_body(IMPORTS, code)).events
    return [(label(event), bool(event.guards)) for event in events if event.kind == "ask"]


@pytest.mark.parametrize("way", WAYS)
def test_questions_have_fixed_positions(way):
    assert questions(WAYS[way]) == [("ask a", False), ("ask b", False)]


def test_a_method_that_a_run_picks_may_be_any_with_that_prefix():
    assert questions("""
        class Node:
            def on_edit(self): interrupt("a")
            def on_send(self): interrupt("b")
            def other(self): interrupt("c")
            def __call__(self, state): getattr(self, f"on_{state['event']}")()
        node = Node()
    """) == [("ask a", True), ("ask b", True)]


@pytest.mark.parametrize(
    "question",
    [
        "json.dumps({'text': 'Approve'})",
        "'Approve %s' % state['order']",
        "{'en': 'Approve {n:.2f}'}['en'].format(n=state['n'])",
        "TEMPLATE.substitute(order=state['order'])",
        "[HumanInterrupt(description='Approve')]",
        "Question(text='Approve').model_dump(mode='json')",
    ],
)
def test_wording_survives_the_way_that_a_question_is_built(question):
    ((text, _),) = questions(f"""
        from langgraph.prebuilt.interrupt import HumanInterrupt
        TEMPLATE = string.Template("Approve $order")
        class Question(BaseModel):
            text: str
        def node(state):
            interrupt({question})
    """)
    assert "Approve" in text


@pytest.mark.parametrize("parse", ["Reply.model_validate(answer)", "Reply(**answer)"])
def test_parsing_an_answer_reads_its_required_fields(parse):
    code = f"""
        class Reply(BaseModel):
            approved: bool
            comment: str = ""
        def node(state):
            answer = interrupt("Approve?")
            {parse}
    """
    build = "graph = StateGraph(dict).add_node('node', node)"
    graph = graph_of({"graph.py": PRELUDE}, IMPORTS, code, build)
    reads = blank_run(graph.shape.nodes["node"].body, graph.classes).reads
    assert [path[2:] for path in reads if path[-1] != ".get"] == [("approved",)]
