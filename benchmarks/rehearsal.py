"""What one more thread adds to `check --rehearse`, against resuming it once with LangGraph alone.

Times are CPU seconds of all processes. No two threads are alike, so none shares another's run.
"""

import json
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from benchmarks.measure import Ratio

FEW = 30
BASE = """
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt


class State(TypedDict, total=False):
    order: str
    items: list
    total: float
    decision: str
    log: Annotated[list, operator.add]


def price(state):
    return {"total": sum(item["price"] for item in state["items"]), "log": ["priced"]}


def review(state):
    return {"decision": interrupt(f"Pay {state['order']}?"), "log": ["reviewed"]}


def pay(state):
    return {"log": [f"paid {state['total']:.2f}"]}


builder = StateGraph(State)
builder.add_node(price).add_node(review).add_node(pay)
builder.add_node("notify", lambda state: {"log": [f"told the owner of {state['order']}"]})
builder.add_edge(START, "price").add_edge("price", "review")
builder.add_conditional_edges("review", lambda s: "pay" if s["decision"] == "yes" else "notify")
builder.add_edge("pay", "notify").add_edge("notify", END)
graph = builder.compile()
"""
REFACTORED = BASE.replace(
    "f\"paid {state['total']:.2f}\"", "'paid ' + format(state['total'], '.2f')"
)
# The source cannot tell what a library makes of the old form.
UNPROVEN = "from pydantic import TypeAdapter\nNUMBER = TypeAdapter(float)" + BASE.replace(
    'sum(item["price"] for item in state["items"])',
    'str(sum(item["price"] for item in state["items"]))',
).replace("state['total']:", "NUMBER.validate_python(state['total']):")


def _each(database: Path, count: int, payload) -> float:
    namespace = {"__name__": __name__}
    exec(BASE, namespace)
    with closing(sqlite3.connect(database, check_same_thread=False)) as connection:
        graph, start = namespace["builder"].compile(SqliteSaver(connection)), time.process_time()
        for n in range(count):
            graph.invoke(payload(n), {"configurable": {"thread_id": f"order-{n}"}})
        return time.process_time() - start


def _order(n: int) -> dict:
    return {"order": f"A-{n}", "items": [{"sku": k, "price": n + k / 4} for k in range(8)]}


def _check(folder: Path, count: int) -> float:
    database = folder / f"{count}.sqlite"
    _each(database, count, _order)
    sides = "--base", folder / "base", "--head", folder / "head"
    options = "--rehearse", "--python", sys.executable, "--format", "json"
    command = [sys.executable, "-m", "lgcompat", "check", *sides, *options]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        [*command, "--deployment", f"sqlite:///{database}"], capture_output=True, check=True
    )
    outcomes = [thread["outcome"] for thread in json.loads(done.stdout)["rehearsal"]["threads"]]
    assert outcomes == ["agrees"] * count
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def run() -> Iterator[Ratio]:
    yield from _ratios("threads, each approved and rejected", REFACTORED, FEW, 10 * FEW)
    yield from _ratios("unproven threads", UNPROVEN, FEW)


def _ratios(what: str, head: str, *counts: int) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, code in ("base", BASE), ("head", head):
            (folder / name).mkdir()
            (folder / name / "graph.py").write_text(code)
            (folder / name / "langgraph.json").write_text('{"graphs": {"pay": "graph.py:graph"}}')
        fixed = _check(folder, 1)
        for count in counts:
            rehearsal = _check(folder, count + 1) - fixed
            copy = Path(shutil.copy(folder / f"{count + 1}.sqlite", folder / "copy.sqlite"))
            plain = _each(copy, count, lambda n: Command(resume="yes"))
            work, note = f"Rehearsing {count} {what}", f"beside {fixed:.1f} s to start"
            yield Ratio(work, "Resuming each once", rehearsal, plain, 1 / 15, note)
