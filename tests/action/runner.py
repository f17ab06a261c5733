"""Runs the steps of action.yml as a GitHub runner would."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
SHELL = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]


@dataclass(frozen=True)
class Job:
    status: int
    log: str
    summary: str
    outputs: dict


def evaluated(text, context):
    """Knows the expressions that action.yml uses: properties, and `||` between them."""

    def value(expression):
        paths = [path.strip() for path in expression[1].split("||")]
        assert all(re.fullmatch(r"[\w.-]+", path) for path in paths), expression[0]
        values = (reduce(lambda at, key: (at or {}).get(key), p.split("."), context) for p in paths)
        return str(next(filter(None, values), ""))

    return re.sub(r"\$\{\{(.*?)\}\}", value, text)


def checkout(repo, sha, workspace):
    """One commit with no history and no branch, which is what actions/checkout leaves."""
    for command in (
        ["init", "--quiet"],
        ["remote", "add", "origin", repo.git.path.as_uri()],
        ["fetch", "--quiet", "--no-tags", "--depth=1", "origin", f"+{sha}:refs/remotes/checkout"],
        ["checkout", "--quiet", "--detach", sha],
    ):
        subprocess.run(["git", *command], cwd=workspace, check=True)


def run(repo, workspace, temp, event, inputs, env):
    # The install step finds this environment in place, and so needs no network.
    (temp / "lgcompat").symlink_to(sys.prefix)
    (temp / "event.json").write_text(json.dumps(event))
    summary, output = temp / "summary.md", temp / "output"
    summary.touch()
    runner = {
        "PATH": os.environ["PATH"],
        "HOME": str(temp),
        "RUNNER_TEMP": str(temp),
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_EVENT_PATH": str(temp / "event.json"),
        "GITHUB_OUTPUT": str(output),
        "GITHUB_REPOSITORY": repo.full_name,
        "GITHUB_RUN_ATTEMPT": "1",
        "GITHUB_SERVER_URL": repo.github.directory.as_uri(),
        "GITHUB_STEP_SUMMARY": str(summary),
        "GITHUB_TRIGGERING_ACTOR": "dev",
    }
    context = {"github": {"event": event, "token": "ghs_token"}, "steps": {}}
    defaults = {
        name: evaluated(each["default"], context) for name, each in ACTION["inputs"].items()
    }
    context["inputs"] = defaults | inputs

    log = ""
    for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
        output.write_text("")
        own = {name: evaluated(value, context) for name, value in step["env"].items()}
        process = subprocess.run(
            [*SHELL, evaluated(step["run"], context)],
            cwd=workspace,
            env=runner | env | own,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        log += process.stdout
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        context["steps"][step.get("id")] = {"outputs": outputs}
        if process.returncode:
            break
    outputs = {name: evaluated(each["value"], context) for name, each in ACTION["outputs"].items()}
    return Job(process.returncode, log, summary.read_text(), outputs)
