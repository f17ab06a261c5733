"""What the queue holds. A job names its subject and reads the present state when it runs."""

import zlib
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from lgcompat.app.comments import Command

# An installation's jobs are spread over this many lanes, each of which runs one job at a time.
# Workers pick lanes at random, so a flood from one installation takes a bounded share of them.
LANES = 16
SWEEP_LANES = 2  # of their own, so that no slow check holds up a repair
HEAD_START_SECONDS = 300


class Base(BaseModel):
    """Stored as JSON, so a new field needs a default for the jobs that are already queued."""

    model_config = ConfigDict(frozen=True)

    kind: str
    installation: int = 0
    repository_id: int = 0
    repository: str = ""  # "owner/name"
    delivery: str = ""  # that led to it, for the logs
    timer: bool = False  # nobody is waiting for it
    urgent: bool = False  # it may have a stale pass to withdraw
    attempt: int = 0  # earlier tries that failed
    handed_on: bool = False  # a replica began it, and was told to stop
    deaths: int = Field(default=0, exclude=True)  # replicas that died while they held it

    @property
    def repeated(self) -> bool:
        """An earlier try may have written to GitHub."""
        return bool(self.attempt or self.deaths or self.handed_on)

    @property
    def subject(self) -> str:
        """Jobs with one subject in one repository never run at the same time."""
        return self.kind

    @property
    def variant(self) -> str:
        """Tells apart the jobs on one subject that cannot stand in for each other."""
        return ""

    @property
    def lane(self) -> str:
        spread = zlib.crc32(f"{self.repository_id}/{self.subject}".encode())
        if isinstance(self, SweepRepository | SweepInstallation):
            return f"{self.installation}/sweep{spread % SWEEP_LANES}"
        return f"{self.installation}/{spread % LANES}"

    @property
    def key(self) -> str:
        """Two waiting jobs with the same key would do the same work.

        A fresh job does not stand in for a retry, or the try that concludes might never come.
        """
        parts = self.kind, self.installation, self.repository_id, self.subject, self.variant
        return "/".join(map(str, (*parts, self.head_start, self.attempt, "")))

    @property
    def head_start(self) -> int:
        """A lane runs its oldest job, and counts this one as older by so many seconds.

        Strict priorities would let the timer's work keep a lane to itself for ever.
        """
        return HEAD_START_SECONDS * (self.urgent - self.timer)

    @property
    def origin(self) -> dict[str, Any]:
        """The fields that a job passes on to those that it starts."""
        own = {"kind", "attempt", "handed_on", "deaths"}
        return self.model_dump(include=set(Base.model_fields) - own)


class _Check(Base):
    announce: bool = False  # show a new run at once, even if its result will be the same

    @property
    def variant(self) -> str:
        return "announce" if self.announce else ""


class CheckPull(_Check):
    kind: Literal["pull"] = "pull"
    number: int
    expected: str = ""  # the head that its event named, which GitHub's API may not show yet

    @property
    def subject(self) -> str:
        return f"#{self.number}"


class CheckGroup(_Check):
    """An entry of the merge queue."""

    kind: Literal["group"] = "group"
    commit: str
    expected: bool = False  # an event named it, though GitHub's API may not show it yet

    @property
    def subject(self) -> str:
        return self.commit


class NoteWorkflow(Base):
    """A workflow has ended, which may be the one that rehearses."""

    kind: Literal["workflow"] = "workflow"
    commit: str
    workflow: str  # its path
    queued: bool = False  # it ran for the merge queue

    @property
    def subject(self) -> str:
        return f"{self.commit} {self.workflow}"


class RerunCommit(Base):
    """GitHub's Re-run button, which names no pull request for a fork."""

    kind: Literal["rerun"] = "rerun"
    commit: str

    @property
    def subject(self) -> str:
        return self.commit


class AnswerComment(Base):
    kind: Literal["comment"] = "comment"
    number: int
    comment: int
    author: str
    written: datetime
    commands: tuple[Command, ...]

    @property
    def subject(self) -> str:
        return f"#{self.number}"

    @property
    def variant(self) -> str:
        return str(self.comment)


class ReviewDeploy(Base):
    kind: Literal["deploy"] = "deploy"
    run: int
    environment: str
    commit: str
    from_fork: bool = False

    @property
    def subject(self) -> str:
        return f"{self.run}/{self.environment}"


class SweepRepository(Base):
    kind: Literal["repository"] = "repository"
    pushed: str = ""  # a branch: there is nothing to do unless some check compares with it
    default: bool = False  # or it is the default branch, whose policy can gate others

    @property
    def variant(self) -> str:
        return self.pushed


class SweepInstallation(Base):
    kind: Literal["installation"] = "installation"
    only: tuple[int, ...] = ()  # repositories, when not all of them

    @property
    def variant(self) -> str:
        return self.delivery if self.only else ""


class Tick(Base):
    kind: Literal["tick"] = "tick"
    number: int

    @property
    def variant(self) -> str:
        return str(self.number)

    @property
    def lane(self) -> str:
        """Even ticks ask GitHub, and can be slow."""
        return f"timer/{self.number % 2}"


Job = (
    CheckPull
    | CheckGroup
    | NoteWorkflow
    | RerunCommit
    | AnswerComment
    | ReviewDeploy
    | SweepRepository
    | SweepInstallation
    | Tick
)
JOB: TypeAdapter[Job] = TypeAdapter(Annotated[Job, Field(discriminator="kind")])
