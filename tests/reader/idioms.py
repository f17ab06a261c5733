"""Ways of writing a graph. Each is `graph.py` after the prelude, or a whole project's files."""

NAMING = {
    "functions-and-methods": """
        class Desk:
            def review(self, state): ...
            @staticmethod
            def audit(state): ...
            @classmethod
            def archive(cls, state): ...
            def __call__(self, state): ...
        graph = StateGraph(State)
        for action in (step, Desk().review, Desk.audit, Desk.archive, Desk()):
            graph.add_node(action)
        graph.set_entry_point("step")
    """,
    "runnables-and-subgraphs": """
        from langchain_core.runnables import RunnableLambda
        from langgraph.prebuilt import ToolNode
        inner = StateGraph(State).add_node(step).add_edge(START, "step")
        graph = StateGraph(State).add_node(ToolNode([])).add_node(ToolNode([], name="more"))
        graph.add_node(inner.compile()).add_node(inner.compile(name="named"))
        graph.add_node(RunnableLambda(step)).add_edge(START, "tools")
    """,
    "keywords": """
        graph = StateGraph(state_schema=State)
        graph.add_node(node="a", action=step, defer=True)
        graph.add_node(node=step)
        graph.add_edge(start_key=START, end_key="a")
        graph.add_conditional_edges(source="a", path=step, path_map=["step", END])
    """,
    "sequence": """
        graph = StateGraph(State).add_sequence([step, ("b", step), ("c", step)])
        graph.set_entry_point("step").set_finish_point("c")
    """,
    "decorated-nodes": """
        import functools
        def kept(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs): return function(*args, **kwargs)
            return wrapper
        def lost(times):
            def decorate(function):
                def retrying(state): return function(state)
                return retrying
            return decorate
        @kept
        def a(state): ...
        @lost(3)
        def b(state): ...
        graph = StateGraph(State).add_node(a).add_node(b).add_edge(START, "a")
    """,
    "renamed-closures": """
        def make(name):
            def node(state): ...
            node.__name__ = f"{name}_node"
            return node
        graph = StateGraph(State).add_node(make("a")).add_node(make("b")).add_edge(START, "a_node")
    """,
    "named-by-a-base-class": """
        class Stage:
            name = ""
            def __init_subclass__(cls, suffix="", **kwargs):
                super().__init_subclass__(**kwargs)
                cls.name = cls.__name__.lower() + suffix
            def __call__(self, state): ...
        class Review(Stage): ...
        class Audit(Review, suffix="_v2"): ...
        graph = StateGraph(State).add_edge(START, Review.name)
        for stage in (Review(), Audit()):
            graph.add_node(stage.name, stage)
    """,
    "error-handler": """
        graph = StateGraph(State).add_node(step, error_handler=step).add_edge(START, "step")
    """,
}

COMPUTING = {
    "constants-and-strings": """
        PREFIX: Final = "pay"
        class Names:
            LAST = "_".join([PREFIX, "done"]).upper()
        graph = StateGraph(State).add_edge(START, Names.LAST)
        for name in (Names.LAST, f"{PREFIX}_{1 + 1:02d}", "%s-x" % PREFIX, "{}-y".format(PREFIX)):
            graph.add_node(name, step)
    """,
    "enums": """
        from enum import Enum, StrEnum, auto
        class Old(str, Enum):
            A = "a"
        class New(StrEnum):
            B = auto()
            C = "c"
        class Plain(Enum):
            D = "d"
        graph = StateGraph(State).add_node(Old.A, step).add_node(Plain.D.value, step)
        for member in New:
            graph.add_node(member, step)
        graph.add_node(Plain.D.name, step).add_edge(START, Old.A)
    """,
    "tables-and-loops": """
        from itertools import pairwise
        STEPS = {name: step for name in "a b c d".split() if name != "c"}
        graph = StateGraph(State)
        for name, action in {**STEPS, "e": step}.items():
            graph.add_node(name, action)
        for source, target in pairwise([START, *sorted(STEPS)]):
            graph.add_edge(source, target)
        count = 0
        while count < 2:
            count += 1
            graph.add_node(f"try_{count}", step)
        graph.add_edge([f"try_{i}" for i, _ in enumerate("xy", 1)], "e")
    """,
    "specs": """
        from dataclasses import dataclass, field
        from pydantic import BaseModel
        @dataclass(frozen=True)
        class Spec:
            name: str
            after: tuple = field(default_factory=lambda: (START,))
        class Model(BaseModel):
            name: str = "c"
            after: list[str] = ["b"]
        class Row(NamedTuple):
            name: str
            after: list
        graph = StateGraph(State)
        for spec in [Spec("a"), Spec(name="b", after=("a",)), Model(), Row("d", ["c"])]:
            graph.add_node(spec.name, step)
            for source in spec.after:
                graph.add_edge(source, spec.name)
    """,
    "getattr-and-unpacking": """
        class Nodes:
            def a(self, state): ...
            def b(self, state): ...
        graph = StateGraph(State)
        for name in ("a", "b"):
            graph.add_node(*(name, getattr(Nodes(), name)), **{"defer": name == "b"})
        graph.add_edge(*[START, "a"])
        options = {"interrupt_before": ["a"]}
        options["interrupt_after"] = ["b"]
        graph = graph.compile(**options)
    """,
    "literal-arguments": """
        Role = Literal["a", "b"]
        graph = StateGraph(State).add_edge(START, "a")
        for role in get_args(Role):
            match role:
                case "a":
                    graph.add_node(role, step)
                case _:
                    graph.add_node(f"other_{role}", step)
    """,
}

BUILDING = {
    "factory": """
        from functools import lru_cache
        @lru_cache(maxsize=1)
        def graph():
            builder = StateGraph(State)
            builder.add_node(step)
            builder.add_edge(START, "step")
            builder = builder.compile(interrupt_before=["step"])
            return builder.with_config(recursion_limit=9)
    """,
    "helpers": """
        def add(builder, *names):
            for name in names:
                builder.add_node(name, step)
            return builder
        graph = add(add(StateGraph(State), "a"), "b", "c").add_edge(START, "a").compile()
    """,
    "on-self-with-a-base-class": """
        from abc import ABC, abstractmethod
        class Flow(ABC):
            schema = None
            def __init__(self):
                self.builder = StateGraph(self.schema)
                self.wire()
            @abstractmethod
            def wire(self):
                self.builder.add_node("base", step).add_edge(START, "base")
            @property
            def graph(self):
                return self.builder.compile()
        class Refunds(Flow):
            schema = State
            def wire(self):
                super().wire()
                self.builder.add_node(self.review)
            def review(self, state): ...
        graph = Refunds().graph
    """,
    "subclass-of-the-builder": """
        class Flow(StateGraph):
            def __init__(self):
                super().__init__(State)
                self.add_node(step)
                self.add_edge(START, "step")
        graph = Flow().compile()
    """,
    "singleton": """
        _graph = None
        def graph():
            global _graph
            if _graph is None:
                _graph = StateGraph(State).add_node(step).add_edge(START, "step").compile()
            return _graph
    """,
    "singleton-by-new": """
        class Service:
            _instance = None
            def __new__(cls):
                if cls._instance is None:
                    cls._instance = super().__new__(cls)
                    cls._instance.app = StateGraph(State).add_node(step).add_edge(START, "step")
                return cls._instance
        graph = Service().app
    """,
    "two-compiles-of-one-builder": """
        builder = StateGraph(State).add_node(step).add_edge(START, "step")
        graph = builder.compile()
        builder.add_node("later", step)
    """,
    "async-factory-run-at-import": """
        import asyncio
        async def build():
            return StateGraph(State).add_node(step).add_edge(START, "step").compile()
        graph = asyncio.run(build())
    """,
    "registering-decorator": """
        builder = StateGraph(State)
        def node(function):
            builder.add_node(function)
            return function
        @node
        def a(state): ...
        graph = builder.add_edge(START, "a").compile()
    """,
    "namesakes-of-library-calls": """
        import re
        class Diagram:
            def add_node(self, name): ...
        def create_react_agent():
            Diagram().add_node("drawn")
            re.compile("x")
            return StateGraph(State).add_node(step).add_edge(START, "step").compile()
        graph = create_react_agent()
    """,
    "entrypoint": """
        from langgraph.func import entrypoint
        @entrypoint()
        def graph(order): ...
    """,
}

STATE = {
    "inherited-reducers": """
        import operator
        Log = Annotated[list[str], operator.add]
        class Base(MessagesState, total=False):
            log: Log
        class Full(Base):
            notes: NotRequired[Annotated[list, lambda a, b: a + b]]
            title: Annotated[str, "shown to people"]
        graph = StateGraph(Full).add_node(step).add_edge(START, "step")
    """,
    "dataclass-and-managed-values": """
        from dataclasses import dataclass, field
        from langgraph.graph import add_messages
        from langgraph.managed import IsLastStep
        @dataclass
        class Input:
            messages: Annotated[list, add_messages] = field(default_factory=list)
        @dataclass
        class Full(Input):
            last: IsLastStep = False
            total: int = 0
        graph = StateGraph(Full, input_schema=Input).add_node(step).add_edge(START, "step")
    """,
    "pydantic-with-input-and-output": """
        from pydantic import BaseModel, ConfigDict, Field
        class Full(BaseModel):
            model_config = ConfigDict(extra="forbid")
            total: int = Field(0, ge=0)
        class Output(TypedDict):
            answer: str
        graph = StateGraph(Full, input_schema=State, output_schema=Output)
        graph.add_node(step).add_edge(START, "step")
    """,
    "private-keys-of-nodes-and-routers": """
        class Private(TypedDict):
            draft: str
        class Routed(TypedDict):
            route: str
        class Declared(TypedDict):
            extra: str
        def write(state: "Private"): ...
        def route(state: Routed): ...
        graph = StateGraph(State).add_node(write).add_node(step, input_schema=Declared)
        graph.add_conditional_edges(START, route)
    """,
    "annotations-that-langgraph-does-not-see": """
        from functools import partial
        class Private(TypedDict):
            draft: str
        def write(state: Private, model=None): ...
        graph = StateGraph(State).add_node("a", partial(write, model=1))
        graph.add_node("b", lambda state: write(state)).add_edge(START, "a")
    """,
    "generic-node-annotation": """
        T = TypeVar("T")
        class Private(TypedDict, Generic[T]):
            draft: T
        def a(state: Private[str]): ...
        def b(state: Optional[Private]): ...
        def c(state: Dict[str, Any]): ...
        graph = StateGraph(State).add_node(a).add_node(b).add_node(c).add_edge(START, "a")
    """,
    "channels": """
        from langgraph.channels import EphemeralValue, Topic, UntrackedValue
        Full = TypedDict("Full", {
            "a": Annotated[list, Topic(str)],
            "b": Annotated[str, EphemeralValue],
            "c": Annotated[str, UntrackedValue],
        })
        graph = StateGraph(Full).add_node(step).add_edge(START, "step")
    """,
    "plain-dict": """
        graph = StateGraph(dict).add_node(step).add_edge(START, "step")
    """,
    "subclass-of-dict": """
        class Loose(dict):
            order: str
        graph = StateGraph(Loose).add_node(step).add_edge(START, "step")
    """,
    "class-without-annotations": """
        class Loose(Dict[str, Any]):
            pass
        graph = StateGraph(Loose).add_node(step).add_edge(START, "step")
    """,
    "library-state-as-a-base": """
        from langchain.agents import AgentState
        from langgraph.prebuilt.chat_agent_executor import AgentState as OldState
        class Full(AgentState):
            order: str
        def old(state: OldState): ...
        graph = StateGraph(Full).add_node(old).add_edge(START, "old")
    """,
}

_STATE = """
    from typing import TypedDict
    class State(TypedDict):
        total: int
    def review(state): ...
"""

IMPORTING = {
    "aliases-and-re-exports": {
        "graph.py": """
            import langgraph.graph as lg
            import shop.parts.state
            from shop import check as renamed
            graph = lg.StateGraph(shop.parts.state.State).add_node(renamed)
            graph.add_edge(lg.START, "review")
        """,
        "shop/__init__.py": "from .parts import review as check",
        "shop/parts/__init__.py": "from ..parts.state import *",
        "shop/parts/state.py": _STATE,
    },
    "star-import-limited-by-all": {
        "graph.py": """
            from langgraph.graph import START, StateGraph
            from names import *
            from state import *
            graph = StateGraph(State).add_node(NAME, review).add_edge(START, NAME)
        """,
        "names.py": "NAME = 'public'",
        "state.py": f"""{_STATE}
    __all__ = ["State"]
    __all__ += ["review"]
    NAME = "private"
        """,
    },
    "optional-and-local-imports": {
        "graph.py": """
            try:
                from .state import State
            except ImportError:
                from state import State
            def graph():
                from langgraph.graph import StateGraph
                import state
                return StateGraph(State).add_node(state.review).set_entry_point("review")
        """,
        "state.py": _STATE,
    },
    "hints-only-for-type-checkers": {
        "graph.py": """
            from __future__ import annotations
            from typing import TYPE_CHECKING
            from langgraph.graph import MessagesState, StateGraph
            if TYPE_CHECKING:
                from state import State
            def a(state: State): ...
            graph = StateGraph(MessagesState).add_node(a).set_entry_point("a")
        """,
        "state.py": _STATE,
    },
    "registry-filled-by-imports": {
        "graph.py": """
            from langgraph.graph import MessagesState, StateGraph
            import steps
            from registry import NODES
            graph = StateGraph(MessagesState).set_entry_point("a")
            for name, action in NODES.items():
                graph.add_node(name, action)
        """,
        "registry.py": """
            NODES = {}
            def register(function):
                NODES[function.__name__] = function
                return function
        """,
        "steps.py": """
            from registry import register
            @register
            def a(state): ...
        """,
    },
    "builder-handed-to-another-module": {
        "graph.py": """
            from langgraph.graph import MessagesState, StateGraph
            from wiring import wire
            builder = StateGraph(MessagesState)
            wire(builder)
            graph = builder.compile()
        """,
        "wiring.py": """
            def wire(builder):
                builder.add_node("a", lambda state: {}).set_entry_point("a")
        """,
    },
}

IDIOMS = NAMING | COMPUTING | BUILDING | STATE | IMPORTING
