"""The deployment protection rule: the commit being deployed, against the one that is live."""

from dataclasses import replace

from lgcompat.app import judging, runs
from lgcompat.app.jobs import ReviewDeploy
from lgcompat.app.repository import Repository
from lgcompat.app.services import Services
from lgcompat.errors import Refusal
from lgcompat.gate.check import check
from lgcompat.policy.governing import governing
from lgcompat.policy.model import DeploymentPolicy
from lgcompat.report.model import Report
from lgcompat.sources.revision import Comparison
from lgcompat_rules.finding import Acceptance, quoted

COMMENT_BYTES = 1_024
FROM_FORK = "This run deploys a fork's pull request, so no deployment was asked."


async def review_deploy(services: Services, job: ReviewDeploy) -> None:
    repository = services.repository(job)
    report = await judging.verdict_or_unknown(
        services,
        job,
        repository,
        (f"what is live in {job.environment}", job.commit[:7]),
        lambda: _judge(services, job, repository),
    )
    # No branch has a space in its name, so this is never taken for a pull request's check.
    name = f"lgcompat (deploy to {job.environment})"
    await runs.conclude(repository, job.commit, name, report)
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
    settings = dict(rules.policy.deployments)
    if named:
        own = {_plain(name): each for name, each in settings.items()}.get(_plain(job.environment))
        settings = {named[0].name: own or DeploymentPolicy()}

    if live := await repository.live_commit(job.environment):
        base = await source.revision(live, f"live in {job.environment}")
        settings = {n: each.model_copy(update={"deployed": None}) for n, each in settings.items()}
    elif settings and all(each.deployed for each in settings.values()):
        base = default  # the gate puts each deployment's own ref in its place
    else:
        raise Refusal(
            f"GitHub records no successful deployment to {quoted(job.environment)}, so what is "
            "live is unknown. Name it with `deployed` in the policy, or bypass the rule once."
        )

    # Nothing is merged: a deploy replaces the live code, so a rollback counts as a change.
    head = await source.revision(job.commit, "the deploy")
    policy = rules.policy.model_copy(update={"deployments": settings})
    accepted = await _merged_acceptances(services, repository)
    return await check(
        Comparison(base, head, revision_at=source.revision_at),
        named or granted,
        replace(rules, policy=policy, broken=None),
        judging.options(services, job, facts, FROM_FORK if job.from_fork else "", accepted),
    )


async def _merged_acceptances(services: Services, repository: Repository) -> tuple[Acceptance, ...]:
    """A risk that was accepted in order to merge is accepted in order to deploy."""
    merged: list[Acceptance] = []
    for number, given in (await services.decisions.acceptances(repository.id)).items():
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
