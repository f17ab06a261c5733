"""Starts one replica, and stops it without losing the work in hand."""

import asyncio
import signal
import sys
from contextlib import AsyncExitStack, suppress
from functools import partial

import aiohttp
from aiohttp import web
from sqlalchemy.exc import SQLAlchemyError

from lgcompat.app import logs
from lgcompat.app.database import Database
from lgcompat.app.logs import log
from lgcompat.app.queue import Queue
from lgcompat.app.replicas import Lease
from lgcompat.app.services import Services
from lgcompat.app.settings import Settings
from lgcompat.app.sweeps import keep_time
from lgcompat.app.web import application
from lgcompat.app.work import work
from lgcompat.errors import Refusal

BACKLOG = 1_024  # connections that may wait to be accepted, in a burst of deliveries
# While a check is analysed, a webhook waits this long for the interpreter after each system call.
SWITCH_SECONDS = 0.0001


async def serve(settings: Settings) -> None:
    """Until SIGTERM or SIGINT."""
    variables = settings.variables
    logs.start(settings.secrets())
    sys.setswitchinterval(SWITCH_SECONDS)
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    database = Database(variables.database_url)
    database.migrate()
    queue = Queue(variables.database_url, variables.workers)
    lease = Lease(database, queue, variables.lease_seconds)

    async def hand_back() -> None:
        with suppress(SQLAlchemyError):  # then the lease lapses by itself
            await lease.release()

    # Undone from the bottom up: no more deliveries, then no more jobs, then the lease.
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(aiohttp.ClientSession(trust_env=True))
        services = Services(settings, session, database, queue)
        await lease.renew()
        stack.push_async_callback(hand_back)
        await queue.start(partial(work, services))
        stack.callback(asyncio.create_task(lease.keep()).cancel)
        stack.push_async_callback(queue.stop, variables.drain_seconds)
        stack.callback(asyncio.create_task(keep_time(services)).cancel)

        app = application(variables.webhook_secret, queue, database)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=5, auto_decompress=False)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, variables.host, variables.port, backlog=BACKLOG).start()
        except OSError as error:
            raise Refusal(f"Cannot listen on HOST and PORT: {error.strerror}.") from None
        log.info("listening on %s:%d", *runner.addresses[0][:2])
        if not settings.deployments:
            log.warning("no deployment is set, so every breaking change will be unknown")
        await stopping.wait()
        log.info("stopping")
