"""A real PostgreSQL for tests and benchmarks, in a temporary directory and on a free port."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg

from tests.support import programs
from tests.support.ports import free_port

DEBIAN = Path("/usr/lib/postgresql")
PASSWORD = "hunter2-of-the-tests"
# Nothing here outlives the run, so nothing needs to reach the disk.
SETTINGS = {"fsync": "off", "full_page_writes": "off", "synchronous_commit": "off"}


def program(name):
    """One of the programs beside the server, which Debian keeps off PATH."""
    installed = sorted(DEBIAN.glob("*/bin/postgres"))
    server = installed[-1] if installed else Path(programs.program("postgres", "postgresql"))
    return str(server.resolve().with_name(name))


class Postgres:
    """A context manager. Keywords are server settings."""

    def __init__(self, **settings):
        self.port = free_port()
        self.settings = SETTINGS | {"max_connections": 200} | settings
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None

    def __enter__(self):
        self._home = Path(tempfile.mkdtemp(prefix="lgcompat-postgres-"))
        (self._home / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._home, self._user)
        flags = "-D data -U postgres -A password --pwfile password -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [program("initdb"), *flags.split()],
            cwd=self._home,
            user=self._user,
            check=True,
            capture_output=True,
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._home)

    def start(self):
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-k", ""]
        command += ["-p", str(self.port), *(f"--{k}={v}" for k, v in self.settings.items())]
        log = self._home / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command, cwd=self._home, user=self._user, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return psycopg.connect(self.url()).close()
            except psycopg.OperationalError:
                time.sleep(0.05)
        self.stop()
        raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")

    def stop(self):
        """Cuts every connection."""
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def restart(self):
        self.stop()
        self.start()

    def url(self, database="postgres", user="postgres", password=PASSWORD):
        return f"postgresql://{user}:{password}@127.0.0.1:{self.port}/{database}"

    def database(self):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        execute(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)


def execute(url, statement, parameters=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None
