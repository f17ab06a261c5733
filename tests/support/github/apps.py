"""GitHub Apps, their installations, and the credentials of both."""

import re
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.github import schemas
from tests.support.github.accounts import account
from tests.support.github.refusals import Refused
from tests.support.github.webhooks import Hook

JWT_SECONDS = 600
PERMISSION_FOR_EVENT = {
    "check_run": "checks",
    "check_suite": "checks",
    "deployment_protection_rule": "actions",
    "workflow_run": "actions",
    "issue_comment": "issues",
    "merge_group": "merge_queues",
    "pull_request": "pull_requests",
    "push": "contents",
}


def allows(permissions, name, level):
    return permissions.get(name) in (level, "write")


@cache
def _key(number):
    """Slow to make, so the first App of each test has the same one."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class App(Hook):
    def __init__(self, github, name, owner, permissions, events, hook_url):
        super().__init__(github, secrets.token_hex(20))
        self.id = github.next_id()
        self.client_id = f"Iv23li{self.id}"
        self.name = name
        self.slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
        self.owner = owner
        self.permissions = dict(permissions)
        self.events = list(events)
        self.hook_url = hook_url  # only shown: deliveries go to `webhook_urls`
        self.installations = []
        self._key = _key(len(github.apps))
        self.private_key = self._key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        ).decode()

    @property
    def login(self):
        return f"{self.slug}[bot]"

    def environ(self):
        return {
            "LGCOMPAT_APP_ID": str(self.id),
            "LGCOMPAT_PRIVATE_KEY": self.private_key,
            "LGCOMPAT_WEBHOOK_SECRET": self.webhook_secret,
            "LGCOMPAT_GITHUB_URL": self.github.api_url,
        }

    def install(self, *repos):
        """Gives the App these repositories of one owner."""
        [owner] = {repo.owner for repo in repos}
        listed = [repo.facts() for repo in repos]
        with self.github.lock:
            if installation := next((i for i in self.installations if i.owner == owner), None):
                installation.repos.extend(repos)
                added = {"repositories_added": listed, "repository_selection": "selected"}
                installation.announce("installation_repositories", "added", **added)
            else:
                installation = Installation(self, owner, repos)
                self.installations.append(installation)
                installation.announce("installation", "created", repositories=listed)
        return installation

    def installation_on(self, repo):
        return next((each for each in self.installations if repo in each.repos), None)

    def verify(self, token):
        try:
            options = {"require": ["iat", "exp"]}
            claims = jwt.decode(token, self._key.public_key(), ["RS256"], options=options)
        except jwt.InvalidTokenError:
            raise Refused(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + JWT_SECONDS:
            raise Refused(401, "'Expiration time' claim ('exp') is too far in the future")

    def facts(self):
        path = "github-apps" if self.github.enterprise else "apps"
        return {
            "id": self.id,
            "client_id": self.client_id,
            "slug": self.slug,
            "name": self.name,
            "owner": account(self.owner, "Organization"),
            "html_url": f"{self.github.url}/{path}/{self.slug}",
            "permissions": self.permissions,
            "events": self.events,
            "installations_count": len(self.installations),
        }


class Installation:
    def __init__(self, app, owner, repos):
        self.id = app.github.next_id()
        self.app = app
        self.owner = owner
        self.repos = list(repos)
        # Its own copy: an owner has to approve what the App asks for later.
        self.permissions = dict(app.permissions)
        self.suspended_at = None

    def suspend(self):
        self.suspended_at = schemas.timestamp()
        self.announce("installation", "suspend")

    def uninstall(self):
        self.app.installations.remove(self)
        self.announce("installation", "deleted")

    def announce(self, event, action, **facts):
        facts |= {"action": action, "installation": self.facts(), "sender": account("admin")}
        self.app.deliver(event, schemas.payload(event, facts))

    def notify(self, event, facts):
        permission = PERMISSION_FOR_EVENT[event]
        unasked = permission == "checks" and allows(self.permissions, "checks", "write")
        subscribed = unasked or event in self.app.events
        if subscribed and permission in self.permissions and not self.suspended_at:
            facts = facts | {"installation": {"id": self.id}}
            self.app.deliver(event, schemas.payload(event, facts))

    def facts(self):
        return {
            "id": self.id,
            "app_id": self.app.id,
            "app_slug": self.app.slug,
            "account": account(self.owner, "Organization"),
            "target_type": "Organization",
            "html_url": f"{self.app.github.url}/settings/installations/{self.id}",
            "repository_selection": "selected",
            "permissions": self.permissions,
            "events": self.app.events,
            "suspended_at": self.suspended_at,
        }


@dataclass
class Token:
    installation: Installation
    permissions: dict
    only: list | None  # the repositories that it was narrowed to
    expires_at: datetime

    @property
    def repos(self):
        return [repo for repo in self.installation.repos if not self.only or repo in self.only]

    @property
    def valid(self):
        installed = self.installation in self.installation.app.installations
        return installed and datetime.now(UTC) < self.expires_at
