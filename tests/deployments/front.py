"""An HTTP server that notes each request, and answers it itself or passes it on."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer


@dataclass
class Front:
    url: str = ""
    requests: list = field(default_factory=list)
    most_at_once: int = 0

    def paths(self, ending=""):
        return [request.path for request in self.requests if request.path.endswith(ending)]


@asynccontextmanager
async def front(behind=None, intercept=None):
    """`intercept` gets each request, and returns a response or else None to pass it on."""
    seen, open_now = Front(), set()

    async def handle(request):
        seen.requests.append(request)
        open_now.add(id(request))
        seen.most_at_once = max(seen.most_at_once, len(open_now))
        try:
            own = await intercept(request) if intercept else None
            return await pass_on(request) if own is None else own
        finally:
            open_now.remove(id(request))

    async def pass_on(request):
        body, kind = await request.read(), {"content-type": "application/json"}
        url = behind + request.path_qs
        async with session.request(request.method, url, data=body, headers=kind) as reply:
            return web.Response(status=reply.status, body=await reply.read(), headers=kind)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    async with aiohttp.ClientSession() as session, TestServer(app, host="127.0.0.1") as server:
        seen.url = str(server.make_url("")).rstrip("/")
        yield seen
