"""A saver's settings, against what the installed serializer really does with each thread."""

import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from enum import Enum
from textwrap import dedent

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.serde._msgpack import SAFE_MSGPACK_TYPES
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from lgcompat_rules.upgrades.loading import ALWAYS_ALLOWED
from tests.releases.checking import check, held, leave, side
from tests.releases.lab import PROJECT, drive
from tests.support.agent_server import AgentServer

KEY = "sixteen-byte-key"
SECRET = "s3cret-of-the-env-file"
CHAT = (PROJECT / "chat.py").read_text()
IMPORTS = """\
import os
import sqlite3
from langgraph.checkpoint.postgres import PostgresSaver, ShallowPostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
connection = sqlite3.connect(os.environ["DATABASE"])
"""


def storage(code, name="storage.py"):
    return {name: IMPORTS + dedent(code) + "\n"}


def serde(expression):
    return storage(f"saver = SqliteSaver(connection, serde={expression})")


DEFAULT = serde("None")
UNLISTED = {"holds-model": {"serializer-changed/msgpack"}}


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('threads')}/threads.db"
    leave(url, "chatting", "holds-model", "holds-time")
    return url


def put(url, thread, serializer=None, **values):
    """A finished conversation that holds these values."""
    state = type("State", (MessagesState,), {"__annotations__": {"kept": object}})
    builder = StateGraph(state).add_node("reply", lambda _: values).add_edge(START, "reply")
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"), check_same_thread=False)) as file:
        graph = builder.compile(checkpointer=SqliteSaver(file, serde=serializer))
        graph.invoke({"messages": [("user", "hello")]}, {"configurable": {"thread_id": thread}})


def test_the_classes_that_need_no_listing_are_the_installed_serializers():
    assert all(ALWAYS_ALLOWED.fullmatch(":".join(parts)) for parts in SAFE_MSGPACK_TYPES)


@pytest.mark.parametrize(
    ("listed", "harmed"),
    [
        ("[('chat', 'Guest')]", {}),
        ("[Guest]", {}),
        ("[(each.__module__, each.__name__) for each in [Guest]]", {}),
        ("True", {}),
        ("None", UNLISTED),
        ("[('app.chat', 'Guest'), ('chat', 'Other')]", UNLISTED),
    ],
)
def test_an_allow_list_in_code(tmp_path, threads, listed, harmed):
    code = f"""
        def open_saver():
            from chat import Guest
            serde = JsonPlusSerializer(allowed_msgpack_modules={listed})
            return SqliteSaver(connection, serde=serde)
        saver = open_saver()"""
    report = check(tmp_path, threads, DEFAULT, storage(code)).json
    assert (held(report), report["verdict"]) == (harmed, "blocked" if harmed else "clear")


STRICT = "JsonPlusSerializer(allowed_msgpack_modules=[])"
FAR_FROM_THE_GRAPH = {
    "a server's startup": """
        async def lifespan(app):
            from chat import graph
            async with AsyncSqliteSaver.from_conn_string("threads.db") as saver:
                saver.serde = {}
                graph.checkpointer = saver
                yield""",
    "a method": """
        class Service:
            def start(self):
                self.saver = SqliteSaver(connection, serde={})""",
    "an exit stack": """
        from contextlib import ExitStack
        saver = ExitStack().enter_context(SqliteSaver.from_conn_string("threads.db"))
        saver.serde = {}""",
    "a script": """
        def make(serde=None):
            return SqliteSaver(connection, serde=serde)
        if __name__ == "__main__":
            make({})""",
}


@pytest.mark.parametrize("code", FAR_FROM_THE_GRAPH.values(), ids=FAR_FROM_THE_GRAPH)
def test_a_saver_that_the_graph_does_not_import(tmp_path, threads, code):
    before = storage("saver = None") | storage(code.format("JsonPlusSerializer()"), "main.py")
    report = check(tmp_path, threads, before, storage(code.format(STRICT), "main.py")).json
    assert (held(report), report["verdict"]) == (UNLISTED, "blocked")


@pytest.mark.parametrize(
    "after",
    [
        serde("company.Serializer()"),
        storage(f"class Own(SqliteSaver):\n    pass\nsaver = wrap(Own, {STRICT})"),
    ],
    ids=["another serializer", "an unseen saver"],
)
def test_a_setting_that_cannot_be_followed_is_unknown(tmp_path, threads, after):
    report = check(tmp_path, threads, DEFAULT, after).json
    assert report["verdict"] == "unknown"
    assert "holds-model" in held(report)


OPEN = "\nsaver = SqliteSaver(connection)"
SUBCLASS = """
    class Own(JsonPlusSerializer):
        def __init__(self):
            super().__init__(allowed_msgpack_modules=[])
    saver = SqliteSaver(connection, serde=Own())"""


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        (storage(SUBCLASS), "blocked"),
        (storage(f"saver = SqliteSaver(connection, serde={STRICT}).with_allowlist([])"), "blocked"),
        (storage(f"os.environ.update(LANGGRAPH_STRICT_MSGPACK='1'){OPEN}"), "blocked"),
        (storage(f"os.environ['LANGGRAPH_STRICT_MSGPACK'] = mode(){OPEN}"), "unknown"),
        (serde("JsonPlusSerializer(allowed_msgpack_modules=load_classes())"), "unknown"),
        ({".env": "LANGGRAPH_STRICT_MSGPACK=true"}, "blocked"),
        ({"langgraph.json": {"dockerfile_lines": ["ENV LANGGRAPH_STRICT_MSGPACK=1"]}}, "blocked"),
    ],
)
def test_what_decides_which_classes_load_spares_threads_with_none(
    tmp_path, threads, after, verdict
):
    report = check(tmp_path, threads, DEFAULT, after).json
    assert (held(report), report["verdict"]) == (UNLISTED, verdict)


@pytest.mark.parametrize(
    ("declared", "text", "harmed"),
    [
        ("Any", f"TOKEN={SECRET}\r\nexport LANGGRAPH_STRICT_MSGPACK='True' # on\r\n", UNLISTED),
        ("Guest | None", "LANGGRAPH_STRICT_MSGPACK=true", {}),
        ("Any", f"# LANGGRAPH_STRICT_MSGPACK=true\nTOKEN={SECRET}", {}),
    ],
)
def test_strict_mode_in_the_env_file(tmp_path, threads, declared, text, harmed):
    chat = {"chat.py": CHAT.replace("kept: Any", f"kept: {declared}")}
    before = DEFAULT | chat | {"langgraph.json": {"env": "./conf/prod.env"}, "conf/prod.env": ""}
    result = check(tmp_path, threads, before, {"conf/prod.env": text})
    assert (held(result.json), result.code) == (harmed, 1 if harmed else 0)
    assert SECRET not in result.out + result.err


def test_a_release_that_switches_strict_mode_on(tmp_path, threads):
    before = DEFAULT | {"langgraph.json": {"env": {"LANGGRAPH_STRICT_MSGPACK": "1"}}}
    old, new = ({"requirements.txt": {"langgraph-checkpoint": v}} for v in ("4.0.0", "4.0.1"))
    assert held(check(tmp_path, threads, before | old, new).json) == UNLISTED


def test_an_allow_list_in_the_manifest(tmp_path, threads):
    after = {"langgraph.json": {"checkpointer": {"serde": {"allowed_msgpack_modules": None}}}}
    assert held(check(tmp_path, threads, storage("saver = None"), after).json) == UNLISTED


def test_on_an_agent_server_a_thread_that_may_hold_a_class_is_unknown(tmp_path):
    served = {"storage.py": "saver = None\n", "langgraph.json": {"dependencies": ["."]}}
    strict = {"dependencies": ["."], "checkpointer": {"serde": {"allowed_msgpack_modules": []}}}
    with AgentServer(side(tmp_path / "live", served)) as server:
        _, holding = (
            server.drive("chat", [{"input": {"messages": [["user", said]]}}])
            for said in ("hello", "model")
        )
        report = check(tmp_path, server.url, served, {"langgraph.json": strict}).json
    assert (held(report).keys(), report["verdict"]) == ({holding}, "unknown")


class Size(Enum):
    LARGE = "large"


@dataclass
class Parcel:
    size: Size


def test_a_class_within_a_listed_one(tmp_path):
    url = f"sqlite:///{tmp_path}/threads.db"
    put(url, "nested", kept={"parcels": [Parcel(Size.LARGE)]})
    put(url, "flat", kept=Parcel(None))
    after = serde(f"JsonPlusSerializer(allowed_msgpack_modules=[({__name__!r}, 'Parcel')])")
    assert held(check(tmp_path, url, DEFAULT, after).json).keys() == {"nested"}


AES = "EncryptedSerializer.from_pycryptodome_aes()"
PICKLING = "JsonPlusSerializer(pickle_fallback=True)"


@pytest.mark.parametrize(
    ("setting", "serializer", "subject"),
    [
        (PICKLING, JsonPlusSerializer(pickle_fallback=True), "pickle"),
        (AES, EncryptedSerializer.from_pycryptodome_aes(key=KEY.encode()), "encryption"),
    ],
)
def test_dropping_a_fallback_harms_the_rows_that_need_it(tmp_path, setting, serializer, subject):
    url = f"sqlite:///{tmp_path}/threads.db"
    put(url, "needs-it", serializer, kept=complex(1, 2) if subject == "pickle" else 1)
    put(url, "plain", kept=1)
    report = check(tmp_path, url, serde(setting), DEFAULT).json
    assert held(report) == {"needs-it": {f"serializer-changed/{subject}"}}
    assert report["verdict"] == "blocked"
    assert check(tmp_path, url, DEFAULT, serde(setting)).json["findings"] == []


def test_the_type_of_a_hidden_row_can_settle_it(tmp_path):
    url = f"sqlite:///{tmp_path}/threads.db"
    put(url, "encrypted", EncryptedSerializer.from_pycryptodome_aes(key=KEY.encode()))
    old, new = ({"requirements.txt": {"langgraph-checkpoint": v}} for v in ("4.4.0", "4.4.1"))
    assert check(tmp_path, url, serde(AES) | old, new).json["verdict"] == "clear"


REMEMBERING = """
from dataclasses import dataclass
from typing import TypedDict
from langgraph.graph import START, MessagesState, StateGraph
from storage import saver

@dataclass
class Note:
    text: str

class Notes(TypedDict):
    note: object

inner = StateGraph(Notes).add_node("jot", lambda _: {"note": Note("x")}).add_edge(START, "jot")
builder = StateGraph(MessagesState).add_node("notes", inner.compile(checkpointer=True))
graph = builder.add_edge(START, "notes").compile(checkpointer=saver)
"""


def test_a_class_that_only_a_finished_subgraph_remembers(tmp_path):
    url, files = f"sqlite:///{tmp_path}/threads.db", {"chat.py": REMEMBERING}
    project = side(tmp_path / "live", files)
    assert drive(sys.executable, project, url, {"chatting": None}, seeding=True, setup=True)
    report = check(tmp_path, url, DEFAULT | files, serde(STRICT)).json
    assert (held(report).keys(), report["verdict"]) == ({"chatting"}, "unknown")


def test_a_new_key_in_the_env_file(tmp_path):
    url = f"sqlite:///{tmp_path}/threads.db"
    put(url, "encrypted", EncryptedSerializer.from_pycryptodome_aes(key=KEY.encode()))
    before = serde(AES) | {"langgraph.json": {"env": ".env"}, ".env": f"LANGGRAPH_AES_KEY={KEY}"}
    result = check(tmp_path, url, before, {".env": f"LANGGRAPH_AES_KEY={KEY[::-1]}"})
    assert (result.code, held(result.json).keys()) == (3, {"encrypted"})
    assert KEY not in result.out


@pytest.mark.parametrize(
    ("saver", "causes"),
    [
        ("ShallowPostgresSaver", {"database-mismatch/saver"}),
        ("SqliteSaver", {"database-mismatch/location"}),
    ],
)
def test_a_saver_of_another_class(tmp_path, database, saver, causes):
    leave(database, "chatting")
    before, after = (storage(f"saver = {name}(connection)") for name in ("PostgresSaver", saver))
    report = check(tmp_path, database, before, after).json
    assert (held(report), report["verdict"]) == ({"chatting": causes}, "blocked")


def test_the_asynchronous_form_of_a_saver_is_the_same_saver(tmp_path):
    after = storage("saver = AsyncSqliteSaver(connection)")
    assert check(tmp_path, None, DEFAULT, after).json["findings"] == []


def test_another_provider_is_unproven_for_the_old_ones_own_blocks(tmp_path):
    url = f"sqlite:///{tmp_path}/threads.db"
    text, thinking = {"type": "text", "text": "Hi"}, {"type": "thinking", "thinking": SECRET}
    put(url, "reasoned", messages=[AIMessage([thinking, text])])
    put(url, "plain", messages=[AIMessage([text]), AIMessage("Hi")])

    def model(name):
        return {"llm.py": f"model = init_chat_model({name!r})\n"}

    before = DEFAULT | model("anthropic:claude-sonnet-4-5")
    report = check(tmp_path, url, before, model("openai:gpt-5")).json
    assert (held(report), report["verdict"]) == (
        {"reasoned": {"provider-changed/anthropic"}},
        "unknown",
    )
    assert check(tmp_path, url, before, model("anthropic:claude-opus-4-5")).json["findings"] == []


CATALOGUE = """
class Models(StrEnum):
    SONNET = "claude-sonnet-4-5"
    GPT = "gpt-5"
    FLASH = "gemini-2.5-flash"
    PRO = "gemini-2.5-pro"
    DEFAULT = "gemini-2.5-pro"
"""


@pytest.mark.parametrize(("entry", "rules"), [("PRO", []), ("DEFAULT", ["provider-changed"])])
def test_another_model_on_offer_is_no_switch(tmp_path, entry, rules):
    after = CATALOGUE.replace(f'{entry} = "gemini-2.5-pro"', f'{entry} = "gpt-5-pro"')
    report = check(tmp_path, None, DEFAULT | {"llm.py": CATALOGUE}, {"llm.py": after}).json
    assert [finding["rule"] for finding in report["findings"]] == rules


def test_a_changed_namespace_warns(tmp_path):
    def recalling(namespace):
        line = f"    where = {namespace}\n    get_store().search(where)\n    said ="
        return {
            "chat.py": "from langgraph.config import get_store\n" + CHAT.replace("    said =", line)
        }

    before = DEFAULT | recalling("('memories', state['kept'])")
    report = check(tmp_path, None, before, recalling("('users', state['kept'], 'memories')")).json
    (finding,) = (each for each in report["findings"] if each["rule"] == "namespace-changed")
    assert (finding["level"], finding["subject"]) == ("warning", "memories.*")
    assert "will not be found" in finding["consequence"]
