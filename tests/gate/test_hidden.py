"""A thread whose tasks cannot be read is never taken for one that has none."""

import sqlite3
from contextlib import closing

import pytest

from tests.gate.conftest import listed

BOOKING = """\
from langgraph.func import entrypoint, task
from langgraph.types import interrupt

@task
def charge(request):
    print("charged")

@entrypoint()
def graph(request):
    charge(request).result()
    return interrupt("Confirm?")
"""


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [("charge(", "bill(", "unknown"), ("Confirm?", "Confirm this?", "clear")],
    ids=["task renamed", "question reworded"],
)
def test_an_encrypted_thread_is_in_doubt_only_where_a_replay_can_slip(project, old, new, verdict):
    project.source = BOOKING
    project.start("sealed")
    with closing(sqlite3.connect(project.path / "live.db")) as db, db:
        db.execute("UPDATE checkpoints SET type = 'msgpack+aes'")
    report = project.check(BOOKING.replace(old, new))
    assert report["verdict"] == verdict
    assert listed(report).get("sealed", False) is (verdict == "unknown")
