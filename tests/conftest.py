import os
import shutil
import signal
import tempfile

import pytest

from tests.support.mongodb import MongoDB
from tests.support.postgres import Postgres

os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")
# A shell's background job ignores Ctrl-C, and so would every process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
# A developer's own deployments are never the subject of a test.
for name in [name for name in os.environ if name.startswith("LGCOMPAT_")]:
    del os.environ[name]
_HOME = tempfile.mkdtemp(prefix="lgcompat-cache-")
os.environ.update(XDG_CACHE_HOME=f"{_HOME}/cache", XDG_STATE_HOME=f"{_HOME}/state")


def pytest_unconfigure():
    shutil.rmtree(_HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mongodb():
    with MongoDB() as server:
        yield server


@pytest.fixture
def database(postgres):
    """The URL of an empty database."""
    return postgres.database()
