"""A rule finds changes in a transition. A change names its evidence and judges a thread."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from lgcompat_rules.model.finding import Effect
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.thread import Needs, SaverSchema

if TYPE_CHECKING:
    from lgcompat_rules.context import ThreadContext
    from lgcompat_rules.diff.transition import Transition


@dataclass(frozen=True, slots=True)
class Harm:
    effect: Effect
    certain: bool = True
    # "review": only a person can tell whether it matters, so it never blocks.
    # "minor": it does not block for a thread that has finished.
    weight: Literal["full", "minor", "review"] = "full"
    lines: tuple[Place, ...] = ()  # where head uses the thread's value without proof

    @property
    def blocks(self) -> bool:
        return self.effect != "rerouted" and self.weight != "review"


@dataclass(frozen=True, eq=False)
class Change:
    subject: str
    message: str
    consequence: str  # for its threads
    fix: str
    judge: Callable[[ThreadContext], Iterable[Harm]]
    place: Place | None = None
    needs: Needs = field(default_factory=Needs)
    replacement: str = ""  # the name that the subject has in head, if it has one
    steps: tuple[str, ...] = ()
    may_block: bool = True  # false when it can only warn, so that an outage need not block it
    # Base can still put threads where they would be harmed, so waiting does not clear it.
    inflow: bool = False
    # Whether it harms anyone rests on their values, so it is reported only with a thread.
    speculative: bool = False
    # It names no cause of its own, so it leaves out the threads that another change explains.
    fallback: bool = False
    # A finished thread's next turn takes a new route: worth listing, but not worth a large scan.
    reroutes_finished: bool = False
    doubt: bool = False  # it rests on a part that the reader could not resolve
    incidental: bool = False  # no reason to ask a deployment, but judged when one is asked
    # Whether it breaks every run on a deployment, with or without threads. None: nothing can tell.
    # An Agent Server shows no schema.
    outage: Callable[[SaverSchema | None], bool | None] | None = None
    on_load: bool = False  # merely loading a thread meets it, so a finished one needs no next turn
    warns_alone: bool = False  # it is reported even with no thread
    cause: str = ""  # the changes of one graph that share it are reported as one


@dataclass(frozen=True)
class Rule:
    name: str
    summary: str
    breaks: str
    example: str  # a diff
    safe_way: str
    # None for a rule that does not compare two shapes.
    changes: Callable[[Transition], Iterable[Change]] | None = None
    # What is at stake for a thread whose tasks the store does not show. The engine makes such a
    # thread unproven. None if the rule needs no tasks to judge by.
    effect: Effect | None = "crash"
