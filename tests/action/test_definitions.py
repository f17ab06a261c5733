import re
import shutil
import subprocess

import pytest
import yaml

from tests.action.runner import ACTION, ROOT

PAGE = (ROOT / "docs" / "action.md").read_text()
SCRIPTS = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]


def test_no_script_holds_an_expression():
    """A branch's name would become part of the script."""
    assert [script for script in SCRIPTS if "${{" in script] == []


def test_the_docs_list_every_input_and_output():
    listed = set(re.findall(r"^\| `([\w-]+)` \|", PAGE, re.MULTILINE))
    assert listed >= ACTION["inputs"].keys() | ACTION["outputs"].keys()


def test_the_docs_name_the_pre_commit_hook():
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert f"- id: {hook['id']}\n" in PAGE


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_actionlint_passes_the_workflows_here_and_in_the_docs(tmp_path):
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    workflows = shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows")
    shutil.copy(ROOT / "action.yml", tmp_path)
    for number, example in enumerate(re.findall(r"```yaml\n(name:.*?)```", PAGE, re.DOTALL)):
        # As a local action, its definition and the inputs given to it are checked too.
        (workflows / f"{number}.yml").write_text(example.replace("OWNER/lgcompat@main", "./"))
    lint = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (lint.stdout, lint.returncode) == ("", 0)


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck on PATH")
def test_shellcheck_passes_the_scripts():
    script = "\n".join(["set -eo pipefail", *SCRIPTS])
    lint = subprocess.run(["shellcheck", "--shell=bash", "-"], input=script, text=True)
    assert lint.returncode == 0
