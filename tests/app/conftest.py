import pytest

from tests.app.world import World


@pytest.fixture(scope="package")
def world(tmp_path_factory):
    """One replica on SQLite whose timer never fires, so only events move a check."""
    with World(tmp_path_factory.mktemp("world"), teams=80) as world:
        world.replica().start()
        yield world
