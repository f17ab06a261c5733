"""The state decides which node, or which subgraph, a thread comes to."""

import pytest

from lgcompat_rules.model.thread import HIDDEN, Frame, Task
from tests.rules.support import harms

STATE = """
    from typing import TypedDict
    from langgraph.types import Command, Send
    class State(TypedDict):
        todo: list[str]
    def wait(state): ...
"""


@pytest.mark.parametrize(
    "wiring",
    [
        "add_node('go', lambda state: Command(goto=state['todo'][0]))",
        "add_node('go', wait).add_conditional_edges('go', lambda state: state['todo'][0])",
        "add_node('go', wait).add_conditional_edges('go', lambda s: [Send(s['todo'][0], s)])",
    ],
)
def test_a_stored_plan_names_a_node_that_is_gone(wiring):
    before, after = (
        f"""{STATE}
    graph = StateGraph(State).{wiring}.add_node(wait).add_node({name!r}, lambda state: print(1))
    graph.add_edge(START, "wait").add_edge("wait", "go")
        """
        for name in ("audit", "compliance")
    )
    assert harms(before, after, "wait", {"todo": ["audit"]}) == {"node-removed skipped"}
    assert harms(before, after, "wait", {"todo": HIDDEN}) == {"node-removed skipped?"}
    assert harms(before, after, "wait", {"todo": ["__end__"]}) == set()


@pytest.mark.parametrize(
    ("todo", "harmed"), [(["billing"], True), (["tech"], False), (HIDDEN, True)]
)
def test_a_stored_value_picks_one_of_two_subgraphs_with_the_same_nodes(todo, harmed):
    before, after = (
        f"""{STATE}
    def desk(name, question):
        inner = StateGraph(State).add_node(name, lambda state: interrupt(question))
        return inner.add_edge(START, name).compile()
    DESKS = {{"billing": desk({name!r}, "Refund?"), "tech": desk("check", "Reboot?")}}
    def dispatch(state): return DESKS[state["todo"][0]].invoke(state)
    graph = StateGraph(State).add_node(dispatch).add_edge(START, "dispatch")
        """
        for name in ("check", "verify")
    )
    asking = Task("check", "paused", answers=(), calls={}, subgraphs={})
    inner = Frame((asking,), {}, barriers={}, deferred=frozenset(), ran=frozenset())
    task = Task("dispatch", "paused", answers=(), calls={}, subgraphs={0: inner})
    assert ("node-removed skipped" in harms(before, after, task, {"todo": todo})) == harmed
