"""`lgcompat serve` as a process of its own, as an operator would run it."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx

from tests.support.ports import free_port

COMMAND = (sys.executable, "-m", "lgcompat", "serve")


class Replica:
    """`with Replica(directory, app.environ() | more) as replica:` serves until the block ends.

    Its default database and its log are kept in `directory`, and survive `stop` and `start`.
    """

    def __init__(self, directory, environ, command=COMMAND):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.webhook_url = f"{self.url}/webhook"
        self.environ = dict(environ)
        self.process = None
        self._command = command
        self._log = self.directory / f"replica-{self.port}.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self, wait=True):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("LGCOMPAT_") and name != "DATABASE_URL"
        }
        local = {"HOST": "127.0.0.1", "PORT": str(self.port), "no_proxy": "127.0.0.1"}
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                cwd=self.directory,
                env=inherited | local | self.environ,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # so that its reader processes can be ended with it
            )
        if wait:
            self.wait_until_ready()
        return self

    def wait_until_ready(self, timeout=120):
        deadline = time.monotonic() + timeout
        with httpx.Client(trust_env=False) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                try:
                    if client.get(f"{self.url}/readyz").status_code == 200:
                        return
                except httpx.TransportError:
                    pass
                time.sleep(0.1)
        self.kill()
        raise RuntimeError(f"lgcompat serve did not become ready:\n{self.log[-4000:]}")

    def stop(self):
        """SIGTERM. Gives the exit status."""
        self.process.terminate()
        return self.process.wait(120)

    def kill(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def get(self, path):
        return httpx.get(self.url + path, trust_env=False, timeout=30)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(
            float(line.rpartition(" ")[2])
            for line in self.get("/metrics").text.splitlines()
            if line.startswith((f"{name}{{", f"{name} ")) and all(each in line for each in wanted)
        )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def log_lines(self):
        return [json.loads(line) for line in self.log.splitlines()]
