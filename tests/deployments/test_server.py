"""The real Agent Server, with the zoo's threads on it."""

import asyncio
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from aiohttp import web

from lgcompat.deployments.server import http, paging
from lgcompat.deployments.server.memory import Memory
from lgcompat.deployments.store import JoinChannel
from lgcompat_rules.model.thread import HIDDEN, Needs
from tests.deployments.checking import blocking, check
from tests.deployments.front import front
from tests.deployments.reading import EVERYTHING, ask, outline, read, scan, work
from tests.deployments.zoo import graphs
from tests.deployments.zoo.threads import ORDER, SECRET, THREADS, WORK, Answer, Edit
from tests.support.agent_server import AgentServer, thread_id

ZOO = Path(__file__).parent / "zoo"
SEQUENTIAL = {
    "approval": frozenset({"draft", "review", "pay"}),
    "twice": frozenset({"first", "second"}),
}
JOINS = {
    name: frozenset(
        JoinChannel(channel, frozenset({"merge"} if name == "deferred_join" else ()))
        for channel in getattr(graphs, name).channels
        if channel.startswith("join:")
    )
    for name, _ in THREADS.values()
}
# The API shows no barrier, deferred node or `@task`, nor a graph built within a node.
SHOWN = {id: re.sub(r", join:\S+ has [\w+]+|, \w+ deferred", "", it) for id, it in WORK.items()} | {
    "built-inside": "outer paused",
    "in-entrypoint": "workflow paused",
    "in-task": "workflow paused",
    "graph-in-task": "delegating paused",
    "task-in-node": "work paused",
}


def drive(server, name, graph, steps, **options):
    id = server.client.threads.create(thread_id=thread_id(name))["thread_id"]
    for step in steps:
        if isinstance(step, Edit):
            server.client.threads.update_state(id, step.values, as_node=step.as_node)
        else:
            how = (
                {"command": {"resume": step.value}} if isinstance(step, Answer) else {"input": step}
            )
            server.client.runs.wait(id, graph, raise_error=False, **how, **options)
    return id


@pytest.fixture(scope="module")
def zoo_server():
    with AgentServer(ZOO) as server, ThreadPoolExecutor(len(THREADS)) as pool:
        list(pool.map(lambda name: drive(server, name, *THREADS[name]), THREADS))
        yield server


@pytest.fixture
def server(zoo_server):
    """Threads that a test adds are gone after it."""
    yield zoo_server
    for row in zoo_server.client.threads.search(limit=1000, select=["thread_id"]):
        if row["thread_id"] not in map(thread_id, THREADS):
            zoo_server.client.threads.delete(row["thread_id"])


def one(server, id, needs=EVERYTHING):
    return read(server.url, needs, ids=frozenset({id}), joins=JOINS)[id]


async def test_every_thread_shows_its_work_and_nothing_is_written(server):
    before = server.client.threads.search(limit=1000)
    async with front(server.url) as seen:
        found = await scan(seen.url, joins=JOINS)
    threads = {name: found[thread_id(name)] for name in THREADS}
    assert work(threads) == SHOWN
    assert not any(thread.opaque or thread.stranded for thread in threads.values())

    (review,) = threads["answered-once"].root.tasks
    assert (review.question, review.answers) == ("sure?", (SECRET,))
    assert threads["answered-once"].root.values == ORDER | {"log": ["draft"]}
    assert threads["built-inside"].root.tasks[0].subgraphs is HIDDEN
    assert threads["in-task"].root.tasks[0].calls is HIDDEN
    for name in "joined", "joined-deferred":
        steps = ("__start__",), ("prepare", "quick"), ("review",), ("merge",)
        assert threads[name].root.history == steps
    several = {name for name, thread in threads.items() if thread.several_turns}
    assert several == {"second-turn", "finished-twice", "nested-restarted"}
    assert SECRET not in repr(threads)

    posts = {
        request.path.rpartition("/")[2] for request in seen.requests if request.method != "GET"
    }
    assert posts == {"search", "history", "checkpoint"}
    assert {request.method for request in seen.requests} == {"GET", "POST"}
    assert seen.most_at_once <= http.CONCURRENCY
    assert server.client.threads.search(limit=1000) == before


def test_a_thread_past_a_join_is_found_with_no_history(server):
    asking = drive(server, "asking", "past_join", [{}], durability="exit")
    stopped = drive(server, "stopped", "stopping_join", [{}], durability="exit")
    assert outline(one(server, asking).root) == "merge paused"
    assert (one(server, stopped).root.tasks, one(server, stopped).stranded) == (HIDDEN, False)
    unforeseen = read(server.url, ids=frozenset({asking}))[asking]
    assert (outline(unforeseen.root), unforeseen.stranded) == ("merge paused", False)


def test_status_is_not_trusted(server):
    copy = server.client.threads.copy(thread_id("asked"))
    assert copy["status"] == "idle"
    assert one(server, copy["thread_id"]).state == "paused"
    assert copy["thread_id"] in read(server.url, Needs(), sequential=SEQUENTIAL)

    never_ran = server.client.threads.create()["thread_id"]
    assert one(server, never_ran).state == "finished"


def test_a_wrong_label_does_not_hide_where_a_thread_waits(server):
    id = drive(server, "relabelled", "approval", [ORDER])
    server.client.threads.update(id, metadata={"graph_id": "plain"})
    assert (outline(one(server, id).root), one(server, id).stranded) == ("review paused", False)


@pytest.mark.parametrize(
    ("hidden", "reason"), [(r"/threads/[\w-]{36}", "these credentials"), ("/state", "not find")]
)
async def test_a_thread_that_is_listed_but_not_shown_is_opaque(server, hidden, reason):
    async def withhold(request):
        return web.Response(status=404) if re.search(hidden, request.path) else None

    async with front(server.url, withhold) as seen:
        ids = frozenset({thread_id("asked")})
        (thread,) = (await scan(seen.url, ids=ids, joins=JOINS)).values()
    assert reason in thread.opaque
    assert (thread.state, thread.stranded) == ("paused", False)


async def test_a_thread_that_is_deleted_after_the_search_is_left_out(server):
    id = server.client.threads.create()["thread_id"]

    async def delete(request):
        if request.path.endswith("/state"):
            server.client.threads.delete(id)

    async with front(server.url, delete) as seen:
        assert await scan(seen.url, ids=frozenset({id})) == {}


async def test_a_second_question_is_open_as_an_older_release_shows_it(server):
    id = thread_id("answered-once")
    state = server.client.threads.get_state(id)
    older = state | {"next": [], "tasks": [task | {"result": {}} for task in state["tasks"]]}

    async def as_older(request):
        return web.json_response(older) if request.path.endswith("/state") else None

    async with front(server.url, as_older) as seen:
        assert work(await scan(seen.url, ids=frozenset({id}))) == {id: "review paused+1"}


def test_a_run_that_fails_before_its_first_step_strands_nothing(server):
    id = drive(server, "misused", "plain", [ORDER])
    server.client.runs.wait(id, "plain", command={"goto": []}, raise_error=False)
    assert server.client.threads.get(id)["status"] == "error"
    assert (one(server, id).state, one(server, id).stranded) == ("finished", False)


async def test_threads_too_old_to_count_are_not_asked_about(server):
    async with front(server.url) as seen:
        found = await scan(seen.url, since=datetime.now(UTC))
    assert (len(found), seen.paths("/state")) == (len(THREADS), [])


def test_a_queued_run_and_a_runs_own_breakpoint_count(server):
    id = drive(server, "queued", "plain", [ORDER], interrupt_before=["pay"])
    assert one(server, id, Needs()).breakpoints == {"pay"}
    server.client.runs.create(id, "plain", command={"goto": "draft"}, after_seconds=600)
    assert outline(one(server, id).root) == "draft due, pay due"


async def test_a_search_alone_gives_what_an_inspection_would(server):
    ids = frozenset(map(thread_id, ["asked", "answered-once", "second-turn", "second-node"]))
    needs = Needs(keys=frozenset({"order", "absent"}))
    async with front(server.url) as seen:
        quick = await scan(seen.url, needs, ids=ids, sequential=SEQUENTIAL)
        assert seen.paths("/state") == []
        # As if other nodes were deployed than the base has.
        others = {graph: nodes | {"other"} for graph, nodes in SEQUENTIAL.items()}
        assert await scan(seen.url, needs, ids=ids, sequential=others) == quick
        assert len(seen.paths("/state")) == len(ids)


async def test_a_recheck_asks_only_about_threads_that_moved(server):
    id = await asyncio.to_thread(drive, server, "moving", "approval", [ORDER])
    memory, needs = Memory(), Needs(finished=True)
    async with front(server.url) as seen:
        first = await scan(seen.url, needs, memory, joins=JOINS)
        server.client.runs.wait(id, "approval", command={"resume": 40})
        seen.requests.clear()
        second = await scan(seen.url, needs, memory, joins=JOINS)
    assert seen.paths("/state") == [f"/threads/{id}/state"]
    assert outline(second[id].root) == "review paused+1"
    assert second == first | {id: second[id]}

    keys = replace(needs, keys=frozenset({"note", "log"}))
    assert await scan(server.url, keys, memory, joins=JOINS) == await scan(
        server.url, keys, joins=JOINS
    )
    assert all(thread.root.values == {} for _, thread in memory._threads.values())


async def test_paging_misses_no_thread_while_others_come_and_go(server, monkeypatch):
    monkeypatch.setattr(paging, "PAGE", 8)
    monkeypatch.setattr(paging, "_OVERLAP", 1)
    # These sort first, so each deletion moves every other thread to an earlier page.
    doomed = [f"00000000-0000-0000-0000-{n:012}" for n in range(24)]
    for id in doomed:
        server.client.threads.create(thread_id=id)

    async def churn(request):
        if request.path.endswith("/search") and (await request.json())["offset"] > 24:
            for _ in range(min(6, len(doomed))):
                server.client.threads.delete(doomed.pop())
            server.client.threads.create()

    async with front(server.url, churn) as seen:
        found = await scan(seen.url, Needs(finished=True))
    assert not doomed
    assert found.keys() >= set(map(thread_id, THREADS))


async def test_overload_and_dropped_connections_are_retried(server, monkeypatch):
    monkeypatch.setattr(http, "RETRY_SECONDS", (0.01, 0.02, 0.03, 0.04))
    troubles = [429, 503, "drop", 502]

    async def trouble(request):
        if not (request.path.endswith("/state") and troubles):
            return None
        if (status := troubles.pop()) == "drop":
            request.transport.abort()
            return web.Response()
        return web.Response(status=status)

    id = thread_id("asked")
    async with front(server.url, trouble) as seen:
        assert work(await scan(seen.url, ids=frozenset({id}))) == {id: "review paused"}
    assert not troubles


def test_counts_history_and_served_nodes(server):
    assert ask(server.url, lambda store: store.count(1000)) == len(THREADS)
    assert ask(server.url, lambda store: store.served_nodes("nested")) == {"outer", "last"}
    assert ask(server.url, lambda store: store.served_nodes("absent")) is None
    steps = ask(server.url, lambda store: store.history(thread_id("asked")))
    assert [step.nodes for step in steps] == [("__start__",), ("draft",), ("review",)]
    assert ask(server.url, lambda store: store.history(thread_id("absent"))) == []
    assert read(server.url, ids=frozenset({"no uuid", thread_id("absent")})) == {}


def edited_zoo(tmp_path, old, new):
    project = shutil.copytree(ZOO, tmp_path / "project")
    (project / "graphs.py").write_text((ZOO / "graphs.py").read_text().replace(old, new))
    return project


def test_a_check_blocks_past_a_join_and_says_that_other_code_is_deployed(server, tmp_path):
    base = edited_zoo(tmp_path, '"left"', '"west"')
    (base / "langgraph.json").write_text('{"graphs": {"past_join": "./graphs.py:past_join"}}')
    result = check(tmp_path, server.url, {'"merge"': '"combine"'}, base)
    hit = "node-removed:past_join/merge", thread_id("past-join"), "skipped", True
    assert hit in blocking(result.json)
    assert "serves differs from base in `left`, `west`" in " ".join(result.json["notes"])
    assert SECRET not in result.out + result.err


def test_threads_that_a_deploy_has_stranded(server, tmp_path):
    """Last, since it leaves other code on the server."""
    server.redeploy(edited_zoo(tmp_path, 'review=asks("amount', 'approve=asks("amount'))
    asked, edited = (one(server, thread_id(name)) for name in ("asked", "edited"))
    assert (asked.stranded, outline(asked.root)) == (False, "review paused")
    assert (edited.stranded, outline(edited.root)) == (True, "?")
    assert not one(server, thread_id("at-breakpoint")).stranded
