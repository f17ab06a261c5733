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


def check(url: str, edit: tuple[str, str], harmed: int, base: Path = PROJECT) -> Run:
    """It must list `harmed` threads."""
    with tempfile.TemporaryDirectory() as scratch:
        head = edited(base, edit, Path(scratch, "head"))
        arguments = ["check", head, "--base", base, "--head", head, "--deployment", url]
        return _run([*arguments, "--format", "json"], harmed)


def edited(project: Path, edit: tuple[str, str], copy: Path) -> Path:
    shutil.copytree(project, copy)
    (copy / "graph.py").write_text((project / "graph.py").read_text().replace(*edit))
    return copy


def _run(arguments: list[str | Path], harmed: int) -> Run:
    command = [sys.executable, "-c", _METER, sys.executable, "-m", "lgcompat", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout, done.stderr
    listed = sum(len(finding["threads"]) for finding in json.loads(done.stdout)["findings"])
    assert listed == harmed, f"{listed} threads are listed, not {harmed}"
    seconds, peak = map(float, done.stderr.split())
    return Run(seconds, peak / 1e6)
