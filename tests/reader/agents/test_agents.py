import pytest

from lgcompat.reader.agents.versions import LibraryVersions
from lgcompat_rules.model import body as ir
from lgcompat_rules.model.shape import Approval
from tests.reader.bodies.machine import Machine
from tests.reader.bodies.reading import graph_of, steps_of

PRELUDE = """
import os
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import *
from langchain.agents.middleware import HumanInTheLoopMiddleware, TodoListMiddleware, before_model
from langchain.tools import ToolRuntime, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt

@tool
def delete(target: str, runtime: ToolRuntime, force: bool = False):
    return interrupt(f"Delete {target} {force}?")
"""


def read(code, pins="langchain==1.7.1\ndeepagents==0.7.32"):
    return graph_of({"graph.py": PRELUDE, "requirements.txt": pins}, code)


def test_a_tool_reads_its_arguments_and_can_ask():
    body = read("graph = create_agent('m', [delete])").shape.nodes["tools"].tools["delete"]
    machine = Machine({"target": "db"})
    machine.call(body)
    assert machine.events == [("ask", "Delete db False?")]


def test_a_tool_node_in_a_hand_built_graph():
    shape = read("""
        builder = StateGraph(MessagesState).add_node("chat", print).add_node(ToolNode([delete]))
        graph = builder.add_edge(START, "chat").add_conditional_edges("chat", tools_condition)
    """).shape
    assert (shape.nodes["tools"].body, list(shape.nodes["tools"].tools)) == (None, ["delete"])
    (router,) = shape.routers
    assert (router.body, set(router.targets.values())) == (None, {"tools", "__end__"})


def test_approval_rules():
    shape = read("""
        rules = {"a": True, "b": False, "c": {"allowed_decisions": ["reject", "approve"]}}
        graph = create_agent("m", [delete], middleware=[HumanInTheLoopMiddleware(rules)])
    """).shape
    approvals = shape.nodes["HumanInTheLoopMiddleware.after_model"].approvals
    assert approvals == {"a": Approval(), "c": Approval(("approve", "reject"))}


def test_a_custom_hook_has_a_body():
    shape = read("""
        @before_model
        def confirm(state, runtime):
            interrupt(state["topic"])
        graph = create_agent("m", middleware=[confirm])
    """).shape
    machine = Machine({"topic": "tides"})
    machine.call(shape.nodes["confirm.before_model"].body)
    assert machine.events == [("ask", "tides")]


def asked(body, given):
    machine = Machine(given)
    machine.call(body)
    return [question for _, question in machine.events]


def test_a_wrapper_that_asks_is_part_of_each_call():
    nodes = read("""
        from langchain.agents.middleware import AgentMiddleware, wrap_model_call
        class Gate(AgentMiddleware):
            def wrap_tool_call(self, request, handler):
                interrupt(f"Allow {request.tool_call['name']}?")
                return handler(request)
        @wrap_model_call
        def budget(request, handler):
            interrupt("Spend?")
            return handler(request)
        graph = create_agent("m", [delete], middleware=[Gate(), budget, TodoListMiddleware()])
    """).shape.nodes
    tools = nodes["tools"].tools
    assert asked(tools["delete"], {"target": "db"}) == ["Allow delete?", "Delete db False?"]
    assert asked(tools["write_todos"], {}) == ["Allow write_todos?"]
    assert asked(nodes["model"].body, {}) == ["Spend?"]


def test_a_wrapper_that_cannot_pause_changes_nothing():
    wrapped = read("""
        from langchain.agents.middleware import wrap_tool_call
        @wrap_tool_call
        def timed(request, handler):
            print("calling")
            return handler(request)
        graph = create_agent("m", [delete], middleware=[timed])
    """)
    assert wrapped.shape == read("graph = create_agent('m', [delete])").shape


def test_middleware_that_declares_no_tools_leaves_no_doubt():
    shape = read("""
        from langchain.agents.middleware import AgentMiddleware
        class Quiet(AgentMiddleware):
            tools: list = []
        graph = create_agent("m", middleware=[Quiet()])
    """).shape
    assert (list(shape.nodes), shape.doubts) == (["model"], ())


def test_tuning_a_librarys_tool_is_no_change():
    code = """
        from langchain_tavily import TavilyCrawl, TavilySearch
        graph = create_agent("m", [TavilySearch(max_results=3), TavilyCrawl(name="crawl")])
    """
    shape = read(code).shape
    assert list(shape.nodes["tools"].tools) == ["crawl"]
    assert shape == read(code.replace("=3", "=5")).shape
    assert shape != read(code.replace("TavilySearch", "TavilyMap")).shape


def test_middleware_under_a_flag_is_possible():
    shape = read("""
        stack = []
        if os.environ.get("PLAN"):
            stack.append(TodoListMiddleware())
        graph = create_agent("m", [delete], middleware=stack)
    """).shape
    parts = {**shape.nodes, **shape.keys}
    possible = {name for name, part in parts.items() if not part.certain}
    assert (possible, shape.complete) == ({"TodoListMiddleware.after_model", "todos"}, True)


@pytest.mark.parametrize(
    ("arguments", "part"),
    [
        ("tools=[delete, *plugins.tools()]", "tools"),
        ("middleware=[plugins.Guard()]", "nodes"),
        ("middleware=[HumanInTheLoopMiddleware(plugins.rules())]", "tools"),
        ("**plugins.options()", "nodes"),
    ],
)
def test_what_is_only_known_at_run_time_is_doubt(arguments, part):
    shape = read(f"import plugins\ngraph = create_agent('m', {arguments})").shape
    assert shape.doubts[0].part == part


def test_a_deep_agent_runs_its_subagents_as_subgraphs():
    shape = read("""
        cleaner = {"name": "cleaner", "tools": [delete], "interrupt_on": {"delete": True}}
        graph = create_deep_agent("m", subagents=[cleaner])
    """).shape
    general, cleaner = steps_of(shape.nodes["tools"].tools["task"], ir.RunGraph)
    assert "delete" in cleaner.graph.nodes["HumanInTheLoopMiddleware.after_model"].approvals
    assert "HumanInTheLoopMiddleware.after_model" not in general.graph.nodes


def test_a_version_bump_alone_changes_a_deep_agent():
    code = "graph = create_deep_agent('m')"
    old = read(code, "deepagents==0.4.12\nlangchain==1.2.13").shape
    new = read(code, "deepagents==0.7.6\nlangchain==1.3.14").shape
    assert old.nodes.keys() - new.nodes.keys() == {"TodoListMiddleware.after_model"}
    assert old.keys.keys() - new.keys.keys() == {"todos"}
    assert (old.keys["messages"].channel, new.keys["messages"].channel) == ("reducer", "delta")


@pytest.mark.parametrize(
    ("pin", "note"), [("langchain>=1.2", "not locked"), ("langchain==99.0", "99.0 is locked")]
)
def test_a_version_that_the_tables_may_not_cover_is_stated(pin, note):
    graph = read("graph = create_agent('m')", pin)
    (doubt,) = graph.shape.doubts
    assert (doubt.part, doubt.digest) == ("library", f"langchain {graph.libraries['langchain']}")
    assert note in graph.notes[0]
    assert graph.shape.complete


@pytest.mark.parametrize(
    ("allowed", "series"),
    [
        ("", "0.7.32"),
        (">=0.2", "0.7.32"),
        ("<0.5,>=0.4", "0.4."),
        ("~=0.3.1", "0.3."),
        ("==0.5.*", "0.5."),
    ],
)
def test_a_range_is_read_as_its_newest_release(allowed, series):
    assert str(LibraryVersions({"deepagents": allowed}).assumed("deepagents")).startswith(series)
