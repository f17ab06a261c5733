"""`lgcompat check` on a change to the lock file alone, with a real thread of a real agent."""

import json

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.support.cli import lgcompat
from tests.support.git import write

AGENT = """\
from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel

class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self

graph = create_agent(
    Model(messages=iter(["Done."])),
    middleware=[TodoListMiddleware()],
    interrupt_after=["model"],
)
"""
DEEP_AGENT = "from deepagents import create_deep_agent\ngraph = create_deep_agent('m')\n"


def lock(**versions):
    entries = (f'[[package]]\nname = "{name}"\nversion = "{v}"\n' for name, v in versions.items())
    return {"uv.lock": "\n".join(entries)}


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    path, namespace = tmp_path_factory.mktemp("agent") / "threads.db", {}
    exec(AGENT, namespace)
    with SqliteSaver.from_conn_string(str(path)) as saver:
        graph = namespace["graph"].copy({"checkpointer": saver})
        graph.invoke({"messages": ["Plan it."]}, {"configurable": {"thread_id": "paused"}})
    return f"sqlite:///{path}"


@pytest.fixture
def check(tmp_path, deployment):
    def run(before, after, source=AGENT):
        manifest = json.dumps({"dependencies": ["."], "graphs": {"agent": "./graph.py:graph"}})
        files = {"graph.py": source, "langgraph.json": manifest}
        base, head = (
            write(tmp_path / "base", files | before),
            write(tmp_path / "head", files | after),
        )
        sides = "--base", base, "--head", head
        return lgcompat("check", *sides, "--deployment", deployment, "--format", "json").json

    return run


def blocking(report):
    return [
        (finding["id"], thread["certain"])
        for finding in report["findings"]
        for thread in finding["threads"]
        if thread["blocks"]
    ]


def test_a_release_without_the_node_that_a_thread_waits_for_blocks(check):
    report = check(lock(langchain="1.7.1"), lock(langchain="1.2.1"))
    assert report["verdict"] == "blocked"
    assert ("node-removed:agent/TodoListMiddleware.after_model", True) in blocking(report)


def test_an_upgrade_is_named_as_the_cause(check):
    before = lock(deepagents="0.5.3", langchain="1.3.10")
    report = check(before, lock(deepagents="0.7.6", langchain="1.3.14"), DEEP_AGENT)
    messages = {finding["id"]: finding["message"] for finding in report["findings"]}
    assert "0.7.6" in messages["node-removed:agent/TodoListMiddleware.after_model"]
    assert "key-removed:agent/todos" in messages


def test_an_upgrade_that_keeps_the_agents_shape_is_clear(check):
    report = check(lock(langchain="1.6.0"), lock(langchain="1.7.1"))
    assert (report["verdict"], report["findings"]) == ("clear", [])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (lock(langchain="1.7.1"), lock(langchain="99.0.0")),
        ({"requirements.txt": "langchain>=1.3"}, {"requirements.txt": "langchain>=1.4"}),
    ],
)
def test_a_move_to_a_version_that_is_not_known_is_doubt(check, before, after):
    report = check(before, after)
    assert (report["verdict"], blocking(report)) == (
        "unknown",
        [("release-untested:agent/langchain", False)],
    )


@pytest.mark.parametrize(
    ("pins", "note"), [({}, "is not locked"), (lock(langchain="99.0.0"), "99.0.0 is locked")]
)
def test_such_a_version_is_only_stated_while_it_stays(check, pins, note):
    report = check(pins, pins | {"graph.py": AGENT.replace("Done.", "Finished.")})
    assert report["verdict"] == "clear"
    assert note in " ".join(report["notes"])
