"""A check after a move that converts the saved results of tasks."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import migration_project as project
from tests.fixes.cases import make
from tests.migrate.conftest import run, saver_at
from tests.support.cli import lgcompat

# No proof takes the rare way, so none is exhaustive.
OLD = """\
import random
from langgraph.func import entrypoint, task
from langgraph.types import interrupt

@task
def hold(seat):
    return f"PNR-{seat}"

@task
def quote(seat):
    return len(seat)

@task
def ticket(booking):
    print(f"ticketed {booking}")

@entrypoint()
def graph(request):
    out = hold(request["out"]).result()
    back = hold(request["back"]).result()
    price = quote(request["out"]).result()
    interrupt("Book?")
    ticket(out).result()
    if random.random() < 1e-9:
        print("audit", back, price)
"""
NEW = (
    OLD.replace('return f"PNR-{seat}"', 'return {"pnr": f"PNR-{seat}"}')
    .replace("{booking}", "{booking['pnr']}")
    .replace('"audit", back', '"audit", back["pnr"]')
)
UNCONVERTED = NEW.replace("return len(seat)", 'return {"total": len(seat)}').replace(
    ", price)", ', price["total"])'
)
INSERTED = NEW.replace(
    "    price =", '    if random.random() < 1e-9:\n        hold("spare").result()\n    price ='
)
OTHER_ARGUMENTS = NEW.replace('hold(request["back"])', 'hold(request["back"].strip())')


def moved(tmp_path, head, plan="results: {hold: 'moves.py:booking'}"):
    """The verdict afterwards, and whether the move's record keeps the rules from judging it."""
    moves = {"moves.py": "def booking(pnr):\n    return {'pnr': pnr}\n"}
    case = make(tmp_path, {"graph.py": OLD}, {"graph.py": head} | moves)
    (case / "plan.yml").write_text(f"id: p\ngraphs: {{refunds: {{{plan}}}}}")
    with saver_at(url := f"sqlite:///{case}/threads.db") as saver:
        exec(OLD, namespace := {})
        graph = namespace["graph"].copy({"checkpointer": saver})
        graph.invoke({"out": "1A", "back": "2B"}, project.config("t"))
    assert run(case, url, "--apply", "--offline").json["moved"] == 1
    with saver_at(url) as saver:
        record = saver.get_tuple(project.config("t")).metadata["lgcompat_migration"]
    sides = case / "after", "--base", case / "before"
    report = lgcompat("check", *sides, "--deployment", url, "--format", "json").json
    return report["verdict"], bool(record["proved_for"])


def test_it_is_clear_when_the_calls_keep_their_places(tmp_path):
    assert moved(tmp_path, NEW) == ("clear", True)


def test_it_is_clear_when_the_rules_would_doubt_the_converted_result():
    script = "-m", "benchmarks.migration_conversions", "travel-hold-returns-record"
    subprocess.run([sys.executable, *script], cwd=Path(__file__).parents[2], check=True)


@pytest.mark.parametrize(
    "head", [UNCONVERTED, INSERTED, OTHER_ARGUMENTS], ids=["unconverted", "inserted", "may-swap"]
)
def test_the_rules_still_judge_what_the_plan_and_the_proof_leave_open(tmp_path, head):
    _, is_proved = moved(tmp_path, head)
    assert not is_proved


def test_a_renamed_task_is_no_cover_for_another_change_to_the_calls(tmp_path):
    renamed = OLD.replace("quote", "estimate")
    inserted = renamed.replace(
        "    price =", '    if random.random() < 1e-9:\n        hold("spare").result()\n    price ='
    )
    plan = "tasks: {quote: estimate}"
    assert moved(tmp_path / "alone", renamed, plan) == ("clear", True)
    assert not moved(tmp_path / "both", inserted, plan)[1]
