"""A saved thread, as far as its store shows it. A fact is known or HIDDEN, never empty by default.

Fields that hold state values stay out of `repr`, so that no log or traceback can show one.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Final, Literal


class Hidden(Enum):
    """What the store does not show, cannot decode, or was not asked for."""

    HIDDEN = "hidden"

    def __bool__(self) -> bool:
        raise TypeError("a hidden fact is neither true nor false")


HIDDEN: Final = Hidden.HIDDEN

ThreadState = Literal["paused", "running", "failed", "finished"]


@dataclass(frozen=True, slots=True)
class Instance:
    """A stored object, decoded without importing its class.

    Other values are what LangGraph would load: builtins, with a list for each tuple, and the
    standard library's deques, dates, UUIDs and decimals. HIDDEN can stand at any depth.
    """

    ref: str  # "package.module:Name"
    data: object = field(repr=False)  # a dict of its fields, or an enum's value

    def __hash__(self) -> int:
        """By the parts that have a hash, so that it can be a member of a set."""
        parts = self.data.values() if isinstance(self.data, dict) else (self.data,)
        return hash((self.ref, frozenset(p for p in parts if isinstance(p, str | int | float))))


@dataclass(frozen=True, slots=True)
class SaverSchema:
    """The tables or collections of a live database."""

    kind: Literal["postgres", "shallow-postgres", "sqlite", "mongodb"]
    task_paths: bool = True  # its writes have the column `task_path`
    migration: int | None = None  # the last that `setup()` has recorded, if the role may see that


@dataclass(frozen=True, slots=True)
class Encoding:
    """How one checkpoint and its pending writes are stored, which shows what wrote them."""

    schema: SaverSchema
    format: int | None = None  # the checkpoint's `v`; None if it cannot be read
    types: frozenset[str] = frozenset()  # of its rows, such as "msgpack", "pickle", "msgpack+aes"
    # The classes named in rows typed "json", each with the number in its `lc` field.
    json_classes: frozenset[tuple[int, str]] = frozenset()
    # PostgreSQL: how many values the checkpoint holds itself. None if it has no `channel_values`.
    inline: int | None = 0
    typed_metadata: bool = True  # MongoDB: each value of its metadata is a type and bytes
    old_triggers: bool = False  # it calls for work by a channel that has since become `branch:to:`


# Nothing changes the next three. Frozen, they would take a tenth of a scan to make.
@dataclass(slots=True, unsafe_hash=True)
class Task:
    """Work in a frame's open superstep, or a `@task` call made by such work."""

    node: str  # as its trigger channel or its Send spells it; "" for a `@task`, which is unnamed
    # "due" has no writes: before a breakpoint, executing, or abandoned by a process that died.
    state: Literal["due", "paused", "failed", "finished"] = "due"
    sent: bool = False
    payload: object = field(default=HIDDEN, repr=False)  # of its Send
    question: object = field(default=HIDDEN, repr=False)  # when its own interrupt() paused it
    # Given so far, by position. Where only their number is known, that many HIDDEN.
    answers: tuple[object, ...] | Hidden = field(default=HIDDEN, repr=False)
    # A finished task's uncommitted output: every state key written, with the values asked for.
    writes: Mapping[str, object] | Hidden = field(default=HIDDEN, repr=False)
    # And its `branch:to:` and `join:` channels, with "send:<node>" for each Send.
    triggers: frozenset[str] | Hidden = HIDDEN
    result: object = field(default=HIDDEN, repr=False)  # what a finished `@task` returned
    calls: Mapping[int, Task] | Hidden = HIDDEN  # its `@task` calls that left a write, by position
    subgraphs: Mapping[int, Frame] | Hidden = HIDDEN  # its subgraph runs, by position from 0


@dataclass(slots=True, unsafe_hash=True)
class Frame:
    """The latest checkpoint of one graph or subgraph run, with its pending writes.

    An entrypoint's open run is one task, under the entrypoint's name or else "__start__". Its
    input is the value "__start__", and what it saved last is "__previous__".
    """

    tasks: tuple[Task, ...] | Hidden  # none when it has finished
    # The keys asked for that it holds, null ones too. A key that it lacks is absent; one that it
    # holds unreadably, as a DeltaChannel does between snapshots, is HIDDEN.
    values: Mapping[str, object] | Hidden = field(default=HIDDEN, repr=False)
    # Non-empty `join:` channels, with the sources that have arrived. A full one has made its
    # target a task, unless the target is deferred.
    barriers: Mapping[str, frozenset[str] | Hidden] | Hidden = HIDDEN
    deferred: frozenset[str] | Hidden = HIDDEN  # triggered, and waiting for the rest to finish
    channels: frozenset[str] | Hidden = HIDDEN  # every channel that has a version
    unseen: frozenset[str] | Hidden = HIDDEN  # those newer than `versions_seen["__interrupt__"]`
    ran: frozenset[str] | Hidden = HIDDEN  # nodes that have completed a step, in any turn
    # The nodes run by each committed superstep, oldest first. Each input is ("__start__",).
    history: tuple[tuple[str, ...], ...] | Hidden = HIDDEN
    # Formats 1 and 2 record a plain edge only by its source: these nodes' successors are due.
    after: frozenset[str] = frozenset()
    plain_json: bool = False  # the values have lost their classes, as over the server's API
    # An answer sent with no interrupt id stays until the root's superstep ends, used or not.
    bare_answer: bool | Hidden = HIDDEN
    encoding: Encoding | Hidden = HIDDEN


@dataclass(slots=True, unsafe_hash=True)
class Thread:
    id: str
    state: ThreadState  # by evidence; pending work with no interrupt and no error is "running"
    root: Frame
    graph: str | None = None  # the store's label, which may be wrong
    updated: datetime | None = None
    metadata: Mapping[str, object] = field(default_factory=dict, repr=False)  # the keys asked for
    several_turns: bool | Hidden = HIDDEN  # it has had more than one input
    breakpoints: frozenset[str] = frozenset()  # its latest run's own `interrupt_before`, if shown
    opaque: str = ""  # why part of it could not be decoded: "encrypted", "pickled", "corrupt", ...
    stranded: bool = False  # the code that is deployed already lacks its node or its graph


@dataclass(frozen=True, slots=True)
class Needs:
    """The evidence that some changes ask for. A store may always give more.

    Every thread in flight comes with its tasks at every depth, the number of their answers, the
    names that they wrote, `barriers`, `deferred` and `ran`, as far as the store shows them.
    """

    finished: bool = False  # finished threads too
    keys: frozenset[str] = frozenset()  # values of these keys, in every frame
    every_key: bool = False
    # Questions, answers, Send payloads and `@task` results.
    exchanges: bool = False
    # `channels` and `unseen`.
    versions: bool = False
    # What has run before. A store that hides `ran`, `barriers` or `versions` gives `history`.
    past: bool = False
    # Each frame's `encoding`, of the values asked for.
    encoding: bool = False

    def __or__(self, other: Needs) -> Needs:
        return Needs(
            self.finished or other.finished,
            self.keys | other.keys,
            self.every_key or other.every_key,
            self.exchanges or other.exchanges,
            self.versions or other.versions,
            self.past or other.past,
            self.encoding or other.encoding,
        )
