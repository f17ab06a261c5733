"""The tables and the wiring, against the libraries that are installed."""

import importlib
import pkgutil
import sys
import textwrap
import types
from importlib.metadata import version

import pytest
from langchain.agents.middleware import AgentMiddleware
from langgraph.graph import StateGraph

from lgcompat.reader.agents.releases import COVERED, HOOKS, MIDDLEWARE, WRAPPERS, Channel, Hook
from lgcompat.reader.agents.versions import LibraryVersions
from tests.reader.agents.compiled import kinds_of, of_graph, of_shape
from tests.reader.bodies.reading import graph_of

pytestmark = pytest.mark.filterwarnings("ignore")

PRELUDE = '''
import operator
from typing import Annotated, TypedDict
from langchain.agents import AgentState, create_agent
from langchain.agents import middleware as mw
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.tools import BaseTool, StructuredTool, tool
from langgraph.prebuilt import ToolNode, create_react_agent
from pydantic import BaseModel

class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self

model = Model(messages=iter([]))

class Answer(BaseModel):
    text: str

@tool
def search(query: str):
    """Search."""

@tool("finish", return_direct=True)
def done(text: str):
    """Finish."""

def plain(text: str):
    """Plain."""

def hook(state):
    return {}
'''

AGENTS = {
    "react": "graph = create_react_agent(model, [search, plain, {'type': 'web'}])",
    "react without tools": "graph = create_react_agent(model, [], response_format=Answer)",
    "react with everything": """
        graph = create_react_agent(
            model, ToolNode([search, done]), response_format=Answer,
            pre_model_hook=hook, post_model_hook=hook,
        )
    """,
    "react with its own state": """
        from langgraph.prebuilt.chat_agent_executor import AgentState
        class State(AgentState):
            notes: Annotated[list, operator.add]
        graph = create_react_agent(model, tools=[search], state_schema=State)
    """,
    "agent": "graph = create_agent(model)",
    "agent with a format": "graph = create_agent(model, response_format=Answer)",
    "agent with every kind of tool": """
        class Lookup(BaseTool):
            name: str = "look_up"
            description: str = "Look up."
            def _run(self, text: str): ...
        made = StructuredTool.from_function(plain, name="made")
        graph = create_agent(model, [search, done, plain, Lookup(), made])
    """,
    "agent whose state replaces the default": """
        class State(TypedDict):
            messages: list
        graph = create_agent(model, [search], state_schema=State)
    """,
    "built-in middleware": """
        graph = create_agent(model, [search], middleware=[
            mw.HumanInTheLoopMiddleware({"search": True}),
            mw.PIIMiddleware("email"),
            mw.PIIMiddleware(pii_type="url"),
            mw.ToolCallLimitMiddleware(tool_name="search", run_limit=1),
            mw.ToolCallLimitMiddleware(run_limit=2),
            mw.ModelCallLimitMiddleware(run_limit=1),
            mw.SummarizationMiddleware(model),
            mw.TodoListMiddleware(),
        ])
    """,
    "a wrapper and no tools": "graph = create_agent(model, middleware=[mw.ToolRetryMiddleware()])",
    "decorated middleware": """
        class State(AgentState):
            visits: int
        @mw.before_agent(state_schema=State, can_jump_to=["end"])
        def greet(state, runtime): ...
        @mw.after_model(name="checked", tools=[search])
        @mw.hook_config(can_jump_to=["model", "tools"])
        async def check(state, runtime): ...
        @mw.after_agent
        def close(state, runtime): ...
        @mw.dynamic_prompt
        def prompt(request): ...
        stack = [greet, mw.TodoListMiddleware(), check, close, prompt]
        graph = create_agent(model, middleware=stack)
    """,
    "subclassed middleware": """
        class State(AgentState):
            audit: Annotated[list, operator.add]
        class Base(mw.AgentMiddleware[State]):
            state_schema = State
            async def aafter_agent(self, state, runtime): ...
        class Audit(Base):
            def __init__(self, label):
                self.label, self.tools = label, [search]
            @property
            def name(self):
                return f"audit-{self.label}"
            @mw.hook_config(can_jump_to=["end"])
            def before_model(self, state, runtime): ...
        class Approval(mw.HumanInTheLoopMiddleware):
            def __init__(self):
                super().__init__(interrupt_on={"search": True})
        class Redact(mw.PIIMiddleware): ...
        graph = create_agent(model, middleware=[Audit("a"), Audit("b"), Approval(), Redact("ip")])
    """,
    "deep agent": """
        from deepagents import create_deep_agent
        graph = create_deep_agent(model, [search])
    """,
    "deep agent with everything": """
        from deepagents import create_deep_agent
        @mw.before_agent
        def greet(state, runtime): ...
        options = dict(memory=["/m.md"], skills=["/s"], interrupt_on={"search": True})
        graph = create_deep_agent(model, tools=[search], middleware=[greet], **options)
    """,
    "deep agent with files on disk and a replaced middleware": """
        from deepagents import create_deep_agent
        from deepagents.backends import FilesystemBackend
        graph = create_deep_agent(
            model,
            backend=FilesystemBackend(virtual_mode=True),
            middleware=[mw.SummarizationMiddleware(model)],
            subagents=[{"name": "far", "description": "Far.", "graph_id": "g"}],
        )
    """,
    "supervisor": """
        from langgraph_supervisor import create_supervisor
        team = [create_agent(model, [search], name=name) for name in ("math", "Web Search")]
        graph = create_supervisor(team, model=model, supervisor_name="boss").compile()
    """,
    "swarm": """
        from langgraph_swarm import create_handoff_tool, create_swarm
        ann = create_agent(model, [create_handoff_tool(agent_name="bob")], name="ann")
        bob = create_react_agent(model, [search], name="bob")
        graph = create_swarm([ann, bob], default_active_agent="ann")
    """,
}

INSTALLED = {library: version(library) for library in COVERED}


def really_built(code):
    sys.modules["agent_under_test"] = module = types.ModuleType("agent_under_test")
    try:
        exec(code, vars(module))
    finally:
        del sys.modules["agent_under_test"]
    return module.graph


def test_the_tables_cover_what_is_installed():
    assert {library: newest for library, (_, newest) in COVERED.items()} == INSTALLED


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_is_read_as_its_library_builds_it(agent):
    code = PRELUDE + textwrap.dedent(AGENTS[agent])
    pins = "".join(f"{library}=={release}\n" for library, release in INSTALLED.items())
    graph = graph_of({"graph.py": code, "requirements.txt": pins})
    assert of_shape(graph.shape) == of_graph(really_built(code))
    assert (graph.shape.doubts, graph.notes) == ((), ())
    assert all(part.certain for part in (*graph.shape.nodes.values(), *graph.shape.keys.values()))


def public_middleware(package):
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        for name, cls in vars(importlib.import_module(found.name)).items():
            is_own = isinstance(cls, type) and cls.__module__ == found.name
            if is_own and issubclass(cls, AgentMiddleware) and not name.startswith("_"):
                yield name, cls


@pytest.mark.parametrize("package", ["langchain.agents.middleware", "deepagents.middleware"])
def test_every_middleware_is_in_the_tables(package):
    library = package.partition(".")[0]
    standard = kinds_of(StateGraph(AgentMiddleware.state_schema)).keys()
    for name, cls in public_middleware(package):
        facts = LibraryVersions(INSTALLED).current(library, MIDDLEWARE[library][name])
        hooks = {}
        for hook in (*HOOKS, *WRAPPERS):
            for form in (f"a{hook}", hook):
                if getattr(cls, form) is not getattr(AgentMiddleware, form):
                    jumps = getattr(getattr(cls, form), "__can_jump_to__", hooks.get(hook, ()))
                    hooks[hook] = tuple(jumps)
        assert {f.name: f.jumps for f in facts if isinstance(f, Hook)} == hooks, name
        if name != "FilesystemMiddleware":  # its keys depend on its backend
            keys = kinds_of(StateGraph(cls.state_schema))
            own = {key: kind for key, kind in keys.items() if key not in standard}
            assert {f.name: f.kind for f in facts if isinstance(f, Channel)} == own, name
