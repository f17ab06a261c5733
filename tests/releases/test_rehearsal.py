"""A release past the end of the table: unknown from source, and settled by a rehearsal."""

import importlib.metadata
import os
import shutil
import sys
import sysconfig
import tempfile
import venv
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.releases.checking import check, held, leave

INSTALLED, NEXT = importlib.metadata.version("langchain"), "99.0.0"
PINS = [{"requirements.txt": {"langchain": version}} for version in (INSTALLED, NEXT)]
PACKAGES = Path(sysconfig.get_path("purelib"))
APPROVALS = "langchain/agents/middleware/human_in_the_loop.py"
UNTESTED = {id: {"release-untested/langchain"} for id in ("agent-chatting", "to-be-approved")}


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('threads')}/threads.db"
    leave(url, *UNTESTED)
    return url


@contextmanager
def next_release(old="", new=""):
    """This environment again, by hard links, with its langchain under a later number."""
    with tempfile.TemporaryDirectory(dir=sys.prefix) as home:
        venv.create(home, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", vars={"base": home}))
        left_out = shutil.ignore_patterns("langchain-*.dist-info", "human_in_the_loop.*", "*.pth")
        shutil.copytree(PACKAGES, packages, False, left_out, os.link, dirs_exist_ok=True)
        (packages / APPROVALS).write_text((PACKAGES / APPROVALS).read_text().replace(old, new))
        (about := packages / f"langchain-{NEXT}.dist-info").mkdir()
        (about / "METADATA").write_text(f"Name: langchain\nVersion: {NEXT}\n")
        yield Path(home, "bin/python")


@pytest.fixture(scope="module")
def harmless():
    with next_release() as python:
        yield python


def rehearsed(tmp_path, url, python):
    options = "--rehearse", "--base-python", sys.executable, "--python", python
    return check(tmp_path, url, *PINS, ("agent",), *options).json


def test_it_is_unknown_from_source_and_the_finding_gives_the_command(tmp_path, threads):
    report = check(tmp_path, threads, *PINS, ("agent",)).json
    assert (report["verdict"], held(report)) == ("unknown", UNTESTED)
    assert "--rehearse --python HEAD_PYTHON --base-python" in report["findings"][0]["fix"]


def test_a_rehearsal_under_both_releases_clears_it(tmp_path, threads, harmless):
    report = rehearsed(tmp_path, threads, harmless)
    assert (report["verdict"], held(report)) == ("clear", {})


def test_a_release_that_takes_answers_in_another_form_blocks(tmp_path, threads):
    with next_release('["decisions"]', '["verdicts"]') as python:
        report = rehearsed(tmp_path, threads, python)
    failed = {id for id, causes in held(report).items() if "rehearsal-failed/KeyError" in causes}
    assert (report["verdict"], failed) == ("blocked", {"to-be-approved"})


def test_a_rehearsal_without_the_new_release_settles_nothing(tmp_path, threads):
    report = rehearsed(tmp_path, threads, sys.executable)
    assert (report["verdict"], held(report)) == ("unknown", UNTESTED)
    assert "`--python` does not have the `langchain`" in str(report["rehearsal"])


def test_a_rehearsal_says_nothing_of_a_savers_queries(tmp_path, threads):
    package = "langgraph-checkpoint-sqlite"
    pins = ({"requirements.txt": {package: v}} for v in (NEXT, importlib.metadata.version(package)))
    report = check(tmp_path, threads, *pins, ("agent",), "--rehearse", "--python", sys.executable)
    assert report.json["verdict"] == "unknown"
    assert "does not run the queries" in str(report.json["rehearsal"])


def test_threads_in_mongodb_are_rehearsed(tmp_path, mongodb, harmless):
    leave(url := mongodb.database(), *UNTESTED)
    report = rehearsed(tmp_path, url, harmless)
    assert (report["verdict"], held(report)) == ("clear", {})
    assert {thread["id"] for thread in report["rehearsal"]["threads"]} == UNTESTED.keys()
