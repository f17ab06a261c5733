"""What a pull request that touches no graph waits for, beside importing LangGraph itself."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Ratio, in_turns, timed
from tests.support.git import Repo

PROJECT = Path(__file__).parents[1] / "examples" / "refunds"
CHANGES = {"the README": "README.md", "a module that no graph imports": "report.py"}


def run() -> Iterator[Ratio]:
    for what, path in CHANGES.items():
        with tempfile.TemporaryDirectory() as scratch:
            repo = Repo(shutil.copytree(PROJECT, Path(scratch, "project")))
            repo.commit()
            repo.write({path: "# Changed\n"})
            checking, importing = in_turns(
                partial(_seconds, "-m", "lgcompat", "check", str(repo.path)),
                partial(_seconds, "-c", "import langgraph.graph"),
            )
        baseline = '`python -c "import langgraph.graph"`'
        yield Ratio(f"`check` on a change to {what}", baseline, checking, importing, target=1)


def _seconds(*arguments: str) -> float:
    command = [sys.executable, *arguments]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))
