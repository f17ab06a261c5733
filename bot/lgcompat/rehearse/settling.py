"""Which doubts a thread's rehearsal has removed. Running without an error removes none."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from lgcompat.gate.rehearsal import Candidate
from lgcompat.rehearse.trial import Outcome
from lgcompat_rules.model.finding import Hit, quoted
from lgcompat_rules.obligations import Concern
from lgcompat_rules.upgrades import release_untested

# Rules whose harm shows in any run that takes the route to it. A rule that is not named here, such
# as one about the database or a model's provider, concerns something that a rehearsal replaces.
# fmt: off
SHOWN_BY_A_RUN = frozenset({
    "value-unproven", "key-missing", "key-removed", "schema-tightened", "default-changed",
    "channel-changed", "class-changed", "send-changed", "node-removed", "node-doubled",
    "defer-changed", "join-changed", "route-changed", "breakpoint-loop", "interrupt-moved",
    "call-moved", "entrypoint-renamed", "tool-removed", "approval-changed", "answer-changed",
    "unresolved",
})
# fmt: on


@dataclass(frozen=True)
class Circumstances:
    """What is known of the runs, beside their outcome."""

    libraries: tuple[Mapping[str, object], Mapping[str, object]]  # installed for base and for head
    unset: bool  # the project looked for a variable as it was imported, which may shape its graph
    breakpoints: bool  # the policy says that callers set some
    exact: bool  # the copy


def obstacle(
    concern: Concern, hit: Hit, candidate: Candidate, outcome: Outcome, known: Circumstances
) -> str:
    """Why the doubt remains after runs that agreed, or "" if it does not."""
    if concern.rule == release_untested.RULE.name:
        return _for_release(concern, outcome, known)
    if concern.rule not in SHOWN_BY_A_RUN:
        return f"a rehearsal cannot show what {quoted(concern.rule)} is about"
    if concern.rule == "breakpoint-loop" and (candidate.own_breakpoints or known.breakpoints):
        return "its breakpoints are set by the caller"
    if concern.rule == "answer-changed" and not outcome.vouched:
        return "nobody has answered that question yet, so give `rehearsal.answers` in the policy"
    key = re.split(r"[.\[]", concern.change.subject)[0]
    reached = {
        line.place for line in outcome.lines if line.replaced.isdisjoint({key, f"__{key}__"})
    }
    if hit.lines:
        missed = next((place for place in hit.lines if place not in reached), None)
        return (
            (outcome.reason or f"no run got to {quoted(missed)} with its value") if missed else ""
        )
    # Nothing says where the harm would be, so every way ahead must have been taken.
    if not known.exact:
        return "the server's API hides what decides the harm"
    if not outcome.intact:
        return "it does not load with all that it holds"
    if concern.rule == "unresolved" and known.unset:
        return "the graph may depend on a variable that the rehearsal lacks"
    if outcome.exhaustive or (outcome.complete and concern.change.place in reached):
        return ""
    return _if_incomplete(outcome) or "a model, a next turn or the outside could lead it elsewhere"


def _for_release(concern: Concern, outcome: Outcome, known: Circumstances) -> str:
    """A release harms a thread as it loads and resumes, whatever route it takes after that."""
    package = concern.change.subject
    if why := release_untested.unrehearsed(concern.transition, package, known.libraries):
        return why
    if not known.exact:
        return "the server's API hides the rows that the new release would read"
    return _if_incomplete(outcome) if outcome.intact else "it does not load with all that it holds"


def _if_incomplete(outcome: Outcome) -> str:
    return "" if outcome.complete else outcome.reason or "not every run got to its end"
