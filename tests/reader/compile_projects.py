"""Imports each project named on the command line, and prints what LangGraph really compiled."""

import importlib
import inspect
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from langgraph.channels import (
    BinaryOperatorAggregate,
    DeltaChannel,
    EphemeralValue,
    LastValue,
    LastValueAfterFinish,
    Topic,
    UntrackedValue,
)

KINDS = {
    LastValue: "plain",
    BinaryOperatorAggregate: "reducer",
    Topic: "topic",
    DeltaChannel: "delta",
    EphemeralValue: "ephemeral",
    UntrackedValue: "untracked",
}


def describe(graph):
    builder = getattr(graph, "builder", None)
    nodes = [name for name in graph.nodes if name != "__start__"]
    triggers = [name for name in graph.channels if name.startswith("branch:to:")]
    return {
        "nodes": sorted(str.__str__(name) for name in nodes),
        "triggers": sorted(triggers),
        "deferred": sorted(t for t in triggers if type(graph.channels[t]) is LastValueAfterFinish),
        "keys": {k: KINDS[type(c)] for k, c in builder.channels.items()} if builder else {},
        "managed": sorted(builder.managed) if builder else [],
        "joins": sorted(name for name in graph.channels if name.startswith("join:")),
        "edges": sorted(builder.edges) if builder else [],
        "routers": sorted(s for s, all_ in builder.branches.items() for _ in all_)
        if builder
        else [],
        "before": sorted(graph.interrupt_before_nodes),
        "after": sorted(graph.interrupt_after_nodes),
    }


def compile_project(directory):
    modules = set(sys.modules)
    sys.path[:0] = [directory, f"{directory}/src"]
    importlib.invalidate_caches()
    found = {}
    for id, target in json.loads(Path(directory, "langgraph.json").read_text())["graphs"].items():
        path, name = target.split(":")
        module = os.path.normpath(path).removeprefix("src/").removesuffix(".py").replace("/", ".")
        graph = getattr(importlib.import_module(module), name)
        if not hasattr(graph, "nodes"):
            graph = graph({}) if inspect.signature(graph).parameters else graph()
        found[id] = describe(graph.compile() if hasattr(graph, "compile") else graph)
    del sys.path[:2]
    for name in set(sys.modules) - modules:
        module = sys.modules[name]
        paths = [getattr(module, "__file__", None) or "", *vars(module).get("__path__", ())]
        if any(path.startswith(directory) for path in paths):
            del sys.modules[name]
    return found


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        compiled = {directory: compile_project(directory) for directory in sys.argv[1:]}
    json.dump(compiled, sys.stdout)
