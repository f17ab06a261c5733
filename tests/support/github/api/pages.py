"""The pages on which a person registers an App from a manifest."""

import json
import secrets
from functools import partial
from html import escape

from aiohttp import web
from yarl import URL

from tests.support.github.apps import PERMISSION_FOR_EVENT
from tests.support.github.schemas import SchemaViolation, check_request

NAME_CHARACTERS = 34
MANIFEST_KEYS = {
    "callback_urls",
    "default_events",
    "default_permissions",
    "description",
    "hook_attributes",
    "name",
    "public",
    "redirect_url",
    "request_oauth_on_install",
    "setup_on_update",
    "setup_url",
    "url",
}


def routes(github):
    return [
        web.post("/settings/apps/new", partial(_confirm, github)),
        web.post("/organizations/{owner}/settings/apps/new", partial(_confirm, github)),
        web.post("/settings/apps", partial(_register, github)),
        web.get("/favicon.ico", _no_icon),
    ]


async def _confirm(github, request):
    manifest = json.loads((await request.post())["manifest"])
    if problems := list(_problems(manifest)):
        github.violations.extend(f"manifest: {problem}" for problem in problems)
        return _page("Invalid GitHub App configuration", escape(" ".join(problems)), 422)
    form = secrets.token_hex(8)
    owner = request.match_info.get("owner", "dev")
    github.manifests[form] = (manifest, owner, request.query.get("state"))
    return _page(
        "Create GitHub App",
        f"""<form method="post" action="/settings/apps">
        <input type="hidden" name="form" value="{form}">
        <label>Name <input name="name" value="{escape(manifest.get("name", ""))}"></label>
        <button>Create GitHub App for {escape(owner)}</button></form>""",
    )


async def _register(github, request):
    fields = await request.post()
    manifest, owner, state = github.manifests.pop(fields["form"])
    if len(fields["name"]) > NAME_CHARACTERS or fields["name"] in [a.name for a in github.apps]:
        return _page("Create GitHub App", "Name is too long or already taken", 422)
    code = secrets.token_hex(20)
    github.unclaimed[code] = github.create_app(
        fields["name"],
        owner=owner,
        permissions=manifest.get("default_permissions", {}),
        events=manifest.get("default_events", []),
        hook_url=manifest["hook_attributes"]["url"],
    )
    returned = {"code": code} | ({"state": state} if state else {})
    raise web.HTTPFound(URL(manifest["redirect_url"]).update_query(returned))


async def _no_icon(request):
    return web.Response(status=204)


def _problems(manifest):
    for key in manifest.keys() - MANIFEST_KEYS:
        yield f'"{key}" is not a permitted key.'
    for key in {"url", "redirect_url", "hook_attributes"} - manifest.keys():
        yield f'"{key}" wasn\'t supplied.'
    hook = URL(manifest.get("hook_attributes", {}).get("url", ""))
    if hook.host in (None, "localhost", "127.0.0.1"):
        yield "Hook url is not supported because it isn't reachable over the public Internet."
    permissions = manifest.get("default_permissions", {})
    try:
        check_request("AppPermissions", permissions)
    except SchemaViolation as violation:
        yield str(violation)
    for event in manifest.get("default_events", []):
        if PERMISSION_FOR_EVENT.get(event) not in permissions:
            yield f"Default events are not supported by permissions: {event}."


def _page(title, body, status=200):
    html = f"<!doctype html><title>{title}</title><h1>{title}</h1>{body}"
    return web.Response(text=html, content_type="text/html", status=status)
