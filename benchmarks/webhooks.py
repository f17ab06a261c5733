"""Webhooks while four threads of 10 MB are judged, against webhooks at an idle App."""

import json
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks.measure import Ratio
from tests.app.world import World, graph, prose

THREADS = 4
THREAD_BYTES = 10_000_000
ROUNDS = 2
PAUSE_SECONDS = 0.05  # between one answer and the next delivery
IDLE_DELIVERIES = 60
DEADLINE_SECONDS = 10  # GitHub's. A delivery that fails counts as taking this long.
GRAPH = """\
from pydantic import BaseModel
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class State(BaseModel):
    lines: list[dict[str, {amount}]] = []
    decision: str = ""


def ask(state):
    return {{"decision": interrupt("Pay?")}}


builder = StateGraph(State)
builder.add_node("review", ask)
builder.add_edge(START, "review")
graph = builder.compile()
"""
LOOSE, TIGHT = (GRAPH.format(amount=amount) for amount in ("int | None", "int"))


def pause_large_threads(path):
    """Only the last line of each fails the tighter type, so all of it has to be looked at."""
    line = {"order": 1_000_000, "amount": 1_000}
    lines = [line] * (THREAD_BYTES // len(json.dumps(line))) + [{"amount": None}]
    namespace = {"__name__": __name__}
    exec(LOOSE, namespace)
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        deployed = namespace["builder"].compile(checkpointer=SqliteSaver(connection))
        for number in range(THREADS):
            deployed.invoke({"lines": lines}, {"configurable": {"thread_id": f"large-{number}"}})


def run():
    with tempfile.TemporaryDirectory() as directory, World(Path(directory), teams=1) as world:
        idle, busy, checks = measured(world)
    note = f"{len(busy)} deliveries, in checks of {median(checks):.1f} s"
    work, baseline = f"webhook while {THREADS} threads of 10 MB are judged", "At an idle App"
    yield Ratio(f"Median {work}", baseline, median(busy), median(idle), 1 / 2, note)
    slow = [quantiles(times, n=20)[-1] for times in (busy, idle)]
    yield Ratio(f"95th percentile {work}", baseline, *slow, 1 / 3)
    yield Ratio(f"Slowest {work}", "GitHub's deadline", max(busy), DEADLINE_SECONDS, 10)


def measured(world):
    world.replica().start()
    repo, threads = world.team({"graph.py": LOOSE})
    threads.path.unlink()
    pause_large_threads(threads.path)
    # Each of its deliveries is verified and stored, and its job finds nothing to do.
    other = world.repository("bystander/agents", graph())
    other.create_branch("scratch")
    other.commit(prose(), branch="scratch")
    push = world.last_delivery("push", None).payload

    def answer_time():
        time.sleep(PAUSE_SECONDS)
        started = time.perf_counter()
        status = world.app.send("push", push)
        seconds = time.perf_counter() - started
        return seconds if status == 202 else max(seconds, DEADLINE_SECONDS)

    idle, busy, checks = [], [], []
    for number in range(ROUNDS):
        world.settle()
        idle += [answer_time() for _ in range(IDLE_DELIVERIES)]
        started = time.perf_counter()
        pull = repo.open_pull({"graph.py": f"{TIGHT}# Round {number}.\n"})
        while not (pull.check() and pull.check().conclusion):
            busy.append(answer_time())
        checks.append(time.perf_counter() - started)
        assert pull.check().conclusion == "failure", pull.check()
        assert f"{THREADS} live threads" in pull.check().title, pull.check().title
    return idle, busy, checks
