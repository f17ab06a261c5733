"""The App takes the record of a real rehearsal as evidence, and from one source only."""

import sys

from tests.app.world import MARKER, POLICY, prose, shown
from tests.rehearse.projects import CENTS, UNPROVEN, files, seed
from tests.support.cli import lgcompat
from tests.support.github.workflows import WorkflowRun

WORKFLOW = ".github/workflows/lgcompat.yml"
SETTINGS = {WORKFLOW: "on: pull_request\n", POLICY: "rehearsal: {workflow: lgcompat.yml}\n"}


class Project:
    """A repository with a waiting thread, and a change that its source leaves unknown."""

    def __init__(self, world, folder, code):
        self.world, self.folder, self.code = world, folder, code
        self.repo, self.threads = world.team(SETTINGS | files({"pay": code}, head=False))
        self.threads.path.unlink()
        self.wait("first")
        self.change = files({"pay": code}, head=True)

    def wait(self, thread):
        seed(self.threads.path, "pay", self.code, thread, {"name": MARKER, "price": 25.5})

    def rehearse(self, pull):
        """The artifacts that the Action would upload."""
        clone, record = self.folder / "clone", self.folder / "rehearsal.json"
        self.repo.git.run("clone", "--quiet", str(self.repo.git.path), str(clone))
        sides = "--base", "origin/main", "--head", pull.head_sha, "--deployment", self.threads.url
        options = "--rehearse", "--python", sys.executable, "--record", record
        lgcompat("check", *sides, *options, cwd=clone)
        assert MARKER not in record.read_text() and "first" not in record.read_text()
        return {"lgcompat-rehearsal-x": {record.name: record.read_bytes()}}

    def after(self, pull, artifacts, workflow=WORKFLOW, **origin):
        WorkflowRun(self.repo, workflow, pull, artifacts, **origin)
        self.world.ask(pull, "/lgcompat recheck")
        return pull.check()


def test_a_record_counts_only_for_its_own_workflow_code_and_checkpoints(world, tmp_path):
    project = Project(world, tmp_path, UNPROVEN)
    pull = project.repo.open_pull(project.change)
    assert "has left no rehearsal" in shown(pull.wait_for_check("action_required"))
    record = project.rehearse(pull)

    WorkflowRun(project.repo, ".github/workflows/tests.yml", pull, record)
    WorkflowRun(project.repo, WORKFLOW, pull, record, fork="stranger")
    WorkflowRun(project.repo, WORKFLOW, pull, record, event="workflow_dispatch")
    assert project.after(pull, {"lgcompat-rehearsal-y": b"no zip"}).conclusion == "action_required"

    WorkflowRun(project.repo, WORKFLOW, pull, record)
    assert "Rehearsed 1 thread" in shown(pull.wait_for_check("success"))

    other = project.repo.open_pull(project.change | prose())
    assert project.after(other, record).conclusion == "action_required"
    editing = project.repo.open_pull(project.change | {WORKFLOW: "on: push\n"})
    assert "its rehearsal does not count" in shown(project.after(editing, record))

    project.wait("second")
    run = project.after(pull, {})
    assert run.conclusion == "action_required" and "run it again" in shown(run)
    assert "Rehearsed 1 thread" in shown(run)

    project.repo.commit(prose())
    assert "Rehearsed" not in shown(project.after(pull, {}))


def test_harm_that_a_workflow_found_turns_the_check_red(world, tmp_path):
    project = Project(world, tmp_path, CENTS)
    pull = project.repo.open_pull(project.change)
    pull.wait_for_check("action_required")
    WorkflowRun(project.repo, WORKFLOW, pull, project.rehearse(pull))
    said = shown(pull.wait_for_check("failure"))
    assert "rehearsal-failed" in said and MARKER not in said
