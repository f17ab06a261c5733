"""Small projects with real threads. In their source, `«old¦new»` differs between base and head."""

import json
import re
import sqlite3
import sys
import textwrap
import types
from contextlib import closing, suppress
from itertools import pairwise
from unittest import mock

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from lgcompat.deployments.sqlite.export import export

PRELUDE = """\
import operator, socket, time, uuid
from datetime import datetime
from typing import Annotated, TypedDict

from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt


class State(TypedDict, total=False):
    name: str
    price: float
    total: float
    note: str
    decision: str
    paid: float


"""
CHAIN = """

builder = StateGraph(State)
{}
graph = builder.compile()
"""
ORDER = {"name": "Zebulon", "price": 25.5}


def chain(code, *nodes):
    """A graph that runs these functions one after another."""
    lines = [f'builder.add_node("{node}", {node})' for node in nodes]
    names = ["START", *(f'"{node}"' for node in nodes)]
    lines += (f"builder.add_edge({a}, {b})" for a, b in pairwise(names))
    return textwrap.dedent(code) + CHAIN.format("\n".join(lines))


def side(code, head):
    return PRELUDE + re.sub("«(.*?)¦(.*?)»", r"\2" if head else r"\1", code, flags=re.DOTALL)


def files(graphs, head):
    manifest = {"dependencies": ["."], "graphs": {name: f"./{name}.py:graph" for name in graphs}}
    code = {f"{name}.py": side(textwrap.dedent(text), head) for name, text in graphs.items()}
    return code | {"langgraph.json": json.dumps(manifest)}


def write(folder, graphs, **others):
    for name in ("base", "head"):
        for path, text in (files(graphs, name == "head") | others).items():
            (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / name / path).write_text(text)
    return "--base", folder / "base", "--head", folder / "head"


def seed(database, name, code, thread, given=ORDER, *answers):
    """Runs base for real, and gives the thread's rows."""
    module = types.ModuleType(name)
    with (
        mock.patch.dict(sys.modules, {name: module}),
        closing(sqlite3.connect(database, check_same_thread=False)) as connection,
    ):
        exec(side(textwrap.dedent(code), head=False), vars(module))
        graph = module.graph.copy({"checkpointer": SqliteSaver(connection)})
        for payload in (given, *(Command(resume=answer) for answer in answers)):
            with suppress(ConnectionError):
                graph.invoke(payload, {"configurable": {"thread_id": thread}})
        return export(connection, thread).plain()


def paying(writer='state["price"]', reader="print(f\"paid {state['total']:.2f}\")"):
    return chain(
        f"""
        def quote(state):
            return {{"total": {writer}}}


        def review(state):
            return {{"decision": interrupt("Pay?")}}


        def pay(state):
            if state["decision"] == "yes":
                {reader}
        """,
        *("quote", "review", "pay"),
    )


IN_CENTS = 'state["price"]«¦ * 100»'
CENTS = paying(IN_CENTS, "print(f\"paid {state['total']«¦ / 100»:.2f}\")")
# Harmless, but the source cannot show that, since a library converts the value.
UNPROVEN = "from pydantic import TypeAdapter\n" + paying(
    '«state["price"]¦str(state["price"])»',
    'print("paid", «¦TypeAdapter(float).validate_python»(state["total"]))',
)
