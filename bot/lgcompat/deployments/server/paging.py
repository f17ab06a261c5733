"""Lists every thread, although the server pages by offset while threads come and go."""

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from itertools import pairwise
from typing import Any

from lgcompat.deployments.server.http import Declined, TooLarge, not_a_server
from lgcompat.errors import Refusal

Json = dict[str, Any]
Search = Callable[[int, int], Awaitable[list[Json]]]  # an offset and a limit, by ascending id
Pages = AsyncGenerator[list[Json], None]

PAGE = 1000
SMALLEST_PAGE = 2  # one thread to overlap, and one to advance
_OVERLAP = 20
_FRUITLESS_PAGES = 50
_SLACK = 2000  # threads


async def pages(search: Search) -> Pages:
    """A page counts only if it reaches back to the last id seen, so deletions hide no thread."""
    offset, limit, last, fruitless = 0, PAGE, "", 0
    first: str | None = None
    while fruitless < _FRUITLESS_PAGES:
        try:
            page = await search(offset, limit)
        except Refusal as error:
            if limit <= SMALLEST_PAGE or not asks_too_much(error):
                raise
            limit = max(limit // 4, SMALLEST_PAGE)
            continue
        ids = [row["thread_id"] for row in page]
        if any(a >= b for a, b in pairwise(ids)):
            raise not_a_server("it does not sort threads by id")
        fruitless += 1
        if offset and (not ids or ids[0] > last):
            offset = max(offset - max(limit // 2, 1), 0)
            continue
        if not offset:
            first = ids[0] if ids else None
        if fresh := [row for row in page if row["thread_id"] > last]:
            last, fruitless = ids[-1], 0
            yield fresh
        # One short page could be a proxy's lower limit, and the first page again its cache.
        elif len(page) < limit and not (offset and ids[0] == first):
            return
        offset += len(page) - min(_OVERLAP, (len(page) + 1) // 2)
    raise Refusal(
        f"The server gave {_FRUITLESS_PAGES} pages in a row with no new thread: check that no"
        " proxy caches its searches."
    )


def asks_too_much(error: Refusal) -> bool:
    """A 429 that no wait has mended counts too: a gateway may have replaced its explanation."""
    return isinstance(error, TooLarge) or (isinstance(error, Declined) and error.status == 429)


async def finite(listing: Pages, count: Callable[[], Awaitable[int]]) -> Pages:
    """Ends a listing that goes far beyond the server's own count, without waiting for the clock."""
    listed, most = 0, _SLACK
    async with aclosing(listing):
        async for page in listing:
            listed += len(page)
            if listed > most:
                try:
                    most = 2 * await count() + _SLACK
                except Refusal:  # a gateway may expose only the search
                    most = sys.maxsize
            if listed > most:
                raise Refusal(
                    "The server lists threads past the limit of twice its own count: check the"
                    " URL, or try again if many were just deleted."
                )
            yield page
