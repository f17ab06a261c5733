"""The whole `check` on 2,000 paused threads of a real Agent Server that is 50 ms away."""

import asyncio
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from langgraph_sdk import get_sync_client

from benchmarks.checking import NODE_RENAMED, PROJECT, check, edited
from benchmarks.measure import Ratio, in_turns, timed
from benchmarks.stores import request
from lgcompat.deployments.sharing import SharedScans
from lgcompat.deployments.store import Deployment
from lgcompat.gate.check import check as gate
from lgcompat.gate.options import Options
from lgcompat.policy.governing import Governing
from lgcompat.policy.model import Policy
from lgcompat.sources.directory import from_directory
from lgcompat.sources.revision import Comparison
from tests.support.agent_server import AgentServer, thread_id
from tests.support.relay import Relay

THREADS = 2000
SAMPLE = 400
DELAY = 0.05
BASELINE = "search, then `get_state` one by one"
# With a second exit from a node a thread may have several tasks, so a search is not enough.
PARALLEL = 'builder.add_edge("pay", END)', 'builder.add_edge("draft", "pay")'

# Once `langgraph dev` has saved its threads, it loads them all again for each `get_state`.
IN_MEMORY = (
    "builder = ",
    "from langgraph_runtime_inmem import checkpoint\n"
    "checkpoint.DISABLE_FILE_PERSISTENCE = True\nbuilder = ",
)


def run() -> Iterator[Ratio]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        AgentServer(edited(PROJECT, IN_MEMORY, Path(scratch, "served"))) as server,
        Relay(server.port, DELAY) as relay,
    ):
        _pause_threads(server)
        url = f"http://127.0.0.1:{relay.port}"
        parallel = edited(PROJECT, PARALLEL, Path(scratch, "parallel"))
        head = edited(parallel, NODE_RENAMED, Path(scratch, "head"))
        one_by_one, cold, searched, again = in_turns(
            lambda: timed(lambda: _get_each(url)) * THREADS / SAMPLE,
            lambda: check(url, NODE_RENAMED, THREADS, base=parallel).seconds,
            lambda: check(url, NODE_RENAMED, THREADS).seconds,
            lambda: asyncio.run(_recheck(url, parallel, head)),
            rounds=3,
        )
    yield Ratio("Agent Server, every state fetched", BASELINE, cold, one_by_one, target=6)
    yield Ratio("Agent Server, where search decides", BASELINE, searched, one_by_one, target=50)
    yield Ratio("Agent Server, a recheck in the App", BASELINE, again, one_by_one, target=50)


def _pause_threads(server: AgentServer) -> None:
    for number in range(THREADS):
        server.client.runs.create(
            thread_id(str(number)),
            "refunds",
            input=request(number, messages=3),
            if_not_exists="create",
            durability="exit",
        )
    while server.client.threads.count(status="interrupted") < THREADS:
        time.sleep(1)


def _get_each(url: str) -> None:
    with get_sync_client(url=url, api_key=None) as client:
        for offset in range(0, SAMPLE, 100):
            for row in client.threads.search(limit=100, offset=offset, sort_by="thread_id"):
                assert client.threads.get_state(row["thread_id"])["next"] == ["review"]


async def _recheck(url: str, base: Path, head: Path) -> float:
    """The second of two checks that share what the App keeps of a deployment."""
    comparison = Comparison(from_directory(base), from_directory(head))
    options = Options(connect=SharedScans().connect)
    for _ in range(2):
        start = time.perf_counter()
        report = await gate(comparison, [Deployment("live", url)], Governing(Policy()), options)
        assert len(report.findings[0].threads) == THREADS
    return time.perf_counter() - start
