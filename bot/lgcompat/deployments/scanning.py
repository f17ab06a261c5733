"""What every scan shares: reading one batch ahead, and a limit on its time."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from lgcompat.deployments import limits
from lgcompat.errors import Refusal
from lgcompat_rules.thread import Thread

Batches = AsyncGenerator[Sequence[Thread], None]


async def ahead(batches: Batches) -> Batches:
    """The deployment works on the next batch while the caller judges this one."""
    deadline = asyncio.get_running_loop().time() + limits.SCAN_SECONDS

    async def following() -> Sequence[Thread] | None:
        try:
            async with asyncio.timeout_at(deadline):
                return await anext(batches, None)
        except TimeoutError:
            raise Refusal(
                f"The scan went past its limit of {limits.SCAN_SECONDS:g} seconds: run lgcompat"
                " nearer the deployment, or set `threads.ignore_older_than` in the policy."
            ) from None

    async with aclosing(batches):
        pending = asyncio.create_task(following())
        try:
            while (batch := await pending) is not None:
                pending = asyncio.create_task(following())
                await asyncio.sleep(0)
                if batch:
                    yield batch
        finally:
            pending.cancel()
            await asyncio.gather(pending, return_exceptions=True)


def too_slow() -> Refusal:
    return Refusal(
        f"It gave no whole answer within the limit of {limits.REQUEST_SECONDS:g} seconds:"
        " check its load, then try again."
    )
