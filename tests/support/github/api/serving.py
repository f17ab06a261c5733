"""What every API request goes through: credentials, faults, the contract, caching and the log."""

import asyncio
import hashlib
import json
import time
import traceback
from dataclasses import dataclass

from aiohttp import web

from tests.support.github.api.auth import authenticate, authorize
from tests.support.github.api.routing import Call
from tests.support.github.faults import RATE_LIMITS, RateLimit
from tests.support.github.refusals import Invalid, Refused
from tests.support.github.schemas import API_VERSION, SchemaViolation


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: str
    status: int
    installation: int | None


async def serve(github, endpoint, request):
    body = await request.read()
    await _hang_if_stalled(github, request)
    call = Call(github, request.url, dict(request.match_info))
    with github.lock:
        try:
            response = _answer(call, endpoint, request, body)
        except Refused as refusal:
            if isinstance(refusal, Invalid):
                github.violations.append(f"{request.method} {request.path}: {refusal}")
            response = _json({"message": str(refusal)}, refusal.status, refusal.headers)
        except Exception:
            github.violations.append(f"the stand-in failed: {traceback.format_exc()}")
            response = web.Response(status=500)
    response.headers.setdefault("x-ratelimit-limit", "5000")
    response.headers.setdefault("x-ratelimit-remaining", str(github.requests_left))
    response.headers.setdefault("x-ratelimit-reset", str(int(time.time()) + 3600))
    installation = call.token and call.token.installation.id
    github.requests.append(
        Request(request.method, request.path, request.query_string, response.status, installation)
    )
    return response


async def unknown(github, request):
    github.violations.append(f"{request.method} {request.path}: no such endpoint")
    return _json({"message": "Not Found"}, 404)


async def _hang_if_stalled(github, request):
    for stall in list(github.stalls):
        if stall.catches(request.method, request.path):
            while not stall.released.is_set():
                await asyncio.sleep(0.01)


def _answer(call, endpoint, request, body):
    _check_form(endpoint, request)
    authenticate(call, endpoint.needs, request.headers.get("authorization", ""))
    failure = _failure(call.github, request)
    if limit := _rate_limit(call, endpoint, failure):
        if endpoint.path == "graphql" and limit.kind == "primary":
            errors = [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]
            return _json({"errors": errors}, 200, limit.refusal().headers)
        raise limit.refusal()
    if failure and not failure.applied:
        return _failed(failure, request)

    authorize(call, endpoint.needs)
    try:
        call.body = json.loads(body) if body else {}
        response = _json(endpoint.handler(call), call.status, call.headers)
    except (json.JSONDecodeError, SchemaViolation) as error:
        raise Invalid(f"Invalid request. {error}") from None
    return _failed(failure, request) if failure else _cached(request, response)


def _check_form(endpoint, request):
    if endpoint.path != "graphql" and request.headers.get("x-github-api-version") != API_VERSION:
        raise Invalid(f"X-GitHub-Api-Version must be {API_VERSION}.", 400)
    if stray := request.query.keys() - {"page", "per_page", *endpoint.parameters}:
        raise Invalid(f"Unknown parameters: {sorted(stray)}.")


def _failure(github, request):
    for trap, failure in github.failures:
        if trap.catches(request.method, request.path):
            return failure
    return github.faults.failure()


def _rate_limit(call, endpoint, failure):
    """Each installation, and the App itself, has one budget for REST and one for GraphQL."""
    budget = (call.token.installation if call.token else call.app, endpoint.path == "graphql")
    if failure and failure.kind in RATE_LIMITS:
        call.github.rate_limits[budget] = RateLimit(failure.kind)
    limit = call.github.rate_limits.get(budget)
    return limit if limit and time.time() < limit.until else None


def _failed(failure, request):
    if failure.kind == "disconnect":
        if request.transport:
            request.transport.abort()
        return web.Response(status=599)
    if failure.kind < 500:
        raise Refused(failure.kind, "Refused")
    return web.Response(status=failure.kind, text="<h1>Unicorn!</h1>", content_type="text/html")


def _cached(request, response):
    if request.method != "GET":
        return response
    response.headers["etag"] = f'W/"{hashlib.sha256(response.body).hexdigest()}"'
    if request.headers.get("if-none-match") == response.headers["etag"]:
        return web.Response(status=304, headers={"etag": response.headers["etag"]})
    return response


def _json(data, status, headers=None):
    if status == 204:
        return web.Response(status=status, headers=headers)
    return web.json_response(data, status=status, headers=headers)
