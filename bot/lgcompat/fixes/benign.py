"""Changes that the rules ask a deployment about, though no edit is called for."""

from lgcompat_rules.survey import Concern
from lgcompat_rules.transition import Transition


def is_benign(concern: Concern) -> bool:
    transition, change = concern.transition, concern.change
    if concern.rule == "route-changed":
        # A router that chooses otherwise is what its author wants, for older threads too.
        return change.speculative or _only_bypasses(transition)
    return False


def _only_bypasses(transition: Transition) -> bool:
    """The steps keep their order, but for those that are retired."""
    base, head, origins = transition.base, transition.head, transition.origins
    live = {origins[node] for node in head.reachable if node in origins}
    return not transition.moved_deeds and all(
        {origins.get(node) for node in head.ahead([new])} & live == base.ahead([old]) & live
        and bool(base.joins_from.get(old)) == bool(head.joins_from.get(new))
        for new, old in origins.items()
    )
