"""What a change does to threads. Nothing here ever holds a state value.

In every sentence, a name from the code or from a thread stands in backticks, put there by
`quoted`. Renderers rely on that to keep such names text.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, get_args

from lgcompat_rules.model.place import Place
from lgcompat_rules.model.thread import ThreadState

Effect = Literal[
    "crash", "stuck", "misdelivered", "lost", "repeated", "skipped", "misread", "rerouted"
]
EFFECTS: tuple[Effect, ...] = get_args(Effect)  # gravest first
Level = Literal["error", "warning", "notice"]


def quoted(name: object) -> str:
    """A name for use in a sentence: on one line, and unable to end its own backticks."""
    text = "".join(c if c.isprintable() else " " for c in str(name)).replace("`", "'")
    return f"`{text}`"


@dataclass(slots=True, unsafe_hash=True)  # never changed, but a frozen one is slow to make
class Hit:
    """One thread that a finding affects."""

    id: str
    state: ThreadState
    effect: Effect
    certain: bool
    blocks: bool
    deployment: str
    updated: datetime | None = None
    lines: tuple[Place, ...] = ()  # where head uses its value without proof


@dataclass(frozen=True, slots=True)
class Acceptance:
    """Someone's decision to merge in spite of one finding."""

    finding: str  # its id
    reason: str
    until: date
    by: str = ""  # a login; "" when it comes from the policy
    threads: frozenset[str] | None = None  # it lapses if another is hit; None covers any


@dataclass(frozen=True, slots=True)
class Finding:
    id: str  # "rule:graph/subject", with any subgraph nodes between the last two
    rule: str
    level: Level  # "error" exactly when it keeps the verdict from being clear
    graph: str
    subject: str
    message: str  # what changed
    fix: str  # the edit that makes it safe
    consequence: str = ""  # what would happen to its threads
    waiting: str = ""  # whether waiting will clear it
    place: Place | None = None  # in head
    threads: tuple[Hit, ...] = ()
    # The order of pull requests that gets from here to the author's goal.
    steps: tuple[str, ...] = ()
    patch: str = ""  # `fix` as a unified diff against head, when lgcompat can make the edit
    accepted: Acceptance | None = None
