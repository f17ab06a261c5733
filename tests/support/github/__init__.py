"""A stand-in for GitHub: real git repositories behind its REST and GraphQL APIs, with webhooks.

    with GitHub(tmp_path) as github:
        app = github.create_app()
        app.webhook_urls = [address_of_the_running_app]
        repo = github.create_repo("acme/agents", {"graph.py": before})
        app.install(repo)
        repo.require("lgcompat (main)", app=app)

        pull = repo.open_pull({"graph.py": after})
        pull.wait_for_check()
        assert not pull.can_merge

The objects play the people who use GitHub; `api/` serves the App. Whatever crosses the wire is
held to GitHub's published schemas, and leaving the block fails if anything broke them.
"""

from tests.support.github.checks import CheckRun
from tests.support.github.faults import Faults
from tests.support.github.git import Submodule, Symlink
from tests.support.github.pulls import MergeRefused
from tests.support.github.server import GitHub

__all__ = ["CheckRun", "Faults", "GitHub", "MergeRefused", "Submodule", "Symlink"]
