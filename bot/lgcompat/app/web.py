"""The HTTP side. A webhook is verified, queued and answered; the work comes later."""

import asyncio
from http import HTTPStatus

from aiohttp import web
from gidgethub import BadRequest, ValidationFailure
from gidgethub.sansio import Event
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from lgcompat.app import metrics
from lgcompat.app.database import Database
from lgcompat.app.events import job_for
from lgcompat.app.logs import about, log
from lgcompat.app.queue import Queue

MAX_WEBHOOK_BYTES = 25 * 2**20  # GitHub sends nothing larger
QUEUE_SECONDS = 8  # GitHub waits for 10, and DBOS would wait for a database for ever
READY_SECONDS = 3

Reply = tuple[HTTPStatus, str]
TOO_LARGE = (
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    f"The body is over the limit of {MAX_WEBHOOK_BYTES:,} bytes.",
)


def application(secret: str, queue: Queue, database: Database) -> web.Application:
    async def webhook(request: web.Request) -> web.Response:
        status, text = await _receive(request, secret, queue)
        metrics.DELIVERIES.labels(status.value).inc()
        return web.Response(status=status, text=text)

    async def alive(request: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def ready(request: web.Request) -> web.Response:
        try:
            await asyncio.wait_for(database.run("SELECT 1"), READY_SECONDS)
        except Exception:
            raise web.HTTPServiceUnavailable(text="The database does not answer.") from None
        return web.Response(text="ok")

    async def measurements(request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application(client_max_size=MAX_WEBHOOK_BYTES)
    app.router.add_post("/webhook", webhook)
    app.router.add_get("/healthz", alive)
    app.router.add_get("/readyz", ready)
    app.router.add_get("/metrics", measurements)
    return app


async def _receive(request: web.Request, secret: str, queue: Queue) -> Reply:
    # gidgethub would settle for SHA-1, and fails on a signature that is not ASCII.
    signature = request.headers.get("x-hub-signature-256", "")
    if not (signature.startswith("sha256=") and signature.isascii()):
        return HTTPStatus.UNAUTHORIZED, "The delivery has no X-Hub-Signature-256."
    if (request.content_length or 0) > MAX_WEBHOOK_BYTES:
        return TOO_LARGE
    try:
        event = Event.from_http(request.headers, await request.read(), secret=secret)
        job = job_for(event)
    except web.HTTPRequestEntityTooLarge:
        return TOO_LARGE
    except ValidationFailure:
        log.warning("refused a delivery whose signature does not match LGCOMPAT_WEBHOOK_SECRET")
        return HTTPStatus.UNAUTHORIZED, "The signature does not match the webhook secret."
    except (BadRequest, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        log.warning("refused a delivery that is no GitHub event", exc_info=True)
        return HTTPStatus.BAD_REQUEST, "This is not a GitHub event that lgcompat can read."
    if job is None:
        return HTTPStatus.OK, "Nothing to do."

    pull = event.data.get("pull_request") or event.data.get("issue") or {}
    with about(delivery=job.delivery, repository=job.repository, pull=pull.get("number")):
        try:
            await asyncio.wait_for(queue.add(job), QUEUE_SECONDS)
        except Exception:
            log.exception("could not queue a delivery")
            return HTTPStatus.SERVICE_UNAVAILABLE, "The queue's database does not answer."
        log.info("queued a %s job for %s", job.kind, event.event)
    return HTTPStatus.ACCEPTED, "Queued."
