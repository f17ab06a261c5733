"""Each replica says that it is alive, and takes over the jobs of those that have stopped."""

import asyncio
import time

from lgcompat.app.database import Database
from lgcompat.app.logs import log
from lgcompat.app.queue import Queue

BEATS_PER_LEASE = 5


class Lease:
    def __init__(self, database: Database, queue: Queue, seconds: float) -> None:
        self._database = database
        self._queue = queue
        self._seconds = seconds

    async def renew(self) -> None:
        await self._database.run(
            "INSERT INTO lgcompat_replicas VALUES (:id, :now) "
            "ON CONFLICT (id) DO UPDATE SET seen = :now",
            id=self._queue.replica,
            now=time.time(),
        )

    async def keep(self) -> None:
        # After an outage of the database every lease looks lapsed, so give the others time.
        quiet_until = 0.0
        while True:
            try:
                await self.renew()
                if time.monotonic() >= quiet_until and not self._queue.stopping:
                    await self._take_over()
            except Exception:
                log.exception("could not renew the lease")
                quiet_until = time.monotonic() + self._seconds
            await asyncio.sleep(self._seconds / BEATS_PER_LEASE)

    async def release(self) -> None:
        await self._database.run(
            "DELETE FROM lgcompat_replicas WHERE id = :id", id=self._queue.replica
        )

    async def _take_over(self) -> None:
        # Ask in this order: a replica takes out its lease before it takes any job.
        holders = await self._queue.holders() - {self._queue.replica}
        if self._database.shared:
            lapsed = time.time() - self._seconds
            await self._database.run("DELETE FROM lgcompat_replicas WHERE seen < :t", t=lapsed)
            alive = await self._database.run("SELECT id FROM lgcompat_replicas")
            holders -= {row["id"] for row in alive}
        if holders:
            log.info("took over %d jobs of stopped replicas", await self._queue.take_over(holders))
        if revived := await self._queue.revive():
            log.warning("queued %d jobs again that never started", revived)
