from tests.app.world import GRAPH, MARKER, RENAME, World, shown
from tests.support.mongodb import mongodb_saver


def test_the_app_reads_threads_from_mongodb(mongodb, tmp_path):
    url, code = mongodb.database(), {"__name__": __name__}
    exec(GRAPH.format(node="review"), code)
    with mongodb_saver(url) as saver:
        deployed = code["builder"].compile(checkpointer=saver)
        deployed.invoke({"order": MARKER}, {"configurable": {"thread_id": "waits-in-mongodb"}})
    granted = {"LGCOMPAT_DEPLOYMENT_LIVE_URL": url, "LGCOMPAT_DEPLOYMENT_LIVE_REPOS": "acme/shop"}
    with World(tmp_path, teams=0, **granted) as world:
        world.replica().start()
        pull = world.repository("acme/shop").open_pull(RENAME)
        assert "waits-in-mongodb" in shown(pull.wait_for_check("failure"))
