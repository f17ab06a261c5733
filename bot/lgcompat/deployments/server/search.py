"""Searches for threads, asking no more than this server knows and can send."""

from collections.abc import Sequence
from typing import Any

from langgraph_sdk.client import LangGraphClient

from lgcompat.deployments.server import rows
from lgcompat.deployments.server.http import Declined, TooLarge, expect, not_a_server
from lgcompat.deployments.server.paging import SMALLEST_PAGE, Json, asks_too_much
from lgcompat.errors import Refusal

_NEWER_FIELD = "state_updated_at"  # servers before 0.7.38 refuse it


class ThreadSearch:
    def __init__(self, client: LangGraphClient, with_values: bool) -> None:
        self._threads, self._with_values = client.threads, with_values
        self._fields = list(rows.FIELDS)

    async def page(self, offset: int, limit: int, ids: Sequence[str] = ()) -> list[Json]:
        try:
            return await self._ask(offset, limit, ids, self._with_values)
        except TooLarge:
            if limit > SMALLEST_PAGE or not self._with_values:
                raise
            # These threads are then fetched one by one, and a huge one costs only itself.
            return await self._ask(offset, limit, ids, with_values=False)

    async def named(self, ids: Sequence[str]) -> list[Json]:
        try:
            page = await self.page(0, len(ids), ids)
        except Refusal as error:
            if len(ids) == 1 or not asks_too_much(error):
                raise
            half = len(ids) // 2
            return await self.named(ids[:half]) + await self.named(ids[half:])
        if not {row["thread_id"] for row in page} <= {id.lower() for id in ids}:
            raise not_a_server("it does not search by id")
        return page

    async def _ask(
        self, offset: int, limit: int, ids: Sequence[str], with_values: bool
    ) -> list[Json]:
        select: Any = [*self._fields, "values"] if with_values else self._fields
        reply = self._threads.search(
            ids=ids,
            offset=offset,
            limit=limit,
            sort_by="thread_id",
            sort_order="asc",
            select=select,
        )
        try:
            return await expect(list, reply)
        except Declined as error:
            if error.status != 422 or _NEWER_FIELD not in self._fields:
                raise
        self._fields.remove(_NEWER_FIELD)
        return await self._ask(offset, limit, ids, with_values)
