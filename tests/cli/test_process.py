"""What only a real process shows: signals, terminals and what start-up imports."""

import os
import pty
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from subprocess import PIPE

import pytest

from tests.support.cli import lgcompat, local_environ

COMMAND = [sys.executable, "-m", "lgcompat"]
COLOUR = re.compile(r"\x1b\[(\d+;)*3\dm")


def on_a_terminal(arguments, stream, **environ):
    """What the terminal on `stream` showed, and what went to the pipe on the other one."""
    screen, terminal = pty.openpty()
    streams = {"stdout": PIPE, "stderr": PIPE, stream: terminal}
    env = local_environ() | {"TERM": "xterm-256color", **environ}
    with subprocess.Popen([*COMMAND, *arguments], env=env, text=True, **streams) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), open(screen, "rb", buffering=0) as reader:
            while chunk := reader.read(4096):
                shown += chunk
        return shown.decode(), (process.stdout or process.stderr).read()


def test_colour_follows_no_color():
    assert COLOUR.search(on_a_terminal(["explain", "node-removed"], "stdout")[0])
    assert not COLOUR.search(on_a_terminal(["explain", "node-removed"], "stdout", NO_COLOR="1")[0])


def test_progress_goes_to_the_terminal_and_stays_out_of_the_result(renamed, store):
    shown, out = on_a_terminal(["check", renamed.path, "--deployment", store], "stderr")
    assert "Asking" in shown
    assert out.startswith("error[node-removed]")
    assert "at-review" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("ending", "url"),
    [
        (signal.SIGINT, "http://127.0.0.1:{}"),
        (signal.SIGTERM, "http://127.0.0.1:{}"),
        (signal.SIGINT, "postgresql://gate@127.0.0.1:{}/threads?connect_timeout=150"),
    ],
)
def test_a_signal_ends_it_quietly(renamed, ending, url):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        url = url.format(silent.getsockname()[1])
        process = subprocess.Popen(
            [*COMMAND, "check", renamed.path, "--deployment", url],
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
        with process, silent.accept()[0]:
            os.killpg(process.pid, ending)
            out, err = process.communicate(timeout=120)
    assert (process.returncode, out, err.strip()) == (130, b"", b"")


def test_a_change_that_touches_no_graph_loads_nothing_heavy(unchanged):
    unchanged.write({"README.md": "Hello"})
    env = local_environ() | {"PYTHONPROFILEIMPORTTIME": "1"}
    command = [*COMMAND, "check", unchanged.path, "--deployment", "sqlite:///absent.db"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "yaml" in loaded
    assert not loaded & {
        "libcst",
        "aiohttp",
        "httpx",
        "psycopg",
        "dbos",
        "langgraph_sdk",
        "langsmith",
    }


def test_version_and_help():
    assert lgcompat("--version").out == f"lgcompat {version('lgcompat')}\n"
    assert "lgcompat check --deployment" in lgcompat("check", "-h").out


def test_the_shell_completes_rule_names():
    environ = {
        "_LGCOMPAT_COMPLETE": "complete_bash",
        "COMP_WORDS": "lgcompat explain node-rem",
        "COMP_CWORD": "2",
    }
    done = subprocess.run([*COMMAND], env=local_environ() | environ, capture_output=True, text=True)
    assert done.stdout.split() == ["node-removed"]
