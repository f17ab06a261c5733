"""Starts everything, plays the story and stops everything. Exits with 1 if a step differs."""

import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from examples.demo import rehearsal, screen, story
from tests.support.agent_server import AgentServer
from tests.support.app import Replica
from tests.support.github import GitHub

PROJECT = Path(__file__).parents[1] / "refunds"


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    with ExitStack() as started:
        screen.say("Starting an Agent Server, a stand-in for GitHub and the lgcompat App...")
        scratch = Path(started.enter_context(tempfile.TemporaryDirectory(prefix="lgcompat-demo-")))
        server = started.enter_context(AgentServer(PROJECT))
        github = started.enter_context(GitHub(scratch))

        app = github.create_app()
        files = {path.name: path.read_text() for path in PROJECT.iterdir() if path.is_file()}
        repo = github.create_repo("acme/refunds", files)
        repo.require("lgcompat (main)", app=app)
        app.install(repo)
        payouts, database = rehearsal.set_up(github, app, scratch)
        deployment = {
            "LGCOMPAT_DEPLOYMENT_PROD_URL": server.url,
            "LGCOMPAT_DEPLOYMENT_PROD_REPOS": repo.full_name,
            "LGCOMPAT_DEPLOYMENT_PAYOUTS_URL": database,
            "LGCOMPAT_DEPLOYMENT_PAYOUTS_REPOS": payouts.full_name,
        }
        replica = started.enter_context(Replica(scratch / "app", app.environ() | deployment))
        app.webhook_urls = [replica.webhook_url]

        try:
            story.play(repo, server, scratch)
            rehearsal.play(payouts, database, scratch)
        except (story.Differs, TimeoutError) as difference:
            sys.exit(f"\nThe App's log:\n{replica.log[-4000:]}\nA step differed: {difference}")
    screen.chapter("Every step went as expected")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
