import hmac
import json
from urllib.parse import urlencode

import httpx
import pytest

from lgcompat.app.web import MAX_WEBHOOK_BYTES
from tests.app.world import prose


@pytest.fixture
def unheard(world):
    """A pull request, and the event that the App has not had."""
    repo = world.repository(f"acme/hooks-{len(world.app.deliveries)}")
    world.settle()
    with world.app.deliveries_lost():
        pull = repo.open_pull(prose())
    return pull, world.last_delivery("pull_request", "opened").payload


def post(world, body, **changed):
    digest = hmac.new(world.app.webhook_secret.encode(), body, "sha256").hexdigest()
    headers = {
        "content-type": "application/json",
        "x-github-event": "pull_request",
        "x-github-delivery": "by-hand",
        "x-hub-signature-256": f"sha256={digest}",
    } | {name.replace("_", "-"): value for name, value in changed.items()}
    headers = {name: value for name, value in headers.items() if value is not None}
    url = world.replicas[0].webhook_url
    return httpx.post(url, content=body, headers=headers, trust_env=False, timeout=60)


def test_a_delivery_without_the_right_signature_does_nothing(world, unheard):
    pull, payload = unheard
    body = json.dumps(payload).encode()
    sha1 = "sha1=" + hmac.new(world.app.webhook_secret.encode(), body, "sha1").hexdigest()
    assert world.app.send("pull_request", payload, secret=None) == 401
    assert world.app.send("pull_request", payload, secret="wrong") == 401
    assert post(world, body, x_hub_signature_256="sha256=é".encode()).status_code == 401
    assert post(world, body, x_hub_signature_256=None, x_hub_signature=sha1).status_code == 401
    world.settle()
    assert pull.check() is None


def test_a_delivery_may_be_a_form(world, unheard):
    pull, payload = unheard
    form = urlencode({"payload": json.dumps(payload)}).encode()
    assert post(world, form, content_type="application/x-www-form-urlencoded").status_code == 202
    pull.wait_for_check("success")


def test_a_delivery_may_be_as_large_as_github_sends_and_no_larger(world, unheard):
    pull, payload = unheard
    body = json.dumps(payload).encode()
    refused = post(world, body.ljust(MAX_WEBHOOK_BYTES + 1))
    assert refused.status_code == 413
    assert f"{MAX_WEBHOOK_BYTES:,} bytes" in refused.text
    assert post(world, body.ljust(MAX_WEBHOOK_BYTES)).status_code == 202
    pull.wait_for_check("success")


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"\xff", b"[" * 100_000, b'{"installation": {"id": 1}, "action": "opened"}'],
    ids=["empty", "cut short", "not text", "deep", "no pull request"],
)
def test_a_signed_body_that_is_no_event_is_refused(world, body):
    assert post(world, body).status_code == 400


def test_a_ping_is_answered(world):
    assert post(world, b'{"zen": "Hello"}', x_github_event="ping").status_code == 200
