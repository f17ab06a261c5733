"""Who is calling, and whether they may."""

import jwt

from tests.support.github.api.routing import ANYONE, APP, INSTALLATION
from tests.support.github.apps import allows
from tests.support.github.refusals import Refused, found


def authenticate(call, needs, authorization):
    if needs == ANYONE:
        return
    scheme, _, credential = authorization.partition(" ")
    if needs == APP:
        call.app = _app(call.github, credential if scheme.lower() == "bearer" else "")
        return
    call.token = call.github.tokens.get(credential)
    if scheme.lower() not in ("bearer", "token") or not (call.token and call.token.valid):
        raise Refused(401, "Bad credentials")
    call.app = call.token.installation.app


def authorize(call, needs):
    if "repo" in call.path:
        full_name = f"{call.path['owner']}/{call.path['repo']}"
        call.repo = found(call.github.repos.get(full_name.lower()))
    if not call.token:
        return
    if call.token.installation.suspended_at:
        raise Refused(403, "This installation has been suspended")
    if call.repo and call.repo not in call.token.repos:
        raise Refused(404, "Not Found")
    if needs != INSTALLATION and not allows(call.token.permissions, *needs.split(":")):
        raise Refused(403, "Resource not accessible by integration")


def _app(github, token):
    try:
        issuer = str(jwt.decode(token, options={"verify_signature": False}).get("iss"))
    except jwt.InvalidTokenError:
        raise Refused(401, "A JSON web token could not be decoded") from None
    app = next((app for app in github.apps if issuer in (str(app.id), app.client_id)), None)
    if app is None:
        raise Refused(404, "Integration not found")
    app.verify(token)
    return app
