"""Asks the deployments what still depends on the members that are on their way out."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import add

from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal
from lgcompat.gate.offload import offload
from lgcompat.gate.options import Options
from lgcompat.gate.scan import ThreadScan
from lgcompat.gate.sides import Sides
from lgcompat.policy.model import DeploymentPolicy, Policy
from lgcompat_rules.lifecycle.dependence import rehearsal
from lgcompat_rules.lifecycle.members import Member, Name, members
from lgcompat_rules.lifecycle.standing import Age, Standing, Visits
from lgcompat_rules.lifecycle.uses import MemberUse, uses
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Reading

# Traces are read back for `deprecation.min_age`, within these. LangSmith allows no longer span.
SHORTEST_LOOK_BACK, LONGEST_LOOK_BACK = timedelta(days=14), timedelta(days=400)


@dataclass(frozen=True)
class Live:
    """A deployment, and the graphs that it runs."""

    deployment: Deployment
    wanted: DeploymentPolicy
    reading: Reading


@dataclass(frozen=True)
class _Answer:
    inflow: Mapping[Name, Sequence[MemberUse]]
    threads: Mapping[Name, set[str]]
    failure: str


async def standings(
    ages: Mapping[Member, Age], lives: Sequence[Live], policy: Policy, options: Options
) -> tuple[list[Standing], list[str]]:
    """And a sentence for each question that went unanswered."""
    answers = await asyncio.gather(*(_ask(live, list(ages), policy, options) for live in lives))
    failures = [answer.failure for answer in answers if answer.failure]
    nodes = {member.name.own for member in ages if member.name.kind == "node"}
    visits, untraced = await _visits(nodes, lives, policy)
    found, in_source = [], await offload(_live_uses, ages)
    for member, age in ages.items():
        deployed = (use for answer in answers for use in answer.inflow.get(member.name, ()))
        inflow = tuple(dict.fromkeys([*in_source[member.name], *deployed]))
        count = sum(len(answer.threads[member.name]) for answer in answers)
        whole = bool(answers) and not failures
        seen = visits.get(member.name.own) if member.name.kind == "node" else None
        found.append(Standing(member, age, inflow, count if count or whole else None, seen))
    return found, [*failures, *untraced]


async def _visits(
    nodes: set[str], lives: Sequence[Live], policy: Policy
) -> tuple[Mapping[str, Visits], list[str]]:
    traced = [live.deployment for live in lives if live.deployment.traces_project]
    if not nodes or not traced:
        return {}, []
    from lgcompat.deployments import traces

    back = min(max(policy.deprecation.min_age, SHORTEST_LOOK_BACK), LONGEST_LOOK_BACK)
    since, answers, failures = datetime.now(UTC) - back, [], []
    for deployment in traced:
        try:
            answers.append(await traces.visits(deployment, nodes, since))
        except Refusal as refusal:
            failures.append(f"The traces of {quoted(deployment.name)} were not read. {refusal}")
    nothing = Visits(since, 0, False, None, traced=len(answers) == len(lives))
    totals = {node: reduce(add, (answer[node] for answer in answers), nothing) for node in nodes}
    return totals if answers else {}, failures


def _live_uses(leaving: Iterable[Member]) -> dict[Name, list[MemberUse]]:
    return {member.name: [use for use in uses(member) if use.live] for member in leaving}


async def _ask(live: Live, leaving: Sequence[Member], policy: Policy, options: Options) -> _Answer:
    # The deployment may run code from before the mark, which still routes there.
    served = await offload(members, live.reading)
    theirs = [replace(served[m.name], mark=m.mark) for m in leaving if m.name in served]
    diffs, names = await offload(rehearsal, theirs)
    sides = Sides(live.reading, live.reading, tuple(diffs))
    # A rule that the policy softens harms its threads no less.
    strict = policy.model_copy(update={"rules": {}})
    scan = await offload(ThreadScan, live.deployment, live.wanted, sides, strict, options)
    if names:
        await scan.run()
    threads: dict[Name, set[str]] = {member.name: set() for member in leaving}
    for concern, name in names.items():
        threads[name].update(hit.id for hit in scan.hits_of(concern) if hit.blocks)
    inflow = await offload(_live_uses, theirs)
    return _Answer(inflow, threads, scan.failure)
