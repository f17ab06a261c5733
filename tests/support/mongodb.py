"""A real MongoDB for tests and benchmarks, in a temporary directory and on a free port."""

import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from pymongo import MongoClient

from tests.support.ports import free_port
from tests.support.postgres import PASSWORD
from tests.support.programs import program


class MongoDB:
    """A context manager."""

    def __init__(self, cache_gigabytes=0.25):
        self.port, self._cache = free_port(), cache_gigabytes

    def __enter__(self):
        self._home = tempfile.TemporaryDirectory(prefix="lgcompat-mongodb-")
        log = Path(self._home.name, "log")
        command = [program("mongod", "mongodb"), "--dbpath", self._home.name, "--logpath", log]
        command += ["--bind_ip", "127.0.0.1", "--port", str(self.port), "--nounixsocket", "--auth"]
        command += ["--wiredTigerCacheSizeGB", str(self._cache)]
        command += ["--setParameter", "diagnosticDataCollectionEnabled=false"]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                with MongoClient("127.0.0.1", self.port) as client:
                    client.admin.command("createUser", "root", pwd=PASSWORD, roles=["root"])
                return self
            time.sleep(0.1)
        self.kill()
        raise RuntimeError(f"MongoDB did not start:\n{log.read_text()[-3000:]}")

    def __exit__(self, *_):
        self.kill()
        self._home.cleanup()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def url(self, database="admin", user="root", password=PASSWORD):
        return f"mongodb://{user}:{password}@127.0.0.1:{self.port}/{database}?authSource=admin"

    def database(self):
        """The URL of a database that is not there yet."""
        return self.url(f"test_{uuid.uuid4().hex}")


@contextmanager
def opened(url):
    with MongoClient(url) as client:
        yield client.get_default_database()


def mongodb_saver(url, **options):
    from langgraph.checkpoint.mongodb import MongoDBSaver

    return MongoDBSaver.from_conn_string(url, urlsplit(url).path[1:], **options)
