"""What a pull request that touches no graph waits for, beside importing LangGraph itself."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Ratio, timed
from tests.support.git import Repo

PROJECT = Path(__file__).parents[1] / "examples" / "refunds"
CHANGES = {"the README": "README.md", "a module that no graph imports": "report.py"}
REPEAT = 5


def run() -> Iterator[Ratio]:
    for what, path in CHANGES.items():
        with tempfile.TemporaryDirectory() as scratch:
            repo = Repo(shutil.copytree(PROJECT, Path(scratch, "project")))
            repo.commit()
            repo.write({path: "# Changed\n"})
            yield Ratio(
                f"`check` on a change to {what}",
                '`python -c "import langgraph.graph"`',
                _seconds("-m", "lgcompat", "check", str(repo.path)),
                _seconds("-c", "import langgraph.graph"),
                target=1,
            )


def _seconds(*arguments: str) -> float:
    command = [sys.executable, *arguments]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True), REPEAT)
