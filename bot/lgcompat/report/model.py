"""The result of a check. Sentences follow the convention of `lgcompat_rules.model.finding`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lgcompat_rules.model.finding import Finding, Hit
from lgcompat_rules.model.place import Place

Verdict = Literal["clear", "blocked", "unknown"]
EXIT_CODES: Mapping[Verdict, int] = {"clear": 0, "blocked": 1, "unknown": 3}
OTHERS = "*"  # every graph that a report does not name


@dataclass(frozen=True)
class Scan:
    """One look at one deployment."""

    deployment: str
    at: datetime
    kind: str = ""
    address: str = ""  # show only with `Report.show_ids`, like the links
    threads: int = 0  # that were judged
    too_old: int = 0  # left out by `threads.ignore_older_than`
    given_up: int = 0  # harmed, and spared from blocking by the policy's `give_up`
    failure: str = ""  # why it is not to be relied on; names no address
    studio_link: Callable[[str], str | None] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class LeftOut:
    """Graphs that a check says nothing about."""

    graph: str  # an id; a path, where the graphs in it were not read; or OTHERS
    reason: str  # a clause


@dataclass(frozen=True)
class Diagram:
    """The part of one graph around its findings, for a small diagram."""

    graph: str
    nodes: Mapping[str, Literal["kept", "added", "removed"]]
    edges: Mapping[tuple[str, str], Literal["kept", "added", "removed"]]
    waiting: Mapping[str, int]  # threads in flight, by node


@dataclass(frozen=True)
class Rehearsed:
    """What became of the copies of one thread."""

    graph: str
    stamp: str  # of the point at which the thread stood
    hit: Hit  # with the effect, if it was harmed or rerouted
    outcome: Literal["harmed", "differs", "agrees", "not rehearsed"]
    reason: str = ""  # a clause: what went wrong, or why a doubt remains
    settled: frozenset[str] = frozenset()  # ids of the findings that no longer doubt it
    error: str = ""  # the class of what head raised
    place: Place | None = None  # and where
    listed: bool = False  # a finding from the source names it too


@dataclass(frozen=True)
class Rehearsal:
    threads: tuple[Rehearsed, ...] = ()
    left: int = 0  # threads that the budget did not reach
    failures: tuple[str, ...] = ()  # why it could not be run, with the way out
    origin: str = ""  # " in ...", if it was run elsewhere


@dataclass(frozen=True)
class Report:
    # In `mode: warn` it is always "clear", and `would_be` holds what was found.
    verdict: Verdict
    base: str
    head: str
    at: datetime
    findings: tuple[Finding, ...] = ()  # gravest first
    # Why the verdict is, or but for a block would be, unknown. Each gives the next step.
    unknowns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    graphs: tuple[str, ...] = ()  # ids of those that were compared
    left_out: tuple[LeftOut, ...] = ()
    scans: tuple[Scan, ...] = ()  # none when no deployment was asked
    unasked: tuple[str, ...] = ()  # deployments that were passed over, where others were asked
    diagrams: tuple[Diagram, ...] = ()
    rehearsal: Rehearsal | None = None
    would_be: Verdict | None = None
    # Renderers must show no thread id, address or link unless this is true.
    show_ids: bool = False
    # The change can harm threads, so the verdict goes stale as they move.
    breaking: bool = False
