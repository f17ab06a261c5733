"""Moves the threads of cases whose values change form, with the functions that a team would write.

python -m benchmarks.migration_conversions [CASE...]

A thread passes when it goes on exactly like one that has run on the new code from its start.
"""

import importlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import langgraph.types

from tests.support import oracle
from tests.support.scoring import CASES

# By case: the plan's entries, and its functions.
CONVERSIONS = {
    "purchasing-totals-in-cents": (
        "convert: {quotes: moves.py:quotes, winner: moves.py:quote}",
        """
def quote(old):
    return old | {"total": round(old["total"] * 100)}

def quotes(old):
    return [quote(each) for each in old]
""",
    ),
    "expenses-decimal-amounts": (
        "convert: {lines: moves.py:lines, total: moves.py:money}",
        """
from decimal import Decimal

def money(amount):
    return Decimal(str(amount)).quantize(Decimal("0.01"))

def lines(old):
    return [line | {"amount": money(line["amount"])} for line in old]
""",
    ),
    "purchasing-items-gain-unit": (
        "convert: {items: moves.py:items}",
        """
def items(old):
    return [(*item, "each")[:3] for item in old]
""",
    ),
    "leases-terms-as-dict": (
        "convert: {terms: moves.py:terms}",
        """
import json

def terms(old):
    return json.loads(old) if isinstance(old, str) else old
""",
    ),
    "travel-hold-returns-record": (
        "results: {hold_seat: moves.py:booking}",
        """
def booking(pnr):
    return {"pnr": pnr, "carrier": pnr.split("-")[1][:2], "ttl_hours": 24}
""",
    ),
    "oncall-priority-names": (
        "convert: {severity: moves.py:priority}",
        """
def priority(severity):
    return {"sev1": "P1", "sev3": "P3"}.get(severity, severity)
""",
    ),
}


def lgcompat(command, case, *flags):
    call = [command, case / "after", "--base", case / "before", *flags, "--format", "json"]
    done = subprocess.run([sys.executable, "-m", "lgcompat", *call], stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def continued(case, spec, db, seeds):
    """What each thread goes on to ask and do under the new code, on a copy."""
    copy = shutil.copy(db, case / "copy.db")
    traces = oracle.forked(oracle.continue_threads, case / "after", spec, str(copy), seeds)
    return [(trace.status, trace.tally()) for trace, _ in traces]


def faults(case):
    spec, (entries, functions) = oracle.read_case(case), CONVERSIONS[case.name]
    (case / "after/moves.py").write_text(functions)
    (plan := case / "plan.yml").write_text(
        f"id: convert\ngraphs:\n  {spec['graph']}:\n    {entries}"
    )
    old, new = case / "old.db", case / "new.db"
    seeds = oracle.forked(oracle.seed_threads, case / "before", spec, str(old))
    fresh = oracle.forked(oracle.seed_threads, case / "after", spec, str(new))
    expected = continued(case, spec, new, fresh)
    if continued(case, spec, old, seeds) == expected:
        yield "its threads need no move"
    store = "--deployment", f"sqlite:///{old}"
    flags = "--plan", plan, "--python", sys.executable, "--apply", "--offline"
    outcomes = {each["id"]: each for each in lgcompat("migrate", case, *store, *flags)["threads"]}
    for thread, seed in zip(spec["threads"], seeds, strict=True):
        outcome = outcomes[thread["id"]]
        seed.waiting = {outcome["interrupts"].get(id, id): q for id, q in seed.waiting.items()}
        if outcome["reason"]:
            yield f"{thread['id']} is refused: {outcome['reason']}"
    got = continued(case, spec, old, seeds)
    for thread, own, right in zip(spec["threads"], got, expected, strict=True):
        if own != right:
            yield f"{thread['id']} does {own}, and not {right}"
    if (verdict := lgcompat("check", case, *store)["verdict"]) != "clear":
        yield f"the check is {verdict} afterwards"


def main():
    sys.dont_write_bytecode = True
    langgraph.types.interrupt = oracle.spy_interrupt
    importlib.import_module("langchain.agents")  # once, for all the oracle's forks
    failed = False
    for name in sys.argv[1:] or CONVERSIONS:
        with tempfile.TemporaryDirectory() as scratch:
            found = list(faults(shutil.copytree(CASES / name, Path(scratch, name))))
        print(f"{name}: {'; '.join(found) or 'moved, and resumed rightly'}", flush=True)
        failed |= bool(found)
    sys.exit(failed)


if __name__ == "__main__":
    main()
