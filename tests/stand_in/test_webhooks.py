import pytest
from aiohttp import web
from gidgethub.sansio import Event

from tests.support.github import Faults
from tests.support.github.background import BackgroundLoop


@pytest.fixture
def received(github, app, repo):
    """The events that reach a receiver which checks their signatures."""
    events = []

    async def receive(request):
        body = await request.read()
        events.append(Event.from_http(request.headers, body, secret=app.webhook_secret))
        return web.Response(status=202)

    async def start():
        runner = web.ServerRunner(web.Server(receive))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    loop = BackgroundLoop()
    runner = loop.run(start())
    app.webhook_urls = [f"http://127.0.0.1:{runner.addresses[0][1]}/webhook"]
    yield events
    loop.run(runner.cleanup())
    loop.close()


def test_each_action_sends_its_event_and_they_can_be_reversed(github, app, repo, received):
    repo.create_branch("release")
    github.wait_for_deliveries()
    received.clear()
    with app.deliveries_held(reverse=True):
        pull = repo.open_pull({"a.py": ""}, author="stranger", fork=True)
        pull.push({"b.py": ""})
        pull.retarget("release")
        pull.comment("Hello").edit("Goodbye")
        repo.comment_on_issue("Hello")
        pull.close()
        pull.reopen()
        run = repo.create_check(app, {"name": "a", "head_sha": pull.head_sha})
        repo.rerun(run)
        repo.rerun_suite(run)
        app.install(github.create_repo("acme/more", {"a": ""})).uninstall()
    github.wait_for_deliveries()

    assert [f"{event.event}.{event.data['action']}" for event in reversed(received)] == [
        "pull_request.opened",
        "pull_request.synchronize",
        "pull_request.edited",
        "issue_comment.created",
        "issue_comment.edited",
        "issue_comment.created",
        "pull_request.closed",
        "pull_request.reopened",
        "check_run.created",
        "check_run.rerequested",
        "check_suite.rerequested",
        "installation_repositories.added",
        "installation.deleted",
    ]


def test_a_lost_delivery_can_be_asked_for_again(github, app, repo, received, client):
    with app.deliveries_lost():
        repo.commit({"a.py": ""})
    lost = client(app).get("/app/hook/deliveries").json()[0]
    assert (lost["event"], lost["status_code"], received) == ("push", 0, [])

    client(app).post(f"/app/hook/deliveries/{lost['id']}/attempts")
    github.wait_for_deliveries()
    assert [event.delivery_id for event in received] == [lost["guid"]]


def test_a_seed_repeats_its_faults():
    def draws(seed):
        faults = Faults(seed, lost=0.3, doubled=0.3, reordered=0.3, broken=0.3)
        return [(faults.delays(), faults.failure()) for _ in range(50)]

    assert draws(1) == draws(1) != draws(2)
    assert {len(delays) for delays, _ in draws(1)} == {0, 1, 2}
