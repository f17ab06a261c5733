"""The App between the GitHub stand-in and real LangGraph threads, saved in SQLite."""

import json
import sqlite3
import uuid
from contextlib import ExitStack, closing, contextmanager

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from tests.support.app import Replica
from tests.support.github import GitHub

NAME = "lgcompat (main)"
POLICY = ".github/lgcompat.yml"
FINDING = "node-removed:refunds/review"
MARKER = "marker-7f3a-in-a-state-value"
MANIFEST = json.dumps({"dependencies": ["."], "graphs": {"refunds": "./graph.py:graph"}})
GRAPH = """\
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt


class State(TypedDict, total=False):
    order: str
    decision: str


def ask(state):
    return {{"decision": interrupt({{"order": state["order"]}})}}


builder = StateGraph(State)
builder.add_node({node!r}, ask)
builder.add_edge(START, {node!r})
builder.add_edge({node!r}, END)
graph = builder.compile()
"""


def graph(node="review"):
    return {"graph.py": GRAPH.format(node=node)}


RENAME = graph("approve")


def prose():
    """A change that touches no graph, and that no other test makes."""
    return {"README.md": uuid.uuid4().hex}


class Threads:
    """One deployment's checkpoints. It always holds a finished thread, as a real one would."""

    def __init__(self, path):
        self.path = path
        self.url = f"sqlite:///{path}"

    @contextmanager
    def _deployed(self, node):
        namespace = {"__name__": __name__}
        exec(GRAPH.format(node=node), namespace)
        with closing(sqlite3.connect(self.path, check_same_thread=False)) as connection:
            yield namespace["builder"].compile(checkpointer=SqliteSaver(connection))

    def seed(self, node="review"):
        self.answer(self.pause(node), node=node)
        return self

    def pause(self, node="review"):
        id = f"thread-{uuid.uuid4().hex[:12]}"
        with self._deployed(node) as deployed:
            deployed.invoke({"order": MARKER}, {"configurable": {"thread_id": id}})
        return id

    def answer(self, *ids, node="review"):
        with self._deployed(node) as deployed:
            for id in ids:
                deployed.invoke(Command(resume=MARKER), {"configurable": {"thread_id": id}})


class World:
    """Deployment `teamN` is granted to `acme/teamN` alone. `team()` hands out the next pair."""

    def __init__(self, directory, teams, **environ):
        self.directory = directory
        self._threads = {f"team{n}": Threads(directory / f"team{n}.sqlite") for n in range(teams)}
        self._unused = iter(self._threads)
        self.environ = {"LGCOMPAT_RECHECK_SECONDS": "86400"} | environ
        for name, threads in self._threads.items():
            self.environ[f"LGCOMPAT_DEPLOYMENT_{name.upper()}_URL"] = threads.url
            self.environ[f"LGCOMPAT_DEPLOYMENT_{name.upper()}_REPOS"] = f"acme/{name}"

    def __enter__(self):
        self._stack = ExitStack()
        self.github = self._stack.enter_context(GitHub(self.directory))
        self.app = self.github.create_app()
        self.app.webhook_urls = []
        self.replicas = []
        return self

    def __exit__(self, *error):
        return self._stack.__exit__(*error)

    def replica(self, **options):
        """Not yet started."""
        replica = Replica(self.directory / "app", self.app.environ() | self.environ, **options)
        self._stack.callback(replica.kill)
        self.replicas.append(replica)
        self.app.webhook_urls = [each.webhook_url for each in self.replicas]
        return replica

    def repository(self, name, files=(), private=True):
        files = {"langgraph.json": MANIFEST, **graph(), **dict(files)}
        repo = self.github.create_repo(name, files, private=private)
        self.app.install(repo)
        repo.require(NAME, branch="main", app=self.app)
        return repo

    def team(self, files=(), private=True, node="review"):
        name = next(self._unused)
        repo = self.repository(f"acme/{name}", graph(node) | dict(files), private)
        return repo, self._threads[name].seed(node)

    def settle(self):
        """Waits until every delivery is answered and the App's SQLite queue is empty."""
        self.github.wait_for_deliveries()
        self.github.wait_until(lambda: not self.unfinished_jobs())

    def last_delivery(self, event, action):
        self.github.wait_for_deliveries()
        matching = [each for each in self.app.deliveries if each.event == event]
        return [each for each in matching if each.action == action][-1]

    def unfinished_jobs(self):
        return self.sql("SELECT 1 FROM workflow_status WHERE status NOT IN ('SUCCESS', 'ERROR')")

    def sql(self, statement, *values):
        """On the App's own SQLite database."""
        path = self.directory / "app" / "lgcompat.sqlite"
        with closing(sqlite3.connect(path, timeout=60)) as connection, connection:
            return connection.execute(statement, values).fetchall()

    def ask(self, pull, command, author="dev"):
        """Comments, waits for all that follows, and gives the reaction and the reply, if any."""
        before = len(pull.replies)
        comment = pull.comment(command, author=author)
        self.github.wait_until(lambda: comment.reactions)
        self.settle()
        [reaction] = comment.reactions
        return reaction, "".join(reply.body for reply in pull.replies[before:])


def shown(run):
    """All the text of a check run."""
    return "\n".join([run.title, run.summary, run.text or "", json.dumps(list(run.annotations))])
