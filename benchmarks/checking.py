"""Times the whole `lgcompat check`, in a process of its own, on an edit of benchmarks/project."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).with_name("project")
NODE_RENAMED = '"review"', '"approve"'
KEY_REMOVED = "    coupon: str\n", ""
FORM_CHANGED = (
    *("amount: int", "amount: dict"),
    *('"amount": 40', '"amount": {"cents": 4000}'),
    *('state["amount"]', 'state["amount"]["cents"]'),
)
# With this on both sides, a finished thread's next turn reads the old value before it replaces it.
READ_FIRST = (
    "def draft(state: State):\n",
    'def draft(state: State):\n    print(state.get("amount"))\n',
)
Edit = tuple[str, ...]  # each old text, followed by the new


# A process starts with its parent's peak of memory, so a small one stands between.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
unit = 1 if sys.platform == "darwin" else 1024
print(time.perf_counter() - start, peak * unit, file=sys.stderr)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the most that was resident in one of its processes


def check(url: str, edit: Edit, harmed: int, base: Path = PROJECT) -> Run:
    """It must list `harmed` threads."""
    with tempfile.TemporaryDirectory() as scratch:
        head = edited(base, edit, Path(scratch, "head"))
        arguments = ["check", head, "--base", base, "--head", head, "--deployment", url]
        return _run([*arguments, "--format", "json"], harmed)


def edited(project: Path, edit: Edit, copy: Path) -> Path:
    shutil.copytree(project, copy)
    code = (project / "graph.py").read_text()
    for old, new in zip(edit[::2], edit[1::2], strict=True):
        code = code.replace(old, new)
    (copy / "graph.py").write_text(code)
    return copy


def _run(arguments: list[str | Path], harmed: int) -> Run:
    command = [sys.executable, "-c", _METER, sys.executable, "-m", "lgcompat", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout, done.stderr
    listed = sum(len(finding["threads"]) for finding in json.loads(done.stdout)["findings"])
    assert listed == harmed, f"{listed} threads are listed, not {harmed}"
    seconds, peak = map(float, done.stderr.split())
    return Run(seconds, peak / 1e6)
