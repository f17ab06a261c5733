"""Whatever answers at a deployment's URL, a scan ends soon and names the cause."""

import asyncio
import gzip
import time
import uuid
from email.utils import formatdate

import pytest
from aiohttp import web

from lgcompat.deployments import limits
from lgcompat.deployments.connect import connect
from lgcompat.deployments.server import http, paging
from lgcompat.deployments.store import Deployment, Query
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import Needs
from tests.deployments.front import front
from tests.deployments.reading import scan
from tests.deployments.zoo.threads import SECRET
from tests.support.ports import free_port

FINISHED = {"tasks": [], "values": {}, "metadata": {"step": 0}, "checkpoint": {}}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(http, "RETRY_SECONDS", (0.001, 0.002, 0.003, 0.004))


def rows(numbers):
    at = "2026-01-01T00:00:00+00:00"
    return [
        {"thread_id": str(uuid.UUID(int=n + 1)), "status": "idle", "updated_at": at}
        for n in numbers
    ]


def serving(search, state=lambda: web.json_response(FINISHED), count=None):
    """`search` gets the request's body."""

    async def answer(request):
        if request.path == "/threads/search":
            found = search(await request.json())
            return web.json_response(found) if isinstance(found, list) else found
        if request.path == "/threads/count":
            return web.Response(status=403) if count is None else web.json_response(count)
        return state() if request.path.endswith("/state") else web.json_response({})

    return front(intercept=answer)


def page_of(total, most=1000):
    return lambda body: rows(range(total))[body["offset"] :][: min(body["limit"], most)]


REPLIES = {
    "a redirect": ({"status": 307, "headers": {"location": "/login"}}, "redirects"),
    "an empty reply": ({}, "empty"),
    "HTML": ({"text": f"<html>{SECRET}</html>", "content_type": "text/html"}, "not JSON"),
    "an object": ({"text": "{}"}, "wrong kind"),
    "other rows": ({"text": f'["{SECRET}"]'}, "lacks the usual fields"),
    "deep nesting": ({"text": "[" * 100_000}, "not JSON"),
    "too many lists": ({"text": "[]," * 2_000_001}, "limit of 2,000,000 lists and objects"),
    "broken gzip": ({"text": SECRET, "headers": {"content-encoding": "gzip"}}, "not JSON"),
    "gzip twice": (
        {"body": gzip.compress(gzip.compress(b"[]")), "headers": {"content-encoding": "gzip,gzip"}},
        "not JSON",
    ),
    "no access": ({"status": 403, "text": SECRET}, "LGCOMPAT_DEPLOYMENT_TEST_API_KEY"),
    "another site": ({"status": 404}, "HTTP 404"),
    "endless overload": ({"status": 429}, r"keeps failing \(HTTP 429\)"),
    "a crash": ({"status": 500, "text": SECRET}, r"keeps failing \(HTTP 500\)"),
}


@pytest.mark.parametrize(("reply", "cause"), REPLIES.values(), ids=REPLIES)
async def test_a_reply_that_is_no_list_of_threads(reply, cause):
    async with serving(lambda _: web.Response(**reply)) as server:
        with pytest.raises(Refusal, match=cause) as refusal:
            await scan(server.url)
    assert SECRET not in str(refusal.value)
    assert server.paths("/login") == []


@pytest.mark.parametrize("length", [3, 4], ids=["short", "full"])
async def test_a_server_that_repeats_its_first_page(length):
    async with serving(lambda _: rows(range(length))) as server:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Refusal, match="no new thread"):
            patch.setattr(paging, "PAGE", 4)
            await scan(server.url)


async def test_a_server_that_pages_for_ever(monkeypatch):
    monkeypatch.setattr(limits, "SCAN_SECONDS", 0.3)
    async with serving(lambda body: rows(range(body["offset"], body["offset"] + 10))) as server:
        with pytest.raises(Refusal, match=r"went past its limit of 0\.3 seconds"):
            await scan(server.url)


@pytest.mark.parametrize("count", [30, None], ids=["counted", "uncounted"])
async def test_a_long_listing_is_held_against_the_servers_count(monkeypatch, count):
    monkeypatch.setattr(paging, "_SLACK", 5)
    async with serving(page_of(30, most=10), count=count) as server:
        assert len(await scan(server.url, Needs(finished=True))) == 30
    assert len(server.paths("/count")) == 1
    async with serving(page_of(100, most=10), count=3) as server:
        with pytest.raises(Refusal, match="twice its own count"):
            await scan(server.url)


async def test_a_server_that_does_not_sort():
    async with serving(lambda _: rows([2, 1])) as server:
        with pytest.raises(Refusal, match="does not sort"):
            await scan(server.url)


async def test_a_server_that_ignores_the_ids_asked_for():
    async with serving(lambda _: rows([1])) as server:
        with pytest.raises(Refusal, match="does not search by id"):
            await scan(server.url, ids=frozenset({str(uuid.uuid4())}))


@pytest.mark.parametrize("total", [0, 1, 2, 7, 8, 30])
async def test_a_lower_limit_on_pages_hides_no_thread(total):
    async with serving(page_of(total, most=7)) as server:
        assert len(await scan(server.url, Needs(finished=True))) == total


async def test_a_server_that_stalls_or_drips(monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 0.2)

    async def drip(request):
        reply = web.StreamResponse()
        await reply.prepare(request)
        while True:
            await reply.write(b" ")
            await asyncio.sleep(0.02)

    for answer in drip, lambda _: asyncio.Event().wait():
        async with front(intercept=answer) as server:
            with pytest.raises(Refusal, match=r"limit of 0\.2 seconds"):
                await scan(server.url)


async def test_a_compressed_reply_is_read():
    def search(body):
        reply = web.json_response(page_of(3)(body))
        reply.enable_compression()
        return reply

    async with serving(search) as server:
        assert len(await scan(server.url)) == 3


async def test_a_reply_that_unpacks_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "REPLY_BYTES", 2**20)
    bomb = {"body": gzip.compress(b" " * 2**22), "headers": {"content-encoding": "gzip"}}
    async with serving(lambda _: web.Response(**bomb)) as server:
        with pytest.raises(Refusal, match="limit of 1 MiB"):
            await scan(server.url)
    async with serving(page_of(1), lambda: web.Response(**bomb)) as server:
        (thread,) = (await scan(server.url)).values()
    assert thread.opaque == "larger than 1 MiB"


async def test_a_state_that_the_server_cannot_load_is_opaque():
    async with serving(page_of(1), lambda: web.Response(status=500)) as server:
        (thread,) = (await scan(server.url)).values()
    assert "HTTP 500" in thread.opaque


@pytest.mark.parametrize("dated", [False, True])
async def test_retry_after_is_obeyed(dated):
    clock, times = asyncio.get_running_loop().time, []

    def search(_):
        times.append(clock())
        asked = formatdate(time.time() + 2.1, usegmt=True) if dated else "1"
        return [] if times[1:] else web.Response(status=429, headers={"retry-after": asked})

    async with serving(search) as server:
        await scan(server.url)
    assert times[1] - times[0] >= 1


async def test_a_server_that_is_down():
    with pytest.raises(Refusal, match="cannot be reached"):
        await scan(f"http://127.0.0.1:{free_port()}")


async def test_aegras_api_is_refused():
    async def info(_):
        return web.json_response({"name": "Aegra"})

    async with front(intercept=info) as server:
        with pytest.raises(Refusal, match="PostgreSQL database instead"):
            await scan(server.url)


async def test_only_the_deployments_own_key_is_sent(monkeypatch):
    for name in "LANGGRAPH_API_KEY", "LANGSMITH_API_KEY", "LANGCHAIN_API_KEY":
        monkeypatch.setenv(name, "for-another-address")
    async with serving(page_of(1)) as server:
        await scan(server.url)
        assert not any("x-api-key" in request.headers for request in server.requests)

        keyed = Deployment("test", server.url, "own-key", {"x-auth-scheme": "langsmith"})
        async with connect(keyed) as store:
            assert [batch async for batch in store.threads(Query(Needs()))] == []
    sent = server.requests[-1].headers
    assert (sent["x-api-key"], sent["x-auth-scheme"]) == ("own-key", "langsmith")
