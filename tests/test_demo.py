"""`make demo` checks each of its own steps, so running it tests the product from end to end."""

import os
import subprocess
import sys
from pathlib import Path


def test_the_demo_plays_to_its_end_and_cleans_up(tmp_path):
    demo = subprocess.run(
        [sys.executable, "-m", "examples.demo"],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert demo.returncode == 0, demo.stdout + demo.stderr
    marks = [line.split()[1] for line in demo.stdout.splitlines() if line.startswith("╭─ ")]
    assert marks == ["✘", "✔", "✘", "✔", "!", "✔", "!", "✔", "!", "✘"]
    assert list(tmp_path.glob("lgcompat-*")) == []
