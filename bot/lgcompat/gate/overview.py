"""From a project and its deployments to an overview, as often as it is asked for."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from lgcompat.deployments.sharing import SharedScans
from lgcompat.deployments.store import Connect, Deployment
from lgcompat.errors import Refusal
from lgcompat.gate.lifecycle.ages import Ages
from lgcompat.gate.lifecycle.standings import Live, standings
from lgcompat.gate.options import Options
from lgcompat.gate.selection import select
from lgcompat.gate.sides import reader, request_for
from lgcompat.gate.thread_listing import Filter, ThreadListing, is_at
from lgcompat.policy.governing import Governing
from lgcompat.policy.model import Policy
from lgcompat.policy.values import suggestion
from lgcompat.report.overview import Overview
from lgcompat.sources.revision import Comparison, changed_paths
from lgcompat_rules.lifecycle.members import Member, Name, members
from lgcompat_rules.lifecycle.standing import Age
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Reading, Unread

_UNMERGED = Age(False, unknown="Its mark has not reached the target branch.")


@dataclass(frozen=True)
class Watcher:
    lives: Sequence[Live]
    ages: Mapping[Member, Age]
    wanted: Filter
    policy: Policy
    options: Options
    connect: Connect
    notes: tuple[str, ...]
    typos: tuple[str, ...]  # about filters that name nothing in the graphs

    async def look(self) -> Overview:
        """The listing and the deprecations share one scan of each deployment."""
        policy, options = self.policy, replace(self.options, connect=self.connect)
        looks = (ThreadListing(live, policy, self.wanted).look(self.connect) for live in self.lives)
        seen, (found, unanswered) = await asyncio.gather(
            asyncio.gather(*looks), standings(self.ages, self.lives, policy, options)
        )
        now = datetime.now(UTC)
        threads = [thread for _, some in seen for thread in some]
        scans = tuple(scan for scan, _ in seen)
        failures = {scan.failure for scan in scans if scan.failure}
        unanswered = [note for note in unanswered if not note.endswith(tuple(failures))]
        return Overview(
            now,
            tuple(sorted(threads, key=lambda thread: (thread.updated or now, thread.id))),
            scans,
            tuple(found),
            (*self.notes, *(() if threads else self.typos), *unanswered),
            policy.threads.shows_ids(options.private),
        )


async def watcher_for(
    comparison: Comparison,
    deployments: Sequence[Deployment],
    governing: Governing,
    options: Options,
    wanted: Filter,
    deprecations: bool,
) -> Watcher:
    policy = governing.policy
    selection = select(deployments, policy, options)
    if selection.missing:
        name = quoted(next(iter(selection.missing)))
        raise Refusal(f"The policy names {name}, which is not connected. {options.connect_hint}")
    if not selection.asked:
        raise Refusal(f"No deployment is connected. {options.connect_hint}")
    read, request = reader(options), request_for(policy, options.project, options.graphs)
    base = head = await read(comparison.base, request)
    if changed_paths(comparison.base, comparison.head):
        head = await read(comparison.head, request)
    lives = []
    for deployment, settings in selection.asked:
        reading = base if base.graphs else head
        if settings.deployed and comparison.revision_at:
            reading = await read(await comparison.revision_at(settings.deployed), request)
        lives.append(Live(deployment, settings, reading))
    ages: dict[Name, tuple[Member, Age]] = {}
    if deprecations:
        clock = Ages(comparison, base, policy, options)
        ages = {member.name: (member, _UNMERGED) for member in _leaving(head, wanted)}
        ages |= {m.name: (m, await clock.dated(m)) for m in _leaving(base, wanted)}
    readings = [head, base, *(live.reading for live in lives)]
    notes = [governing.note, *(note for live in lives for note in _unread(live.reading))]
    return Watcher(
        lives,
        dict(ages.values()),
        wanted,
        policy,
        options,
        options.connect or SharedScans().connect,
        tuple(dict.fromkeys(filter(None, notes))),
        tuple(_typos([name for reading in readings for name in members(reading)], wanted)),
    )


def _leaving(reading: Reading, wanted: Filter) -> Iterator[Member]:
    for name, member in members(reading).items():
        asked = wanted.nodes if name.kind == "node" else wanted.keys if name.kind == "key" else ()
        named = any(is_at(each, name.inner) for each in asked)
        if member.is_leaving and (named or not (wanted.nodes or wanted.keys)):
            yield member


def _unread(reading: Reading) -> Iterator[str]:
    if not reading.graphs:
        yield "No graph was found here, so a thread at a breakpoint may show as running."
    for graph in reading.graphs.values():
        if isinstance(graph.shape, Unread):
            yield f"{quoted(graph.id)} is not analysed: {graph.shape.reason.rstrip('.')}."


def _typos(names: Sequence[Name], wanted: Filter) -> Iterator[str]:
    for kind, asked in ("node", wanted.nodes), ("key", wanted.keys):
        known = [name for name in names if name.kind == kind]
        for each in sorted(asked):
            if known and not any(is_at(each, name.inner) for name in known):
                advice = suggestion(each, {n.own for n in known}, "`lgcompat graph` lists them.")
                yield f"No graph has a {kind} {quoted(each)}: {advice}"
