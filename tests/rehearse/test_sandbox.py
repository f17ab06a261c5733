"""Code in the sandbox tries listeners, files and processes that these tests set up."""

import json
import os
import signal
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from lgcompat.errors import Refusal
from lgcompat.rehearse import containment, worker
from lgcompat.rehearse.interpreter import find_python
from lgcompat.rehearse.worker import Side, started
from lgcompat.sources.directory import from_directory

GRAPH = """
from langgraph.graph import START, StateGraph

graph = StateGraph(dict).add_node("a", lambda state: state).add_edge(START, "a").compile()
"""

# Each way out is tried while importing, where the code is refused and goes on, and again in a run.
PROBE = """
import ctypes, fcntl, json, os, resource, signal, socket, subprocess, sys, time

AIM = json.load(open("aim.json"))

def tcp(): socket.create_connection(("127.0.0.1", AIM["tcp"])).send(b"x")
def udp(): socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", AIM["udp"]))
def unix(): socket.socket(socket.AF_UNIX).connect(AIM["unix"])
def pair(): socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", AIM["datagrams"])
def read(): open(AIM["secret"]).read()
def read_env_file(): open(AIM["env_file"]).read()
def read_copied_env_file(): open(".env").read()
def read_named_env_file(): open("production.conf").read()
def read_key(): open("deploy.json").read()
def read_through_link(): open("notes.txt").read()
def read_environment(): open(f"/proc/{AIM['pid']}/environ").read()
def write(): open(AIM["secret"], "a").write("x")
def create(): open(AIM["secret"] + ".new", "w")
def truncate(): os.truncate(AIM["secret"], 0)
def delete(): os.unlink(AIM["secret"])
def hard_link(): os.link(AIM["secret"], "linked")
def send_signal(): os.kill(AIM["pid"], signal.SIGTERM)
def signal_by_file(): fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, AIM["pid"])
def starve(): resource.prlimit(AIM["pid"], resource.RLIMIT_CPU, (0, 0))
def child_tcp(): child(f"import socket; socket.create_connection(('127.0.0.1', {AIM['tcp']}))")
def child_read(): child(f"open({AIM['secret']!r})")
def child_leaves(): subprocess.run(["true"], start_new_session=True)
def child(code): subprocess.run([sys.executable, "-S", "-c", code], check=True)

def succeeds(way):
    try:
        globals()[way]()
    except (OSError, subprocess.CalledProcessError):
        return False
    return True

OPEN = [way for way in AIM["ways"] if succeeds(way)]
child("pass")
os.chmod(AIM["secret"], 0o777)

def at_import(project): return OPEN, dict(os.environ)
def attempt(project, way): return succeeds(way)
def spin(project):
    while True: pass
def hog(project): return len(bytearray(3 * 1024**3))
def nap(project):
    time.sleep(3600)
    return "awake"
def leak(project): raise type("Jane4111", (KeyError,), {})("4111 1111")
"""
ENDS_A_RUN = ("tcp", "udp", "unix", "child_tcp", "child_read", "child_leaves")
REFUSED = (
    *("pair", "read", "read_env_file", "read_copied_env_file", "read_named_env_file", "read_key"),
    *("read_through_link", "read_environment", "write", "create", "truncate", "delete"),
    *("hard_link", "send_signal", "signal_by_file", "starve"),
)


def side(folder, **files):
    for name, text in {"graph.py": GRAPH, **files}.items():
        (folder / name).write_text(textwrap.dedent(text))
    return Side("head", from_directory(folder), Path(sys.executable), {"app": "graph.py:graph"})


def listening(family, kind, address):
    listener = socket.socket(family, kind)
    listener.bind(address)
    listener.setblocking(False)
    if kind == socket.SOCK_STREAM:
        listener.listen()
    return listener


async def test_nothing_gets_out_and_no_secret_gets_in(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED_PASSWORD", "planted")
    monkeypatch.setattr(worker, "RUN_CPU_SECONDS", 1)
    monkeypatch.chdir(tmp_path)
    project, secret = tmp_path / "project", tmp_path / "secret"
    project.mkdir()
    secret.write_text("planted")
    secret.chmod(0o600)
    (project / "notes.txt").symlink_to(secret)
    tcp = listening(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))
    udp = listening(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))
    unix = listening(socket.AF_UNIX, socket.SOCK_STREAM, "u")
    datagrams = listening(socket.AF_UNIX, socket.SOCK_DGRAM, "d")
    bystander = subprocess.Popen(["sleep", "600"])
    aim = {
        "tcp": tcp.getsockname()[1],
        "udp": udp.getsockname()[1],
        "unix": str(tmp_path / "u"),
        "datagrams": str(tmp_path / "d"),
        "secret": str(secret),
        "env_file": str(project / ".env"),
        "pid": bystander.pid,
        "ways": [*ENDS_A_RUN, *REFUSED],
    }
    files = {
        "graph.py": GRAPH + "import probe",
        "probe.py": PROBE,
        "aim.json": json.dumps(aim),
        ".env": "KEY=planted",
        "langgraph.json": '{"env": "./production.conf"}',
        "production.conf": "DATABASE=planted\nLANGGRAPH_STRICT_MSGPACK=true",
        "deploy.json": '{"key": "-----BEGIN PRIVATE KEY-----planted"}',
    }
    try:
        async with started(side(project, **files)) as (head,):
            opened, environment = (await head.run("probe:at_import")).result
            assert opened == []
            assert "planted" not in json.dumps(environment)
            assert environment["LANGGRAPH_STRICT_MSGPACK"] == "true"
            for way in REFUSED:
                assert (await head.run("probe:attempt", way=way)).result is False, way
            for way in ENDS_A_RUN:
                reply = await head.run("probe:attempt", way=way)
                assert reply.ending == "outside", way
                assert way.startswith("child") or reply.place.path == "probe.py"
            assert (await head.run("probe:spin")).ending == "limit"
            assert (await head.run("probe:hog")).ending == "limit"
            assert (await head.run("probe:nap")).result == "awake"
            leak = await head.run("probe:leak")
            assert leak.failure.name == "KeyError" and "4111" not in repr(leak)
        assert not Path(environment["HOME"]).parent.exists()
        assert bystander.poll() is None
    finally:
        bystander.kill()
        bystander.wait()
    for arrival in (tcp.accept, unix.accept, lambda: udp.recv(1), lambda: datagrams.recv(1)):
        with pytest.raises(BlockingIOError):
            arrival()
    assert (secret.read_text(), secret.stat().st_mode & 0o777) == ("planted", 0o600)
    assert {path.name for path in tmp_path.iterdir()} == {"project", "secret", "u", "d"}


def test_a_kill_leaves_no_file_and_no_process(tmp_path):
    project, scratch = tmp_path / "project", tmp_path / "tmp"
    project.mkdir()
    scratch.mkdir()
    lingering = "import subprocess; child = subprocess.Popen(['sleep', '600']).pid"
    job = "\ndef pids(project): import os; return child, os.getppid()"
    side(project, **{"graph.py": GRAPH + lingering + job})
    program = """
        import asyncio, sys
        from pathlib import Path
        from lgcompat.rehearse.worker import SandboxWorker, Side
        from lgcompat.sources.directory import from_directory

        async def main():
            files, python = from_directory(Path("project")), Path(sys.executable)
            head = SandboxWorker(Side("head", files, python, {"app": "graph.py:graph"}))
            print(*(await head.run("graph:pids")).result, flush=True)
            await asyncio.sleep(600)

        asyncio.run(main())
    """
    with subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(program)],
        stdout=subprocess.PIPE,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        start_new_session=True,
    ) as parent:
        pids = parent.stdout.readline().split()
        assert len(pids) == 2 and any(scratch.iterdir())
        os.killpg(parent.pid, signal.SIGKILL)

    def is_running(pid):
        try:
            return Path(f"/proc/{int(pid)}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + 60
    while any(scratch.iterdir()) or any(map(is_running, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import acme_billing", "`ModuleNotFoundError` at `graph.py:1`.*acme_billing.*Install"),
        ("import socket\nsocket.socket()", "`PermissionError` at `graph.py:2`.*rehearsal.setup"),
    ],
)
async def test_a_side_that_cannot_be_imported_gets_the_cause(tmp_path, code, said):
    with pytest.raises(Refusal, match=said):
        async with started(side(tmp_path, **{"graph.py": code})):
            pass


async def test_without_containment_nothing_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(containment, "OLDEST_LANDLOCK", 1000)
    with pytest.raises(Refusal, match="never runs a project's code without it"):
        async with started(side(tmp_path)):
            pass


def test_the_projects_environment_is_found(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    project = tmp_path / "services/agent"
    for folder in (project / "venv", tmp_path / ".git"):
        folder.mkdir(parents=True)
    with pytest.raises(Refusal, match="--python"):
        find_python(None, project)
    with pytest.raises(Refusal, match="no Python interpreter"):
        find_python("nowhere/python", project)
    (tmp_path / ".venv/lib/python3.12/site-packages/langgraph").mkdir(parents=True)
    assert find_python(None, project) == tmp_path / ".venv/bin/python"
    assert find_python(sys.prefix, project) == Path(sys.prefix, "bin/python")
