"""A hazard meets a thread outside a subgraph, beside a finished branch, or after an error."""

import pytest

from lgcompat_rules.model.thread import HIDDEN, Instance, Task
from tests.rules.support import harms


@pytest.mark.parametrize(
    ("node", "order", "found"),
    [
        ("first", "a", {"schema-tightened crash"}),
        ("first", HIDDEN, {"schema-tightened crash?"}),
        ("first", "long", set()),
        ("last", "a", set()),
    ],
)
def test_a_stricter_subgraph_lies_ahead(node, order, found):
    before, after = (
        f"""
    from typing import TypedDict
    from pydantic import BaseModel, Field
    class State(TypedDict):
        order: str
    class Inner(BaseModel):
        order: str = Field(min_length={length})
    def wait(state): ...
    inner = StateGraph(Inner).add_node(wait).add_edge(START, "wait").compile()
    graph = StateGraph(State).add_sequence([("first", wait), ("inner", inner), ("last", wait)])
    graph.add_edge(START, "first")
        """
        for length in (1, 2)
    )
    assert harms(before, after, node, {"order": order}) == found


@pytest.mark.parametrize(
    ("second", "found"), [({"log": [2]}, {"channel-changed crash"}), ({}, set())]
)
def test_two_finished_branches_wrote_to_a_key_that_loses_its_reducer(second, found):
    before, after = (
        f"""
    import operator
    from typing import Annotated, TypedDict
    class State(TypedDict):
        log: {declared}
    graph = StateGraph(State)
    for name in ("left", "right", "wait"):
        graph.add_node(name, lambda state: None).add_edge(START, name)
        """
        for declared in ("Annotated[list, operator.add]", "list")
    )
    left = Task("left", "finished", writes={"log": [1]}, triggers=frozenset())
    right = Task("right", "finished", writes=second, triggers=frozenset())
    assert harms(before, after, "wait", {}, left, right) == found


@pytest.mark.parametrize(("value", "found"), [("pro", {"class-changed lost"}), ("free", set())])
def test_an_enum_that_no_type_declares(value, found):
    before, after = (
        f"""
    from enum import Enum
    from typing import TypedDict
    class Tier(Enum):
        FREE = "free"
        PRO = {spelt!r}
    class State(TypedDict):
        account: dict
    def enrol(state): return {{"account": {{"tier": Tier.PRO}}}}
    graph = StateGraph(State).add_node(enrol).add_edge(START, "enrol")
        """
        for spelt in ("pro", "professional")
    )
    account = {"tier": Instance("graph:Tier", value)}
    assert harms(before, after, "enrol", {"account": account}) == found


@pytest.mark.parametrize(("node", "found"), [("review", {"route-changed skipped"}), ("act", set())])
def test_a_step_moves_behind_a_thread_in_a_loop(node, found):
    before, after = (
        f"""
    from typing import TypedDict
    import requests
    class State(TypedDict):
        order: str
    def audit(state): print("audited")
    def review(state): interrupt("Go on?")
    def act(state): ...
    def again(state): return "act" if requests.get("status").ok else "__end__"
    graph = StateGraph(State).add_sequence([act, {first}, {second}]).add_edge(START, "act")
    graph.add_conditional_edges({second!r}, again)
        """
        for first, second in (("review", "audit"), ("audit", "review"))
    )
    assert harms(before, after, node, {}) == found


@pytest.mark.parametrize(
    ("state", "answers", "bare", "found"),
    [
        ("failed", ("yes",), True, {"interrupt-moved misdelivered"}),
        ("failed", ("yes",), HIDDEN, {"interrupt-moved misdelivered?"}),
        ("failed", ("yes",), False, set()),
        ("failed", (), True, set()),
        ("paused", (), True, set()),
    ],
)
def test_a_question_is_added_after_the_others(state, answers, bare, found):
    before, after = (
        f"""
    from typing import TypedDict
    class State(TypedDict):
        order: str
    def pay(state):
        interrupt("Pay?")
        {added}
    graph = StateGraph(State).add_node(pay).add_edge(START, "pay")
        """
        for added in ("", "interrupt('Are you sure?')")
    )
    task = Task("pay", state, answers=answers, calls={}, subgraphs={})
    assert harms(before, after, task, {}, bare_answer=bare) == found


def test_the_first_of_two_answered_questions_is_removed():
    before, after = (
        f"""
    from typing import TypedDict
    class State(TypedDict):
        order: str
    def pay(state):
        {first}
        interrupt("Pay?")
    graph = StateGraph(State).add_node(pay).add_edge(START, "pay")
        """
        for first in ("interrupt('Why?')", "")
    )
    task = Task("pay", "failed", answers=("broken", "yes"), calls={}, subgraphs={})
    assert harms(before, after, task, {}) == {"interrupt-moved misdelivered"}
