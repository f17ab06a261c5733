"""The stand-in as a whole: its address, what it holds, and the trouble it can be told to make."""

import itertools
import socket
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml
from aiohttp import web

from tests.support.github import api
from tests.support.github.apps import App
from tests.support.github.background import BackgroundLoop, wait_until
from tests.support.github.faults import Failure, Faults, Stall, Trap
from tests.support.github.repos import Repo
from tests.support.github.webhooks import Courier

MANIFEST = yaml.safe_load((Path(__file__).parents[3] / "app.yaml").read_text())


class GitHub:
    wait_until = staticmethod(wait_until)

    def __init__(self, directory, enterprise=False):
        self.directory = Path(directory) / "github"
        self.enterprise = enterprise
        self.lock = threading.RLock()
        self.next_id = itertools.count(1001).__next__

        self.apps = []
        self.repos = {}
        self.tokens = {}
        self.downloads = {}
        self.manifests = {}  # what a person is about to confirm, by the id of the form
        self.unclaimed = {}  # the App that a code of the manifest flow stands for
        self.requests = []
        self.violations = []

        self.token_lifetime = timedelta(hours=1)
        self.requests_left = 4_999  # of the hour's 5,000, as every reply says
        self.tree_limit = 100_000
        self.faults = Faults()
        self.failures = []
        self.stalls = []
        self.rate_limits = {}

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.api_url = f"{self.url}/api/v3" if self.enterprise else self.url
        self.graphql_url = f"{self.url}/api/graphql" if self.enterprise else f"{self.url}/graphql"
        self.courier = Courier()
        self._loop = BackgroundLoop()
        self._loop.run(self._serve(listener))
        return self

    async def _serve(self, listener):
        self._runner = web.AppRunner(api.application(self), access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    def __exit__(self, *error):
        self._loop.run(self._runner.cleanup())
        self._loop.close()
        self.courier.loop.close()
        for repo in self.repos.values():
            repo.git.close()
        assert not self.violations, "GitHub's contract was broken:\n" + "\n".join(self.violations)

    def create_app(
        self,
        name=MANIFEST["name"],
        *,
        owner="acme",
        permissions=MANIFEST["default_permissions"],
        events=MANIFEST["default_events"],
        hook_url="https://lgcompat.example.com/webhook",
    ):
        self.apps.append(App(self, name, owner, permissions, events, hook_url))
        return self.apps[-1]

    def create_repo(self, full_name, files, *, private=True, default_branch="main", when=None):
        repo = self.repos[full_name.lower()] = Repo(self, full_name, private, default_branch)
        repo.commit(files, message="Start the project", when=when)
        return repo

    def wait_for_deliveries(self):
        wait_until(lambda: not self.courier.under_way, explain=lambda: "deliveries are under way")

    def expire_tokens(self):
        with self.lock:
            for token in self.tokens.values():
                token.expires_at = datetime.now(UTC)

    def fail(self, method, pattern, kind, *, times=1, applied=False):
        """`kind` is a status, "primary" or "secondary" (rate limits), or "disconnect"."""
        trap = Trap(method, pattern, times)
        self.failures.append((trap, Failure(kind, applied)))
        return trap

    @contextmanager
    def stalled(self, method, pattern, times=1):
        """Matching requests hang until the block ends, and take effect only then."""
        stall = Stall(method, pattern, times)
        self.stalls.append(stall)
        try:
            yield stall
        finally:
            self.stalls.remove(stall)
            stall.released.set()
