"""The HTTP client beneath the SDK. It bounds, retries and explains what the SDK would let by."""

import asyncio
import random
import ssl
import time
import zlib
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx

from lgcompat.deployments import limits
from lgcompat.deployments.config import variable
from lgcompat.deployments.scanning import too_slow
from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal

T = TypeVar("T")

CONCURRENCY = 16
RETRY_SECONDS = (0.25, 1.0, 4.0, 10.0)
_LONGEST_PAUSE = 30.0
_OVERLOADED = (429, 502, 503, 504)
# The production server fetches its rows over gRPC, and passes on gRPC's complaint as a 429.
_OVERSIZED = b"larger than max"
_HEADERS = {"user-agent": "lgcompat", "accept-encoding": "gzip"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Declined(Refusal):
    """An error status. Its body, which can quote state, is never shown."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class TooLarge(Refusal):
    def __init__(self, limit: str) -> None:
        super().__init__(f"A reply went past the limit of {limit}: check the URL.")
        self.limit = limit


def not_a_server(sign: str) -> Refusal:
    return Refusal(f"The URL does not answer like an Agent Server ({sign}): check it.")


@contextmanager
def understood() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        raise not_a_server("a reply lacks the usual fields") from None


async def expect(kind: type[T], reply: Awaitable[object]) -> T:
    """The SDK gives None for an empty reply, and a decoder's error for a page of HTML."""
    try:
        found = await reply
    except ValueError:
        raise not_a_server("the reply is not JSON") from None
    if not isinstance(found, kind):
        raise not_a_server("the reply is empty, or of the wrong kind")
    return found


class ServerClient(httpx.AsyncClient):
    """Sends only the deployment's own key, and only to its own address."""

    def __init__(self, deployment: Deployment) -> None:
        try:
            url = httpx.URL(deployment.url).copy_with(query=None, fragment=None)
        except httpx.InvalidURL:
            raise Refusal("The URL is not valid: check its host and port.") from None
        key = {"x-api-key": deployment.api_key} if deployment.api_key else {}
        super().__init__(
            base_url=url,
            headers={**_HEADERS, **key, **deployment.headers},
            timeout=httpx.Timeout(None, connect=limits.CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=CONCURRENCY),
            trust_env=url.host not in _LOOPBACK,
        )
        self._name = deployment.name
        self._slots = asyncio.Semaphore(CONCURRENCY)
        self._quiet_until = 0.0

    async def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        clock = asyncio.get_running_loop().time
        pauses = iter(RETRY_SECONDS)
        async with self._slots:
            while True:
                while (wait := self._quiet_until - clock()) > 0:
                    await asyncio.sleep(wait)
                try:
                    reply = await self._attempt(request)
                except httpx.RequestError as error:
                    # A refused connection is seldom over in seconds, and someone is waiting.
                    pause = next(pauses, None)
                    if pause is None or (isinstance(error, httpx.ConnectError) and pause > 1):
                        raise _unreachable(error) from None
                else:
                    status = reply.status_code
                    if reply.is_success:
                        return reply
                    pause = next(pauses, None)
                    if status == 500 and pause == RETRY_SECONDS[0]:
                        continue  # most often one thread's own fault, which no wait mends
                    if pause is None or status not in _OVERLOADED:
                        raise Declined(self._meaning(status), status)
                    pause = max(pause, min(_asked_pause(reply), _LONGEST_PAUSE))
                # Every request holds back, not only this one.
                self._quiet_until = max(self._quiet_until, clock() + pause * random.uniform(1, 1.2))

    async def _attempt(self, request: httpx.Request) -> httpx.Response:
        try:
            async with asyncio.timeout(limits.REQUEST_SECONDS):
                reply = await super().send(request, stream=True)
                try:
                    if await _is_oversized(reply):
                        raise TooLarge("the server's own maximum")
                    if not reply.is_success:
                        return reply
                    return httpx.Response(200, content=await _body(reply), request=request)
                finally:
                    await reply.aclose()
        except TimeoutError:
            raise too_slow() from None

    def _meaning(self, status: int) -> str:
        if status in (401, 403):
            settings = f"{variable(self._name, 'API_KEY')} or {variable(self._name, 'HEADERS')}"
            return f"The server refused access (HTTP {status}): check {settings}."
        if status < 400:
            return f"The server redirects (HTTP {status}): give the URL that it redirects to."
        if status == 429 or status >= 500:
            return f"The server keeps failing (HTTP {status}): check its health, then try again."
        return str(not_a_server(f"HTTP {status}"))


def _asked_pause(reply: httpx.Response) -> float:
    """`Retry-After` holds seconds or a date."""
    asked: str = reply.headers.get("retry-after", "")
    if asked.isdecimal():
        return float(asked)
    try:
        return parsedate_to_datetime(asked).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0


async def _is_oversized(reply: httpx.Response) -> bool:
    """No wait mends this, unlike a rate limit, which has the same status."""
    if reply.status_code != 429 or "retry-after" in reply.headers:
        return False
    return _OVERSIZED in await _body(reply)


async def _body(reply: httpx.Response) -> bytes:
    """httpx would unpack each chunk whole, to whatever size, so that is done here."""
    packed = reply.headers.get("content-encoding", "").lower() == "gzip"
    unpacker, body = zlib.decompressobj(zlib.MAX_WBITS | 16), bytearray()
    try:
        async for chunk in reply.aiter_raw():
            room = limits.REPLY_BYTES + 1 - len(body)
            body += unpacker.decompress(chunk, room) if packed else chunk
            if len(body) > limits.REPLY_BYTES:
                raise TooLarge(f"{limits.REPLY_BYTES // 2**20} MiB")
        # Three bytes of JSON can become eighty in memory.
        if len(body) > limits.VALUE_ITEMS and sum(map(body.count, b"[{")) > limits.VALUE_ITEMS:
            raise TooLarge(f"{limits.VALUE_ITEMS:,} lists and objects")
        return bytes(body)
    except zlib.error:
        raise not_a_server("the reply is not JSON") from None
    finally:
        body.clear()  # an error's traceback would keep it until the next collection


def _unreachable(error: BaseException) -> Refusal:
    """httpx's own messages can name the host."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if cause and isinstance(error, httpx.ConnectError):
        return Refusal(
            "TLS with the server failed: check the URL's scheme, or name a private authority's"
            " certificate in SSL_CERT_FILE."
        )
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return Refusal("The server cannot be reached: check that it is running, and the URL.")
    return Refusal("The connection to the server was cut: try again.")
