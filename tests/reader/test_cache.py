"""Readings kept on disk: the same as fresh ones, and never trusted unless lgcompat wrote them."""

import asyncio
import os
import pickle
import zlib
from dataclasses import asdict
from textwrap import dedent

import pytest

from lgcompat.reader import processes, worker
from lgcompat.reader.request import Request
from lgcompat.sources import cache
from lgcompat.sources.cache import DiskCache
from lgcompat.sources.directory import from_directory
from tests.reader.support import PRELUDE, Memory, outline, read

MANIFEST = '{"graphs": {"g": "./app/graph.py:graph"}}'
GRAPH = PRELUDE + dedent("""
    from pathlib import Path
    from registry import STEPS
    import plugin
    try:
        from extra import MORE
    except ImportError:
        MORE = []
    graph = StateGraph(State)
    listed = [path.stem for path in (Path(__file__).parent / "steps").glob("*.md")]
    for name in [*STEPS, *MORE, *listed]:
        graph.add_node(name, step)
""")
PROJECT = {
    "langgraph.json": MANIFEST,
    "app/graph.py": GRAPH,
    "app/steps/greet.md": "",
    "registry.py": "STEPS = []\ndef add(name):\n    STEPS.append(name)\nadd('pay')\n",
    "plugin.py": "import helper\n",
    "helper.py": "LIMIT = 1\n",
    "uv.lock": 'name = "langgraph"\nversion = "1.0.5"\n',
}


@pytest.mark.parametrize(
    "edit",
    [
        {"registry.py": PROJECT["registry.py"].replace("pay", "refund")},
        {"app/graph.py": "\n\n" + GRAPH},
        {"extra.py": "MORE = ['audit']\n"},
        {"app/steps/thank.md": ""},
        {"helper.py": "from registry import add\nadd('late')\n"},
        {"helper.py": "import later\n", "later.py": "import registry\nregistry.add('later')\n"},
        {"registry/__init__.py": "STEPS = ['shadow']\n"},
        {"uv.lock": PROJECT["uv.lock"].replace("1.0.5", "1.1.0")},
    ],
    ids=lambda edit: "+".join(edit),
)
def test_whatever_a_graph_depends_on_is_read_again(edit):
    kept = Memory()
    before = read(PROJECT, kept)
    warm, cold = read(PROJECT | edit, kept), read(PROJECT | edit)
    assert asdict(warm) == asdict(cold) != asdict(before)
    assert asdict(read(PROJECT, kept)) == asdict(before)


@pytest.mark.parametrize(
    "edit",
    [
        {"helper.py": "LIMIT = 2\n"},
        {"server.py": "import app.graph\n"},
        {"uv.lock": PROJECT["uv.lock"] + 'name = "httpx"\nversion = "1.0"\n'},
    ],
    ids=lambda edit: "+".join(edit),
)
def test_a_change_out_of_reach_parses_nothing(edit):
    kept, parsed = Memory(), []
    read(PROJECT, kept)
    warm = read(PROJECT | edit, kept, parsed.append)
    assert not parsed
    assert asdict(warm) == asdict(read(PROJECT | edit))
    assert outline(warm.graphs["g"].shape) == "greet pay ..."


def test_another_process_takes_a_reading_from_the_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for path, text in PROJECT.items():
        (tmp_path / "project" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / path).write_text(text)

    def in_a_new_process():
        processes.shut_down()
        return asdict(asyncio.run(worker.read(from_directory(tmp_path / "project"), Request())))

    def entries():
        return {path: path.stat().st_ino for path in tmp_path.glob("cache/lgcompat/readings/*")}

    cold, written = in_a_new_process(), entries()
    assert written
    assert in_a_new_process() == cold
    assert entries() == written  # nothing was computed, so nothing was written again


class Trap:
    def __reduce__(self):
        return pytest.fail, ("an entry ran code",)


SPOILERS = {
    "cut short": lambda path, other: path.write_bytes(path.read_bytes()[:-1]),
    "empty": lambda path, other: path.write_bytes(b""),
    "rewritten": lambda path, other: path.write_bytes(
        path.read_bytes()[:32] + zlib.compress(pickle.dumps(Trap()))
    ),
    "another genuine entry": lambda path, other: path.write_bytes(other.read_bytes()),
    "a pipe": lambda path, other: (path.unlink(), os.mkfifo(path)),
    "a link": lambda path, other: (path.unlink(), path.symlink_to(other)),
    "a directory": lambda path, other: (path.unlink(), path.mkdir()),
}


@pytest.mark.parametrize("spoil", SPOILERS)
def test_an_entry_that_was_tampered_with_is_absent(spoil, tmp_path):
    disk = DiskCache(tmp_path, b"key")
    disk.put("base", b"has the node")
    (entry,) = tmp_path.iterdir()
    disk.put("head", b"lacks the node")
    (other,) = set(tmp_path.iterdir()) - {entry}
    assert disk.get("base") == b"has the node"
    SPOILERS[spoil](entry, other)
    assert disk.get("base") is None
    assert disk.get("head") == b"lacks the node"


def test_entries_count_only_with_the_key_that_signed_them(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "one machine"))
    cache.user_cache().put("own", b"1")
    assert cache.user_cache().get("own") == b"1"
    assert cache.user_cache("another installation").get("own") is None
    assert (tmp_path / "one machine/lgcompat/cache.key").stat().st_mode & 0o077 == 0

    monkeypatch.setenv("LGCOMPAT_CACHE_KEY", "a secret of the workflow")
    cache.user_cache().put("shared", b"2")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another"))
    assert cache.user_cache().get("shared") == b"2"
    monkeypatch.delenv("LGCOMPAT_CACHE_KEY")
    assert [cache.user_cache().get(name) for name in ("own", "shared")] == [None, None]


def test_the_entries_used_least_recently_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 25_000)
    disk = DiskCache(tmp_path, b"key")
    for name in "abc":
        disk.put(name, os.urandom(10_000))
    for age, path in enumerate(tmp_path.iterdir()):
        os.utime(path, (age, age))
    assert disk.get("a") and disk.get("c")
    (tmp_path / "foreign").write_bytes(bytes(30_000))
    disk.trim()
    assert (tmp_path / "foreign").exists()
    assert [name for name in "abc" if disk.get(name)] == ["a", "c"]


def test_a_cache_that_cannot_be_written_is_only_empty(tmp_path):
    (tmp_path / "file").touch()
    disk = DiskCache(tmp_path / "file" / "below", b"key")
    disk.put("a", b"1")
    disk.trim()
    assert disk.get("a") is None
