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

# Like setup-python's interpreter away from GitHub's own machines, it starts only if told where its
# library is, and so does all that it installs. It needs no network: it runs the tests' lgcompat.
PYTHON = """\
#!/bin/sh
case ":$LD_LIBRARY_PATH:" in
  *":{lib}:"*) ;;
  *) echo "error while loading shared libraries: libpython3.so"; exit 127 ;;
esac
case "$3" in
  venv) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && exit ;;
  pip) exec cp "$0" "$(dirname "$0")/lgcompat" ;;
esac
exec "$(dirname "{installed}")/lgcompat" "$@"
"""


@dataclass(frozen=True)
class Job:
    status: int
    log: str
    summary: str
    outputs: dict
    artifacts: dict  # by name, the files


def evaluated(text, context):
    """Knows the expressions that action.yml uses: properties, and `||` between them."""

    def value(expression):
        paths = [path.strip() for path in expression[1].split("||")]
        assert all(re.fullmatch(r"[\w.-]+", path) for path in paths), expression[0]
        values = (reduce(lambda at, key: (at or {}).get(key), p.split("."), context) for p in paths)
        return str(next(filter(None, values), ""))

    return re.sub(r"\$\{\{(.*?)\}\}", value, text)


def checkout(repo, sha, workspace, sparse=None, filter=None):
    """One commit with no history and no branch, which is what actions/checkout leaves."""
    filter = filter or (sparse and "blob:none")
    repo.git.run("config", "uploadpack.allowFilter", "true")
    fetch = ["fetch", "--quiet", "--no-tags", "--depth=1", *[f"--filter={filter}"] * bool(filter)]
    for command in (
        ["init", "--quiet"],
        ["remote", "add", "origin", repo.git.path.as_uri()],
        [*fetch, "origin", f"+{sha}:refs/remotes/checkout"],
        *[["sparse-checkout", "set", sparse]] * bool(sparse),
        ["checkout", "--quiet", "--detach", sha],
    ):
        subprocess.run(["git", *command], cwd=workspace, check=True)


def setup_python(step, temp):
    """Gives that action's outputs."""
    assert step["uses"].startswith("actions/setup-python@")
    assert step["with"]["update-environment"] is False
    python = temp / "tool cache" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(PYTHON.format(lib=temp / "tool cache" / "lib", installed=sys.executable))
    python.chmod(0o755)
    return {"python-path": str(python)}


def upload_artifact(step, context):
    assert step["uses"].startswith("actions/upload-artifact@")
    assert step["if"].startswith("${{ !cancelled() &&")  # so it follows a failed check too
    name, file = (evaluated(step["with"][key], context) for key in ("name", "path"))
    return {name: {Path(file).name: Path(file).read_bytes()}} if Path(file).is_file() else {}


def run(repo, workspace, temp, event, inputs, env):
    # For the stand-in's own end of a fetch.
    origin = f"[safe]\ndirectory = {repo.git.path}\n"
    (temp / ".gitconfig").write_text(origin)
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

    log, (*steps, upload) = "", ACTION["runs"]["steps"]
    for step in steps:
        if "uses" in step:
            context["steps"][step["id"]] = {"outputs": setup_python(step, temp)}
            continue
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
    return Job(
        process.returncode, log, summary.read_text(), outputs, upload_artifact(upload, context)
    )
