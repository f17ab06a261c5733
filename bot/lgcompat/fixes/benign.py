"""Changes that the rules ask a deployment about, though no edit is called for."""

from lgcompat.fixes.remedies.keys import helper_name
from lgcompat_rules.body import Helper
from lgcompat_rules.foresight.script import Script, label, state_keys, steps
from lgcompat_rules.foresight.values import STATE
from lgcompat_rules.survey import Concern
from lgcompat_rules.transition import Transition


def is_benign(concern: Concern) -> bool:
    transition, change = concern.transition, concern.change
    if concern.rule == "route-changed":
        # A router that chooses otherwise is what its author wants, for older threads too.
        return change.speculative or _only_bypasses(transition)
    if concern.rule == "key-missing":
        return _is_carried(transition, change.subject)
    scripts = next((pair for pair in transition.kept if pair[0].node.name == change.subject), None)
    if concern.rule == "send-changed" and scripts:
        new = state_keys(frozenset(scripts[1].reads)) - state_keys(scripts[0].touched)
        return bool(new) and new <= _carried(scripts[1])
    if concern.rule in ("interrupt-moved", "call-moved") and scripts and change.speculative:
        # A condition on a renamed key looks like another condition.
        return bool(_carried(scripts[1])) and _outline(scripts[0]) == _outline(scripts[1])
    return False


def _is_carried(transition: Transition, key: str) -> bool:
    """Only the helper reads it outright, or else the code to which the helper hands it."""
    declared = transition.head.shape.keys.get(key)
    name = declared.mark.replacement if declared and declared.mark else key
    readers = [s for s in transition.head.scripts.values() if (STATE, key) in s.reads]
    return bool(readers) and all(name in _carried(script) for script in readers)


def _carried(script: Script) -> set[str]:
    """The keys that it reads through a helper that an earlier edit wrote."""
    bodies = (script.node.body, *(router.body for router in script.routers))
    helpers = {step.name for body in bodies for step in steps(body) if isinstance(step, Helper)}
    return {
        key
        for key in state_keys(script.touched)
        if helpers & {helper_name(key, "typeddict"), helper_name(key, "pydantic")}
    }


def _outline(script: Script) -> list[tuple[str, str]]:
    return [(event.kind, label(event)) for event in script.run.events if event.kind != "raise"]


def _only_bypasses(transition: Transition) -> bool:
    """The steps keep their order, but for those that are retired."""
    base, head, origins = transition.base, transition.head, transition.origins
    live = {origins[node] for node in head.reachable if node in origins}
    return not transition.moved_deeds and all(
        {origins.get(node) for node in head.ahead([new])} & live == base.ahead([old]) & live
        and bool(base.joins_from.get(old)) == bool(head.joins_from.get(new))
        for new, old in origins.items()
    )
