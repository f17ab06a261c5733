"""gidgethub with what a long-running App needs: tokens that renew, retries and rate limits."""

import asyncio
import random
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Any

import aiohttp
from cachetools import LRUCache
from gidgethub.aiohttp import GitHubAPI
from gidgethub.sansio import RateLimit

from lgcompat.errors import Refusal

API_VERSION = "2022-11-28"
ATTEMPTS = 4
REQUEST_SECONDS = 30
PATIENCE_SECONDS = 5  # a longer wait is left to the queue, so that it holds no worker
REPLIES_KEPT = 5_000
TOKEN_MARGIN = timedelta(minutes=5)

Response = tuple[int, Mapping[str, str], bytes]
Observe = Callable[[int], object]  # told each reply's status, or 0 when there was none


class Unavailable(Refusal):
    """GitHub failed or asked us to slow down. The same request may work after `wait` seconds."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(f"GitHub {cause}; try again later.")
        self.wait = wait


def graphql_url(rest_url: str) -> str:
    """GitHub Enterprise Server has /api/v3 and /api/graphql side by side."""
    return rest_url.rstrip("/").removesuffix("/v3") + "/graphql"


def rate_limit_wait(response: Response) -> float | None:
    """The seconds to stay away, if this reply is a primary or secondary rate limit."""
    status, headers, body = response
    if status not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
        return max(1.0, float(headers["x-ratelimit-reset"]) - time.time())
    if status == HTTPStatus.TOO_MANY_REQUESTS or b"rate limit" in body.lower():
        return 60.0
    return None


class GitHubClient(GitHubAPI):
    """Raises `Unavailable` for whatever may pass. Given `app_id` and `private_key`, it is the App.

    A write that got no clear answer is not sent again: it may have taken effect, so the caller
    has to look first.
    """

    def __init__(
        self,
        session: aiohttp.ClientSession,
        base_url: str,
        observe: Observe = lambda status: None,
        **options: Any,
    ) -> None:
        super().__init__(session, "lgcompat", base_url=base_url, **options)
        self.session = session
        self.observe = observe
        self._paused_until = 0.0
        self._budget: RateLimit | None = None  # of REST: gidgethub's own mixes in that of GraphQL

    @property
    def can_spare(self) -> bool:
        """Whether half of the hour's requests are left, for work that can wait."""
        budget = self._budget
        if budget is None or budget.reset_datetime < datetime.now(UTC):
            return True
        return budget.remaining >= budget.limit / 2

    async def download(self, path: str) -> bytes:
        """Empty if it has gone. GitHub redirects to its storage, where aiohttp takes no token."""
        headers = {"user-agent": self.requester, "accept": "application/vnd.github+json"}
        status, _, body = await self._request("GET", self.base_url.rstrip("/") + path, headers)
        return body if status == HTTPStatus.OK else b""

    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> Response:
        repeatable = method == "GET" or url.endswith(("/graphql", "/access_tokens", "/reactions"))
        for attempt in range(ATTEMPTS):
            await self._sit_out_rate_limit()
            try:
                response = await self._send(method, url, headers, body)
            except (aiohttp.ClientError, TimeoutError):
                self.observe(0)
                cause = "did not answer"
            else:
                self.observe(response[0])
                if not url.endswith("/graphql"):
                    self._budget = RateLimit.from_http(response[1])
                if (wait := rate_limit_wait(response)) is not None:
                    self._paused_until = max(self._paused_until, time.monotonic() + wait)
                    cause = "is limiting the App's requests"
                    continue
                if response[0] < HTTPStatus.INTERNAL_SERVER_ERROR:
                    return response
                cause = f"answered with status {response[0]}"
            if not repeatable:
                break
            await self.sleep(random.uniform(0.1, 0.2) * 2**attempt)
        raise Unavailable(cause, max(0, self._paused_until - time.monotonic()))

    async def _sit_out_rate_limit(self) -> None:
        wait = self._paused_until - time.monotonic()
        if wait > PATIENCE_SECONDS:
            raise Unavailable("is limiting the App's requests", wait)
        if wait > 0:
            await self.sleep(wait)

    async def _send(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes
    ) -> Response:
        versioned = {**headers, "x-github-api-version": API_VERSION}
        async with asyncio.timeout(REQUEST_SECONDS):
            return await super()._request(method, url, versioned, body)


class _Replies(LRUCache[str, Any]):
    """Replies by URL, to ask again by ETag: a 304 costs none of the rate limit."""

    # These are large, never change, and are kept in a smaller form by `github.Objects`.
    IMMUTABLE = ("/git/trees/", "/git/blobs/", "/compare/", "/commits?")

    def __init__(self) -> None:
        # By the objects held, since a page of pull requests weighs a hundred times one.
        super().__init__(REPLIES_KEPT, lambda reply: _objects_in(reply[2]))

    def __setitem__(self, url: str, reply: Any) -> None:
        if not any(part in url for part in self.IMMUTABLE):
            super().__setitem__(url, reply)


def _objects_in(data: object) -> int:
    return len(data) + 1 if isinstance(data, list) else 1


class InstallationClient(GitHubClient):
    """Acts as one installation, with a token, a cache and a rate limit of its own."""

    def __init__(self, app: GitHubClient, installation: int) -> None:
        super().__init__(app.session, app.base_url, app.observe, cache=_Replies())
        self._app = app
        self._installation = installation
        self._token = ""
        self._renew_at = datetime.now(UTC)
        self._renewing = asyncio.Lock()

    async def _send(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes
    ) -> Response:
        token = ""
        for _ in range(2):
            token = await self._token_other_than(token)
            signed = {**headers, "authorization": f"token {token}"}
            response = await super()._send(method, url, signed, body)
            if response[0] != HTTPStatus.UNAUTHORIZED:
                break
        return response

    async def _token_other_than(self, rejected: str) -> str:
        async with self._renewing:
            now = datetime.now(UTC)
            if self._token == rejected or now >= self._renew_at:
                grant = await self._app.post(
                    f"/app/installations/{self._installation}/access_tokens", data=b""
                )
                expires = datetime.fromisoformat(grant["expires_at"])
                self._token = grant["token"]
                self._renew_at = expires - min(TOKEN_MARGIN, (expires - now) / 2)
            return self._token
