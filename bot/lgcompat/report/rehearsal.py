"""What a report says of a rehearsal."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from lgcompat.report.model import Rehearsal, Rehearsed
from lgcompat_rules.model.finding import quoted

MAX_IDS = 5
MAX_REASONS = 5
_GRAVEST = ("harmed", "differs", "agrees", "not rehearsed")


def sentences(rehearsal: Rehearsal, show_ids: bool) -> Iterator[str]:
    tried = _by_thread(rehearsal)
    worst = (min(own, key=lambda each: _GRAVEST.index(each.outcome)) for own in tried.values())
    ran = [thread for thread in worst if thread.outcome != "not rehearsed"]
    if ran:
        ids = [quoted(id) for id in dict.fromkeys(thread.hit.id for thread in ran)]
        named = ", ".join([*ids[:MAX_IDS], *["and more"] * (len(ids) > MAX_IDS)])
        counts = {
            "went wrong": sum(thread.outcome == "harmed" for thread in ran),
            "acted differently": sum(thread.outcome == "differs" for thread in ran),
            "went as expected": sum(thread.outcome == "agrees" for thread in ran),
        }
        results = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        settled = sum(any(each.settled for each in own) for own in tried.values())
        yield (
            f"Rehearsed {_threads(len(ran))}{f' ({named})' if show_ids else ''}{rehearsal.origin}: "
            f"{results}.{f' That settled doubts about {settled:,}.' if settled else ''}"
        )
    open_ones = (t for t in rehearsal.threads if t.reason and t.outcome != "harmed")
    shared = len(tried) < len(rehearsal.threads)
    reasons = Counter(
        (t.outcome == "not rehearsed", f" as {quoted(t.graph)}" * shared, t.reason)
        for t in open_ones
    )
    for (stopped, graph, reason), count in reasons.most_common(MAX_REASONS):
        yield f"Could not {'rehearse' if stopped else 'settle'} {_threads(count)}{graph}: {reason}."
    if rehearsal.left:
        yield (
            f"Did not get to {_threads(rehearsal.left)}, for which the source alone decides: "
            "raise `rehearsal.budget` in the policy."
        )


def _by_thread(rehearsal: Rehearsal) -> dict[tuple[str, str], list[Rehearsed]]:
    """A thread whose rows fit several graphs is rehearsed under each."""
    found = defaultdict(list)
    for thread in rehearsal.threads:
        found[thread.hit.deployment, thread.hit.id].append(thread)
    return found


def _threads(count: int) -> str:
    return f"{count:,} thread{'s' * (count != 1)}"


def fields(rehearsal: Rehearsal, show_ids: bool) -> dict[str, object]:
    return {
        "left": rehearsal.left,
        "threads": [
            {
                "id": thread.hit.id if show_ids else None,
                "deployment": thread.hit.deployment,
                "graph": thread.graph,
                "outcome": thread.outcome,
                "reason": thread.reason or None,
                "settled": sorted(thread.settled),
            }
            for thread in rehearsal.threads
        ],
    }
