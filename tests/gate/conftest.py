import json
import sqlite3
from contextlib import closing, redirect_stdout
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from tests.support.cli import lgcompat
from tests.support.git import write

REFUNDS = """\
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import interrupt

class State(TypedDict, total=False):
    order: str
    coupon: str
    approved: bool

def ask(state):
    return {"approved": interrupt(f"Refund {state['order']}?") == "yes"}

def pay(state):
    print("paid", state["order"])

builder = StateGraph(State)
builder.add_node("review", ask)
builder.add_node("pay", pay)
builder.add_edge(START, "review")
builder.add_edge("review", "pay")
graph = builder.compile()
"""
CHAT = REFUNDS.replace("    order:", "    messages: Annotated[list, add_messages]\n    order:")
RENAMED = REFUNDS.replace('"review"', '"manager_review"')


def manifest(**graphs):
    return json.dumps({"dependencies": ["."], "graphs": graphs})


class Project:
    """Two sides of a change, and real threads of the first in SQLite."""

    def __init__(self, path, monkeypatch):
        self.path, self.source, self._monkeypatch = path, REFUNDS, monkeypatch

    def url(self, store="live"):
        return f"sqlite:///{self.path / store}.db"

    def start(self, id, *answers, days_ago=0, source=None, store="live", metadata=None, **state):
        namespace = {}
        exec(source or self.source, namespace)
        config = {"configurable": {"thread_id": id}, "metadata": metadata or {}}
        # Checkpoint ids carry the time, and LangGraph never lets it go back.
        self._monkeypatch.setattr(checkpoint_ids, "_last_v6_timestamp", None)
        with (
            redirect_stdout(None),
            time_machine.travel(datetime.now(UTC) - timedelta(days=days_ago)),
            closing(sqlite3.connect(f"{self.path / store}.db", check_same_thread=False)) as db,
        ):
            graph = namespace["graph"].copy({"checkpointer": SqliteSaver(db)})
            graph.invoke({"order": "o-1"} | state, config)
            for answer in answers:
                graph.invoke(Command(resume=answer), config)

    def run(self, head, *args, policy="", base=None, env=None):
        """`head` is the graph's new source, or a dict of the files that change."""
        files = {
            "graph.py": self.source,
            "langgraph.json": manifest(refunds="./graph.py:graph"),
            ".github/lgcompat.yml": policy,
        } | (base or {})
        changed = head if isinstance(head, dict) else {"graph.py": head}
        sides = write(self.path / "base", files), write(self.path / "head", files | changed)
        environ = {"LGCOMPAT_DEPLOYMENT_LIVE_URL": self.url()} | (env or {})
        return lgcompat("check", "--base", sides[0], "--head", sides[1], *args, env=environ)

    def check(self, head, *args, **settings):
        return self.run(head, "--format", "json", *args, **settings).json


@pytest.fixture
def project(tmp_path, monkeypatch):
    return Project(tmp_path, monkeypatch)


def listed(report):
    """Whether each listed thread blocks, by id."""
    found = {}
    for thread in (thread for finding in report["findings"] for thread in finding["threads"]):
        found[thread["id"]] = found.get(thread["id"], False) or thread["blocks"]
    return found
