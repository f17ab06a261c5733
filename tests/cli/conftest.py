import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.git import Repo

CASE = Path(__file__).parents[1] / "cases/node-renamed-at-interrupt"


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """The URL of real threads, of which `at-review` waits at the node that the case renames."""
    file = tmp_path_factory.mktemp("store") / "checkpoints.db"
    oracle = CASE.parents[1] / "support/oracle.py"
    subprocess.run([sys.executable, oracle, "seed", CASE, file], check=True, capture_output=True)
    return f"sqlite:///{file}"


@pytest.fixture
def unchanged(tmp_path):
    repo = Repo(shutil.copytree(CASE / "before", tmp_path / "project"))
    repo.commit()
    repo.switch("--create", "feature")
    return repo


@pytest.fixture
def renamed(unchanged):
    unchanged.write({"graph.py": (CASE / "after/graph.py").read_text()})
    return unchanged
