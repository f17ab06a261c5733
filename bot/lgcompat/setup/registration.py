"""GitHub's manifest flow: a local page sends the manifest, and GitHub sends back a code."""

import asyncio
import secrets
import socket
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import aiohttp
from aiohttp import web
from gidgethub import HTTPException
from yarl import URL

from lgcompat.errors import Refusal
from lgcompat.setup import pages
from lgcompat.setup.credentials import Credentials, reserved
from lgcompat.setup.manifest import AppPlan
from lgcompat.setup.steps import Step, remaining
from lgcompat.sources.github_client import GitHubClient, Unavailable

PATIENCE_SECONDS = 3600  # after which GitHub's code has expired


@dataclass(frozen=True)
class Registered:
    name: str
    steps: tuple[Step, ...]


async def register(
    plan: AppPlan, env_file: Path, port: int, show: Callable[[str], None]
) -> Registered:
    """Calls `show` with the page to open, and returns once the credentials are saved."""
    with _listener(port) as listener, reserved(env_file) as file:
        async with aiohttp.ClientSession(trust_env=True) as session:
            origin = URL.build(scheme="http", host="127.0.0.1", port=listener.getsockname()[1])
            flow = _Flow(plan, GitHubClient(session, str(plan.github)), origin, env_file, file)
            application = web.Application()
            application.add_routes([web.get("/", flow.start), web.get("/done", flow.finish)])
            runner = web.AppRunner(application, access_log=None)
            await runner.setup()
            try:
                await web.SockSite(runner, listener).start()
                show(str(origin.with_path("/").with_query(state=flow.state)))
                return await asyncio.wait_for(flow.registered, PATIENCE_SECONDS)
            except TimeoutError:
                raise Refusal("No App was registered within an hour: run this again.") from None
            finally:
                await runner.cleanup()


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        raise Refusal(f"Port {port} is not free: pass another `--port`.") from None


class _Flow:
    def __init__(
        self, plan: AppPlan, github: GitHubClient, origin: URL, path: Path, file: TextIO
    ) -> None:
        self._plan, self._github, self._origin = plan, github, origin
        self._path, self._file = path, file
        # Keeps other sites and other users of this machine from planting an App of theirs.
        self.state = secrets.token_urlsafe(24)
        self.registered: asyncio.Future[Registered] = asyncio.Future()

    async def start(self, request: web.Request) -> web.Response:
        self._require_state(request)
        manifest = self._plan.manifest(redirect=self._origin / "done")
        form = self._plan.form.with_query(state=self.state)
        return _html(pages.start(manifest, form, self._plan.organization))

    async def finish(self, request: web.Request) -> web.Response:
        self._require_state(request)
        try:
            app = await self._github.post(
                "/app-manifests/{code}/conversions",
                {"code": request.query.get("code") or "none"},
                data=b"",
            )
        except Unavailable as failure:
            return _html(pages.problem(f"{failure} Reload this page within the hour."), 502)
        except HTTPException:
            advice = "Delete the App in GitHub's settings, if it is there, and start again."
            return _html(pages.problem(f"GitHub's code is used up or too old. {advice}"), 400)
        secret = app["webhook_secret"] or ""
        self._file.write(Credentials(app["id"], str(self._plan.github), secret, app["pem"]).lines())
        self._file.flush()
        steps = remaining(self._plan, app["html_url"], self._path)
        self.registered.set_result(Registered(app["name"], steps))
        return _html(pages.done(app["name"], self._path, steps))

    def _require_state(self, request: web.Request) -> None:
        if not secrets.compare_digest(request.query.get("state", "").encode(), self.state.encode()):
            page = pages.problem("Open the whole address that `lgcompat setup` printed.")
            raise web.HTTPForbidden(text=page, content_type="text/html")


def _html(page: str, status: int = 200) -> web.Response:
    return web.Response(text=page, content_type="text/html", status=status)
