"""Threads that must be left alone, and threads that run while they are being moved."""

import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from langgraph.types import Command

from benchmarks import migration_project as project
from lgcompat.migrate import tables
from lgcompat.migrate.proof import Prover
from tests.fixes.cases import make
from tests.migrate.conftest import connection_to, outcomes, rows_in, run, saver_at
from tests.migrate.recipes import recipe
from tests.support.cli import lgcompat

SECRET = "SPRING-4711"
# Only the set-up function lets it run in a sandbox. Head also shortchanges one kind of order.
CALLING = "import billing\n" + project.OLD.replace(
    "def pay(state):", "def pay(state):\n    billing.send()"
)
SHORTCHANGING = CALLING.replace('"review"', '"approve"').replace(
    "    billing.send()", '    billing.send()\n    assert "gift" not in state["order"]'
)
SHARED = {
    "billing.py": "import socket\n\n\ndef send():\n    socket.socket()\n",
    "fakes.py": "import billing\n\n\ndef install():\n    billing.send = lambda: None\n",
    ".github/lgcompat.yml": "rehearsal: {setup: 'fakes.py:install'}",
    "moves.py": "def order(old):\n    return old | {'id': old['id']}\n",
}
REFUSED = {
    "gift": "could not be proved: head raises `AssertionError`",
    "without an id": "`moves.py:order` raised `KeyError`",
    "of a lost class": "`tests.migrate.test_threads:Coupon`, which head cannot import",
    "with a stray write": "match no task",
    "pickled": "cannot be decoded",
}


@dataclass
class Coupon:
    code: str


def start(url, orders, source=project.OLD):
    with saver_at(url) as saver:
        graph = project.compiled(source).copy({"checkpointer": saver})
        for thread, order in orders.items():
            graph.invoke({"order": order}, project.config(thread))


def test_a_thread_that_cannot_be_moved_is_refused_and_the_others_move(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "PAGE_THREADS", 4)
    case = make(tmp_path, SHARED | {"graph.py": CALLING}, SHARED | {"graph.py": SHORTCHANGING})
    plan = project.PLAN.replace("}}}", "}, convert: {order: 'moves.py:order'}}}")
    (case / "plan.yml").write_text(plan)
    url, order = f"sqlite:///{case}/threads.db", {"id": SECRET}
    orders = dict.fromkeys([*REFUSED, "sound"], order) | {
        "gift": order | {"gift": True},
        "without an id": {"name": SECRET},
        "of a lost class": order | {"coupon": Coupon(SECRET)},
    }
    start(url, orders)
    with connection_to(url) as connection:
        asked = "WHERE channel = '__interrupt__' AND thread_id = ?"
        connection.execute(f"UPDATE writes SET task_id = 'stray' {asked}", ["with a stray write"])
        connection.execute(f"UPDATE writes SET type = 'pickle' {asked}", ["pickled"])
    seeded = rows_in(url)

    dry = run(case, url, format="text")
    assert "Would move 1 thread, leave 0 as they are, and refuse 5." in dry.out
    assert (dry.code, rows_in(url), SECRET in dry.out + dry.err) == (1, seeded, False)

    applied = outcomes(run(case, url, "--apply", "--offline"))
    for thread, reason in REFUSED.items():
        assert reason in applied[thread]["reason"]
    assert seeded < rows_in(url)
    assert all(row.startswith("('sound'") for row in rows_in(url) - seeded)


def test_the_rules_still_judge_a_change_that_the_proof_may_have_missed(tmp_path):
    """Only a real draw takes the way that needs the new key."""
    drawing = "import random\n" + project.BOTH.replace(
        "def pay(state):", "def pay(state):\n    pass"
    )
    audited = drawing.replace(
        "    pass", "    if random.random() < 1e-9:\n        print(state['auditor'])"
    )
    audited = audited.replace("    order: dict", "    order: dict\n    auditor: str")
    audited = audited.replace(
        'builder.add_node("review", ask)\nbuilder.add_edge("review", "pay")\n', ""
    )
    case = make(tmp_path, {"graph.py": drawing}, {"graph.py": audited})
    (case / "plan.yml").write_text(project.PLAN)
    start(url := f"sqlite:///{case}/threads.db", {"t": {}})
    assert run(case, url, "--apply", "--offline").json["moved"] == 1
    check = lgcompat("check", case / "after", "--base", case / "before", "--deployment", url)
    assert (check.code in (1, 3), "auditor" in check.out) == (True, True)


@pytest.fixture
def bridged(tmp_path):
    (tmp_path / "plan.yml").write_text(project.PLAN)
    return make(tmp_path, {"graph.py": project.BOTH}, {"graph.py": project.NEW})


class OneConnection:
    def __init__(self, url):
        self.connection = lambda: connection_to(url)


def test_under_the_lock_an_answer_is_kept_and_a_running_thread_waits(
    bridged, database, monkeypatch
):
    start(database, {"answered": {}, "running": {}})
    locked, pool, paid = recipe("locked", "pg_advisory"), OneConnection(database), []
    live, prove, unanswered = project.compiled(project.BOTH), Prover.prove, ["answered"]

    async def prove_while_someone_answers(prover, move):
        if move.rows.id in unanswered:
            with locked(live, pool, unanswered.pop()) as graph:
                graph.invoke(Command(resume="broken"), project.config("answered"))
        return await prove(prover, move)

    monkeypatch.setattr(Prover, "prove", prove_while_someone_answers)
    monkeypatch.setattr(tables, "LOCK_SECONDS", 0.01)
    with locked(live, pool, "running"):
        moved = outcomes(run(bridged, database, "--apply", "--lock"))
    assert "its lock stayed taken" in moved["running"]["reason"]
    ((old, new),) = moved["answered"]["interrupts"].items()
    with locked(
        project.compiled(project.NEW, lambda *said: paid.append(said)), pool, "answered"
    ) as graph:
        assert recipe("current_id")(graph, project.config("answered"), old) == new
        graph.invoke(Command(resume={new: "yes"}), project.config("answered"))
    assert paid[-1] == ("paid", ["broken", "yes"])


def test_an_answer_from_a_worker_that_held_no_lock_is_reported_and_recovered(bridged):
    start(url := f"sqlite:///{bridged}/threads.db", {"t": {}})
    apply, config, said = (
        partial(run, bridged, url, "--apply", "--offline"),
        project.config("t"),
        [],
    )
    with saver_at(url) as saver:
        unlocked = project.compiled(project.BOTH, lambda _: said.append(apply().json["moved"]))
        unlocked.copy({"checkpointer": saver}).invoke(Command(resume="broken"), config)
        assert (said, "an answer may be missing" in outcomes(apply())["t"]["reason"]) == ([1], True)
        assert (run(bridged, url, "--undo", "--offline").code, apply().json["moved"]) == (0, 1)
        new = project.compiled(project.NEW, lambda *words: said.append(words))
        new.copy({"checkpointer": saver}).invoke(Command(resume="yes"), config)
    assert said[-1] == ("paid", ["broken", "yes"])


def test_the_lock_needs_live_code_that_resumes_a_moved_thread(tmp_path):
    case = make(tmp_path, {"graph.py": project.OLD}, {"graph.py": project.NEW})
    (case / "plan.yml").write_text(project.PLAN)
    start(url := f"sqlite:///{case}/threads.db", {"t": {}})
    with recipe("locked", "fcntl")(case / "threads.db"):
        seeded = rows_in(url)
    assert (
        "the live code may not resume it"
        in outcomes(run(case, url, "--apply", "--lock"))["t"]["reason"]
    )
    assert rows_in(url) == seeded


@pytest.mark.parametrize(
    "module",
    [["benchmarks.migration_conversions", "purchasing-totals-in-cents"], ["examples.last_threads"]],
    ids=["a conversion", "the demo"],
)
def test_a_story_that_checks_its_own_steps(module):
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-m", *module], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
