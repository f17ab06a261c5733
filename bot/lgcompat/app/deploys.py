"""The deployment protection rule: the commit being deployed, against the one that is live."""

from collections.abc import Sequence
from dataclasses import replace

from gidgethub import BadRequest

from lgcompat.app import judging, runs
from lgcompat.app.jobs import ReviewDeploy
from lgcompat.app.logs import log
from lgcompat.app.repository import Repository
from lgcompat.app.services import Services
from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal
from lgcompat.gate.check import check
from lgcompat.policy.governing import governing
from lgcompat.policy.model import Policy
from lgcompat.report.model import Report
from lgcompat.sources.revision import Comparison
from lgcompat_rules.model.finding import Acceptance, quoted

COMMENT_BYTES = 1_024
FROM_FORK = "This run deploys a fork's pull request, so no deployment was asked."


async def review_deploy(services: Services, job: ReviewDeploy) -> None:
    repository = services.repository(job)
    report = await judging.verdict_or_unknown(
        services,
        job,
        repository,
        None,
        (f"what is live in {job.environment}", job.commit[:7]),
        lambda: _judge(services, job, repository),
    )
    # No branch has a space in its name, so this is never taken for a pull request's check.
    name = f"lgcompat (deploy to {job.environment})"
    try:
        await runs.conclude(repository, job.commit, name, report)
    except BadRequest:
        log.exception("GitHub refused the report")  # the deploy would wait 30 days for its review
    state = "approved" if report.verdict == "clear" else "rejected"
    await repository.review_deploy(job.run, job.environment, state, _comment(report, name))


async def _judge(services: Services, job: ReviewDeploy, repository: Repository) -> Report:
    source = repository.source
    facts = await repository.facts()
    # The default branch's policy governs: neither a rollback nor a side branch brings its own.
    default = await source.revision(await source.tip(facts.default_branch), facts.default_branch)
    rules = await governing(Comparison(default, default))

    granted = services.settings.granted(facts.name)
    named = [each for each in granted if _plain(each.name) == _plain(job.environment)]
    # Nothing is merged: a deploy replaces the live code, so a rollback counts as a change.
    head = await source.revision(job.commit, "the deploy")
    if live := await repository.live_commit(job.environment):
        comparison = Comparison(await source.revision(live, f"live in {job.environment}"), head)
    elif _names_what_is_live(rules.policy, named):
        comparison = Comparison(default, head, revision_at=source.revision_at)
    else:
        raise Refusal(
            f"GitHub records no successful deployment to {quoted(job.environment)}, so what is "
            "live is unknown. Name it with `deployed` in the policy, or bypass the rule once."
        )

    gated = rules.policy.branches or [facts.default_branch]
    accepted = await _merged_acceptances(services, repository, gated)
    options = judging.options(services, job, facts, FROM_FORK if job.from_fork else "", accepted)
    return await check(
        comparison,
        named or granted,
        replace(rules, broken=None),
        replace(options, handpicked=bool(named)),
    )


def _names_what_is_live(policy: Policy, only: Sequence[Deployment]) -> bool:
    refs = {_plain(name): each.deployed for name, each in policy.deployments.items()}
    asked = [_plain(deployment.name) for deployment in only] or list(refs)
    return bool(asked) and all(refs.get(name) for name in asked)


async def _merged_acceptances(
    services: Services, repository: Repository, targets: Sequence[str]
) -> tuple[Acceptance, ...]:
    """A risk that was accepted in order to merge is accepted in order to deploy."""
    merged: list[Acceptance] = []
    for target in targets:
        for number, given in (await services.decisions.acceptances(repository.id, target)).items():
            if (await repository.pull(number)).merged:
                merged.extend(given)
    return tuple(merged)


def _plain(name: str) -> str:
    """As the name would be spelt in a variable."""
    return "".join(c if c.isalnum() else "_" for c in name.lower())


def _comment(report: Report, name: str) -> str:
    comment = f"The verdict is {report.verdict}. The check {quoted(name[:200])} has the report."
    errors = [each for each in report.findings if each.level == "error"]
    lines = [f"{each.message} Threads hit: {len(each.threads):,}." for each in errors]
    for line in (*lines, *report.unknowns):
        longer = f"{comment}\n- {line}"
        if len(longer.encode()) <= COMMENT_BYTES:
            comment = longer
    return comment
