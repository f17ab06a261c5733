"""Checks the head of a pull request or of a merge queue entry, and keeps its check run current."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

from lgcompat.app import judging, rehearsals, runs
from lgcompat.app.jobs import CheckGroup, CheckPull, NoteWorkflow, RerunCommit
from lgcompat.app.ledger import Record, Slot
from lgcompat.app.logs import log
from lgcompat.app.repository import Facts, Pull, QueueEntry, Repository, at_least
from lgcompat.app.services import Services
from lgcompat.gate.check import check
from lgcompat.gate.offload import offload
from lgcompat.policy.governing import governing
from lgcompat.policy.model import Policy
from lgcompat.report.annotations import on_author_lines
from lgcompat.report.model import Report
from lgcompat_rules.model.finding import Acceptance

CHASES = 2  # times that a pass is worked out again because the branch moved meanwhile
LAG_SECONDS = 3  # by which GitHub's API can trail its own event
REST_PERIODS = 12  # of the timer, which must not keep feeding the App a job that kills it


async def check_pull(services: Services, job: CheckPull) -> None:
    repository = services.repository(job)
    pull = await repository.pull(job.number)
    if job.expected not in ("", pull.sha):
        await services.queue.add(job.model_copy(update={"expected": ""}), delay=LAG_SECONDS)
    if pull.open:
        await Check(services, job, repository, pull.repository, pull).run()


async def check_group(services: Services, job: CheckGroup) -> None:
    repository = services.repository(job)
    entries = [entry for entry in await repository.queue_entries() if entry.sha == job.commit]
    if job.expected and not entries:
        await services.queue.add(job.model_copy(update={"expected": False}), delay=LAG_SECONDS)
    for entry in entries:
        await Check(services, job, repository, await repository.facts(), entry).run()


async def rerun_commit(services: Services, job: RerunCommit) -> None:
    pulls = await services.repository(job).open_pulls()
    by_target = {pull.target: pull for pull in pulls if pull.sha == job.commit}
    for pull in by_target.values():
        await services.queue.add(CheckPull(**job.origin, number=pull.number, announce=True))
    if not by_target:
        await services.queue.add(CheckGroup(**job.origin, commit=job.commit, announce=True))


async def note_workflow(services: Services, job: NoteWorkflow) -> None:
    repository = services.repository(job)
    heads: Sequence[Pull | QueueEntry]
    heads = await (repository.queue_entries() if job.queued else repository.open_pulls())
    for head in (head for head in heads if head.sha == job.commit):
        policy = await judging.policy_on(repository, head.target)
        if not isinstance(policy, Policy) or policy.rehearsal.workflow != job.workflow:
            continue
        if isinstance(head, Pull):
            await services.queue.add(CheckPull(**job.origin, number=head.number))
        else:
            await services.queue.add(CheckGroup(**job.origin, commit=job.commit))


@dataclass(frozen=True)
class Terms:
    """All that a verdict depends on, besides the commit and the threads."""

    tip: str
    pulls: tuple[Pull, ...] = ()  # that have this head and target, as far as it matters
    acceptances: tuple[Acceptance, ...] = ()
    note: str = ""


@dataclass
class Check:
    services: Services
    job: CheckPull | CheckGroup
    repository: Repository
    facts: Facts
    head: Pull | QueueEntry
    shared: bool = False  # another pull request has had this head
    terms: Terms | None = None

    @property
    def slot(self) -> Slot:
        return Slot(self.repository.id, self.head.sha, self.head.target)

    @property
    def label(self) -> str:
        if isinstance(self.head, Pull):
            return f"pull request {self.head.number}"
        return f"the merge queue entry of pull request {self.head.pull}"

    @property
    def numbers(self) -> list[int]:
        if self.terms:
            return [pull.number for pull in self.terms.pulls]
        return [self.head.number] if isinstance(self.head, Pull) else []

    async def run(self) -> None:
        ledger, job, slot = self.services.ledger, self.job, self.slot
        record = await ledger.find(slot)
        if record and record.resting and not job.announce:
            return
        tip = ""
        if job.attempt < judging.RETRIES_BEFORE_UNKNOWN and job.deaths < judging.MAX_DEATHS:
            tip = await self.repository.source.tip(slot.target)
            if not await judging.is_gated(self.repository, self.facts, slot.target, tip):
                return

        self.shared = bool(record and set(record.pulls) - set(self.numbers))
        turn = await ledger.begin(slot, job.installation, self.facts.name, self.numbers)
        if await self._needs_new_run(record):
            await runs.start(self.repository, slot)

        report = await judging.verdict_or_unknown(
            self.services,
            job,
            self.repository,
            slot.target,
            (slot.target, self.label),
            lambda: self._judge(tip),
        )
        if not (await ledger.claim(slot, turn) and await self._publish(report, turn)):
            log.info("a later job overtook this one")
            again = job.model_copy(update={"announce": False, "attempt": 0})
            await self.services.queue.add(again, delay=1)

    async def _needs_new_run(self, record: Record | None) -> bool:
        # A result that nothing has kept fresh, or that another earned, must not stand meanwhile.
        its_own = record and record.live and set(self.numbers) <= set(record.pulls)
        announce = self.job.announce or not its_own
        if record and record.conclusion:
            return announce
        latest = await self.repository.latest_run(self.slot.sha, self.slot.name)
        return latest is None or (announce and bool(latest.conclusion))

    async def _judge(self, tip: str) -> Report:
        source = self.repository.source
        self.terms = await self._terms(tip or await source.tip(self.slot.target))
        for _ in range(CHASES):
            report = await self._judge_on(self.terms)
            if report.verdict != "clear":
                return report
            judged, self.terms = self.terms, await self._terms(await source.tip(self.slot.target))
            if judged == self.terms:
                return report
        return await self._judge_on(self.terms)

    async def _judge_on(self, terms: Terms) -> Report:
        # For the merge queue too: its own base is the entry before, which may yet fail.
        comparison = await self.repository.source.merging(
            self.slot.sha, self.label, self.slot.target, terms.tip
        )
        rules = await governing(comparison)
        withheld = "" if await self._trusted(terms.pulls, rules.policy) else _untrusted(self.slot)
        evidence = rehearsals.WorkflowEvidence()
        if not any(pull.from_fork for pull in terms.pulls):
            evidence = await rehearsals.evidence(
                self.repository, self.slot.sha, self.slot.target, comparison, rules.policy
            )
        options = judging.options(self.services, self.job, self.facts, withheld, terms.acceptances)
        deployments = self.services.settings.granted(self.facts.name)
        report = await check(
            comparison, deployments, rules, replace(options, rehearse=evidence.rehearse)
        )
        report = await offload(on_author_lines, report, comparison.author_lines)
        notes = terms.note, evidence.note if report.verdict == "unknown" else ""
        return replace(report, notes=(*report.notes, *filter(None, notes)))

    async def _terms(self, tip: str) -> Terms:
        accepted = await self.services.decisions.acceptances(self.repository.id, self.slot.target)
        if isinstance(self.head, QueueEntry):
            entries = await self.repository.queue_entries() if accepted else []
            numbers = _contained(self.head, entries)
            return Terms(tip, (), tuple(each for n in numbers for each in accepted.get(n, ())))

        pulls = {self.head.number: self.head}
        if self.shared or self.head.number in accepted:
            for pull in await self.repository.open_pulls():
                if (pull.sha, pull.target) == (self.slot.sha, self.slot.target):
                    pulls.setdefault(pull.number, pull)
        numbers = sorted(pulls)
        given = [accepted.get(number, ()) for number in numbers]
        common = _common(given)
        note = ""
        if len(common) < max(map(len, given)):
            note = (
                f"Pull requests {' and '.join(map(str, numbers))} have the same commit, and GitHub "
                "keeps one result for a commit. An acceptance counts once it is given on each of "
                "them, or once the others are closed."
            )
        return Terms(tip, tuple(pulls[number] for number in numbers), common, note)

    async def _trusted(self, pulls: Sequence[Pull], policy: Policy) -> bool:
        """Whether this commit may query the deployments: even counts can reveal state values."""
        if not pulls:
            return True  # someone who may merge has queued it
        trusted = {author.lower() for author in policy.trusted_authors}
        if any(not pull.from_fork or pull.author.lower() in trusted for pull in pulls):
            return True
        if await self.services.decisions.is_approved(self.repository.id, self.slot.sha):
            return True
        for pull in pulls:
            if pull.author and at_least(await self.repository.role(pull.author), "write"):
                return True
        return False

    async def _publish(self, report: Report, turn: int) -> bool:
        trends: list[Sequence[tuple[datetime, int]]] = []
        for number in self.numbers:
            last = await self.services.decisions.remember(
                self.repository.id, number, self.slot.sha, report
            )
            trends.append(last.trend)
        footer = runs.footer(report, self.services.settings, commands=bool(trends))
        conclusion = await runs.conclude(
            self.repository,
            self.slot.sha,
            self.slot.name,
            report,
            trends[0] if trends else (),
            footer,
        )
        return await self.services.ledger.finish(
            self.slot,
            turn,
            conclusion=conclusion,
            tip=self.terms.tip if self.terms else "",
            pulls=self.numbers,
            due=self._due(report),
        )

    def _due(self, report: Report) -> float | None:
        """From when the timer is to look again, if at all."""
        if self.job.deaths >= judging.MAX_DEATHS:
            return time.time() + REST_PERIODS * self.services.settings.variables.recheck_seconds
        # A write of an earlier try that got no answer may land after this one.
        if self.job.repeated or runs.is_perishable(report) or self.repository.source.followed_ref:
            return 0
        return None


def _untrusted(slot: Slot) -> str:
    return (
        "This pull request comes from a fork and its author has no write access, so no deployment "
        "was asked. Once a maintainer has read it, they can comment "
        f"`/lgcompat recheck {slot.sha}`."
    )


def _contained(entry: QueueEntry, entries: Sequence[QueueEntry]) -> list[int]:
    """The pull requests whose changes this entry holds: its own, and those queued before it."""
    by_sha = {each.sha: each for each in entries}
    held = [entry]
    while earlier := by_sha.pop(held[-1].parent, None):
        held.append(earlier)
    return [each.pull for each in held]


def _common(given: Sequence[Sequence[Acceptance]]) -> tuple[Acceptance, ...]:
    """For each finding that all of these pull requests accept, terms that all have agreed to."""

    def covers(wide: Acceptance, narrow: Acceptance) -> bool:
        within = (narrow.threads or frozenset()) <= (wide.threads or frozenset())
        # With no threads it holds unchecked, which one that lists threads never does.
        return (
            wide.finding == narrow.finding and within and bool(wide.threads) == bool(narrow.threads)
        )

    common = []
    for narrow in chain(*given):
        agreed = [[wide.until for wide in others if covers(wide, narrow)] for others in given]
        if all(agreed):
            common.append(replace(narrow, until=min(chain(*agreed))))
    return tuple({acceptance.finding: acceptance for acceptance in common}.values())
