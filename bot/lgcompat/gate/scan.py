"""Streams one deployment's threads past the changes at hand."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Callable, Hashable, Sequence
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial, reduce
from operator import or_
from typing import cast

from lgcompat.deployments.store import Deployment, Query, Store
from lgcompat.errors import Refusal
from lgcompat.gate.findings import RECENT, policy_acceptances
from lgcompat.gate.giving_up import GivingUp
from lgcompat.gate.moved import ProvedMoves
from lgcompat.gate.offload import offload, offload_each
from lgcompat.gate.options import Options
from lgcompat.gate.ownership import Owners
from lgcompat.gate.queries import query_about
from lgcompat.gate.rehearsal import ChosenThread, Shortlist
from lgcompat.gate.sides import Sides
from lgcompat.gate.sight import Sight
from lgcompat.policy.model import DeploymentPolicy, Policy
from lgcompat.report.model import Scan
from lgcompat_rules.change import Harm
from lgcompat_rules.model.finding import Hit, quoted
from lgcompat_rules.model.thread import Needs, Thread
from lgcompat_rules.obligations import Concern, GraphDiff, Harms

SECOND_LOOK_SECONDS = 3.0
# A thread that has been "running" for longer than this has most likely lost its process.
STILL_MOVING = timedelta(minutes=10)
MAX_SECOND_LOOKS = 5_000
FEW_THREADS = 1_000  # among more, finished ones are read only if they could be harmed


async def _give_time_to_move() -> None:
    """Judging a busy thread where it happens to be would make the verdict flicker."""
    await asyncio.sleep(SECOND_LOOK_SECONDS)


class ThreadScan:
    def __init__(
        self,
        deployment: Deployment,
        wanted: DeploymentPolicy,
        sides: Sides,
        policy: Policy,
        options: Options,
    ) -> None:
        self.deployment, self.wanted, self.sides = deployment, wanted, sides
        self.shortlist, self._rehearsed = Shortlist(), sides.rehearsed
        self._policy, self._options = policy, options
        self._diffs = {diff.transition.graph: diff for diff in sides.diffs if diff.concerns}
        accepted = {each.finding for each in (*options.acceptances, *policy_acceptances(policy))}
        self._waived = {
            concern
            for diff in sides.diffs
            for concern in diff.concerns
            if concern.id in accepted or policy.rules.get(concern.rule, "error") != "error"
        }
        self._owners = Owners(sides.base, policy.graphs)
        self._sight = Sight(self._owners, wanted)
        self.summary = Scan(deployment.name, datetime.now(UTC))
        self._proved = ProvedMoves(sides.head)
        self._giving_up = GivingUp(policy.give_up, self.summary.at)
        self._hits: dict[Concern, list[Hit]] = defaultdict(list)
        # A store may give finished threads one frame. Its `id()` holds only within one batch.
        self._alike: dict[Hashable, Harms] = {}
        self.waiting: dict[str, Counter[str]] = defaultdict(Counter)  # by graph, then node
        self.opaque: Counter[str] = Counter()  # threads that may be harmed, by cause
        self.seen_graphs: set[str] = set()  # that some thread may belong to
        # The changes that break every run here: True for certain, and False for perhaps.
        self.outages: dict[Concern, bool] = {}
        self.notes: list[str] = []
        # Graphs whose finished threads can be expected to get another turn.
        self._conversational = {
            diff.transition.graph for diff in sides.diffs if diff.transition.base.takes_turns
        }
        self._blocked = False
        self._on_block: Callable[[], None] | None = None
        self._judged = self._too_old = self._foreign = 0
        within = policy.threads.finished_within
        self._any_age = within is None
        self._recent = self.summary.at - (RECENT if within is None else within)
        limit = policy.threads.ignore_older_than
        self._oldest = None if limit is None else self.summary.at - limit

    @property
    def failure(self) -> str:
        cause = self.summary.failure
        return cause and f"{quoted(self.deployment.name)} could not be checked. {cause}"

    async def run(self, on_block: Callable[[], None] | None = None) -> None:
        from lgcompat.deployments.connect import connect

        self._on_block = on_block
        try:
            async with (self._options.connect or connect)(self.deployment) as store:
                link = store.studio_link
                self.summary = replace(
                    self.summary, kind=store.kind, address=store.address, studio_link=link
                )
                self._find_outages(store)
                await self._judge_all(store)
                guarded = not self.sides.base.behind_auth.isdisjoint(self._diffs)
                await self._sight.prove(store, guarded and self._options.threads is None)
                await self._compare_with_served(store)
        except Refusal as refusal:
            self.summary = replace(self.summary, failure=str(refusal))
        self.summary = replace(self.summary, threads=self._judged, too_old=self._too_old)
        self.summary = replace(self.summary, given_up=self._giving_up.count)
        self.notes += self._giving_up.notes(self.deployment.name)
        if self._foreign:
            self.notes.append(
                f"Threads on {quoted(self.deployment.name)} that share no node with these graphs, "
                f"and so are taken to be another application's: {self._foreign:,}."
            )

    def hits_of(self, concern: Concern) -> list[Hit]:
        hits = self._hits.get(concern, [])
        revisited = concern.change.on_load or concern.transition.graph in self._conversational
        if revisited or concern in self.outages:
            return hits
        return [replace(h, blocks=False) if h.blocks and h.state == "finished" else h for h in hits]

    def _find_outages(self, store: Store) -> None:
        for concern in (concern for diff in self._diffs.values() for concern in diff.concerns):
            outage = concern.change.outage
            if outage and (breaks := outage(store.saver_schema)) is not False:
                self.outages[concern] = breaks is True

    @property
    def candidates(self) -> list[ChosenThread]:
        """The threads to rehearse. Only now is it known which graphs hold conversations."""
        return [
            each
            for each in ([] if self.failure else self.shortlist.candidates)
            if each.hit.state != "finished" or each.graph in self._conversational
        ]

    def _query(self) -> Query:
        needs = reduce(or_, (diff.needs for diff in self._diffs.values()), Needs())
        indexes = {diff.transition.graph: diff.transition.base for diff in self.sides.diffs}
        query = query_about(indexes, needs, self._options.threads, self._owners.metadata)
        return replace(query, since=self._oldest)

    async def _judge_all(self, store: Store) -> None:
        query, moving = await offload(self._query), set[str]()
        if not query.needs.finished and await self._lists_finished(store):
            query = replace(query, needs=query.needs | Needs(finished=True))
        seen = await self._stream(store, query, moving)
        if query.ids is not None and (unseen := len(query.ids) - seen) > 0:
            raise Refusal(f"It lacks {unseen} of the threads to check: check their ids.")
        if moving:
            await _give_time_to_move()
            await self._stream(store, replace(query, ids=frozenset(moving)), None)

    async def _lists_finished(self, store: Store) -> bool:
        changes = (c.change for diff in self._diffs.values() for c in diff.concerns)
        rerouted = any(change.reroutes_finished for change in changes)
        if not self._rehearsed.isdisjoint(self._conversational):
            return True
        wanted = rerouted or bool(self._rehearsed)  # they show how people answer
        return wanted and await store.count(FEW_THREADS + 1) <= FEW_THREADS

    async def _stream(self, store: Store, query: Query, moving: set[str] | None) -> int:
        seen = 0
        batches = cast(AsyncGenerator[Sequence[Thread], None], store.threads(query))
        async with aclosing(batches):
            async for batch in batches:
                seen += len(batch)
                self._alike.clear()
                await offload_each(partial(self._judge, moving=moving), batch)
                if self._blocked and self._on_block:
                    self._on_block()
                if self._options.progress:
                    self._options.progress(self.deployment.name, self._judged)
        return seen

    def _judge(self, thread: Thread, moving: set[str] | None) -> None:
        updated = thread.updated
        if self._oldest and updated and updated < self._oldest:
            self._too_old += 1
            self._sight.note(thread)
            return
        owners = self._owners.of(thread)
        if thread in self._proved:
            self._judged += 1
            self._sight.note(thread)
            self.seen_graphs.update(owners)
            return
        diffs = [self._diffs[id] for id in owners if id in self._diffs]
        if diffs and thread.state == "running":
            thread = diffs[0].settled(thread)
            if moving is not None and len(moving) < MAX_SECOND_LOOKS and self._is_moving(thread):
                moving.add(thread.id)
                return
        self._judged += 1
        self._sight.note(thread)
        self.seen_graphs.update(owners)
        self._foreign += not owners and thread.graph not in self._policy.graphs
        finished, recent = thread.state == "finished", updated is None or updated >= self._recent
        if (recent or self._any_age) and thread.several_turns is True:
            self._conversational.update(owners)
        hits: list[tuple[Concern, Hit]] = []
        for diff in diffs:
            graph = diff.transition.graph
            if not finished:
                self.waiting[graph].update(diff.waits_at(thread))
            given_up = self._giving_up.covering(diff, thread)
            for concern, harm in self._harms(diff, thread, frozenset(given_up)):
                if concern in given_up and harm.blocks:
                    self._giving_up.record(given_up[concern], thread)
                    hits.append((concern, self._note(thread, concern, harm, counts=False)))
                elif not finished or recent or harm.effect != "rerouted":
                    counts = not finished or recent or (self._any_age and harm.certain)
                    hits.append((concern, self._note(thread, concern, harm, counts)))
        for graph in self._rehearsed.intersection(owners) if self._rehearsed else ():
            name, counts = self.deployment.name, not finished or recent
            hit = Hit(thread.id, thread.state, "crash", True, counts, name, updated)
            self.shortlist.note(
                graph, thread, hit, [h for h in hits if h[0].transition.graph == graph]
            )

    def _harms(self, diff: GraphDiff, thread: Thread, given_up: frozenset[Concern]) -> Harms:
        if given_up:
            return diff.harms(thread, self._waived | given_up)
        if thread.state != "finished":
            return diff.harms(thread, self._waived)
        key = id(diff), id(thread.root), thread.several_turns, thread.breakpoints, thread.stranded
        if key not in self._alike:
            self._alike[key] = diff.harms(thread, self._waived)
        return self._alike[key]

    def _is_moving(self, thread: Thread) -> bool:
        lately = thread.updated is None or self.summary.at - thread.updated < STILL_MOVING
        return thread.state == "running" and lately and not thread.opaque

    def _note(self, thread: Thread, concern: Concern, harm: Harm, counts: bool) -> Hit:
        level = self._policy.rules.get(concern.rule)
        minor = thread.state == "finished" and harm.weight == "minor"
        blocks = counts and not minor and (harm.blocks if level is None else level == "error")
        if thread.opaque and blocks and not harm.certain:
            self.opaque[thread.opaque] += 1
        self._blocked |= blocks and concern not in self._waived
        name, when = self.deployment.name, thread.updated
        hit = Hit(
            thread.id, thread.state, harm.effect, harm.certain, blocks, name, when, harm.lines
        )
        self._hits[concern].append(hit)
        return hit

    async def _compare_with_served(self, store: Store) -> None:
        for id, diff in self._diffs.items():
            shape = diff.transition.base.shape
            served = await store.served_nodes(id) if self.sides.base.graphs[id].served else None
            if served is None:
                continue
            lacking = {name for name, node in shape.nodes.items() if node.certain} - served
            extra = served - shape.nodes.keys() if shape.complete else frozenset()
            if different := sorted(lacking | extra):
                self.notes.append(
                    f"The {quoted(id)} that {quoted(self.deployment.name)} serves differs from "
                    f"base in {', '.join(map(quoted, different[:5]))}. If it runs another "
                    "revision, name that as `deployed` in the policy."
                )
