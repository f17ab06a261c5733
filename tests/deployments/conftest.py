from typing import NamedTuple

import pytest
from langgraph.checkpoint.postgres.shallow import AsyncShallowPostgresSaver

from tests.deployments.zoo.threads import fill


class Zoo(NamedTuple):
    url: str
    states: dict  # by thread, what LangGraph's own `get_state` says


@pytest.fixture(scope="session", params=["sqlite", "postgres", "shallow", "mongodb"])
def zoo(request, tmp_path_factory):
    """A database with every thread of the zoo, for tests that only read."""
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path_factory.mktemp('zoo')}/threads.db"
    else:
        url = request.getfixturevalue(request.param.replace("shallow", "postgres")).database()
    if request.param == "shallow":
        with pytest.deprecated_call():
            return Zoo(url, fill(url, kind=AsyncShallowPostgresSaver))
    return Zoo(url, fill(url))


@pytest.fixture
def sqlite(tmp_path):
    """The URL of a file that is not there yet."""
    return f"sqlite:///{tmp_path}/threads.db"


@pytest.fixture(params=["sqlite", "database"], ids=["sqlite", "postgres"])
def url(request):
    """An empty database of each kind."""
    return request.getfixturevalue(request.param)
