"""The timer. It keeps verdicts fresh, and repairs what lost events and dead jobs left undone."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Any

from gidgethub import BadRequest

from lgcompat.app import judging, metrics, runs
from lgcompat.app.events import IRREPLACEABLE
from lgcompat.app.jobs import CheckGroup, CheckPull, SweepInstallation, SweepRepository, Tick
from lgcompat.app.ledger import Record, Slot
from lgcompat.app.logs import log
from lgcompat.app.repository import Repository
from lgcompat.app.services import Services

ROWS_KEPT = timedelta(days=30)
JOBS_KEPT = timedelta(days=1)
DELIVERIES_KEPT = timedelta(days=3)  # by GitHub
DELIVERIES_OVERLAP = timedelta(minutes=2)  # GitHub lists a delivery only once it has ended
MAX_DELIVERIES_READ = 5_000
FINAL_ANSWERS = (HTTPStatus.OK, HTTPStatus.ACCEPTED, HTTPStatus.BAD_REQUEST)


async def keep_time(services: Services) -> None:
    """Two ticks a period. Every replica offers each one, and the queue keeps the first."""
    half = services.settings.variables.recheck_seconds / 2
    number = 0  # at start, a sweep of this replica's own: events were lost while none was up
    while True:
        try:
            await services.queue.add(Tick(number=number or -2 * time.time_ns()))
        except Exception:
            log.exception("could not queue the timer's work")
        number = int(time.time() // half) + 1
        await asyncio.sleep(number * half - time.time())


async def tick(services: Services, job: Tick) -> None:
    # A stale pass is the one result that lets harm through. These go on every tick, ahead of the
    # rest, so that a period covers both the wait and the check.
    for record in await services.ledger.perishable_passes():
        origin = {
            "installation": record.installation,
            "repository_id": record.slot.repository_id,
            "repository": record.repository,
            "urgent": True,
        }
        # Each of them, because any but one may have been pushed to or closed since.
        for pulls in [[number] for number in record.pulls] or [[]]:
            await services.queue.add(_check(origin, record.slot, pulls))
    if job.number % 2:
        return

    known = await services.ledger.installations()
    async for installation in services.github.getiter("/app/installations?per_page=100"):
        if not installation["suspended_at"]:
            known.discard(installation["id"])
            await services.queue.add(SweepInstallation(installation=installation["id"], timer=True))
    for gone in known:
        await services.ledger.retire_others(gone, ())
    await _redeliver(services)

    now = datetime.now(UTC)
    await services.queue.purge(now - JOBS_KEPT)
    await services.ledger.purge((now - ROWS_KEPT).timestamp())
    await services.decisions.purge((now - ROWS_KEPT).timestamp())
    metrics.SWEPT.set_to_current_time()


async def sweep_installation(services: Services, job: SweepInstallation) -> None:
    listing = services.installation(job).client.getiter(
        "/installation/repositories?per_page=100", iterable_key="repositories"
    )
    names = {each["id"]: each["full_name"] async for each in listing if not each["archived"]}
    for id in names.keys() & (job.only or names):
        origin = job.origin | {"repository_id": id, "repository": names[id]}
        await services.queue.add(SweepRepository(**origin))
    await services.ledger.retire_others(job.installation, names)


async def sweep_repository(services: Services, job: SweepRepository) -> None:
    # Before GitHub is asked, so that a check which starts meanwhile is not taken for abandoned.
    records = {record.slot: record for record in await services.ledger.live(job.repository_id)}
    if job.pushed and not job.default and all(slot.target != job.pushed for slot in records):
        return
    repository = services.repository(job)
    heads, tips = await _gated_heads(repository)

    for slot, pulls in heads.items():
        record = records.pop(slot, None)
        if record is None or not record.conclusion or record.pulls != tuple(pulls):
            await services.queue.add(_check(job.origin | {"timer": False}, slot, pulls))
        elif record.due is not None:
            # The tick itself has seen to the passes.
            if record.tip != tips[slot.target] or (job.timer and not record.is_perishable_pass):
                await services.queue.add(_check(job.origin, slot, pulls))
        elif record.tip != tips[slot.target] and services.installation(job).client.can_spare:
            # A change that was harmless can turn harmful beside the new tip. That is rare, and
            # must not use up the requests that withdraw a stale pass.
            await services.queue.add(_check(job.origin | {"timer": True}, slot, pulls))
    for record in records.values():
        await _retire(services, repository, record, gated=record.slot.target in tips)


async def _retire(services: Services, repository: Repository, record: Record, gated: bool) -> None:
    """Nothing will keep its pass fresh, and reopening or a push could put it to use again."""
    slot = record.slot
    if record.is_perishable_pass or not record.conclusion:
        pulls = [await repository.pull(number) for number in record.pulls]
        still = [pull for pull in pulls if (pull.sha, pull.target) == (slot.sha, slot.target)]
        if gated and any(pull.open for pull in still):
            return  # a listing skips one when another closes between its pages
        left = bool(pulls) and not any(pull.open or pull.merged for pull in still)
        await runs.abandon(repository, slot, withdraw=left)
    await services.ledger.retire(slot)


async def _gated_heads(repository: Repository) -> tuple[dict[Slot, list[int]], dict[str, str]]:
    """Each commit that needs a check, with its pull requests; and the tip of each target."""
    pulls = await repository.open_pulls()
    if not pulls:
        return {}, {}  # and then the merge queue is empty too
    heads: dict[Slot, list[int]] = defaultdict(list)
    for entry in await repository.queue_entries():
        heads[Slot(repository.id, entry.sha, entry.target)] = []
    for pull in sorted(pulls, key=lambda pull: pull.number):
        heads[Slot(repository.id, pull.sha, pull.target)].append(pull.number)

    tips = {}
    for target in {slot.target for slot in heads}:
        try:
            tip = await repository.source.tip(target)
        except BadRequest:
            log.warning("skipped a target branch that GitHub does not show")
            continue
        if await judging.is_gated(repository, pulls[0].repository, target, tip):
            tips[target] = tip
    return {slot: numbers for slot, numbers in heads.items() if slot.target in tips}, tips


def _check(origin: Mapping[str, Any], slot: Slot, pulls: Sequence[int]) -> CheckPull | CheckGroup:
    return CheckPull(**origin, number=pulls[0]) if pulls else CheckGroup(**origin, commit=slot.sha)


async def _redeliver(services: Services) -> None:
    """GitHub never retries a delivery by itself."""
    now = time.time()
    since = await services.ledger.mark("deliveries") or now - DELIVERIES_KEPT.total_seconds()
    attempts: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    read = 0
    async for delivery in services.github.getiter("/app/hook/deliveries?per_page=100"):
        read += 1
        at = datetime.fromisoformat(delivery["delivered_at"]) + DELIVERIES_OVERLAP
        if at.timestamp() < since or read > MAX_DELIVERIES_READ:
            break
        if (delivery["event"], delivery["action"]) in IRREPLACEABLE:
            attempts[delivery["guid"]].append(delivery)

    for tries in reversed(attempts.values()):  # oldest first
        if not any(each["status_code"] in FINAL_ANSWERS for each in tries):
            await _ask_again(services, tries[0])
    await services.ledger.set_mark("deliveries", now)


async def _ask_again(services: Services, delivery: Mapping[str, Any]) -> None:
    try:
        await services.github.post(f"/app/hook/deliveries/{delivery['id']}/attempts", data=b"")
    except BadRequest:
        log.warning("GitHub will not repeat delivery %s", delivery["guid"])
    else:
        log.info("asked again for delivery %s", delivery["guid"])
