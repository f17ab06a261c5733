"""How far a member is on its way out, and what still keeps it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime

from lgcompat_rules.lifecycle.members import Member
from lgcompat_rules.lifecycle.uses import MemberUse


@dataclass(frozen=True)
class Age:
    """Whether a member has been deprecated on the target branch for long enough."""

    enough: bool
    due: date | None = None  # when it will have been, if that is known
    unknown: str = ""  # why it cannot be told, as a sentence


@dataclass(frozen=True)
class Visits:
    """What traces show of a node since a given time."""

    since: datetime
    count: int
    more: bool  # counting stopped at `count`
    last: datetime | None
    traced: bool  # every deployment has runs of some name, so silence means something

    def __add__(self, other: Visits) -> Visits:
        last = max(filter(None, (self.last, other.last)), default=None)
        more, traced = self.more or other.more, self.traced and other.traced
        return Visits(self.since, self.count + other.count, more, last, traced)

    def __str__(self) -> str:
        since = f"since {self.since:%Y-%m-%d}"
        if not self.last:
            scope = "" if self.traced else ", but some deployment has none for that time"
            return f"Traces show no entry {since}{scope}."
        last = f"{self.last:%Y-%m-%d %H:%M} UTC"
        if self.more:
            return f"Traces show over {self.count:,} entries {since}, some as late as {last}."
        entries = "1 entry" if self.count == 1 else f"{self.count:,} entries"
        return f"Traces show {entries} {since}, the last at {last}."


@dataclass(frozen=True)
class Standing:
    member: Member
    age: Age
    inflow: tuple[MemberUse, ...]  # the live uses
    dependents: int | None  # None when some deployment did not show all of its threads
    visits: Visits | None = None

    @property
    def reached_by(self) -> list[MemberUse]:
        """Traces can close a route that the source leaves open, and no other."""
        quiet = self.visits is not None and self.visits.traced and not self.visits.count
        return [use for use in self.inflow if not (quiet and use.verb == "may route to")]

    @property
    def can_go(self) -> bool:
        return self.member.tier == "deprecated" and not any(self.obstacles())

    def obstacles(self) -> Iterator[str]:
        if self.member.tier == "pending":
            yield "It is not deprecated yet."
        elif self.age.unknown:
            yield self.age.unknown
        elif self.age.due and not self.age.enough:
            yield f"It is old enough on {self.age.due}."
        elif not self.age.enough:
            yield "It is not old enough yet."
        if uses := self.reached_by:
            others = f" (and {len(uses) - 1:,} more)" if uses[1:] else ""
            yield f"It is still in use: {uses[0]} it{others}."
        if self.dependents is None:
            yield "Its threads were not checked."
        elif self.dependents:
            verb = "thread depends" if self.dependents == 1 else "threads depend"
            yield f"{self.dependents:,} {verb} on it."
