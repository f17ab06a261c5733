"""Prebuilt agents: the graphs that libraries build from a model, tools and middleware."""

from collections.abc import Mapping

from lgcompat.reader.agents import agent, deep, entrypoint, middleware, react, teams, tools
from lgcompat.reader.agents.draft import library_state
from lgcompat.reader.agents.tools import Toolbox, tools_of
from lgcompat.reader.bodies.reach import GRAPH_MAKERS
from lgcompat.reader.python.values import Model

__all__ = ["GRAPH_MAKERS", "MODELS", "Toolbox", "library_state", "tools_of"]

MODELS: Mapping[str, Model] = {
    key: model
    for module in (agent, deep, entrypoint, middleware, react, teams, tools)
    for key, model in module.MODELS.items()
}
