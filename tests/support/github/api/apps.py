"""The App itself: installations, tokens and the log of deliveries."""

import secrets
from datetime import UTC, datetime

from tests.support.github.api.routing import ANYONE, APP, INSTALLATION, Routes
from tests.support.github.apps import Token, allows
from tests.support.github.refusals import Refused, found
from tests.support.github.schemas import reply, timestamp

routes = Routes()


@routes.on("POST", "/app-manifests/{code}/conversions", ANYONE)
def convert_manifest(call):
    app = found(call.github.unclaimed.pop(call.path["code"], None))
    call.status = 201
    credentials = {
        "pem": app.private_key,
        "webhook_secret": app.webhook_secret,
        "client_secret": secrets.token_hex(20),
    }
    return reply("AppManifestsCodeConversionsPostResponse201", app.facts() | credentials)


@routes.on("GET", "/app", APP)
def get_app(call):
    return reply("Integration", call.app.facts())


@routes.on("GET", "/app/installations", APP)
def list_installations(call):
    return [reply("Installation", each.facts()) for each in call.page(call.app.installations)]


@routes.on("POST", r"/app/installations/{id:\d+}/access_tokens", APP)
def create_token(call):
    installation = _by_id(call, call.app.installations)
    if installation.suspended_at:
        raise Refused(403, "This installation has been suspended")
    body = call.validated("AppInstallationsInstallationIdAccessTokensPostBody")
    wanted = {*body.get("repositories", ()), *body.get("repository_ids", ())}
    only = [repo for repo in installation.repos if wanted & {repo.name, repo.id}]
    if len(only) < len(wanted):
        raise Refused(422, "A repository does not exist or is not accessible to the installation.")
    permissions = {"metadata": "read"} | body.get("permissions", installation.permissions)
    if not all(
        allows(installation.permissions, *each) for each in body.get("permissions", {}).items()
    ):
        raise Refused(422, "The permissions requested are not granted to this installation.")

    secret = f"ghs_{call.app.id}_{secrets.token_urlsafe(90)}"
    expires_at = datetime.now(UTC) + call.github.token_lifetime
    call.github.tokens[secret] = Token(installation, permissions, only, expires_at)
    call.status = 201
    facts = {"token": secret, "expires_at": timestamp(expires_at), "permissions": permissions}
    return reply("InstallationToken", facts)


@routes.on("GET", "/installation/repositories", INSTALLATION)
def list_repositories(call):
    repos = call.token.repos
    facts = {"total_count": len(repos), "repositories": [r.facts() for r in call.page(repos)]}
    return reply("InstallationRepositoriesGetResponse200", facts)


@routes.on("GET", "/app/hook/config", APP)
def get_hook(call):
    facts = {"url": call.app.hook_url, "content_type": "json", "secret": "********"}
    return reply("WebhookConfig", facts)


@routes.on("GET", "/app/hook/deliveries", APP, "cursor status")
def list_deliveries(call):
    below = float(call.query.get("cursor", "inf"))
    codes = {"success": range(200, 400), "failure": range(400, 600)}.get(call.query.get("status"))
    listed = [
        delivery
        for delivery in sorted(call.app.deliveries, key=lambda delivery: -delivery.id)
        if delivery.id < below and (codes is None or delivery.status_code in codes)
    ]
    page = listed[: call.per_page]
    if len(listed) > len(page):
        call.link_next(cursor=page[-1].id)
    return [reply("HookDeliveryItem", delivery.facts()) for delivery in page]


@routes.on("POST", r"/app/hook/deliveries/{id:\d+}/attempts", APP)
def redeliver(call):
    call.app.redeliver(_by_id(call, call.app.deliveries))
    call.status = 202
    return {}


def _by_id(call, things):
    return found(next((thing for thing in things if thing.id == call.number("id")), None))
