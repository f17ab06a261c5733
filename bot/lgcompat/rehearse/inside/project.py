"""The project's graphs, imported as a server would import them."""

import asyncio
import importlib
import importlib.metadata
import inspect
import operator
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore

from lgcompat.rehearse.inside import models, stand_ins, watch
from lgcompat.rehearse.inside.saver import CopySaver, Row

_LIBRARY = re.compile("lang(graph|chain)|deepagents")
_BOOKKEEPING = frozenset(
    {"source", "step", "parents", "writes", "run_id", "thread_id", "user-agent"}
)
_unclosed: list[object] = []  # factories' context managers, which would close when collected


class Project:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.tree = Path(orders["tree"])
        self.roots = [self.tree / root for root in orders["roots"]]
        os.chdir(self.tree / orders["home"])
        sys.path[:0] = map(str, self.roots)
        stand_ins.install()
        models.install()
        watch.install(orders["watched"])
        # What the set-up function asks for: "configurable", "context", "store".
        self.settings: dict[str, Any] = {}
        if orders["setup"]:
            set_up = self.load(orders["setup"])
            watch.fakes = inspect.getfile(set_up)
            self.settings = dict(set_up() or {})
        self.graphs = {id: self.load(entry) for id, entry in orders["entries"].items()}
        asyncio.run(self._prepare())

    def about(self) -> dict[str, Any]:
        names = {d.metadata["Name"].lower().replace("_", "-"): d for d in _distributions()}
        libraries = {name: found.version for name, found in names.items()}
        return {"libraries": libraries, "unset": sorted(stand_ins.unset)}

    def load(self, target: str) -> Any:
        """`target` is "path/from/root.py:name" or "package.module:name"."""
        written, _, name = target.rpartition(":")
        module = self._module(self.tree / written) if written.endswith(".py") else written
        return operator.attrgetter(name)(importlib.import_module(module))

    def _module(self, file: Path) -> str:
        if not file.is_file():
            raise FileNotFoundError(f"there is no file {file}")
        top = file.parent
        while (top / "__init__.py").exists() and top != self.tree:
            top = top.parent
        root = max((r for r in self.roots if top.is_relative_to(r)), default=top, key=_depth)
        if not all(part.isidentifier() for part in file.relative_to(root).parent.parts):
            root = top
        sys.path += [str(root), str(top)]  # a script imports its neighbours by their bare names
        return ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")

    async def _prepare(self) -> None:
        """Does once what every fork would otherwise repeat."""
        for id, found in self.graphs.items():
            if isinstance(found, Pregel | StateGraph) or not _wants(found) & {"config", "runtime"}:
                self.graphs[id] = await _built(found, {})
        builder = StateGraph(dict)  # type: ignore[type-var]
        builder.add_node("warm", lambda state: state).add_edge(START, "warm")
        saver = CopySaver({"id": "warm"})
        warm = builder.compile(checkpointer=saver)
        await warm.ainvoke({}, saver.config())
        await warm.aget_state(saver.config(), subgraphs=True)
        for name in ("urllib3", "requests", "httpx"):  # importing them can open a socket
            with suppress(ImportError):
                importlib.import_module(name)

    async def open(
        self, id: str, rows: Row, saver_class: type[CopySaver] = CopySaver
    ) -> tuple[Any, Any, dict[str, Any]]:
        """The graph with a saver that holds `rows`, that saver, and the config for a run."""
        configurable = {
            **_configurable(saver_class(rows)),
            **self.settings.get("configurable", {}),
            "thread_id": rows["id"],
        }
        config = {"configurable": configurable}
        graph = await _built(self.graphs[id], config)
        own = graph.checkpointer
        saver = saver_class(rows, own.serde if isinstance(own, BaseCheckpointSaver) else None)
        store = graph.store if isinstance(graph.store, InMemoryStore) else InMemoryStore()
        parts = {"checkpointer": saver, "store": self.settings.get("store", store)}
        return graph.copy(parts), saver, config


def _depth(path: Path) -> int:
    return len(path.parts)


def _distributions() -> list[importlib.metadata.Distribution]:
    """Reading every package's metadata would take longer than a rehearsal."""
    folders = (Path(entry) for entry in reversed(sys.path) if entry.endswith("-packages"))
    paths = (path for folder in folders for path in folder.glob("*.dist-info"))
    return [importlib.metadata.PathDistribution(p) for p in paths if _LIBRARY.match(p.name)]


def _configurable(saver: CopySaver) -> dict[str, Any]:
    """LangGraph copies a run's simple settings into the metadata of its checkpoints."""
    own = saver.checkpoints.get("", {})
    metadata = saver.decoded(own[max(own)]["metadata"]) if own else {}
    return {
        key: value
        for key, value in (metadata | saver.settings).items()
        if key not in _BOOKKEEPING and not key.startswith(("checkpoint_", "counters_", "__"))
    }


def _wants(factory: Any) -> set[str]:
    """A factory's required parameters, named for what they will be given."""
    return {_purpose(parameter) for parameter in _required(factory)}


def _required(factory: Any) -> list[inspect.Parameter]:
    parameters = inspect.signature(factory).parameters.values()
    named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return [p for p in named if p.default is p.empty or p.name == "config"]


def _purpose(parameter: inspect.Parameter) -> str:
    text = f"{parameter.name} {parameter.annotation}".lower()
    if re.search("checkpoint|saver|store|memory", text):
        return "persistence"
    return "runtime" if "runtime" in text else "config"


async def _built(found: Any, config: dict[str, Any]) -> Any:
    if callable(found) and not isinstance(found, Pregel | StateGraph):
        found = found(
            **{p.name: config if _purpose(p) == "config" else None for p in _required(found)}
        )
    _unclosed.append(found)
    if inspect.isawaitable(found):
        found = await found
    elif hasattr(found, "__aenter__"):
        found = await found.__aenter__()
    elif hasattr(found, "__enter__"):
        found = found.__enter__()
    graph = found.compile() if isinstance(found, StateGraph) else found
    if not isinstance(graph, Pregel):
        raise TypeError(f"the entry gives a {type(graph).__name__}, and not a graph")
    return graph
