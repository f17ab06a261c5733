import time

import httpx
import jwt
import pytest

from tests.support.github import GitHub


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path) as github:
        yield github


@pytest.fixture
def app(github):
    return github.create_app()


@pytest.fixture
def repo(github, app):
    repo = github.create_repo("acme/agents", {"graph.py": "one\n", "docs/a.md": "a\n"})
    app.install(repo)
    repo.require("gate", app=app)
    return repo


@pytest.fixture
def client(github):
    """Makes clients of the API, as an App or, given a repository, as its installation there."""
    clients = []

    def make(app, repo=None, seconds=540, **narrowing):
        claims = {"iss": app.client_id, "iat": int(time.time()), "exp": int(time.time()) + seconds}
        headers = {
            "authorization": f"bearer {jwt.encode(claims, app.private_key, 'RS256')}",
            "x-github-api-version": "2022-11-28",
        }
        made = httpx.Client(base_url=github.api_url, headers=headers, verify=False, trust_env=False)
        clients.append(made)
        if repo:
            path = f"/app/installations/{app.installation_on(repo).id}/access_tokens"
            made.headers["authorization"] = (
                f"token {made.post(path, json=narrowing).json()['token']}"
            )
            made.base_url = repo.api_url
        return made

    yield make
    for made in clients:
        made.close()


@pytest.fixture
def api(client, app, repo):
    return client(app, repo)
