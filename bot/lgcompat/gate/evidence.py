"""The second and third steps of a check: what threads, and copies of them, say of the changes."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from lgcompat.gate.changes import Changes
from lgcompat.gate.findings import may_block
from lgcompat.gate.offload import offload
from lgcompat.gate.options import Options
from lgcompat.gate.scan import ThreadScan
from lgcompat.gate.selection import Selection
from lgcompat.gate.sight import AGENT_SERVER
from lgcompat.policy.model import Policy
from lgcompat.report.model import Rehearsal
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import quoted


@dataclass(frozen=True)
class Evidence:
    scans: Sequence[ThreadScan]  # of the deployments whose threads the changes can harm
    gaps: Sequence[str]  # why some threads went unjudged
    whole: bool  # every deployment was asked, and has answered
    unasked: Sequence[str]  # deployments passed over, where others were asked
    rehearsal: Rehearsal | None = None


async def scan_deployments(
    selection: Selection,
    changes: Changes,
    policy: Policy,
    options: Options,
    on_block: Callable[[str | None], None],
) -> Evidence:
    """`on_block` is told a deployment's ref as soon as one of its threads blocks."""
    scans = [
        await offload(ThreadScan, deployment, wanted, baseline.sides, policy, options)
        for deployment, wanted in selection.asked
        if (baseline := changes.baselines[wanted.deployed]).needs_threads and not options.withheld
    ]
    await asyncio.gather(*(scan.run(partial(on_block, scan.wanted.deployed)) for scan in scans))
    gaps = [*_gaps(selection, scans, options), *_stored_elsewhere(changes, scans, policy)]
    whole = not gaps and len(scans) == len(selection.asked)
    return Evidence(scans, gaps, whole, selection.unasked if scans else ())


async def with_rehearsal(
    evidence: Evidence, head: Revision, policy: Policy, options: Options
) -> Evidence:
    if not (options.rehearse and evidence.scans):
        return evidence
    return replace(evidence, rehearsal=await options.rehearse(head, evidence.scans, policy))


def _gaps(selection: Selection, scans: Sequence[ThreadScan], options: Options) -> Iterator[str]:
    if options.withheld:
        yield options.withheld
        return
    for name in selection.missing:
        yield f"The policy names {quoted(name)}, which is not connected. {options.connect_hint}"
    if not selection.asked and not selection.missing:
        yield f"No deployment is connected, so no thread was checked. {options.connect_hint}"
    yield from filter(None, (scan.failure for scan in scans))


def _stored_elsewhere(
    changes: Changes, scans: Sequence[ThreadScan], policy: Policy
) -> Iterator[str]:
    """An Agent Server holds the threads of its manifest's graphs, and knows nothing of others."""
    if not scans or any(scan.summary.kind != AGENT_SERVER for scan in scans):
        return
    broken = {c.transition.graph for c in changes.concerns if may_block(c, policy)}
    for base in (sides.base for sides in changes.sides):
        if any(graph.served for graph in base.graphs.values()):
            for id in sorted((broken & base.own_saver).difference(*(s.seen_graphs for s in scans))):
                yield (
                    f"{quoted(id)} has a checkpointer of its own and is in no manifest, so an "
                    "Agent Server does not hold its threads. Connect its database, or ignore it "
                    "under `graphs` in the policy."
                )
