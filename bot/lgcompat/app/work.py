"""Runs one job, and queues it again when GitHub or the database let it down."""

import asyncio
from collections.abc import Awaitable

from gidgethub import HTTPException

from lgcompat.app import checks, commands, deploys, jobs, metrics, sweeps
from lgcompat.app.judging import MAX_DEATHS
from lgcompat.app.logs import about, log
from lgcompat.app.services import Services
from lgcompat.sources.github_client import Unavailable

MAX_ATTEMPTS = 12  # which spans about 20 minutes, or longer under a rate limit
MAX_ATTEMPTS_IF_IRREPLACEABLE = 300  # about a day, since no sweep finds a comment or a deploy
MAX_ATTEMPTS_IF_REFUSED = 5  # a 404 can be GitHub lagging behind its own event
MAX_DELAY_SECONDS = 300
PUBLISH_SECONDS = 120  # beyond the analysis's own deadline


async def work(services: Services, job: jobs.Job) -> None:
    pull = job.number if isinstance(job, jobs.CheckPull | jobs.AnswerComment) else None
    with (
        about(job=job.kind, delivery=job.delivery, repository=job.repository, pull=pull),
        metrics.JOB_SECONDS.labels(job.kind).time(),
    ):
        metrics.JOBS.labels(job.kind, await _attempt(services, job)).inc()


async def _attempt(services: Services, job: jobs.Job) -> str:
    if job.deaths > 2 * MAX_DEATHS:
        log.error("dropped a job that no replica survives")
        return "failed"
    try:
        async with asyncio.timeout(services.settings.variables.job_seconds + PUBLISH_SECONDS):
            await _handler(services, job)
    except Exception as error:
        cause = f" with status {error.status_code:d}" if isinstance(error, HTTPException) else ""
        if job.attempt + 1 >= _max_attempts(job, error):
            log.exception("the job failed%s, and has no tries left", cause)
            return "failed"
        wait = error.wait if isinstance(error, Unavailable) else 0
        delay = max(wait, min(2**job.attempt, MAX_DELAY_SECONDS))
        log.warning("the job failed%s; trying again in %d s", cause, delay, exc_info=True)
        await services.queue.add(job.model_copy(update={"attempt": job.attempt + 1}), delay)
        return "retried"
    return "done"


def _max_attempts(job: jobs.Job, error: Exception) -> int:
    if isinstance(error, HTTPException):
        return MAX_ATTEMPTS_IF_REFUSED
    if isinstance(job, jobs.AnswerComment | jobs.ReviewDeploy):
        return MAX_ATTEMPTS_IF_IRREPLACEABLE
    return MAX_ATTEMPTS


def _handler(services: Services, job: jobs.Job) -> Awaitable[None]:
    match job:
        case jobs.CheckPull():
            return checks.check_pull(services, job)
        case jobs.CheckGroup():
            return checks.check_group(services, job)
        case jobs.NoteWorkflow():
            return checks.note_workflow(services, job)
        case jobs.RerunCommit():
            return checks.rerun_commit(services, job)
        case jobs.AnswerComment():
            return commands.answer_comment(services, job)
        case jobs.ReviewDeploy():
            return deploys.review_deploy(services, job)
        case jobs.SweepRepository():
            return sweeps.sweep_repository(services, job)
        case jobs.SweepInstallation():
            return sweeps.sweep_installation(services, job)
        case jobs.Tick():
            return sweeps.tick(services, job)
