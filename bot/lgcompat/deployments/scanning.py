"""What every scan shares: reading one batch ahead, and a limit on its time."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from typing import TypeVar

from lgcompat.deployments import limits
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import Thread

T = TypeVar("T")
Batches = AsyncGenerator[Sequence[Thread], None]


async def ahead(*parts: AsyncGenerator[Sequence[T], None]) -> AsyncGenerator[Sequence[T], None]:
    """The deployment works on each part's next batch while the caller judges this one.

    The parts take turns, so that the same threads always come in the same order.
    """
    deadline = asyncio.get_running_loop().time() + limits.SCAN_SECONDS

    async def following(part: AsyncGenerator[Sequence[T], None]) -> Sequence[T] | None:
        try:
            async with asyncio.timeout_at(deadline):
                return await anext(part, None)
        except TimeoutError:
            raise Refusal(
                f"The scan went past its limit of {limits.SCAN_SECONDS:g} seconds: run lgcompat"
                " nearer the deployment, or set `threads.ignore_older_than` in the policy."
            ) from None

    pending = {part: asyncio.create_task(following(part)) for part in parts}
    try:
        while pending:
            part = next(iter(pending))
            batch = await pending[part]
            del pending[part]
            if batch is not None:
                pending[part] = asyncio.create_task(following(part))
                await asyncio.sleep(0)
            if batch:
                yield batch
    finally:
        for task in pending.values():
            task.cancel()
        await asyncio.gather(*pending.values(), return_exceptions=True)
        for part in parts:
            await part.aclose()


def too_slow() -> Refusal:
    return Refusal(
        f"It gave no whole answer within the limit of {limits.REQUEST_SECONDS:g} seconds:"
        " check its load, then try again."
    )
