"""Asks the deployments what still depends on the members that are on their way out."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lgcompat.deployments.store import Deployment
from lgcompat.gate.census import Census
from lgcompat.gate.findings import hits_of
from lgcompat.gate.options import Options
from lgcompat.gate.sides import Sides
from lgcompat.policy.model import DeploymentPolicy, Policy
from lgcompat_rules.finding import quoted
from lgcompat_rules.lifecycle.dependence import rehearsal
from lgcompat_rules.lifecycle.members import Member, Name, members
from lgcompat_rules.lifecycle.standing import Age, Standing
from lgcompat_rules.lifecycle.uses import Use, uses
from lgcompat_rules.shape import Reading


@dataclass(frozen=True)
class Live:
    """A deployment, and the graphs that it runs."""

    deployment: Deployment
    wanted: DeploymentPolicy
    reading: Reading


@dataclass(frozen=True)
class _Answer:
    inflow: Mapping[Name, Sequence[Use]]
    threads: Mapping[Name, set[str]]
    failure: str


async def standings(
    ages: Mapping[Member, Age], lives: Sequence[Live], policy: Policy, options: Options
) -> tuple[list[Standing], list[str]]:
    """And a sentence for each question that went unanswered."""
    answers = await asyncio.gather(*(_ask(live, list(ages), policy, options) for live in lives))
    failures = [answer.failure for answer in answers if answer.failure]
    found = []
    for member, age in ages.items():
        deployed = (use for answer in answers for use in answer.inflow.get(member.name, ()))
        inflow = tuple(dict.fromkeys([*_live_uses(member), *deployed]))
        count = sum(len(answer.threads[member.name]) for answer in answers)
        whole = bool(answers) and not failures
        found.append(Standing(member, age, inflow, count if count or whole else None))
    return found, failures


def _live_uses(member: Member) -> list[Use]:
    return [use for use in uses(member) if use.live]


async def _ask(live: Live, leaving: Sequence[Member], policy: Policy, options: Options) -> _Answer:
    # The deployment may run code from before the mark, which still routes there.
    served = members(live.reading)
    theirs = [replace(served[m.name], mark=m.mark) for m in leaving if m.name in served]
    surveys, names = rehearsal(theirs)
    sides = Sides(live.reading, live.reading, tuple(surveys))
    # A rule that the policy softens harms its threads no less.
    census = Census(live.deployment, sides, policy.model_copy(update={"rules": {}}), options)
    if names:
        await census.take(live.wanted)
    threads: dict[Name, set[str]] = {member.name: set() for member in leaving}
    for concern, name in names.items():
        threads[name].update(hit.id for hit in hits_of(concern, census) if hit.blocks)
    failure = census.scan.failure
    failure = failure and f"{quoted(live.deployment.name)} could not be checked. {failure}"
    return _Answer({member.name: _live_uses(member) for member in theirs}, threads, failure)
