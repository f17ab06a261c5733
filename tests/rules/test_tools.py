"""What an agent's tools and prompts need of an open call and of the state."""

import pytest

from tests.rules.support import harms

CALL = {"type": "ai", "tool_calls": [{"name": "book", "args": {"hotel": "ritz"}, "id": "1"}]}


def project(safe, guarded):
    return f"""
        from langchain_core.tools import tool
        from langgraph.graph import MessagesState
        from langgraph.prebuilt import ToolNode
        @tool
        def search(city): ...
        @tool
        def book(hotel): ...
        @tool
        def cancel(hotel): ...
        graph = StateGraph(MessagesState).add_node("review", lambda state: None)
        graph.add_node("safe", ToolNode([search, {safe}]))
        graph.add_node("guarded", ToolNode([cancel, {guarded}]))
        graph.add_edge(START, "review")
        graph.add_conditional_edges("review", lambda s: s["messages"][-1].name, ["safe", "guarded"])
    """


@pytest.mark.parametrize(
    ("safe", "guarded", "node", "found"),
    [
        ("book", "", "guarded", {"tool-removed skipped"}),
        ("book", "", "review", set()),
        ("book", "book", "guarded", set()),
        ("", "", "review", {"tool-removed skipped"}),
    ],
)
def test_a_tool_that_leaves_its_node(safe, guarded, node, found):
    assert harms(project("", "book"), project(safe, guarded), node, {"messages": [CALL]}) == found


def agent(tool, middleware=""):
    return f"""
        from typing import Annotated, Literal
        from langchain.agents import AgentState, create_agent
        from langchain.agents.middleware import AgentMiddleware, before_agent, dynamic_prompt
        from langchain.tools import InjectedState, ToolRuntime, tool
        from pydantic import BaseModel, Field
        class State(AgentState):
            tenant: str
        class Booking(BaseModel):
            hotel: str = Field(min_length=5)
        @before_agent
        def load(state, runtime): return {{"tenant": "acme"}}
        @dynamic_prompt
        def prompt(request): return request.state["tenant"]
        class Lenient(AgentMiddleware):
            def wrap_model_call(self, request, handler):
                print(request.state["tenant"] if "tenant" in request.state else "")
                return handler(request)
        class Strict(AgentMiddleware):
            def wrap_model_call(self, request, handler):
                return handler(self.routed(request))
            def routed(self, request):
                return request.override(model=request.state["tenant"])
        {tool}
        graph = create_agent("model", [offered], state_schema=State, middleware=[{middleware}])
    """


def booking(parameters, code="...", options=""):
    return f"def book({parameters}): {code}\n        offered = tool('book', {options})(book)"


@pytest.mark.parametrize(
    ("tool", "found"),
    [
        (booking("hotel: int"), {"tool-removed skipped"}),
        (booking("hotel: Literal['savoy']"), {"tool-removed skipped"}),
        (booking("hotel", options="args_schema=Booking"), {"tool-removed skipped"}),
        (booking("hotel: Literal['savoy', 'ritz']"), set()),
        (booking("hotel: str | None, nights: int = 1"), set()),
    ],
)
def test_an_argument_of_another_type(tool, found):
    assert harms(agent(booking("hotel: str")), agent(tool), "tools", {"messages": [CALL]}) == found


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ("...", "...", set()),
        ("raise NotImplementedError", "raise NotImplementedError", set()),
        ("...", "assert nights", {"value-unproven crash"}),
    ],
)
def test_a_new_optional_argument_of_a_stub(before, after, found):
    sides = agent(booking("hotel", before)), agent(booking("hotel, nights=0", after))
    assert harms(*sides, "tools", {"messages": [CALL]}) == found


@pytest.mark.parametrize(
    "tool",
    [
        booking("hotel, runtime: ToolRuntime", "return runtime.state['tenant']"),
        booking("hotel, state: Annotated[dict, InjectedState]", "return state['tenant']"),
    ],
)
def test_a_tool_that_reads_a_new_key(tool):
    sides = agent(booking("hotel")), agent(tool, "load")
    assert harms(*sides, "tools", {"messages": [CALL]}) == {"key-missing crash"}
    assert harms(*sides, "tools", {"messages": [CALL], "tenant": "acme"}) == set()
    assert harms(*sides, "model", {"messages": []}) == set()


@pytest.mark.parametrize(
    ("middleware", "found"),
    [("prompt", {"key-missing crash"}), ("Strict()", {"key-missing crash"}), ("Lenient()", set())],
)
def test_a_prompt_or_a_wrapper_that_reads_a_new_key(middleware, found):
    sides = agent(booking("hotel")), agent(booking("hotel"), f"load, {middleware}")
    assert harms(*sides, "tools", {"messages": [CALL]}) == found
