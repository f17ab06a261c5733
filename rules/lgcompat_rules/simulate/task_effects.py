"""From the events of one task's run to the side effects that a forecast counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from lgcompat_rules.simulate.events import RAISES
from lgcompat_rules.simulate.node_summary import NodeSummary
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.supersteps import Forecast, SideEffects
from lgcompat_rules.simulate.trace import Failure
from lgcompat_rules.simulate.values import origin, sources


def note_failures(run: Run, effects: SideEffects) -> None:
    """What a node's or a router's run fails on, and what it leaves undecided."""
    raises = any(event.kind == "raise" and not event.guards for event in run.events)
    for failure in [*run.failures, Failure((RAISES,))] if raises else run.failures:
        effects.fail((), failure)
    effects.open_tests.update(origin(test) for test in run.tests if sources(test))


def effects_of(summary: NodeSummary, run: Run, inner: Mapping[int, Forecast]) -> SideEffects:
    """One task's own, with an empty path for the task's node."""
    labels = ["", *(summary.side_effects if summary.node.body is None else ())]
    own = [((), label) for label in labels]
    sure = own[:1] if summary.node.approvals else own  # only some calls are held for approval
    effects = SideEffects(set(own), Counter(sure), dict.fromkeys(own[1:], (0,)), whole=run.whole)
    pauses = 0
    for event in run.events:
        # Only the order between a question and what surrounds it is part of the flow.
        asks = event.kind in ("ask", "graph")
        rank = (2 * pauses + asks,)
        pauses += asks
        if id(event) in inner:
            effects.add(inner[id(event)], not event.guards, rank=rank)
        elif label := summary.label_of(event):
            effects.may.add(((), label))
            effects.rank.setdefault(((), label), rank)
            if not event.guards:
                effects.must[(), label] = 1
    note_failures(run, effects)
    return effects
