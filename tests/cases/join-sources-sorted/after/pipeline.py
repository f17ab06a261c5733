import os
from operator import add
from typing import Annotated, NotRequired, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt
from settings import GATES, MANUAL, Stage


class Base(TypedDict):
    commit: str


class Run(Base):
    ticket: NotRequired[str]
    artifact: NotRequired[str]
    passed: Annotated[list[str], add]


class Pipeline:
    def __init__(self):
        self.builder = StateGraph(Run)
        self._nodes()
        self._edges()

    def _nodes(self):
        for stage in Stage:
            self.builder.add_node(stage.value, getattr(self, f"do_{stage.value}"))

    def _edges(self):
        b = self.builder
        b.add_edge(START, Stage.BUILD)
        for gate in GATES:
            b.add_edge(Stage.BUILD, gate)
        b.add_edge(sorted(GATES), Stage.STAGE)
        b.add_edge(Stage.STAGE, Stage.PROD)
        b.add_edge(Stage.PROD, END)

    def do_build(self, state: Run):
        print("built")
        return {"artifact": state["commit"] + ".tar"}

    def do_unit(self, state: Run):
        print("unit tests ran")
        return {"passed": ["unit"]}

    def do_security(self, state: Run):
        interrupt("Security sign-off?")
        return {"passed": ["security"]}

    def do_licenses(self, state: Run):
        interrupt("Licence sign-off?")
        return {"passed": ["licenses"]}

    def do_stage(self, state: Run):
        if os.getenv("DOWN"):
            raise RuntimeError("staging is down")
        print("staged", state["artifact"], sorted(state["passed"]))

    def do_prod(self, state: Run):
        print("deployed", state["artifact"])

    def compile(self):
        return self.builder.compile(interrupt_before=[s.value for s in MANUAL])


graph = Pipeline().compile()
