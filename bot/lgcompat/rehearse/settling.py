"""Which doubts a thread's rehearsal has removed. Running without an error removes none."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from lgcompat.gate.rehearsal import ChosenThread
from lgcompat.rehearse.trial import TrialResult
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
    "unresolved", "option-changed",
})
# fmt: on
# Of those, the rules about a call that a model has made, or an answer that a person gives.
ABOUT_SUPPLIED = frozenset({"tool-removed", "approval-changed", "answer-changed", "option-changed"})
# And all those about the work that is pending, which every run takes up.
ABOUT_PENDING = ABOUT_SUPPLIED | {"interrupt-moved", "call-moved", "entrypoint-renamed"}
# A new thread would be given the same value, so that the two agree proves nothing about it.
_SUPPLIED = "head treats what a person or a model gave it otherwise"


@dataclass(frozen=True)
class Circumstances:
    """What is known of the runs, beside their outcome."""

    libraries: tuple[Mapping[str, object], Mapping[str, object]]  # installed for base and for head
    unset: bool  # the project looked for a variable as it was imported, which may shape its graph
    breakpoints: bool  # the policy says that callers set some
    exact: bool  # the copy


def obstacle(
    concern: Concern, hit: Hit, candidate: ChosenThread, outcome: TrialResult, known: Circumstances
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
    if concern.rule == "option-changed" and concern.change.needs.finished:
        return "only a model that asks for what the thread has saved could show that it is found"
    name = re.split(r"[.\[]", concern.change.subject)[0]
    keys = {name, f"__{name}__"}
    reached = {line.place for line in outcome.lines if line.replaced.isdisjoint(keys)}
    if hit.lines:
        if missed := next((place for place in hit.lines if place not in reached), None):
            return outcome.reason or f"no run got to {quoted(missed)} with its value"
        used = (each for each in outcome.supplied if each.place in hit.lines)
        in_state = not outcome.channels.isdisjoint(keys)
        return _SUPPLIED if any(not in_state or each.holders & keys for each in used) else ""
    # Nothing says where the harm would be, so every way ahead must have been taken.
    if concern.rule in ABOUT_SUPPLIED and not outcome.as_base:
        return _SUPPLIED
    if not known.exact:
        return "the server's API hides what decides the harm"
    if not outcome.intact:
        return "it does not load with all that it holds"
    if concern.rule == "unresolved" and known.unset:
        return "the graph may depend on a variable that the rehearsal lacks"
    pending = concern.rule in ABOUT_PENDING and outcome.as_base and not outcome.finished
    if outcome.exhaustive or (outcome.complete and (pending or concern.change.place in reached)):
        return ""
    return _if_incomplete(outcome) or "a model, a next turn or the outside could lead it elsewhere"


def _for_release(concern: Concern, outcome: TrialResult, known: Circumstances) -> str:
    """A release harms a thread as it loads and resumes, whatever route it takes after that."""
    package = concern.change.subject
    if why := release_untested.unrehearsed(concern.transition, package, known.libraries):
        return why
    if not known.exact:
        return "the server's API hides the rows that the new release would read"
    return _if_incomplete(outcome) if outcome.intact else "it does not load with all that it holds"


def _if_incomplete(outcome: TrialResult) -> str:
    return "" if outcome.complete else outcome.reason or "not every run got to its end"
