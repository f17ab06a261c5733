"""What production and older Agent Servers do, and `langgraph dev` does not."""

import json
import uuid

import pytest
from aiohttp import web

from lgcompat.deployments.server import http
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import Needs
from tests.deployments.front import front
from tests.deployments.reading import scan

IDS = [str(uuid.UUID(int=n + 1)) for n in range(40)]
AT = "2026-01-01T00:00:00+00:00"
STATE = {"tasks": [], "values": {"order": 1}, "metadata": {"step": 0}, "checkpoint": {}}
OVERSIZED = {"detail": "CLIENT: Received message larger than max (340000000 vs. 314572800)"}
NEEDS = Needs(finished=True, keys=frozenset({"order"}))


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(http, "RETRY_SECONDS", (0.001, 0.002, 0.003, 0.004))


def server(searches, refusal):
    """`refusal` gets the threads and fields that a reply would hold, and may answer instead."""

    async def answer(request):
        if request.path == "/threads/search":
            body = await request.json()
            searches.append(body)
            ids = (body.get("ids") or IDS)[body["offset"] :][: body["limit"]]
            row = {"status": "idle", "updated_at": AT, "values": STATE["values"]}
            row = {field: row[field] for field in body["select"] if field in row}
            reply, refused = [row | {"thread_id": id} for id in ids], refusal(ids, body["select"])
        elif request.path.endswith("/state"):
            reply, refused = STATE, refusal([request.path.split("/")[2]], ["values"])
        else:
            reply, refused = {}, None
        return web.json_response(reply) if refused is None else refused

    return front(intercept=answer)


@pytest.mark.parametrize("ids", [None, frozenset(IDS)], ids=["all", "by id"])
@pytest.mark.parametrize("explained", [True, False])
async def test_a_reply_too_large_for_the_server_is_asked_for_in_smaller_pages(ids, explained):
    def refusal(threads, _):
        if len(threads) > 10:
            return web.json_response(OVERSIZED if explained else {}, status=429)
        return None

    searches = []
    async with server(searches, refusal) as deployment:
        assert sorted(await scan(deployment.url, NEEDS, ids=ids)) == IDS
    if explained:
        assert len(set(map(json.dumps, searches))) == len(searches)


@pytest.mark.parametrize("ids", [None, frozenset(IDS)], ids=["all", "by id"])
async def test_one_thread_too_large_for_the_server_is_opaque_and_the_rest_are_read(ids):
    def refusal(threads, fields):
        if IDS[7] in threads and "values" in fields:
            return web.json_response(OVERSIZED, status=429)
        return None

    async with server([], refusal) as deployment:
        found = await scan(deployment.url, NEEDS, ids=ids, sequential={"a": frozenset({"b"})})
    assert sorted(found) == IDS
    assert [id for id, thread in found.items() if thread.opaque] == [IDS[7]]


async def test_a_rate_limit_is_waited_out_with_pages_of_the_same_size():
    searches = []

    def refusal(*_):
        return web.Response(status=429) if len(searches) < 3 else None

    async with server(searches, refusal) as deployment:
        assert sorted(await scan(deployment.url, NEEDS)) == IDS
    assert {search["limit"] for search in searches} == {1000}


@pytest.mark.parametrize("ids", [None, frozenset(IDS)], ids=["all", "by id"])
async def test_a_server_before_0_7_38_is_not_asked_twice_for_state_updated_at(ids):
    def refusal(_, fields):
        return web.Response(status=422) if "state_updated_at" in fields else None

    searches = []
    async with server(searches, refusal) as deployment:
        assert sorted(await scan(deployment.url, NEEDS, ids=ids)) == IDS
    assert sum("state_updated_at" in search["select"] for search in searches) == 1


async def test_a_server_that_refuses_every_search_is_reported():
    async with server([], lambda *_: web.Response(status=422)) as deployment:
        with pytest.raises(Refusal, match="HTTP 422"):
            await scan(deployment.url)
