"""Seeing no harmed thread counts only if the right threads were in sight."""

from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from datetime import UTC, datetime
from typing import cast

from lgcompat.deployments.store import Query, Store
from lgcompat.errors import Refusal
from lgcompat.gate.offload import offload_each
from lgcompat.gate.ownership import Owners
from lgcompat.policy.model import DeploymentPolicy
from lgcompat_rules.model.thread import Needs, Thread
from lgcompat_rules.simulate.position import names_in

AGENT_SERVER = "Agent Server"

_ADVICE = "Check that it is this project's, and that the credentials can see every user's threads"


class Sight:
    """Counts the threads of one deployment that could be this project's."""

    def __init__(self, owners: Owners, wanted: DeploymentPolicy) -> None:
        self._owners, self._wanted = owners, wanted
        self._own = 0
        self._labels: Counter[str] = Counter()  # of those that show nothing but a graph's id

    def note(self, thread: Thread) -> None:
        if self._own >= self._wanted.min_threads:
            return
        if self._owners.recognises(thread):
            self._own += 1
        elif thread.graph and self._owners.has_label(thread.graph) and not names_in(thread.root):
            self._labels[thread.graph] += 1

    async def prove(self, store: Store, behind_auth: bool) -> None:
        """Raises `Refusal`. Call it after the scan, whose threads mostly settle it."""
        wanted = self._wanted
        await self._prove_count(store)
        if wanted.canary:
            found = store.threads(Query(Needs(), frozenset({wanted.canary})))
            if not [thread async for batch in found for thread in batch]:
                raise Refusal(f"It does not show the canary thread. {_ADVICE}.")
        vouched = wanted.canary or "min_threads" in wanted.model_fields_set
        if behind_auth and store.kind == AGENT_SERVER and not vouched:
            raise Refusal(
                "The manifest declares `auth`, under which a key may see only its own threads. "
                "In the policy, give this deployment a `canary`, the id of another user's thread, "
                "or a `min_threads` that no single user reaches."
            )

    async def _prove_count(self, store: Store) -> None:
        least = self._wanted.min_threads
        if (own := await self._count(store)) >= least:
            return
        if (shown := await store.count(least)) < least:
            seen = f"It shows {shown:,} threads"
        else:
            # A server lists labels cheaply, and tells what a thread has run only on request.
            glance = [datetime.now(UTC)] if store.kind == AGENT_SERVER else []
            for since in (*glance, None):
                needs = Needs(finished=True, past=since is None)
                query = Query(needs, metadata=self._owners.metadata, since=since)
                own = max(own, await self._recount(store, query))
                if own >= least:
                    return
            seen = f"Of the threads that it shows, {own:,} could be this project's"
        raise Refusal(
            f"{seen}, and `min_threads` is {least:,}. "
            f"{_ADVICE}, or lower `min_threads` for it in the policy."
        )

    async def _recount(self, store: Store, query: Query) -> int:
        self._own, self._labels = 0, Counter()
        batches = cast(AsyncGenerator[Sequence[Thread], None], store.threads(query))
        async with aclosing(batches):
            async for batch in batches:
                await offload_each(self.note, batch)
                if await self._count(store) >= self._wanted.min_threads:
                    break
        return await self._count(store)

    async def _count(self, store: Store) -> int:
        """Half the world calls its graph `agent`, so a label counts only if the graph is ours."""
        count = self._own
        for label, threads in self._labels.items():
            served = await store.served_nodes(label)
            count += threads if served is None or self._owners.resembles(served) else 0
        return count
