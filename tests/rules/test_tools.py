"""An open call runs only if the node that it waits at still has the tool."""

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
