"""Words for the threads of one finding. Where some of them block, these are about those."""

import heapq
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from lgcompat.report.model import Report
from lgcompat.report.wording import span
from lgcompat_rules.model.finding import EFFECTS, Effect, Finding, Hit, quoted

MAX_LINES = 4
OUTCOMES: Mapping[Effect, str] = {
    "crash": "crash",
    "stuck": "be stuck",
    "misdelivered": "mix up answers or results",
    "lost": "lose data",
    "repeated": "repeat work",
    "skipped": "skip work",
    "misread": "go on with a wrong value",
    "rerouted": "take another route",
}


def foremost(finding: Finding) -> Sequence[Hit]:
    return [hit for hit in finding.threads if hit.blocks] or finding.threads


def tally(hits: Sequence[Hit]) -> str:
    """Such as "10 paused, 2 failed"."""
    states = Counter(hit.state for hit in hits)
    return ", ".join(f"{number:,} {state}" for state, number in states.most_common())


def age(hits: Sequence[Hit], now: datetime) -> str:
    """Such as "idle up to 9 days"."""
    oldest = min((hit.updated for hit in hits if hit.updated), default=None)
    if oldest is None:
        return ""
    idle = span(now - oldest)
    return f"idle up to {idle}" if len(hits) > 1 and idle[0].isdigit() else f"idle {idle}"


def outcome(hits: Sequence[Hit]) -> str:
    """Such as "would crash", or "2 would crash, 1 may skip work"."""
    fates = Counter((hit.effect, hit.certain) for hit in hits)
    parts = []
    for kind, certain in sorted(fates, key=lambda fate: (EFFECTS.index(fate[0]), not fate[1])):
        words = f"{'would' if certain else 'may'} {OUTCOMES[kind]}"
        parts.append(words if len(fates) == 1 else f"{fates[kind, certain]:,} {words}")
    return ", ".join(parts)


def effect(finding: Finding) -> str:
    """What would happen to them, and whether waiting helps."""
    consequence = finding.consequence
    if finding.threads and not consequence:
        consequence = f"{outcome(foremost(finding)).capitalize()}."
    return " ".join(filter(None, (consequence, _unproven_lines(finding), finding.waiting)))


def _unproven_lines(finding: Finding) -> str:
    places = {place for hit in foremost(finding) if not hit.certain for place in hit.lines}
    lines = sorted((place.path, place.line) for place in places)
    named = ", ".join(quoted(f"{path}:{line}") for path, line in lines[:MAX_LINES])
    more = f" and {len(lines) - MAX_LINES:,} more" if lines[MAX_LINES:] else ""
    return f"The proof is missing at {named}{more}." if lines else ""


def who(report: Report, finding: Finding, limit: int = 0, name: Callable[[Hit], str] = str) -> str:
    """How many and how old. If ids may be shown, the oldest `limit` follow by `name`."""
    if not (hits := foremost(finding)):
        return ""
    words = ", ".join(filter(None, (tally(hits), age(hits, report.at))))
    if report.show_ids and limit:
        named = heapq.nsmallest(limit, hits, key=lambda hit: (hit.updated or report.at, hit.id))
        words += f": {', '.join(map(name, named))}"
        if left := len(hits) - len(named):
            words += f" and {left:,} more (`lgcompat check --format json` lists all)"
    if len(hits) < len(finding.threads):
        words += f". Also {tally([hit for hit in finding.threads if not hit.blocks])}, not blocking"
    return f"{words}."
