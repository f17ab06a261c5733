import re
import shutil
import subprocess

import pytest
import yaml

from tests.action.runner import ACTION, ROOT
from tests.support.programs import MissingProgram, program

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


def test_every_action_that_is_used_is_pinned_to_a_commit():
    """An organisation can require that, also of the actions within an action."""
    texts = [path.read_text() for path in (ROOT / "action.yml", *ROOT.glob(".github/workflows/*"))]
    used = set(re.findall(r"uses: (\S+)", "\n".join([PAGE, *texts]))) - {"OWNER/lgcompat@main"}
    assert used
    assert [each for each in used if not re.search(r"@[0-9a-f]{40}$", each)] == []


def test_the_docs_say_that_pull_request_target_needs_an_actions_policy():
    forks = PAGE.partition("## Forks")[2].partition("\n## ")[0]
    assert "pull_request_target" in forks
    assert "Actions policy" in " ".join(forks.split())


def linter(name):
    try:
        return program(name)
    except MissingProgram as missing:
        pytest.skip(str(missing))


def test_actionlint_passes_the_workflows_here_and_in_the_docs(tmp_path):
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    workflows = shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows")
    shutil.copy(ROOT / "action.yml", tmp_path)
    for number, example in enumerate(re.findall(r"```yaml\n(name:.*?)```", PAGE, re.DOTALL)):
        # As a local action, its definition and the inputs given to it are checked too.
        (workflows / f"{number}.yml").write_text(example.replace("OWNER/lgcompat@main", "./"))
    lint = subprocess.run([linter("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert (lint.stdout, lint.returncode) == ("", 0)


def test_shellcheck_passes_the_scripts():
    script = "\n".join(["set -eo pipefail", *SCRIPTS])
    lint = subprocess.run([linter("shellcheck"), "--shell=bash", "-"], input=script, text=True)
    assert lint.returncode == 0
