"""Carries out the commands of one comment, and answers it with a reaction and a reply."""

from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import Literal, NamedTuple

from lgcompat.app import judging
from lgcompat.app.comments import Command
from lgcompat.app.jobs import AnswerComment, CheckPull
from lgcompat.app.ledger import Slot
from lgcompat.app.logs import log
from lgcompat.app.repository import Pull, Repository, at_least
from lgcompat.app.services import Services
from lgcompat.gate.offload import offload
from lgcompat.policy.model import Policy
from lgcompat_rules.model.finding import Acceptance, quoted

# GitHub lets an installation post about 500 things an hour. Strangers must not use that up.
COURTESIES_AN_HOUR = 30
FINDINGS_LISTED = 20
HELP = """\
| Command | What it does |
|---|---|
| `/lgcompat recheck` | Runs the check now. On an outsider's fork, lets this commit query the \
deployments. |
| `/lgcompat accept FINDING REASON` | Lets this pull request merge in spite of one finding, until \
that expires or another thread is hit. |
| `/lgcompat revoke FINDING` | Withdraws an acceptance. |
| `/lgcompat help` | Shows this table. |

`FINDING` is an id from the check, such as `node-removed:refunds/review`. Put backticks around one \
that has spaces."""

Reaction = Literal["+1", "confused", "-1"]
GRAVITY: tuple[Reaction, ...] = ("+1", "confused", "-1")


class Answer(NamedTuple):
    reaction: Reaction
    text: str = ""
    recheck: bool = False


async def answer_comment(services: Services, job: AnswerComment) -> None:
    repository = services.repository(job)
    courtesies = services.installation(job).courtesies
    role = await repository.role(job.author)
    if not at_least(role, "write"):
        if len(courtesies) >= COURTESIES_AN_HOUR and job.comment not in courtesies:
            log.warning("left a comment unanswered: too many from people without write access")
            return
        courtesies[job.comment] = None

    request = CommandRequest(services, job, repository, await repository.pull(job.number), role)
    answers = [await request.carry_out(command) for command in job.commands]
    if any(answer.recheck for answer in answers):
        await services.queue.add(CheckPull(**job.origin, number=job.number, announce=True))

    mark = f"<!-- lgcompat: answers comment {job.comment} -->"
    texts = dict.fromkeys(answer.text for answer in answers if answer.text)
    replied = texts and job.repeated and await repository.has_replied(job.number, mark, job.written)
    if texts and not replied:
        await repository.reply(job.number, "\n\n".join([*texts, mark]))
    await repository.react(job.comment, max((each.reaction for each in answers), key=GRAVITY.index))


@dataclass(frozen=True)
class CommandRequest:
    services: Services
    job: AnswerComment
    repository: Repository
    pull: Pull
    role: str

    @property
    def slot(self) -> Slot:
        return Slot(self.repository.id, self.pull.sha, self.pull.target)

    async def carry_out(self, command: Command) -> Answer:
        if command.verb == "help":
            return Answer("+1", HELP)
        if command.verb == "mistyped":
            return Answer("confused", f"{command.problem}\n\n{HELP}")
        if not at_least(self.role, "write"):
            return self._refused(command, "write access to this repository")
        if command.verb == "revoke":
            return await self._revoke(command)
        if not self.pull.open:
            return Answer("confused", "This pull request is closed, so there is nothing to check.")
        if command.verb == "accept":
            return await self._accept(command)
        return await self._recheck(command)

    def _refused(self, command: Command, needed: str) -> Answer:
        author = quoted(self.job.author)
        return Answer("-1", f"`/lgcompat {command.verb}` needs {needed}, which {author} lacks.")

    def _came_later(self, moment: float) -> bool:
        """Than the comment, whose time GitHub gives in whole seconds."""
        return moment >= self.job.written.timestamp() + 1

    async def _recheck(self, command: Command) -> Answer:
        pull = self.pull
        record = await self.services.ledger.find(self.slot)
        if not record:
            tip = await self.repository.source.tip(pull.target)
            if not await judging.is_gated(self.repository, pull.repository, pull.target, tip):
                return Answer(
                    "confused",
                    f"lgcompat does not gate {quoted(pull.target)}. "
                    "List it under `branches` in `.github/lgcompat.yml`.",
                )
        if pull.from_fork:
            # The author could push between a maintainer's reading and our hearing of it.
            seen = record and not self._came_later(record.created)
            if not (pull.sha == command.commit or (seen and pull.sha.startswith(command.commit))):
                return Answer(
                    "confused",
                    "The head of this fork may not be the commit that you read. To let it query "
                    f"the deployments, comment `/lgcompat recheck {pull.sha}`.",
                    recheck=True,
                )
            await self.services.decisions.approve(self.repository.id, pull.sha)
        return Answer("+1", recheck=True)

    async def _accept(self, command: Command) -> Answer:
        policy = await judging.policy_on(self.repository, self.pull.target)
        if not isinstance(policy, Policy):
            # The defaults could let in someone whom the policy meant to keep out.
            return Answer("-1", "Nothing can be accepted until the target's policy is repaired.")
        if not at_least(self.role, policy.accept.by):
            return self._refused(command, f"the `{policy.accept.by}` role (`accept.by`)")

        last = await self.services.decisions.last_check(self.repository.id, self.pull.number)
        if last.sha != self.pull.sha:
            return Answer("confused", "Wait for the check of the latest commit, then ask again.")
        id = _named(command.finding, list(last.findings))
        if id is None:
            return await offload(_no_such, command, "finding to accept called", list(last.findings))
        shown = last.findings[id]
        if self._came_later(shown.grew):
            return Answer(
                "confused",
                f"{quoted(id)} has hit more threads since you wrote. Read the check and ask again.",
            )

        until = (self.job.written + policy.accept.expires_after).date()
        acceptance = Acceptance(id, command.reason, until, self.job.author, shown.threads)
        if not await self._decide(acceptance, revoked=False):
            return Answer("confused", f"A later comment has already settled {quoted(id)}.")
        count = len(shown.threads)
        scope = (
            f"It covers the {count:,} thread{'' if count == 1 else 's'} hit now, "
            "and lapses if another is hit."
            if count
            else "It lapses once a thread is shown to be hit, and holds while none can be checked."
        )
        accepted = f"{quoted(self.job.author)} accepted {quoted(id)} for this pull request"
        return Answer("+1", f"{accepted} until {until}. {scope}", recheck=True)

    async def _revoke(self, command: Command) -> Answer:
        decisions = self.services.decisions
        given = await decisions.acceptances(self.repository.id, self.pull.target)
        accepted = [acceptance.finding for acceptance in given.get(self.pull.number, ())]
        last = await decisions.last_check(self.repository.id, self.pull.number)
        # Also of a finding that is not accepted: the comment that accepts it may be on its way.
        id = _named(command.finding, [*accepted, *last.findings])
        if id is None:
            return await offload(_no_such, command, "acceptance of", accepted)
        revocation = Acceptance(id, "", datetime.now(UTC).date(), self.job.author)
        if not await self._decide(revocation, revoked=True):
            return Answer("confused", f"A later comment has already settled {quoted(id)}.")
        return Answer("+1", f"No comment accepts {quoted(id)} any longer.", recheck=True)

    async def _decide(self, acceptance: Acceptance, *, revoked: bool) -> bool:
        return await self.services.decisions.decide(
            self.slot, self.pull.number, self.job.comment, acceptance, revoked=revoked
        )


def _named(typed: str, ids: list[str]) -> str | None:
    """People copy an id as the check shows it, where a backtick has become a quote."""
    if typed in ids:
        return typed
    return next((id for id in ids if quoted(id) == quoted(typed)), None)


def _no_such(command: Command, what: str, ids: list[str]) -> Answer:
    text = f"This pull request has no {what} {quoted(command.finding)}."
    if ids:
        nearest = get_close_matches(command.finding, ids, n=FINDINGS_LISTED, cutoff=0)
        text += " It has:\n" + "".join(f"\n- {quoted(id[:200])}" for id in nearest)
    return Answer("confused", text)
