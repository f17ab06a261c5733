"""The first step of a check: head against the target branch, and against each live revision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lgcompat.gate.offload import offload
from lgcompat.gate.options import Options
from lgcompat.gate.sides import Sides, live_revision, read_sides
from lgcompat.policy.model import Policy
from lgcompat.sources.revision import Comparison, Revision, changed_paths
from lgcompat_rules.obligations import Concern


@dataclass(frozen=True)
class Baseline:
    """One revision that is live, and what head changes in it."""

    revision: Revision
    sides: Sides
    concerns: Sequence[Concern]  # less those of the rules that the policy turns off

    @property
    def needs_threads(self) -> bool:
        return bool(self.sides.rehearsed) or any(not c.change.incidental for c in self.concerns)


@dataclass(frozen=True)
class Changes:
    tip: Sides  # against the target branch
    baselines: Mapping[str | None, Baseline]  # by the policy's `deployed`

    @property
    def sides(self) -> list[Sides]:
        return [baseline.sides for baseline in self.baselines.values()]

    @property
    def concerns(self) -> list[Concern]:
        return [concern for baseline in self.baselines.values() for concern in baseline.concerns]


async def read_changes(
    comparison: Comparison, refs: Sequence[str | None], policy: Policy, options: Options
) -> Changes:
    tip = await read_sides(comparison.base, comparison.head, policy, options)
    baselines = {}
    for ref in refs:
        revision, sides = comparison.base, tip
        if ref and not await offload(_leaves_graphs_alone, comparison, tip):
            revision = await live_revision(comparison, ref)
            sides = await read_sides(revision, comparison.head, policy, options)
        found = (concern for diff in sides.diffs for concern in diff.concerns)
        concerns = [concern for concern in found if policy.rules.get(concern.rule) != "off"]
        baselines[ref] = Baseline(revision, sides, concerns)
    return Changes(tip, baselines)


def _leaves_graphs_alone(comparison: Comparison, tip: Sides) -> bool:
    """Such a pull request does not answer for what others have merged since the last deploy."""
    proposed = comparison.merged and changed_paths(comparison.base, comparison.head)
    concerns = any(diff.concerns for diff in tip.diffs)
    return (
        bool(proposed) and tip.base.graphs == tip.head.graphs and not (concerns or tip.unanalysed)
    )
