"""A small graph in the stages of a rename, its real threads, and a repository with a past."""

import json
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from tests.support.cli import lgcompat
from tests.support.git import Repo

SECRET = "marker-in-a-state-value"
POLICY = ".github/lgcompat.yml"
MANIFEST = json.dumps({"dependencies": ["."], "graphs": {"refunds": "./graph.py:graph"}})
FIRST = """\
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt


class State(TypedDict, total=False):
    order: str
    coupon: str
    decision: str


def ask(state):
    return {"decision": interrupt(state["order"])}


def pay(state):
    return {}


builder = StateGraph(State)
builder.add_node("review", ask)
builder.add_node("pay", pay)
builder.add_edge(START, "review")
builder.add_edge("review", "pay")
builder.add_edge("pay", END)
graph = builder.compile()
"""
MARK = "  # lgcompat: deprecated use=approve"
RENAMED = FIRST.replace('"review"', '"approve"')
COMPILE = "graph = builder.compile()\n"


def adding(source, *lines):
    return source.replace(COMPILE, "".join(f"{line}\n" for line in lines) + COMPILE)


def marking(source, start, mark):
    """Puts the mark at the end of the line that begins with `start`."""
    [line] = [line for line in source.splitlines() if line.strip().startswith(start)]
    return source.replace(line, f"{line}  # lgcompat: {mark}")


ALIASED = adding(
    RENAMED, f'builder.add_node("review", ask){MARK}', 'builder.add_edge("review", "pay")'
)


def ago(days):
    return datetime.now(UTC) - timedelta(days=days)


class Project:
    def __init__(self, directory):
        self.repo = Repo(directory / "project")
        self._file = directory / "threads.db"
        self.url = f"sqlite:///{self._file}"

    def merge(self, source, days_ago=0, policy=None):
        files = {"graph.py": source, "langgraph.json": MANIFEST}
        self.repo.commit(files | ({POLICY: policy} if policy else {}), when=ago(days_ago))
        return self

    @contextmanager
    def running(self, source):
        namespace = {"__name__": __name__}
        exec(source, namespace)
        with closing(sqlite3.connect(self._file, check_same_thread=False)) as connection:
            graph = namespace["graph"]
            graph.checkpointer = SqliteSaver(connection)
            yield graph

    def start(self, source, *ids, **state):
        with self.running(source) as graph:
            for id in ids:
                graph.invoke({"order": SECRET, **state}, {"configurable": {"thread_id": id}})

    def answer(self, source, *ids):
        with self.running(source) as graph:
            for id in ids:
                graph.invoke(Command(resume=SECRET), {"configurable": {"thread_id": id}})

    def run(self, command, *flags, env=None):
        connected = {"LGCOMPAT_DEPLOYMENT_PROD_URL": self.url} if self._file.exists() else {}
        result = lgcompat(command, *flags, cwd=self.repo.path, env=connected | (env or {}))
        assert SECRET not in result.out + result.err
        return result

    def check(self, source, *flags, env=None):
        self.repo.write({"graph.py": source})
        return self.run("check", "--format", "json", *flags, env=env).json


def levels(report):
    return {finding["id"]: finding["level"] for finding in report["findings"]}


def finding(report, rule):
    [found] = [each for each in report["findings"] if each["rule"] == rule]
    return found
