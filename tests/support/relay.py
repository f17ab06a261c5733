"""A TCP relay in front of a local server, which can slow or cut what passes through it."""

import asyncio
from contextlib import suppress

from tests.support.github.background import BackgroundLoop


class Relay:
    """A context manager. Each request waits `delay`, and replies end after `cut_after` bytes."""

    def __init__(self, port, delay=0.0, cut_after=float("inf")):
        self._target, self._delay, self._cut_after = port, delay, cut_after
        self.replied = 0  # bytes

    def __enter__(self):
        self._loop = BackgroundLoop()
        self._server = self._loop.run(asyncio.start_server(self._relay, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_):
        self._server.get_loop().call_soon_threadsafe(self._server.close)
        self._loop.close()

    async def _relay(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target)
        answered = True

        async def requests():
            nonlocal answered
            while data := await from_client.read(2**16):
                if answered:  # or else this is more of the same request
                    answered = False
                    await asyncio.sleep(self._delay)
                to_server.write(data)
            to_server.close()

        sending = asyncio.create_task(requests())
        with suppress(ConnectionError, asyncio.CancelledError):
            while (data := await from_server.read(2**16)) and self.replied < self._cut_after:
                answered = True
                self.replied += len(data)
                to_client.write(data)
                await to_client.drain()
        sending.cancel()
        to_client.close()
        to_server.close()
        await asyncio.gather(sending, return_exceptions=True)
