import sqlite3
import sys
from contextlib import closing, contextmanager

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.support.cli import lgcompat


@contextmanager
def saver_at(url):
    sqlite = url.startswith("sqlite")
    kind = SqliteSaver if sqlite else PostgresSaver
    with kind.from_conn_string(url.removeprefix("sqlite:///")) as saver:
        saver.setup()
        yield saver


def connection_to(url):
    if url.startswith("sqlite"):
        return closing(sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None))
    return psycopg.connect(url, autocommit=True)


def rows_in(url):
    tables = ["checkpoints", "writes"]
    if not url.startswith("sqlite"):
        tables = ["checkpoints", "checkpoint_blobs", "checkpoint_writes"]
    with connection_to(url) as connection:
        return {repr(row) for name in tables for row in connection.execute(f"SELECT * FROM {name}")}


def migrate(case, *flags):
    return lgcompat("migrate", case / "after", "--base", case / "before", *flags)


def run(case, url, *flags, format="json"):
    given = "--plan", case / "plan.yml", "--deployment", url, "--python", sys.executable
    return migrate(case, *given, *flags, "--format", format)


def outcomes(result):
    assert result.out, result
    return {thread["id"]: thread for thread in result.json["threads"]}
