"""Which threads to rehearse, and what the fate of their copies means for the findings.

The gate runs no code. The command line hands it a step that does, and the App one that reads the
record which a workflow has left. Either way, the result is weighed here.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from lgcompat.policy.model import Policy
from lgcompat.report.model import Rehearsal, Rehearsed
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import Finding, Hit, Level, quoted
from lgcompat_rules.model.thread import HIDDEN, Frame, Task, Thread
from lgcompat_rules.obligations import Concern
from lgcompat_rules.rules import rehearsal_differs, rehearsal_failed

if TYPE_CHECKING:
    from lgcompat.gate.scan import ThreadScan

RULE = rehearsal_failed.RULE.name
MAX_CANDIDATES = 20_000  # beside those that are unproven
MAX_EXAMPLES = 50
_ADVICE = re.compile(r"\bOr [^.]* `lgcompat check --rehearse`\.")
_DIFFERENCES = {
    "as-new": "A new thread does the same.",
    "unexplained": "A new thread could not be shown to do the same.",
}


@dataclass(frozen=True, slots=True)
class ChosenThread:
    """A thread that is worth rehearsing under one graph."""

    graph: str
    stamp: str
    hit: Hit  # as it would be listed if it were harmed
    own_breakpoints: bool  # its runs bring them along, which a rehearsal's do not
    doubts: tuple[tuple[Concern, Hit], ...]  # all that is unproven about it
    listed: bool  # some finding from the source names it


@dataclass
class Shortlist:
    """Collected during a scan."""

    candidates: list[ChosenThread] = field(default_factory=list)
    # By graph, threads of any kind, for the answers that people gave them.
    examples: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    passed_over: int = 0

    def note(
        self, graph: str, thread: Thread, hit: Hit, hits: Sequence[tuple[Concern, Hit]]
    ) -> None:
        if len(self.examples[graph]) < MAX_EXAMPLES:
            self.examples[graph].append(thread.id)
        doubts = tuple((c, each) for c, each in hits if each.blocks and not each.certain)
        # Harm that is shown already would only be found again, even if it is accepted.
        shown = any(each.certain and each.effect != "rerouted" for _, each in hits)
        if thread.stranded or not (doubts or (hit.blocks and not shown)):
            return
        room = MAX_CANDIDATES // (2 if thread.state == "finished" else 1)
        if doubts or len(self.candidates) < room:
            stops = bool(thread.breakpoints)
            stamp = stamp_of(thread)
            self.candidates.append(ChosenThread(graph, stamp, hit, stops, doubts, bool(hits)))
        else:
            self.passed_over += 1


# From head, the scans, and the policy.
Rehearse = Callable[[Revision, Sequence["ThreadScan"], Policy], Awaitable[Rehearsal]]


def stamp_of(thread: Thread) -> str:
    """Changes whenever the thread moves, within one checkpoint too. It reveals no id or value."""
    where = (
        thread.id,
        thread.state,
        thread.updated and thread.updated.timestamp(),
        _work(thread.root),
    )
    return hashlib.sha256(repr(where).encode()).hexdigest()[:32]


def _work(frame: Frame) -> object:
    return None if frame.tasks is HIDDEN else sorted(repr(_progress(t)) for t in frame.tasks)


def _progress(task: Task) -> object:
    answers = None if task.answers is HIDDEN else len(task.answers)
    calls = () if task.calls is HIDDEN else sorted(task.calls.items())
    subgraphs = () if task.subgraphs is HIDDEN else sorted(task.subgraphs.items())
    inner = [(at, _progress(call)) for at, call in calls] + [(at, _work(f)) for at, f in subgraphs]
    return task.node, task.state, answers, inner


def settle(hits: Mapping[str, Sequence[Hit]], rehearsal: Rehearsal) -> dict[str, list[Hit]]:
    """By finding id, the hits that are left. Harm that was shown is never lifted."""
    settled = {
        (finding, thread.hit.deployment, thread.hit.id): thread
        for thread in rehearsal.threads
        for finding in thread.settled
    }

    def left(finding: str, own: Iterable[Hit]) -> Iterator[Hit]:
        for hit in own:
            thread = settled.get((finding, hit.deployment, hit.id))
            if hit.certain or not thread:
                yield hit
            elif thread.hit.effect == "rerouted":
                yield replace(hit, effect="rerouted", certain=True, blocks=False, lines=())

    return {finding: list(left(finding, own)) for finding, own in hits.items()}


def unsettled(finding: Finding) -> Finding:
    """For a finding that outlasts a rehearsal, where advising one would lead in a circle."""
    return replace(finding, fix=_ADVICE.sub("The rehearsal did not settle it.", finding.fix))


def findings(rehearsal: Rehearsal, policy: Policy) -> Iterator[Finding]:
    yield from _failures(rehearsal, policy)
    yield from _differences(rehearsal, policy)


def _differences(rehearsal: Rehearsal, policy: Policy) -> Iterator[Finding]:
    rule = rehearsal_differs.RULE
    level = policy.rules.get(rule.name, "warning")
    if level == "off":
        return
    groups: dict[tuple[str, str], list[Hit]] = defaultdict(list)
    for thread in rehearsal.threads:
        as_new = thread.outcome == "agrees" and thread.hit.effect == "rerouted"
        if (as_new or thread.outcome == "differs") and not thread.listed:
            blocks = thread.hit.blocks and level == "error"
            hit = replace(thread.hit, effect="rerouted", certain=True, blocks=blocks)
            groups[thread.graph, "as-new" if as_new else "unexplained"].append(hit)
    for (graph, subject), hits in groups.items():
        yield Finding(
            id=f"{rule.name}:{graph}/{subject}",
            rule=rule.name,
            level="error" if any(hit.blocks for hit in hits) else "warning",
            graph=graph,
            subject=subject,
            message=f"Resumed on the new code, a thread of {quoted(graph)} acts otherwise than "
            f"on the old. {_DIFFERENCES[subject]}",
            fix=rule.safe_way,
            threads=tuple(hits),
        )


def _failures(rehearsal: Rehearsal, policy: Policy) -> Iterator[Finding]:
    """One for each way in which copies went wrong."""
    wanted = policy.rules.get(RULE, "error")
    groups: dict[tuple[str, str], list[Rehearsed]] = defaultdict(list)
    for thread in rehearsal.threads:
        if thread.outcome == "harmed" and wanted != "off":
            # A line would change the id with each edit above it, and so end an acceptance.
            where = f"@{thread.place.path}" if thread.place else ""
            groups[thread.graph, f"{thread.error or thread.hit.effect}{where}"].append(thread)
    for (graph, subject), threads in groups.items():
        hits = tuple(replace(t.hit, blocks=t.hit.blocks and wanted == "error") for t in threads)
        level: Level = "error" if any(hit.blocks for hit in hits) else "warning"
        reasons = "; or ".join([*dict.fromkeys(thread.reason for thread in threads)][:3])
        yield Finding(
            id=f"{RULE}:{graph}/{subject}",
            rule=RULE,
            level=level,
            graph=graph,
            subject=subject,
            message=f"Resumed on the new code, a thread of {quoted(graph)} goes wrong: {reasons}.",
            fix="Make the new code take what these threads hold, or move them with "
            "`lgcompat migrate`.",
            consequence="This happened to a copy, and would happen to the thread itself.",
            place=threads[0].place,
            threads=hits,
        )
