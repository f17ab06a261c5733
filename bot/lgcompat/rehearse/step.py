"""`check --rehearse`: takes the shortlisted threads through their trials, within the budget."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from lgcompat.errors import Refusal
from lgcompat.gate.record import record_of
from lgcompat.gate.rehearsal import ChosenThread
from lgcompat.gate.scan import ThreadScan
from lgcompat.policy.model import Policy
from lgcompat.rehearse.copies import Copy, Fetch, copies
from lgcompat.rehearse.judging import Judgement
from lgcompat.rehearse.settling import Circumstances, obstacle
from lgcompat.rehearse.trace import GIVEN
from lgcompat.rehearse.tree import home_of
from lgcompat.rehearse.trial import JOBS, Experience, Rows, Trial, TrialResult
from lgcompat.rehearse.wording import wording_of
from lgcompat.rehearse.worker import SandboxWorker, Side, TooOld, started
from lgcompat.report.model import Rehearsal, Rehearsed
from lgcompat.sources.memory import assembled
from lgcompat.sources.revision import Revision

BATCH_THREADS = 50
BATCH_BYTES = 32 * 1024**2
AT_ONCE = 2  # threads, so that each side has work while the other runs

Progress = Callable[[int, int], None]  # threads done, and in all


@dataclass
class Rehearser:
    """The step that the command line hands to the gate."""

    python: Path
    base_python: Path
    project: str = ""
    progress: Progress = lambda done, total: None
    record: Path | None = None  # where to leave evidence for the App

    async def __call__(
        self, head: Revision, scans: Sequence[ThreadScan], policy: Policy
    ) -> Rehearsal:
        groups = [(scan, group) for scan in scans for group in _by_project(scan)]
        tally = _Tally(sum(len(group) for _, group in groups), self.progress)
        failures = []
        for number, (scan, group) in enumerate(groups):
            self.progress(len(tally.threads), tally.total)
            share = (policy.rehearsal.budget.total_seconds() - tally.spent) / len(groups[number:])
            try:
                async with started(*self._sides(head, scan, group, policy)) as workers:
                    await tally.spend(share, _rehearse(workers, scan, group, policy, tally.add))
            except TooOld as refusal:
                tally.give_up(group, str(refusal))
            except Refusal as refusal:
                failures.append(f"The rehearsal could not be run. {refusal}")
                tally.give_up(group, "the rehearsal could not be run")
        left = tally.total - len(tally.threads) + sum(s.shortlist.passed_over for s in scans)
        rehearsal = Rehearsal(tuple(tally.threads), left, tuple(dict.fromkeys(failures)))
        if self.record:
            self.record.write_text(record_of(rehearsal, head, scans).model_dump_json())
        return rehearsal

    def _sides(
        self, head: Revision, scan: ThreadScan, group: list[ChosenThread], policy: Policy
    ) -> tuple[Side, Side]:
        ids, sides = dict.fromkeys(candidate.graph for candidate in group), scan.sides
        doubts = [doubt for candidate in group for doubt in candidate.doubts]
        lines = {line for c, hit in doubts for line in hit.lines or (c.change.place,) if line}
        setup = policy.rehearsal.setup or ""
        if f"{self.project}/{setup.rpartition(':')[0]}" in head.files:
            setup = f"{self.project}/{setup}"
        before = {id: sides.base.graphs[id].entry for id in ids}
        after = {id: sides.head.graphs[id].entry for id in ids}
        return (
            Side(
                "base",
                _with_setup(scan.sides.revision, head, setup),
                self.base_python,
                before,
                setup,
            ),
            Side("head", head, self.python, after, setup, frozenset(lines)),
        )


def _with_setup(base: Revision, head: Revision, setup: str) -> Revision:
    """What is deployed may be older than the set-up function."""
    path = setup.rpartition(":")[0]
    if path in base.files or path not in head.files:
        return base
    origins = {each: (base, each) for each in base.files}
    return assembled(base.label, origins | {path: (head, path)})


def _by_project(scan: ThreadScan) -> Iterator[list[ChosenThread]]:
    """One sandbox imports all the graphs of a project. The threads that block come first."""
    homes = {
        id: home_of(scan.sides.revision, graph.entry.rpartition(":")[0])
        for id, graph in scan.sides.base.graphs.items()
    }
    groups: dict[str, list[ChosenThread]] = defaultdict(list)
    for candidate in sorted(
        scan.candidates, key=lambda c: (not c.doubts, c.hit.state == "finished")
    ):
        groups[homes[candidate.graph]].append(candidate)
    yield from groups.values()


@dataclass
class _Tally:
    total: int
    progress: Progress
    threads: list[Rehearsed] = field(default_factory=list)
    spent: float = 0.0

    def add(self, thread: Rehearsed) -> None:
        self.threads.append(thread)
        self.progress(len(self.threads), self.total)

    async def spend(self, seconds: float, work: Awaitable[None]) -> None:
        """A trial that the time cuts short counts for nothing."""
        begun = time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(work, seconds)
        self.spent += time.monotonic() - begun

    def give_up(self, group: list[ChosenThread], reason: str) -> None:
        done = {(thread.graph, thread.stamp) for thread in self.threads}
        for each in group:
            if (each.graph, each.stamp) not in done:
                self.add(Rehearsed(each.graph, each.stamp, each.hit, "not rehearsed", reason))


async def _rehearse(
    workers: list[SandboxWorker],
    scan: ThreadScan,
    group: list[ChosenThread],
    policy: Policy,
    add: Callable[[Rehearsed], None],
) -> None:
    base, head = workers
    wording = await wording_of(scan.sides.revision, head.side.revision)
    async with copies(scan.deployment, base) as fetch:
        stages: dict[str, _Stage] = {}
        for doubted in (True, False):
            for graph in base.side.entries:
                own = [c for c in group if c.graph == graph and bool(c.doubts) == doubted]
                if own and graph not in stages:
                    experience = Experience(policy.rehearsal.answers, wording)
                    stops = graph in policy.graphs and bool(policy.graphs[graph].interrupt_before)
                    stages[graph] = _Stage(base, head, graph, experience, stops, fetch)
                    await stages[graph].study(scan.shortlist.examples[graph])
                if own:
                    await stages[graph].run(own, add)


@dataclass
class _Stage:
    """One graph's threads in one deployment."""

    base: SandboxWorker
    head: SandboxWorker
    graph: str
    experience: Experience
    breakpoints: bool
    fetch: Fetch
    _copies: dict[str, Copy | str] = field(default_factory=dict)  # of the batch at hand
    _digests: dict[str, str] = field(default_factory=dict)
    # Threads that are equal in all but their ids and times share one trial.
    _trials: dict[tuple[str, bool], TrialResult] = field(default_factory=dict)

    async def study(self, examples: list[str]) -> None:
        """Learns how people answer, before any question has to be guessed at."""
        async for _ in self._batches(examples):
            pass

    async def run(self, candidates: list[ChosenThread], add: Callable[[Rehearsed], None]) -> None:
        by_id = {candidate.hit.id: candidate for candidate in candidates}

        async def work(waiting: Iterator[list[str]]) -> None:
            for alike in waiting:
                for id in alike:
                    add(await self._rehearsed(by_id[id]))

        async for batch in self._batches(list(by_id)):
            groups: dict[str, list[str]] = defaultdict(list)
            for id in batch:
                groups[self._digests.get(id, id)].append(id)
            waiting = iter(groups.values())
            for outcome in await asyncio.gather(
                *(work(waiting) for _ in range(AT_ONCE)), return_exceptions=True
            ):
                if outcome is not None:
                    raise outcome

    async def _batches(self, ids: list[str]) -> AsyncIterator[list[str]]:
        earlier, pending = self._copies, list(reversed(ids))
        while pending:
            self._copies, size, unseen = {}, 0, []
            while pending and len(self._copies) < BATCH_THREADS and size < BATCH_BYTES:
                id = pending.pop()
                copy = self._copies[id] = earlier.get(id) or await self.fetch(self.graph, id)
                if isinstance(copy, Copy):
                    size += copy.size
                    unseen += [] if id in earlier else [copy.rows]
            if unseen:
                await self._survey(unseen)
            yield list(self._copies)

    async def _survey(self, threads: list[Rows]) -> None:
        reply = await self.base.run(f"{JOBS}:survey", graph=self.graph, threads=threads)
        for event in reply.events:
            match event:
                case ["thread", str(id), str(digest)]:
                    self._digests[id] = digest
                case ["input", given]:
                    self.experience.hear(given)
                case ["given", str(node), int(position), answer]:
                    self.experience.learn(node, position, answer, GIVEN)

    async def _rehearsed(self, candidate: ChosenThread) -> Rehearsed:
        id, doubted = candidate.hit.id, bool(candidate.doubts)
        copy, digest = self._copies[id], self._digests.pop(id, "")
        if isinstance(copy, str):
            return Rehearsed(self.graph, candidate.stamp, candidate.hit, "not rehearsed", copy)
        if not (outcome := self._trials.get((digest, doubted))):
            trial = Trial(self.base, self.head, self.graph, copy.rows, doubted=doubted)
            outcome = await replace(trial, experience=self.experience).run()
            if digest and not outcome.identified:
                self._trials[digest, doubted] = outcome
        if outcome.finished not in (None, candidate.hit.state == "finished"):
            reason = "under base it is not where the deployment shows it"
            outcome = TrialResult(Judgement("not rehearsed", reason))
        elif outcome.replays and not copy.exact:
            reason = "the server's API hides the results that it has saved"
            outcome = TrialResult(Judgement("not rehearsed", reason))
        return self._weighed(candidate, outcome, copy.exact)

    def _weighed(self, candidate: ChosenThread, outcome: TrialResult, exact: bool) -> Rehearsed:
        judgement = outcome.judgement
        hit = replace(candidate.hit, effect=judgement.effect or "crash", certain=judgement.certain)
        result = Rehearsed(self.graph, candidate.stamp, hit, judgement.kind, judgement.reason)
        result = replace(result, listed=candidate.listed)
        if judgement.kind == "harmed" and (failure := judgement.failure):
            return replace(result, error=failure.name, place=failure.place)
        if judgement.kind != "agrees":
            return replace(result, place=judgement.place)
        unset = any(worker.about.get("unset") for worker in (self.base, self.head))
        libraries = self.base.libraries, self.head.libraries
        known = Circumstances(libraries, unset, self.breakpoints, exact)
        obstacles: dict[str, str] = {}
        for concern, doubt in candidate.doubts:  # several concerns can share an id
            found = obstacle(concern, doubt, candidate, outcome, known)
            obstacles[concern.id] = obstacles.get(concern.id) or found
        settled = frozenset(id for id, found in obstacles.items() if not found)
        reason = next(filter(None, obstacles.values()), outcome.reason)
        return replace(result, settled=settled, reason=reason)
