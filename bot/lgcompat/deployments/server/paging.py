"""Lists every thread, although the server pages by offset while threads come and go."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from itertools import pairwise
from typing import Any

from lgcompat.deployments.server.http import TooLarge, not_a_server
from lgcompat.errors import Refusal

Json = dict[str, Any]
Search = Callable[[int, int], Awaitable[list[Json]]]  # an offset and a limit, by ascending id

PAGE = 1000
_OVERLAP = 20
_FRUITLESS_PAGES = 50


async def pages(search: Search) -> AsyncGenerator[list[Json], None]:
    """A page counts only if it reaches back to the last id seen, so deletions hide no thread."""
    offset, limit, last, fruitless = 0, PAGE, "", 0
    while fruitless < _FRUITLESS_PAGES:
        try:
            page = await search(offset, limit)
        except TooLarge:
            if limit <= 2:
                raise
            limit = max(limit // 4, 2)
            continue
        ids = [row["thread_id"] for row in page]
        if any(a >= b for a, b in pairwise(ids)):
            raise not_a_server("it does not sort threads by id")
        fruitless += 1
        if offset and (not ids or ids[0] > last):
            offset = max(offset - max(limit // 2, 1), 0)
            continue
        if fresh := [row for row in page if row["thread_id"] > last]:
            last, fruitless = ids[-1], 0
            yield fresh
        elif len(page) < limit:  # one short page could be a proxy's lower limit
            return
        offset += len(page) - min(_OVERLAP, (len(page) + 1) // 2)
    raise Refusal(
        f"The server gave {_FRUITLESS_PAGES} pages in a row with no new thread: check that no"
        " proxy caches its searches."
    )
