import json
import logging
import sys

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from lgcompat.app.logs import JsonLines, about
from lgcompat.app.settings import load
from lgcompat.errors import Refusal
from lgcompat.sources.github_client import graphql_url

PEM = (
    rsa.generate_private_key(65537, 2048)
    .private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    .decode()
)
VALID = {"LGCOMPAT_APP_ID": "7", "LGCOMPAT_PRIVATE_KEY": PEM, "LGCOMPAT_WEBHOOK_SECRET": "hush-1"}


def test_every_problem_is_listed_at_once_and_no_value_is_shown():
    environ = {
        "LGCOMPAT_APP_ID": "seven",
        "LGCOMPAT_PRIVATE_KEY": "-----BEGIN secret",
        "LGCOMPAT_WEBHOOK_SECRET": " ",
        "LGCOMPAT_GITHUB_URL": "secret",
        "DATABASE_URL": "mysql://user:secret@db/x",
        "PORT": "99999",
        "LGCOMPAT_DEPLOYMENT_PROD_URL": "sqlite:///secret.db",
    }
    with pytest.raises(Refusal) as refusal:
        load(environ)
    named = [line.split()[0] for line in str(refusal.value).splitlines()]
    assert named == [*list(environ)[:-1], "LGCOMPAT_DEPLOYMENT_PROD_REPOS"]
    assert "secret" not in str(refusal.value)


def test_the_default_is_loopback_and_sqlite():
    variables = load(VALID).variables
    assert variables.host == "127.0.0.1"
    assert variables.database_url.startswith("sqlite:///")


def test_the_key_is_taken_in_each_form_that_platforms_store(tmp_path):
    (tmp_path / "app.pem").write_text(PEM)
    one_line = PEM.replace("\n", "\\n")
    for form in (one_line, f'"{one_line}"', PEM.replace("\n", "\r\n"), str(tmp_path / "app.pem")):
        key = load(VALID | {"LGCOMPAT_PRIVATE_KEY": form}).variables.private_key
        assert key.split() == PEM.split()


@pytest.mark.parametrize(
    ("given", "rest", "graphql"),
    [
        ("https://github.com/", "https://api.github.com", "https://api.github.com/graphql"),
        ("https://git.test", "https://git.test/api/v3", "https://git.test/api/graphql"),
        ("https://git.test/api/v3/", "https://git.test/api/v3", "https://git.test/api/graphql"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
    ],
)
def test_enterprise_addresses(given, rest, graphql):
    url = load(VALID | {"LGCOMPAT_GITHUB_URL": given}).variables.github_url
    assert (url, graphql_url(url)) == (rest, graphql)


def test_a_deployment_is_granted_by_repository_or_by_owner():
    settings = load(
        VALID
        | {
            "LGCOMPAT_DEPLOYMENT_A_URL": "sqlite:///a.db",
            "LGCOMPAT_DEPLOYMENT_A_REPOS": "Acme/Agents",
            "LGCOMPAT_DEPLOYMENT_B_URL": "sqlite:///b.db",
            "LGCOMPAT_DEPLOYMENT_B_REPOS": "acme/*",
        }
    )
    assert [each.name for each in settings.granted("ACME/agents")] == ["a", "b"]
    assert [each.name for each in settings.granted("acme/agents-2")] == ["b"]
    assert settings.granted("acme-2/agents") == []


def test_a_log_line_has_its_subject_but_no_secret_and_no_text_of_an_exception():
    settings = load(
        VALID
        | {
            "DATABASE_URL": "postgres://app:hush-2@db/app",
            "LGCOMPAT_DEPLOYMENT_A_URL": "https://agents.test",
            "LGCOMPAT_DEPLOYMENT_A_API_KEY": "hush-3",
            "LGCOMPAT_DEPLOYMENT_A_HEADERS": "X-Token: hush-4",
            "LGCOMPAT_DEPLOYMENT_A_REPOS": "acme/*",
        }
    )
    message = "hush-1 hush-2 hush-3 hush-4 ghs_7_hush.a-b.c eyJhush.b.c https://me:hush@x.test"
    try:
        raise ValueError("a hush state value")
    except ValueError:
        record = logging.LogRecord("any", logging.ERROR, "", 0, message, (), sys.exc_info())
    with about(delivery="d-1", repository="acme/agents", pull=3):
        line = JsonLines(settings.secrets()).format(record)
    assert "hush" not in line + repr(settings)
    expected = {"delivery": "d-1", "repository": "acme/agents", "pull": 3, "error": "ValueError"}
    assert json.loads(line).items() >= expected.items()
