"""Leaves threads under some releases and resumes them under others, in a real database."""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from tests.releases import dumps
from tests.support.mongodb import MongoDB
from tests.support.postgres import Postgres

PROJECT = Path(__file__).with_name("project")
UV = Path(sys.executable).with_name("uv")
_VERSIONS = (
    "import importlib.metadata as m; print(*(f'{d.name}=={d.version}' for d in m.distributions()))"
)


class Lab(ExitStack):
    """One environment, which each step reinstalls: most of it stays, and stays compiled."""

    def __enter__(self):
        self._home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._python = self._home / "venv/bin/python"
        self._project = shutil.copytree(PROJECT, self._home / "project")
        _run(UV, "venv", "--python", sys.executable, self._home / "venv")
        return self

    @cached_property
    def _postgres(self):
        return self.enter_context(Postgres())

    @cached_property
    def _mongodb(self):
        return self.enter_context(MongoDB())

    def install(self, *requirements):
        """From wheels only. Gives the version of each of LangGraph's packages that is then in."""
        flags = "--python", self._python, "--only-binary", ":all:"
        _run(UV, "pip", "install", *flags, "psycopg[binary]", *requirements)
        pins = (pin.split("==") for pin in sorted(_run(self._python, "-c", _VERSIONS).split()))
        return {name: version for name, version in pins if name.startswith(("lang", "deepagents"))}

    def database(self, store, dump=None):
        if store == "sqlite":
            url = f"sqlite:///{tempfile.mkdtemp(dir=self._home)}/threads.db"
        else:
            url = getattr(self, f"_{store}").database()
        if dump:
            dumps.load(url, dump)
        return url

    def seed(self, store, threads):
        """A dump of the database, and where each thread stands."""
        url = self.database(store)
        seeded = self._drive(url, dict.fromkeys(threads), seeding=True, setup=True)
        return dumps.dump(url), seeded

    def resume(self, store, dump, seeded, setup=False):
        return self._drive(self.database(store, dump), seeded, seeding=False, setup=setup)

    def _drive(self, url, threads, **how):
        return drive(self._python, self._project, url, threads, **how)


def drive(python, project, url, threads, **how):
    environment = {"DATABASE": url, "PYTHONPATH": str(project)}
    job, script = json.dumps({"threads": threads, **how}), Path(__file__).with_name("threads.py")
    return json.loads(_run(python, "-P", script, input=job, env=environment))


def harmed(before, after):
    """The threads that end otherwise, of those that the first release could resume."""
    able = (id for id, outcome in before.items() if "ids" in outcome)
    return [id for id in able if before[id]["seen"] != after[id]["seen"]]


def _run(*command, **how):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **how)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return done.stdout
