"""`lgcompat check` on an edit of a small project."""

import shutil
from pathlib import Path

from tests.support.cli import lgcompat

RETURNS = Path(__file__).parent / "old_formats/project"
RENAME = {'"review"': '"approve"'}


def check(tmp_path, deployments, edits=RENAME, project=RETURNS, policy="", format="json"):
    """`edits` replace text in the project's code. `deployments` is a URL, or several by name."""
    base = shutil.copytree(project, tmp_path / "base", dirs_exist_ok=True)
    if policy:
        (base / ".github").mkdir(exist_ok=True)
        (base / ".github/lgcompat.yml").write_text(policy)
    head = shutil.copytree(base, tmp_path / "head", dirs_exist_ok=True)
    (file,) = head.glob("graph*.py")
    for old, new in edits.items():
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
    named = {"live": deployments} if isinstance(deployments, str) else deployments
    given = [f"--deployment={name}={url}" for name, url in named.items()]
    return lgcompat("check", head, "--base", base, "--head", head, "--format", format, *given)


def blocking(report, deployment="live"):
    return {
        (finding["id"], thread["id"], thread["effect"], thread["certain"])
        for finding in report["findings"]
        for thread in finding["threads"]
        if thread["blocks"] and thread["deployment"] == deployment
    }
