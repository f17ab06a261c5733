"""Every known step between releases that harms stored threads. docs/upgrading.md shows this table.

Each has a scenario in tests/releases, which was run under the real releases.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from lgcompat_rules.model.finding import Effect
from lgcompat_rules.model.thread import Needs, SaverSchema
from lgcompat_rules.upgrades import evidence
from lgcompat_rules.upgrades.evidence import Shows
from lgcompat_rules.upgrades.holdings import EVERYTHING
from lgcompat_rules.upgrades.maybe import Maybe
from lgcompat_rules.upgrades.move import Upgrade

_IN_FLIGHT = Needs(encoding=True)
_ANY_AGE = Needs(finished=True, encoding=True)
_DRAIN = "Let these threads finish first."
_BY_ID = "Have every client answer by interrupt id, then accept this finding."
_BOTH = "Upgrade `langgraph` to 0.5 or later in the same pull request."
_METADATA = "Rewrite the `metadata` of each document in the new form as you deploy."
_POSTGRES, _SQLITE = "langgraph-checkpoint-postgres", "langgraph-checkpoint-sqlite"


@dataclass(frozen=True)
class Boundary:
    name: str  # the subject of its findings
    # Its direction: a change crosses it when head meets one of these, and base does not.
    entering: tuple[str, ...]
    effect: Effect
    happens: str
    evidence: str
    way_out: str
    # One of the two: a test of each thread, or of the database where every run would fail.
    in_thread: Shows | None = None
    in_database: Callable[[SaverSchema, Upgrade], Maybe] | None = None
    needs: Needs = _IN_FLIGHT
    saver: str = ""  # the package whose databases alone it concerns


BOUNDARIES = (
    Boundary(
        "task-ids",
        ("langgraph>=0.3.19", "langgraph<0.3.19", "langgraph>=0.3.20", "langgraph<0.3.20"),
        "repeated",
        "Tasks get new ids, so finished ones run again and earlier answers are dropped.",
        "A finished task, an answer, a `@task` result or a subgraph run in the open step",
        _DRAIN,
        evidence.begun_work,
    ),
    Boundary(
        "edge-task-ids",
        ("langgraph>=0.3.17", "langgraph<0.3.17", "langgraph>=0.3.22"),
        "repeated",
        "Nodes that follow a plain edge get new task ids, so they repeat work and drop answers.",
        "The same, in a node that a plain edge leads to",
        _DRAIN,
        evidence.begun_work_past_edge,
    ),
    Boundary(
        "old-triggers",
        ("langgraph>=0.3.22,<0.3.24",),
        "skipped",
        "A thread that an older release paused ends silently.",
        "Work that waits with no `branch:to:` trigger",
        "Use 0.3.24 or later.",
        evidence.old_triggers,
    ),
    Boundary(
        "new-triggers",
        ("langgraph<0.3.22",),
        "skipped",
        "A thread that a newer release paused ends silently.",
        "Open work, other than a `Send`",
        _DRAIN,
        evidence.triggered_work,
    ),
    Boundary(
        "sends-in-channel",
        ("langgraph<0.5",),
        "lost",
        "Pending `Send`s vanish.",
        "A `Send` in a checkpoint of format 4",
        _DRAIN,
        evidence.newest_sends,
    ),
    Boundary(
        "bare-resume",
        ("langgraph>=0.6.8",),
        "crash",
        "An answer that names no interrupt raises while several are open.",
        "Several open interrupts",
        _BY_ID,
        evidence.several_unanswered,
    ),
    Boundary(
        "resume-from-checkpoint",
        ("langgraph>=1.1.0,<1.1.9",),
        "repeated",
        "An answer that passes `checkpoint_id` starts a paused subgraph again.",
        "A paused subgraph. Whether your client passes the id is not stored",
        "Use 1.1.9 or later.",
        evidence.paused_subgraph,
    ),
    Boundary(
        "delta-channels",
        ("langgraph<1.2",),
        "lost",
        "What a `DeltaChannel` holds is lost.",
        "A value under such a key",
        "Stay on 1.2 or later.",
        evidence.delta_values,
        needs=EVERYTHING,
    ),
    Boundary(
        "own-thread-id",
        ("langgraph>=1.2.3,<1.2.6",),
        "lost",
        "A graph that a node calls with a `thread_id` of its own forgets its history.",
        "That call in the code, in a node that the thread has run",
        "Use 1.2.6 or later.",
        evidence.own_thread,
        needs=Needs(finished=True, past=True),
    ),
    Boundary(
        "typed-overwrite",
        ("langgraph<1.2.7",),
        "crash",
        "A pending `Overwrite` loads as a dict, and goes to the reducer.",
        "A finished task that wrote one, beside a task that waits",
        _DRAIN,
        evidence.pending_overwrite,
        needs=Needs(every_key=True),
    ),
    Boundary(
        "bare-resume-after-answer",
        ("langgraph>=1.2.13",),
        "crash",
        "An answer that names no interrupt now also raises if one of them is a node's second.",
        "Several open interrupts, one in a task that has had an answer",
        _BY_ID,
        evidence.several_with_answers,
    ),
    Boundary(
        "second-question-id",
        ("langgraph<1.2.20",),
        "misdelivered",
        "The id of a node's second question changes, so an answer by id does not reach it.",
        "A paused task that has had an answer",
        _DRAIN,
        evidence.second_question,
    ),
    Boundary(
        "json-objects",
        ("langgraph-checkpoint>=3", "langgraph-checkpoint>=3,<4.0.3"),
        "crash",
        "Your classes load as dicts from rows typed `json`; before 4.0.3, so do sets and dates.",
        "Such an object in a row from 1.0.9 or older",
        "List the classes in the serializer's `allowed_json_modules`.",
        evidence.json_objects,
        needs=EVERYTHING,
    ),
    Boundary(
        "json-times",
        ("langgraph-checkpoint>=4.1.1",),
        "lost",
        "A `datetime` loads as `None` from a row typed `json`, even when it is allowed.",
        "A `datetime` or bytes in such a row",
        "First rewrite those rows, by loading and saving them under the release that is live.",
        evidence.json_times,
        needs=EVERYTHING,
    ),
    Boundary(
        "json-langchain-objects",
        ("langgraph-checkpoint>=4.4.1",),
        "crash",
        "LangChain's objects load as dicts from rows typed `json`, except messages and documents.",
        "A prompt or a like object in such a row",
        "List the classes in the serializer's `allowed_json_modules`.",
        evidence.json_langchain_objects,
        needs=EVERYTHING,
    ),
    Boundary(
        "task-path",
        (f"{_POSTGRES}>=2.0.12",),
        "crash",
        "The saver writes to a column that the database lacks.",
        "No `checkpoint_writes.task_path`, and code that does not call `setup()`",
        "Run the new saver's `setup()` on the database before you deploy.",
        in_database=evidence.lacks_task_path,
        needs=_ANY_AGE,
        saver=_POSTGRES,
    ),
    Boundary(
        "repeated-migration",
        (f"{_POSTGRES}>=2.0.13,<3.0.1",),
        "crash",
        "`setup()` raises, because it adds a column that 2.0.12 has added.",
        "That column with the last migration at 8, and code that calls `setup()`",
        "Use 3.0.1 or later.",
        in_database=evidence.migration_repeats,
        needs=_ANY_AGE,
        saver=_POSTGRES,
    ),
    Boundary(
        "postgres-old-sends",
        (f"{_POSTGRES}>=2.0.22 and langgraph<0.5",),
        "lost",
        "Pending `Send`s vanish.",
        "A pending `Send`",
        _BOTH,
        evidence.pending_sends,
        saver=_POSTGRES,
    ),
    Boundary(
        "postgres-old-metadata",
        (f"{_POSTGRES}>=2.0.22,<2.0.25 and langgraph<0.5",),
        "crash",
        "Saving a message or another object crashes.",
        "A graph with messages, or a thread that holds an object",
        _BOTH,
        evidence.saves_objects,
        needs=EVERYTHING,
        saver=_POSTGRES,
    ),
    Boundary(
        "no-inline-values",
        (f"{_POSTGRES}==2.0.23",),
        "crash",
        "A thread that an older release wrote cannot be loaded.",
        "A checkpoint with no `channel_values`",
        "Use 2.0.24 or later.",
        evidence.no_inline_values,
        needs=_ANY_AGE,
        saver=_POSTGRES,
    ),
    Boundary(
        "inline-values",
        (f"{_POSTGRES}<2.0.23",),
        "lost",
        "Text, numbers and triggers vanish, so a paused thread ends silently.",
        "A value in the checkpoint's own `channel_values`",
        "Stay on 2.0.24 or later.",
        evidence.inline_values,
        needs=EVERYTHING,
        saver=_POSTGRES,
    ),
    Boundary(
        "postgres-delta-order",
        (f"{_POSTGRES}>=3.1.3", f"{_POSTGRES}<3.1.3"),
        "misdelivered",
        "What parallel tasks wrote to a `DeltaChannel` loads in another order.",
        "Such a key, written by nodes that can run side by side",
        "From 3.1.3 on the order is the one that the run saw: upgrade, and accept this finding.",
        evidence.parallel_deltas,
        needs=EVERYTHING,
        saver=_POSTGRES,
    ),
    Boundary(
        "sqlite-without-dumps",
        (f"{_SQLITE}<3 and langgraph-checkpoint>=3",),
        "crash",
        "These releases install together, but the saver calls a method that is gone.",
        "The pins",
        "Upgrade the saver to 3.0.0 or later in the same pull request.",
        in_database=evidence.any_database,
        needs=_ANY_AGE,
        saver=_SQLITE,
    ),
    Boundary(
        "sqlite-old-metadata",
        (f"{_SQLITE}>=3 and langgraph<0.5",),
        "crash",
        "Saving a message or another object crashes.",
        "A graph with messages, or a thread that holds an object",
        _BOTH,
        evidence.saves_objects,
        needs=EVERYTHING,
        saver=_SQLITE,
    ),
    Boundary(
        "sqlite-delta-order",
        (f"{_SQLITE}<3.1.2",),
        "misdelivered",
        "What parallel tasks wrote to a `DeltaChannel` loads in another order.",
        "Such a key, written by nodes that can run side by side",
        "Stay on 3.1.2 or later.",
        evidence.parallel_deltas,
        needs=EVERYTHING,
        saver=_SQLITE,
    ),
    Boundary(
        "mongodb-plain-metadata",
        ("langgraph-checkpoint-mongodb>=0.2.2",),
        "crash",
        "A thread that an older release wrote cannot be loaded.",
        "Metadata whose values are JSON bytes",
        _METADATA,
        evidence.plain_metadata,
        needs=_ANY_AGE,
        saver="langgraph-checkpoint-mongodb",
    ),
    Boundary(
        "mongodb-typed-metadata",
        ("langgraph-checkpoint-mongodb<0.2.2",),
        "crash",
        "A thread that a newer release wrote cannot be loaded.",
        "Metadata whose values are pairs of a type and bytes",
        "Stay on 0.2.2 or later.",
        evidence.typed_metadata,
        needs=_ANY_AGE,
        saver="langgraph-checkpoint-mongodb",
    ),
)
