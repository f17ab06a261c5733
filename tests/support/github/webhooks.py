"""Signed deliveries to an App's replicas, and the log that GitHub keeps of them."""

import asyncio
import hmac
import itertools
import json
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import aiohttp

from tests.support.github.background import BackgroundLoop
from tests.support.github.schemas import timestamp

DEADLINE_SECONDS = 10
OWN_SECRET = object()


@dataclass(frozen=True)
class Delivery:
    event: str
    payload: dict = field(repr=False)
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    redelivery: bool = False
    id: int = 0
    status_code: int = 0  # 0: never answered
    duration: float = 0.0
    delivered_at: str = ""

    @property
    def action(self):
        return self.payload.get("action")

    def facts(self):
        return {
            "id": self.id,
            "guid": self.guid,
            "event": self.event,
            "action": self.action,
            "redelivery": self.redelivery,
            "delivered_at": self.delivered_at,
            "duration": self.duration,
            "status_code": self.status_code,
            "status": "OK" if 200 <= self.status_code < 300 else "failed",
            "installation_id": self.payload.get("installation", {}).get("id"),
            "repository_id": self.payload.get("repository", {}).get("id"),
        }


class Courier:
    """Posts from a loop of its own, so that a busy API does not lengthen the measured times."""

    def __init__(self):
        self.loop = BackgroundLoop()
        self.under_way = set()
        self.slots = asyncio.Semaphore(50)

    def dispatch(self, coroutine):
        future = self.loop.submit(coroutine)
        self.under_way.add(future)
        future.add_done_callback(self.under_way.discard)


class Hook:
    """The receiving end of webhooks. Like GitHub, it never retries on its own."""

    def __init__(self, github, secret):
        self.github = github
        self.webhook_secret = secret
        self.webhook_urls = []
        self.deliveries = []
        self._turns = itertools.count()
        self._divert = None

    def deliver(self, event, payload):
        delivery = Delivery(event, payload)
        if self._divert:
            self._divert(delivery)
        else:
            self._dispatch(delivery)

    def redeliver(self, delivery):
        self._dispatch(replace(delivery, redelivery=True))

    def send(self, event, payload, secret=OWN_SECRET):
        """Posts one delivery, unsigned if `secret` is None, and returns the App's status."""
        return self.github.courier.loop.run(self._post(Delivery(event, payload), secret))

    def deliveries_lost(self, logged=True):
        return self._diverted(self._log if logged else lambda delivery: None)

    @contextmanager
    def deliveries_held(self, reverse=False):
        held = []
        with self._diverted(held.append):
            yield held
        self.github.courier.dispatch(self._in_order(held[::-1] if reverse else held))

    @contextmanager
    def _diverted(self, divert):
        self._divert = divert
        try:
            yield
        finally:
            self._divert = None

    def _dispatch(self, delivery):
        delays = self.github.faults.delays() if self.webhook_urls else []
        if not delays:
            self._log(delivery)
        for delay in delays:
            self.github.courier.dispatch(self._in_order([delivery], delay))

    async def _in_order(self, deliveries, delay=0):
        await asyncio.sleep(delay)
        for delivery in deliveries:
            async with self.github.courier.slots:
                started = time.monotonic()
                status = await self._post(delivery, OWN_SECRET)
                self._log(delivery, status, time.monotonic() - started)

    def _log(self, delivery, status_code=0, duration=0.0):
        outcome = {"status_code": status_code, "duration": duration, "delivered_at": timestamp()}
        self.deliveries.append(replace(delivery, id=self.github.next_id(), **outcome))

    async def _post(self, delivery, secret):
        body = json.dumps(delivery.payload).encode()
        headers = {
            "content-type": "application/json",
            "user-agent": "GitHub-Hookshot/stand-in",
            "x-github-event": delivery.event,
            "x-github-delivery": delivery.guid,
        }
        if secret is not None:
            key = (self.webhook_secret if secret is OWN_SECRET else secret).encode()
            headers["x-hub-signature"] = "sha1=" + hmac.digest(key, body, "sha1").hex()
            headers["x-hub-signature-256"] = "sha256=" + hmac.digest(key, body, "sha256").hex()
        timeout = aiohttp.ClientTimeout(total=DEADLINE_SECONDS, ceil_threshold=DEADLINE_SECONDS + 1)
        for url in self._replicas():
            try:
                async with aiohttp.request(
                    "POST", url, data=body, headers=headers, timeout=timeout
                ) as response:
                    return response.status
            except aiohttp.ClientConnectorError:
                continue  # a load balancer would try the next replica
            except (aiohttp.ClientError, TimeoutError):
                break
        return 0

    def _replicas(self):
        urls = list(self.webhook_urls)
        first = next(self._turns) % max(len(urls), 1)
        return urls[first:] + urls[:first]
