"""On a real Agent Server with custom auth, where each key sees only its own threads."""

import json

import pytest
from langgraph_sdk import get_sync_client

from tests.gate.conftest import REFUNDS, RENAMED, manifest
from tests.gate.test_sight import THEIRS
from tests.support.agent_server import AgentServer
from tests.support.git import write

AUTH = """\
from langgraph_sdk import Auth

auth = Auth()

@auth.authenticate
async def who(headers: dict):
    return {"identity": headers.get(b"x-api-key", b"nobody").decode()}

@auth.on.threads
async def own_only(ctx, value):
    if ctx.user.identity != "auditor":
        value.setdefault("metadata", {})["owner"] = ctx.user.identity
        return {"owner": ctx.user.identity}
"""
GUARDED = {
    "auth.py": AUTH,
    "langgraph.json": json.dumps(
        json.loads(manifest(refunds="./graph.py:graph")) | {"auth": {"path": "./auth.py:auth"}}
    ),
}
WAITING = "7f3a9c1e-52b4-4c0d-9d55-0d6a1b7e2f10"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A customer's thread waits at `review`. The only thread of the key `ci` has finished."""
    with AgentServer(
        write(tmp_path_factory.mktemp("p"), GUARDED | {"graph.py": REFUNDS})
    ) as server:
        with get_sync_client(url=server.url, api_key="customer") as client:
            client.threads.create(thread_id=WAITING)
            client.runs.wait(WAITING, "refunds", input={"order": "o-1"})
        with get_sync_client(url=server.url, api_key="ci") as client:
            thread = client.threads.create()["thread_id"]
            client.runs.wait(thread, "refunds", input={"order": "o-2"})
            client.runs.wait(thread, "refunds", command={"resume": "yes"})
        yield server


def as_key(server, key):
    return {"LGCOMPAT_DEPLOYMENT_LIVE_URL": server.url, "LGCOMPAT_DEPLOYMENT_LIVE_API_KEY": key}


@pytest.mark.parametrize(
    ("key", "wish", "head", "verdict"),
    [
        ("ci", "", RENAMED, "unknown"),
        ("ci", "", REFUNDS.replace('"paid"', '"Paid"'), "clear"),
        ("ci", f"canary: {WAITING}", RENAMED, "unknown"),
        ("ci", "min_threads: 2", RENAMED, "unknown"),
        ("ci", "min_threads: 1", RENAMED, "clear"),
        ("auditor", "", RENAMED, "blocked"),
        ("auditor", f"canary: {WAITING}", REFUNDS.replace("    coupon: str\n", ""), "clear"),
    ],
    ids=["unproven", "harmless", "no-canary", "too-few", "vouched-for", "harm-seen", "canary"],
)
def test_custom_auth_needs_a_canary_or_min_threads(project, server, key, wish, head, verdict):
    policy = f"deployments: {{live: {{{wish}}}}}"
    report = project.check(head, base=GUARDED, policy=policy, env=as_key(server, key))
    assert report["verdict"] == verdict
    assert ("`auth`" in "".join(report["unknowns"])) == (not wish and head == RENAMED)


def test_the_database_behind_custom_auth_shows_every_thread(project):
    project.start("done", "yes")
    assert project.check(RENAMED, base=GUARDED)["verdict"] == "clear"


@pytest.mark.parametrize("id", ["returns", "refunds"])
def test_another_applications_server_proves_nothing(project, server, id):
    project.source, base = THEIRS, {"langgraph.json": manifest(**{id: "./graph.py:graph"})}
    report = project.check(THEIRS.replace("inspect", "weigh"), base=base, env=as_key(server, "ci"))
    assert report["verdict"] == "unknown"
    assert "0 could be this project's" in report["unknowns"][0]


def test_a_server_does_not_speak_for_a_graph_with_its_own_checkpointer(project, server):
    own = "from db import saver\n" + THEIRS.replace("compile(", "compile(checkpointer=saver")
    base, env = {"returns.py": own}, as_key(server, "auditor")
    report = project.check({"returns.py": own.replace("inspect", "weigh")}, base=base, env=env)
    assert report["verdict"] == "unknown"
    assert "Connect its database" in report["unknowns"][0]
    tidied = {"returns.py": own.replace('"paid"', '"Paid"')}
    assert project.check(tidied, base=base, env=env)["verdict"] == "clear"
