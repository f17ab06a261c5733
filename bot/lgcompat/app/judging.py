"""How the App calls the gate, and how every failure on the way becomes "unknown"."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime

from gidgethub import HTTPException
from sqlalchemy.exc import SQLAlchemyError

from lgcompat.app.jobs import Job
from lgcompat.app.logs import log
from lgcompat.app.repository import Facts, Repository
from lgcompat.app.services import Services
from lgcompat.errors import Refusal
from lgcompat.gate.options import Options
from lgcompat.policy.governing import PolicyProblem, policy_of
from lgcompat.policy.model import Policy
from lgcompat.report.model import Report
from lgcompat.sources.github_client import Unavailable
from lgcompat_rules.model.finding import Acceptance

RETRIES_BEFORE_UNKNOWN = 3
MAX_DEATHS = 3
POLICY_SECONDS = 30
CONNECT_HINT = (
    "Ask whoever runs the App to list this repository in `LGCOMPAT_DEPLOYMENT_<NAME>_REPOS`."
)


def options(
    services: Services, job: Job, facts: Facts, withheld: str, acceptances: tuple[Acceptance, ...]
) -> Options:
    installation = services.installation(job)
    return Options(
        private=facts.private,
        withheld=withheld,
        connect_hint=CONNECT_HINT,
        acceptances=acceptances,
        read=installation.readings.read,
        connect=installation.scans.connect,
    )


async def policy_on(repository: Repository, branch: str, tip: str = "") -> Policy | PolicyProblem:
    tip = tip or await repository.source.tip(branch)
    return await policy_of(await repository.source.revision(tip, branch))


async def is_gated(repository: Repository, facts: Facts, branch: str, tip: str) -> bool:
    """By its own policy or the default branch's: a release branch often has an older one."""
    try:
        policy = await policy_on(repository, branch, tip)
        if isinstance(policy, PolicyProblem):
            return True  # so that a required check can pass on the repair
        if branch in (policy.branches or [facts.default_branch]):
            return True
        if branch == facts.default_branch:
            return False
        policy = await policy_on(repository, facts.default_branch)
        return isinstance(policy, PolicyProblem) or branch in policy.branches
    except Unavailable:
        raise
    except Refusal:
        return True  # and the check will say what cannot be read


async def verdict_or_unknown(
    services: Services,
    job: Job,
    repository: Repository,
    governed_by: str | None,
    labels: tuple[str, str],
    judge: Callable[[], Awaitable[Report]],
) -> Report:
    """Raises only failures of GitHub or the App's database, and only while tries are left.

    `governed_by` is the branch whose policy holds, or None for the default branch.
    """
    seconds = services.settings.variables.job_seconds
    deadline = asyncio.timeout(seconds)
    try:
        if job.deaths >= MAX_DEATHS:
            raise Refusal(
                f"The App stopped {job.deaths} times during this check. "
                "Ask whoever runs it to look at its logs and memory, then run the check again."
            )
        async with deadline:
            report = await judge()
        if repository.source.outage:
            raise repository.source.outage
        return report
    except (Unavailable, HTTPException) as error:
        if job.attempt < RETRIES_BEFORE_UNKNOWN:
            raise
        why = str(error)
        if isinstance(error, HTTPException):
            why = (
                f"GitHub refused a request with status {error.status_code:d}. "
                "Check the App's permissions, and that the branches share a history."
            )
    except Refusal as refusal:
        why = str(refusal)
    except Exception as error:
        if isinstance(error, SQLAlchemyError) and job.attempt < RETRIES_BEFORE_UNKNOWN:
            raise
        log.exception("the check failed")
        why = "lgcompat failed unexpectedly. Whoever runs the App will find the cause in its logs."
        if deadline.expired():
            why = f"The check took longer than its limit of {seconds:g} s (`LGCOMPAT_JOB_SECONDS`)."
    report = Report("unknown", *labels, datetime.now(UTC), unknowns=(why,))
    # After so many deaths, reading the repository may itself be what kills.
    if job.deaths < MAX_DEATHS and await _only_warns(repository, governed_by):
        return replace(report, verdict="clear", would_be="unknown")
    return report


async def _only_warns(repository: Repository, branch: str | None) -> bool:
    try:
        async with asyncio.timeout(POLICY_SECONDS):
            branch = branch or (await repository.facts()).default_branch
            policy = await policy_on(repository, branch)
    except (Refusal, HTTPException, TimeoutError):
        return False
    return isinstance(policy, Policy) and policy.mode == "warn"
