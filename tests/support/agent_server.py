"""The real Agent Server (`langgraph dev`), offline and on a free port."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
from langgraph_sdk import get_sync_client

from tests.support.ports import free_port

# The whole environment: an inherited LangSmith or licence key would turn on reports.
OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_ENABLED": "false",
    "LOG_LEVEL": "WARNING",
    "PYTHONPATH": "src",
}
FLAGS = "--host 127.0.0.1 --no-browser --no-reload --allow-blocking --n-jobs-per-worker 100"
SAVED = ".langgraph_api"


class AgentServer:
    """A context manager that serves a copy of a project, a directory with a langgraph.json."""

    def __init__(self, project, env=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = get_sync_client(url=self.url, api_key=None)
        self._source, self._env = project, env or {}

    def __enter__(self):
        self._home = Path(tempfile.mkdtemp(prefix="lgcompat-agent-server-"))
        self._project = self._home / "project"
        self._copy(self._source)
        self.start()
        return self

    def __exit__(self, *_):
        self._end(signal.SIGKILL)
        self.client.close()
        shutil.rmtree(self._home)

    def start(self):
        langgraph = Path(sys.executable).with_name("langgraph")
        env = OFFLINE | {"PATH": os.environ["PATH"], "HOME": str(self._home)} | self._env
        log = self._home / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [langgraph, "dev", "--port", str(self.port), *FLAGS.split()],
                cwd=self._project,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + 180
        with httpx.Client(trust_env=False) as probe:
            while self._process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if probe.get(f"{self.url}/ok").is_success:
                        return
                time.sleep(0.1)
        self._end(signal.SIGKILL)
        raise RuntimeError(f"The Agent Server did not start:\n{log.read_text()}")

    def stop(self):
        """The threads are saved for the next start, unless they hold a class of the graph file."""
        self._end(signal.SIGTERM)

    def redeploy(self, project):
        """Serve other code at the same address, with the same threads."""
        self.stop()
        saved = (self._project / SAVED).rename(self._home / SAVED)
        shutil.rmtree(self._project)
        self._copy(project)
        saved.rename(self._project / SAVED)
        self.start()

    def drive(self, graph, steps, name=None):
        """Take a new thread through steps written as in a case.yaml, and return its id."""
        thread = self.client.threads.create(thread_id=name and thread_id(name))["thread_id"]
        for step in steps:
            if "resume" in step or "answer" in step:
                self.client.runs.wait(thread, graph, command={"resume": self._reply(thread, step)})
            else:
                self.client.runs.wait(thread, graph, input=step.get("input"))
        return thread

    def _reply(self, thread, step):
        asked = self.client.threads.get_state(thread)["interrupts"]
        if "resume" in step and len(asked) == 1:
            return step["resume"]
        return {
            question["id"]: answer
            for question in asked
            for part, answer in step.get("answer", {"": step.get("resume")}).items()
            if part in json.dumps(question["value"])
        }

    def _copy(self, project):
        shutil.copytree(project, self._project, ignore=shutil.ignore_patterns(".*", "__pycache__"))

    def _end(self, how):
        self._process.send_signal(how)
        self._process.wait()


def thread_id(name):
    """The server takes only UUIDs."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))
