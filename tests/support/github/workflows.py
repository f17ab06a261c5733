"""Workflow runs that have ended, and the artifacts that they uploaded."""

import io
import zipfile

from tests.support.github.accounts import account
from tests.support.github.schemas import timestamp


class WorkflowRun:
    def __init__(self, repo, path, pull, artifacts, event="pull_request", fork=None):
        """`artifacts` maps a name to its files, or to bytes that stand for its archive."""
        self.repo, self.path, self.pull, self.event, self.fork = repo, path, pull, event, fork
        self.id, self.sha = repo.github.next_id(), pull.head_sha
        self.artifacts = {
            repo.github.next_id(): (name, files if isinstance(files, bytes) else _zipped(files))
            for name, files in artifacts.items()
        }
        repo.workflow_runs.append(self)
        repo.announce("workflow_run", "dev", action="completed", workflow_run=self.facts())

    def facts(self):
        own = self.repo.facts()
        sides = {
            "head": {"ref": self.pull.branch, "sha": self.sha, "repo": own},
            "base": {"ref": self.pull.base, "sha": self.repo.tip(self.pull.base), "repo": own},
        }
        author = {"name": "dev", "email": "dev@example.com"}
        return {
            "id": self.id,
            "path": self.path,
            "event": self.event,
            "status": "completed",
            "conclusion": "success",
            "head_sha": self.sha,
            "head_commit": {"id": self.sha, "author": author, "committer": author},
            "actor": account("dev"),
            "repository": own,
            "head_repository": self.repo.fork_facts(self.fork) if self.fork else own,
            "pull_requests": [] if self.fork else [{"number": self.pull.number, **sides}],
            "created_at": timestamp(),
        }


def _zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in files.items():
            zipped.writestr(name, content)
    return archive.getvalue()
