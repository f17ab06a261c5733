"""Joins builders, bodies and prebuilt agents into one reader of graphs."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from lgcompat.reader import agents, bodies
from lgcompat.reader.bodies import deferred
from lgcompat.reader.graphs import builder, channels
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.graphs.schema import Schema
from lgcompat.reader.python.finder import Finder
from lgcompat.reader.python.interpreter import Effort, Library
from lgcompat.reader.python.language import Python
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.source import Sources
from lgcompat.reader.python.values import (
    ClassValue,
    External,
    Value,
)
from lgcompat_rules.model.body import Body

# Never read from a copy inside the repository: what they do is modelled.
LIBRARIES = frozenset(
    {"langgraph", "langchain", "langchain_core", "deepagents", "langgraph_supervisor"}
    | {"langgraph_swarm", "pydantic", "typing", "typing_extensions"}
)
_WORDS = re.compile(r"(?i)graph|workflow|node|edge|middleware|create_\w*(agent|supervisor|swarm)")


class ShapeReader(GraphReader):
    def __init__(
        self,
        sources: Sources,
        roots: Sequence[str],
        libraries: Mapping[str, str],
        effort: Effort,
    ) -> None:
        methods = builder.METHODS | {"compile"}
        models = {**builder.MODELS, **agents.MODELS}
        library = Library(models, builder.CONSTANTS, methods, _WORDS, deferred.split)
        py = Python(sources, Finder(sources.files, roots, LIBRARIES), library, effort)
        super().__init__(py, libraries)
        self._schemas: dict[Value, Schema] = {}

    def schema(self, value: Value, site: Site) -> Schema:
        found = Schema()
        for _, option in self.py.options(value):
            if option not in self._schemas:
                self._schemas[option] = Schema()  # a reducer can mention the graph it serves
                self._schemas[option] = channels.read(self, option, site)
                if isinstance(option, ClassValue):
                    self.follow_validators(option, site)
            found.add(self._schemas[option])
            found.guards |= self._schemas[option].guards
        return found

    def library_state(self, base: External, site: Site) -> Schema | None:
        schema = agents.library_state(self, base)
        if schema is None:
            return None
        keys = {
            n: dataclasses.replace(k, place=k.place or site.place) for n, k in schema.keys.items()
        }
        return dataclasses.replace(schema, keys=keys)

    def body(
        self, action: Value, role: Literal["node", "router", "reducer"], site: Site
    ) -> Body | None:
        if not self.bodies:
            return None
        with self.py.fresh_allowance():
            return bodies.lower(self, action, role, site)

    def tools(self, action: Value, site: Site) -> agents.Toolbox:
        return agents.tools_of(self, action, site)
