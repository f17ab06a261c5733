"""What custom validators make of a thread's state, as far as their bodies can be computed."""

from __future__ import annotations

from collections.abc import Sequence

from lgcompat_rules.model.schema import Validator
from lgcompat_rules.simulate.access import Setting
from lgcompat_rules.simulate.data import UNPROVEN, Gap, Raised, raised
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.values import Value, either


def passed_on(validators: Sequence[Validator], given: Value, lens: Lens) -> Value | Raised:
    """What the last of them returns, or that one raises, or UNPROVEN."""
    for validator in validators:
        run = Run(lens, Setting(watched=None)).of(validator.body or (), given)
        raises = any(event.kind == "raise" and not event.guards for event in run.events)
        if raises or (run.failures and not (run.tests or run.failures[0].hidden)):
            return raised(ValueError)
        computed = all(use.computed for use in run.trace.operations.values())
        if validator.body is None or run.events or run.failures or not (computed and run.whole):
            return UNPROVEN
        given = (
            either(value for value, _ in run.returns)
            if validator.fields or validator.before
            else given
        )
    return given


def passes(validators: Sequence[Validator], given: Value, lens: Lens) -> bool | None:
    """None when that cannot be told."""
    result = passed_on(validators, given, lens)
    return None if isinstance(result, Gap) else not isinstance(result, Raised)
