"""One repository as an installation sees it: the App's calls to GitHub, apart from reading code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Any, NamedTuple

from gidgethub import BadRequest

from lgcompat.app.logs import log
from lgcompat.app.settings import site_url
from lgcompat.sources.github import GitHubSource, Objects
from lgcompat.sources.github_client import GitHubClient

ROLES = ("none", "read", "triage", "write", "maintain", "admin")  # each includes those before it
DEPLOYMENTS_BACK = 100
RUNS_BACK = 3
GATED_EVENTS = ("pull_request", "merge_group")
_QUEUE_REF = re.compile(r"refs/heads/gh-readonly-queue/(.+)/pr-(\d+)-([0-9a-f]+)")


@dataclass(frozen=True)
class Facts:
    """Read afresh for each job: a name or privacy from an old event could grant too much."""

    name: str
    private: bool
    default_branch: str


@dataclass(frozen=True)
class Pull:
    number: int
    open: bool
    merged: bool
    sha: str
    target: str  # for a stacked pull request, the base of its stack
    author: str
    from_fork: bool
    repository: Facts


@dataclass(frozen=True)
class QueueEntry:
    sha: str
    target: str
    pull: int
    parent: str  # the entry before it, or else the tip of the target


@dataclass(frozen=True)
class PostedRun:
    id: int
    conclusion: str  # "" until it is completed
    external_id: str


class Moment(NamedTuple):
    time: str  # as GitHub writes it, in UTC and whole seconds
    status: int  # ids order the statuses of one second


def at_least(role: str, needed: str) -> bool:
    return ROLES.index(role) >= ROLES.index(needed)


class Repository:
    def __init__(
        self, client: GitHubClient, objects: Objects, id: int, name: str, app_id: int
    ) -> None:
        self.id = id
        self.source = GitHubSource(client, objects, id, name)
        self._client = client
        self._url = f"/repos/{name}"
        self._page = f"{site_url(client.base_url)}/{name}"
        self._app_id = app_id

    async def facts(self) -> Facts:
        return self._facts(await self._client.getitem(self._url))

    async def pull(self, number: int) -> Pull:
        return self._pull(await self._client.getitem(f"{self._url}/pulls/{number}"))

    async def open_pulls(self) -> list[Pull]:
        """Oldest first, so that a new one does not shift the pages."""
        url = f"{self._url}/pulls?state=open&direction=asc&per_page=100"
        return [self._pull(pull) async for pull in self._client.getiter(url)]

    async def queue_entries(self) -> list[QueueEntry]:
        url = f"{self._url}/git/matching-refs/heads/gh-readonly-queue/"
        return [
            QueueEntry(ref["object"]["sha"], match[1], int(match[2]), match[3])
            async for ref in self._client.getiter(url)
            if (match := _QUEUE_REF.fullmatch(ref["ref"]))
        ]

    async def role(self, login: str) -> str:
        url = self._url + "/collaborators/{login}/permission"
        try:
            reply = await self._client.getitem(url, {"login": login})
        except BadRequest as error:
            if error.status_code in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                return "none"
            raise
        # `permission` knows no triage or maintain, and `role_name` may be a custom role.
        names = (reply.get("role_name"), reply["permission"])
        return next((name for name in names if name in ROLES), "none")

    async def latest_run(self, sha: str, name: str) -> PostedRun | None:
        url = f"{self._url}/commits/{sha}/check-runs{{?check_name,app_id}}"
        variables = {"check_name": name, "app_id": str(self._app_id)}
        runs = [
            PostedRun(run["id"], run["conclusion"] or "", run["external_id"] or "")
            async for run in self._client.getiter(url, variables, iterable_key="check_runs")
        ]
        return max(runs, key=lambda run: run.id, default=None)

    async def create_run(self, sha: str, name: str, fields: Mapping[str, Any]) -> None:
        # Without an address, GitHub links to the App's server, which has no pages.
        details = f"{self._page}/commit/{sha}/checks"
        data = {"head_sha": sha, "name": name, "details_url": details, **fields}
        await self._client.post(f"{self._url}/check-runs", data=data)

    async def update_run(self, run: PostedRun, fields: Mapping[str, Any]) -> None:
        data = {"details_url": f"{self._page}/runs/{run.id}", **fields}
        await self._client.patch(f"{self._url}/check-runs/{run.id}", data=data)

    async def react(self, comment: int, content: str) -> None:
        url = f"{self._url}/issues/comments/{comment}/reactions"
        await self._client.post(url, data={"content": content})

    async def reply(self, pull: int, body: str) -> None:
        await self._client.post(f"{self._url}/issues/{pull}/comments", data={"body": body})

    async def has_replied(self, pull: int, mark: str, since: datetime) -> bool:
        url = f"{self._url}/issues/{pull}/comments?since={since:%Y-%m-%dT%H:%M:%SZ}&per_page=100"
        async for comment in self._client.getiter(url):
            if comment["user"]["type"] == "Bot" and comment["body"].endswith(mark):
                return True
        return False

    async def artifacts(
        self, workflow: str, sha: str, target: str, prefix: str, max_bytes: int
    ) -> list[int]:
        """Those that one workflow of this repository made for a commit, oldest first."""
        url = f"{self._url}/actions/runs{{?head_sha,per_page}}"
        listed = await self._client.getitem(url, {"head_sha": sha, "per_page": "100"})
        runs = [run["id"] for run in listed["workflow_runs"] if self._is_own(run, workflow, target)]
        found: list[int] = []
        for run in sorted(runs)[-RUNS_BACK:]:
            made = await self._client.getitem(
                f"{self._url}/actions/runs/{run}/artifacts?per_page=100"
            )
            found += (
                each["id"]
                for each in made["artifacts"]
                if each["name"].startswith(prefix)
                and not each["expired"]
                and each["size_in_bytes"] <= max_bytes
            )
        return sorted(found)

    def _is_own(self, run: Mapping[str, Any], workflow: str, target: str) -> bool:
        """A run for another target branch would have used that branch's copy of the workflow."""
        return (
            run["path"].partition("@")[0] == workflow
            and run["event"] in GATED_EVENTS
            and (run["head_repository"] or {}).get("id") == self.id
            and all(pull["base"]["ref"] == target for pull in run["pull_requests"] or ())
        )

    async def download(self, artifact: int) -> bytes:
        return await self._client.download(f"{self._url}/actions/artifacts/{artifact}/zip")

    async def live_commit(self, environment: str) -> str | None:
        """That of the deployment which succeeded last. It need not be the last one created."""
        url = f"{self._url}/deployments{{?environment,per_page}}"
        variables = {"environment": environment, "per_page": str(DEPLOYMENTS_BACK)}
        live, latest = None, Moment("", 0)
        for deployment in await self._client.getitem(url, variables):
            if deployment["updated_at"] >= latest.time:
                succeeded = await self._succeeded(deployment)
                if succeeded and succeeded > latest:
                    live, latest = deployment["sha"], succeeded
        return live

    async def _succeeded(self, deployment: Mapping[str, Any]) -> Moment | None:
        """`inactive` says nothing: GitHub gives it even to the live one, if jobs overlap."""
        url = f"{self._url}/deployments/{deployment['id']}/statuses?per_page=100"
        statuses = await self._client.getitem(url)
        last = next((status for status in statuses if status["state"] != "inactive"), None)
        if last is None:  # with only `inactive` on record, it was active once
            return Moment(deployment["created_at"], 0) if statuses else None
        return Moment(last["created_at"], last["id"]) if last["state"] == "success" else None

    async def review_deploy(self, run: int, environment: str, state: str, comment: str) -> None:
        url = f"{self._url}/actions/runs/{run}/deployment_protection_rule"
        review = {"environment_name": environment, "state": state, "comment": comment}
        try:
            await self._client.post(url, data=review)
        except BadRequest as error:
            if error.status_code != HTTPStatus.UNPROCESSABLE_ENTITY:
                raise
            log.warning("the deploy no longer waits for a review")

    def _pull(self, pull: Mapping[str, Any]) -> Pull:
        return Pull(
            number=pull["number"],
            open=pull["state"] == "open",
            merged=pull.get("merged_at") is not None,
            sha=pull["head"]["sha"],
            target=(pull.get("stack") or pull)["base"]["ref"],
            author=(pull["user"] or {}).get("login", ""),
            from_fork=(pull["head"]["repo"] or {}).get("id") != self.id,
            repository=self._facts(pull["base"]["repo"]),
        )

    def _facts(self, repository: Mapping[str, Any]) -> Facts:
        if repository["id"] != self.id:
            raise BadRequest(HTTPStatus.NOT_FOUND, "another repository has taken this name")
        return Facts(repository["full_name"], repository["private"], repository["default_branch"])
