"""Code is left unsimulated, and runs are shared, only where that cannot change a finding."""

from dataclasses import fields, is_dataclass
from typing import get_args

import pytest

from lgcompat_rules.model import body as ir
from lgcompat_rules.model.shape import Shape
from lgcompat_rules.simulate.walk import parts
from tests.rules.support import diff_of


def filled(kind):
    """With a variable of its own in every field that can hold one."""
    var = lambda: ir.Var("v")  # noqa: E731
    block = lambda: (ir.Return(var()),)  # noqa: E731
    makers = {
        "Term": var,
        "Term | None": var,
        "tuple[Term, ...]": lambda: (var(), var()),
        "Body": block,
        "tuple[tuple[tuple[str, ...], Body], ...]": lambda: (((), block()), ((), block())),
        "Shape": lambda: Shape("graph", {}, {}),
    }
    holding = [f for f in fields(kind) if "Term" in f.type or "Body" in f.type]
    assert all(f.type in makers for f in holding)
    return kind(*(makers.get(f.type, str)() for f in fields(kind)))


def variables(whole):
    if isinstance(whole, ir.Var):
        return {id(whole)}
    inner = [getattr(whole, f.name) for f in fields(whole)] if is_dataclass(whole) else whole
    return set().union(*map(variables, inner)) if isinstance(inner, list | tuple) else set()


@pytest.mark.parametrize("kind", [*get_args(ir.Step), *get_args(ir.Term)])
def test_a_walk_meets_all_that_a_step_or_a_term_holds(kind):
    part = filled(kind)
    body = (part if isinstance(part, ir.Step) else ir.Return(part),)
    assert {id(found) for found in parts(body) if isinstance(found, ir.Var)} == variables(body)


def agent(code="return hotel", stay="nights: int", other="size: int", state="", middleware=""):
    return f"""
        from langchain.agents import AgentState, create_agent
        from langchain.agents.middleware import AgentMiddleware
        from langchain.tools import ToolRuntime, tool
        from langgraph.types import Command
        from pydantic import BaseModel
        class Stay(BaseModel):
            {stay}
        class Booking(BaseModel):
            stay: Stay
        class Other(BaseModel):
            {other}
        class State(AgentState):
            other: Other
            {state}
        class Reporting(AgentMiddleware):
            def wrap_model_call(self, request, handler):
                report(request.state{middleware or ".get('other')"})
                return handler(request)
        from reports import report
        @tool
        def book(hotel, runtime: ToolRuntime): {code}
        graph = create_agent("model", [book], state_schema=State, middleware=[Reporting()])
    """


def subjects(before, after):
    return {concern.change.subject for concern in diff_of(before, after).concerns}


@pytest.mark.parametrize(
    ("edit", "is_same"), [({"other": "size: str"}, True), ({"stay": "nights: str"}, False)]
)
def test_an_unchanged_tool_is_compared_if_it_can_come_to_a_changed_class(edit, is_same):
    code = "return Booking(stay=hotel)"
    diff = diff_of(agent(code), agent(code, **edit))
    assert ("book" in diff.transition.staleness.same_tools) == is_same
    assert ("book" in subjects(agent(code), agent(code, **edit))) != is_same


@pytest.mark.parametrize(
    ("code", "reads", "writes"),
    [
        ("return hotel", set(), set()),
        ("return [runtime.state['other'] for _ in hotel]", {"book"}, set()),
        ("return Command(update={'other': hotel}) if hotel else ''", set(), {"other"}),
    ],
)
def test_a_tool_is_run_if_it_can_reach_the_state(code, reads, writes):
    summary = diff_of(agent(code), agent(code)).transition.head.summaries["tools"]
    assert (summary.stateful_tools.keys(), summary.tool_writes.keys()) == (reads, writes)


def test_what_a_wrapper_does_without_a_new_key_counts():
    after = agent(state="tenant: str", middleware=".get('tenant')")
    assert "tenant" in subjects(agent(), after)
