"""What jobs work with. Whatever holds a token, code or threads belongs to one installation."""

from functools import partial

import aiohttp
from cachetools import LRUCache, TTLCache

from lgcompat.app import metrics
from lgcompat.app.database import Database
from lgcompat.app.decisions import Decisions
from lgcompat.app.jobs import Job
from lgcompat.app.ledger import Ledger
from lgcompat.app.queue import Queue
from lgcompat.app.readings import Readings
from lgcompat.app.repository import Repository
from lgcompat.app.settings import Settings
from lgcompat.deployments.sharing import SharedScans
from lgcompat.reader.worker import read
from lgcompat.sources.github import Objects
from lgcompat.sources.github_client import GitHubClient, InstallationClient

INSTALLATIONS_KEPT = 256


class Installation:
    def __init__(self, app: GitHubClient, id: int) -> None:
        self.client = InstallationClient(app, id)
        self.objects = Objects()
        self.readings = Readings(partial(read, owner=str(id)))
        self.scans = SharedScans()
        # Comments answered in the last hour for people without write access.
        self.courtesies: TTLCache[int, None] = TTLCache(1_000, 3_600)


class Services:
    def __init__(
        self, settings: Settings, session: aiohttp.ClientSession, database: Database, queue: Queue
    ) -> None:
        self.settings = settings
        self.queue = queue
        self.ledger = Ledger(database)
        self.decisions = Decisions(database)
        self.github = GitHubClient(
            session,
            settings.variables.github_url,
            lambda status: metrics.GITHUB.labels(status).inc(),
            app_id=str(settings.variables.app_id),
            private_key=settings.variables.private_key,
        )
        self._installations: LRUCache[int, Installation] = LRUCache(INSTALLATIONS_KEPT)

    def installation(self, job: Job) -> Installation:
        if job.installation not in self._installations:
            self._installations[job.installation] = Installation(self.github, job.installation)
        return self._installations[job.installation]

    def repository(self, job: Job) -> Repository:
        installation = self.installation(job)
        return Repository(
            installation.client,
            installation.objects,
            job.repository_id,
            job.repository,
            self.settings.variables.app_id,
        )
