"""Compares lgcompat's verdict on each thread with what a real resume did to it.

caught   a harmed thread in flight blocks; a finished, rerouted or undecidable one is listed
spared   a safe thread does not block
quiet    a safe thread is not listed at all
named    the gravest effect listed for a harmed thread is its true one
"""

import json
import subprocess
import sys
from pathlib import Path

from lgcompat.deployments.store import Deployment
from lgcompat.gate.check import check
from lgcompat.gate.options import Options
from lgcompat.policy.governing import Governing
from lgcompat.policy.model import Policy
from lgcompat.sources.directory import from_directory
from lgcompat.sources.revision import Comparison
from lgcompat_rules.model.finding import EFFECTS

CASES = Path(__file__).parent.parent / "cases"
ORACLE = Path(__file__).with_name("oracle.py")


def observe(out, *cases):
    """Leaves each case's threads in OUT/<name>.db, and returns their fates by case."""
    subprocess.run([sys.executable, ORACLE, "observe", out, *cases], check=True)
    return {found.stem: json.loads(found.read_text()) for found in Path(out).glob("*.json")}


async def report_on(case, url, base="before", head="after", policy=None, **options):
    comparison = Comparison(from_directory(case / base), from_directory(case / head))
    deployments = [Deployment("default", url)] if url else []
    settings = Options(**{"private": True, "patches": False} | options)
    return await check(comparison, deployments, Governing(policy or Policy()), settings)


def scores(report, threads, undecidable=False):
    """Yields a kind of score, whether it holds, and the thread."""
    hits = [hit for finding in report.findings for hit in finding.threads]
    listed, blocking = {hit.id for hit in hits}, {hit.id for hit in hits if hit.blocks}
    blanket = report.verdict != "clear" and not blocking
    for thread in threads:
        id, fate = thread["id"], thread["fate"]
        if fate == "invalid" or (undecidable and fate == "safe"):
            continue
        if fate == "safe":
            yield "spared", id not in blocking and not blanket, thread
            yield "quiet", id not in listed, thread
            continue
        mild = undecidable or fate == "rerouted" or thread["status"] == "idle"
        yield "caught", id in (listed if mild else blocking), thread
        said = {hit.effect for hit in hits if hit.id == id}
        # The oracle sees that an action is missing, but not that it came with a wrong value.
        if not undecidable and said - {"rerouted"} != {"misread"}:
            yield "named", next((e for e in EFFECTS if e in said), None) == fate, thread
