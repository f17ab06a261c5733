"""One rename in three releases, and a PostgreSQL database full of threads from the first."""

import sys

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver

from tests.support.git import write

OLD = """\
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class Refund(TypedDict, total=False):
    order: dict
    answers: list


def ask(state):
    answers = [interrupt("Why?")]
    print("thinking")
    return {"answers": [*answers, interrupt("Approve?")]}


def pay(state):
    print("paid", state["answers"])


builder = StateGraph(Refund)
builder.add_node("review", ask)
builder.add_node("pay", pay)
builder.add_edge(START, "review")
builder.add_edge("review", "pay")
graph = builder.compile()
"""
NEW = OLD.replace('"review"', '"approve"')
BOTH = NEW.replace(
    "graph = ", 'builder.add_node("review", ask)\nbuilder.add_edge("review", "pay")\ngraph = '
)
PLAN = "id: benchmark\ngraphs: {refunds: {nodes: {review: approve}}}\n"
TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")


def compiled(source, print=lambda *_: None):
    exec(source, namespace := {"print": print})
    return namespace["graph"]


def config(thread):
    return {"configurable": {"thread_id": thread}}


def seed(url, count):
    """Copies of one real thread, since no id in its rows depends on the thread's own."""
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        graph = compiled(OLD).copy({"checkpointer": saver})
        paused = graph.invoke({"order": {"id": "A-17", "lines": ["lamp"] * 20}}, config("seed"))
    with psycopg.connect(url) as connection:
        for table in TABLES:
            described = connection.execute(f"SELECT * FROM {table} LIMIT 0").description
            rest = ", ".join(column.name for column in described[1:])
            connection.execute(
                f"INSERT INTO {table} SELECT 't-' || n, {rest} FROM {table}, "
                f"generate_series(1, {count}) n"
            )
            connection.execute(f"DELETE FROM {table} WHERE thread_id = 'seed'")
            connection.execute(f"ANALYZE {table}")
    return [f"t-{n}" for n in range(1, count + 1)], paused["__interrupt__"][0]


def arguments(root, url):
    """Of `lgcompat migrate`, from the release that has both names to the one that has the new."""
    manifest = {"langgraph.json": '{"graphs": {"refunds": "./graph.py:graph"}}'}
    base = write(root / "base", manifest | {"graph.py": BOTH})
    head = write(root / "head", manifest | {"graph.py": NEW, "plan.yml": PLAN})
    given = ["migrate", head, "--base", base, "--plan", head / "plan.yml", "--deployment", url]
    return [*map(str, given), "--python", sys.executable, "--format", "json"]
