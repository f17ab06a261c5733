"""What LangGraph's and other libraries' calls lower to, and when two bodies are the same."""

import pytest

from lgcompat_rules.model import body as ir
from tests.reader.bodies.machine import Machine
from tests.reader.bodies.reading import PRELUDE, graph_of, node_body, reading_of, steps_of

SUBGRAPH = """
def inner(state):
    return {}
def build():
    return StateGraph(dict).add_node(inner).add_edge(START, "inner").compile()
sub = build()
"""


def events(body, state=None):
    machine = Machine(state or {})
    machine.call(body)
    return machine.events


def test_routing():
    body = node_body("""
        from langgraph.graph import END
        from langgraph.types import Command, Send
        def node(state):
            sends = [Send("pay", {"id": each}) for each in state["ids"]]
            return Command(goto=sends, update={"a": 1}), Command(goto=END, graph=Command.PARENT)
    """)
    assert Machine({"ids": [7]}).call(body) == [
        ("command", [("send", "pay", {"id": 7})], {"a": 1}, None),
        ("command", "__end__", None, True),
    ]


@pytest.mark.parametrize(
    "code",
    [
        "node = sub",
        "def node(state): return sub.invoke(state)",
        "async def node(state, config): return await sub.with_config(x=1).ainvoke(state, config)",
        "def node(state): sub.stream(input=state)",
        "def node(state): return build().invoke(state)",
        "def node(state): return {'a': sub}[state.get('k', 'a')].invoke(state)",
        "def node(state): StateGraph(dict).add_node(inner).compile().invoke(state)",
        "from langchain_core.runnables import RunnableLambda\n"
        "node = RunnableLambda(lambda state: sub.invoke(state))",
        """
        def node(state):
            builder = StateGraph(dict)
            for name in ["inner"]:
                builder.add_node(name, inner)
            app = builder.compile()
            return app.invoke(state)
        """,
        """
        class Node:
            graph = None
            def __call__(self, state):
                if self.graph is None:
                    self.graph = build()
                return self.graph.invoke(state)
        node = Node()
        """,
        """
        cached = None
        def get():
            global cached
            cached = cached or build()
            return cached
        def node(state):
            return get().invoke(state)
        """,
    ],
)
def test_a_subgraph_is_found(code):
    (run,) = steps_of(node_body(SUBGRAPH, code), ir.RunGraph)
    assert list(run.graph.nodes) == ["inner"]


def test_a_node_that_builds_its_own_graph_again_is_read():
    body = node_body("""
        def node(state):
            return StateGraph(dict).add_node(node).compile().invoke(state)
    """)
    assert steps_of(body, ir.RunGraph)


def test_an_entrypoint_and_its_tasks():
    shape = graph_of(
        {"graph.py": PRELUDE},
        """
        from langgraph.func import entrypoint, task
        @task(name="charge")
        def take(amount):
            print(amount)
            return amount * 2
        @task
        async def note(): ...
        @entrypoint()
        async def pay(amounts, *, previous=None):
            futures = [take(amount) for amount in amounts]
            await note()
            return entrypoint.final(value=[f.result() for f in futures], save=previous)
        graph = pay
        """,
    ).shape
    assert (shape.kind, list(shape.nodes), shape.keys) == ("entrypoint", ["pay"], {})
    machine = Machine([4], previous="last")
    assert machine.call(shape.nodes["pay"].body) == ("final", [8], "last")
    assert machine.events == [("task", "charge"), ("print", 4), ("task", "note")]


@pytest.mark.parametrize(
    ("call", "kinds"),
    [
        ("time.time()", ["clock"]),
        ("datetime.datetime.now().isoformat()", ["clock"]),
        ("str(uuid.uuid4())", ["random"]),
        ("random.choice([1])", ["random"]),
        ("requests.get('u').json().get('a')", ["network"]),
        ("session.get('u')", ["network"]),
        ("model.bind_tools([node]).invoke('hi').content.strip()", ["effect"]),
        ("store.put('a', 'b')", ["effect"]),
        ("open('f').write('x')", ["effect", "effect"]),
        ("SENT.append(1)", ["effect"]),
        ("logging.getLogger('a').info(state['a'])", []),
        ("json.dumps(sorted(state['a'], key=lambda item: item['n']))", []),
        ("os.environ.get('A'), os.getenv('B'), config['configurable'].get('c')", []),
        ("AIMessage(state['text'].lower())", []),
    ],
)
def test_what_reaches_outside(call, kinds):
    body = node_body(f"""
        import datetime, json, logging, os, random, requests, time, uuid
        from langchain.chat_models import init_chat_model
        from langchain_core.messages import AIMessage
        model, session, SENT = init_chat_model("m"), requests.Session(), []
        def node(state, config, store):
            return {call}
    """)
    assert [step.kind for step in steps_of(body, ir.Outside)] == kinds
    assert not steps_of(body, ir.Unfollowed)


def test_classes_that_a_body_uses_are_described():
    reading = reading_of(
        {"graph.py": PRELUDE},
        """
        from pydantic import BaseModel
        class Day(BaseModel):
            name: str
        class Slot(BaseModel):
            day: str
        def node(state):
            return {"slot": Slot(day=interrupt("Day?", response_schema=Day).name)}
        graph = StateGraph(dict).add_node(node)
        """,
    )
    body = reading.graphs["graph"].shape.nodes["node"].body
    (ask,) = steps_of(body, ir.Ask)
    assert ask.answer.ref == "graph:Day"
    assert body[-1].value.args[1].args[0] == ir.Constant("graph:Slot")
    assert {"graph:Day", "graph:Slot"} <= reading.classes.keys()


def test_a_method_of_a_declared_class_is_followed():
    body = node_body("""
        from typing import TypedDict
        from pydantic import BaseModel
        class Order(BaseModel):
            def confirm(self):
                return interrupt(self.id)
        class State(TypedDict):
            order: Order | None
        def node(state: State):
            state["order"].confirm()
    """)
    assert events(body, {"order": {"id": 5}}) == [("ask", 5)]


def test_a_reducer_gets_both_arguments():
    shape = graph_of(
        {"graph.py": PRELUDE},
        """
        from typing import Annotated, TypedDict
        class State(TypedDict):
            seen: Annotated[dict, lambda old, new: {**old, **new}]
        graph = StateGraph(State)
        """,
    ).shape
    assert Machine([{"a": 1}, {"b": 2}]).call(shape.keys["seen"].reducer_body) == {"a": 1, "b": 2}


@pytest.mark.parametrize(("work", "may_pause"), [("print(n)", False), ("interrupt(n)", True)])
def test_recursion_ends_unfollowed(work, may_pause):
    body = node_body(f"""
        def down(n):
            if n:
                down(n - 1)
            {work}
        def node(state):
            down(state["n"])
    """)
    assert [step.may_pause for step in steps_of(body, ir.Unfollowed)] == [may_pause]


def test_an_edit_to_a_node_that_calls_itself_hides_nothing():
    code = "def node(state):\n    print('old')\n    return interrupt('q') or node(state)"
    before, after = (node_body(text) for text in (code, code.replace("old", "new")))
    assert before != after
    assert steps_of(before, ir.Unfollowed) == steps_of(after, ir.Unfollowed) != []


def test_looking_at_a_function_does_not_run_it():
    body = node_body("""
        import inspect
        def ask(state):
            interrupt("q")
        def node(state):
            return inspect.signature(ask), callable(ask), inspect.iscoroutinefunction(ask)
    """)
    assert not steps_of(body, ir.Unfollowed | ir.Ask)


def test_a_question_is_found_after_the_budget_for_other_code_is_spent():
    levels = "".join(f"def f{n}(x):\n" + f"    f{n - 1}(x)\n" * 6 for n in range(1, 9))
    ask = "def ask(): interrupt('q')\ndef node(state):\n    f8(state)\n    ask()\n"
    body = node_body("def f0(x): print(x)\n" + levels + ask)
    assert len(steps_of(body, ir.Ask)) == 1
    assert {step.may_pause for step in steps_of(body, ir.Unfollowed)} == {False}


ORIGINAL = """
LIMIT = 3
def ask(text):
    return interrupt(text)
def node(state):
    total = state["total"]
    if total > LIMIT:
        return {"ok": ask(f"Pay {total}?")}
"""


def test_layout_names_and_modules_make_no_difference():
    helpers = "from langgraph.types import interrupt as pause\ndef query(q): return pause(q)"
    rewritten = '''
        import helpers
        async def node(s: dict, config=None) -> dict:
            """Asks for large sums."""
            amount: int = s['total']  # in cents
            if (amount > 3):
                return dict(ok=helpers.query(q="Pay " f"{amount}?"))
            return None
    '''
    assert node_body(rewritten, files={"helpers.py": helpers}) == node_body(ORIGINAL)


@pytest.mark.parametrize(
    ("old", "new"), [("= 3", "= 4"), (">", ">="), ("Pay", "Owe"), ("interrupt", "print")]
)
def test_a_change_in_behaviour_changes_the_body(old, new):
    assert node_body(ORIGINAL.replace(old, new)) != node_body(ORIGINAL)
