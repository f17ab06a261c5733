"""Whether a custom validator would let a thread's state through, as far as its body shows."""

from __future__ import annotations

from collections.abc import Sequence

from lgcompat_rules.model import body as ir
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import Validator
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.terms import Scope
from lgcompat_rules.simulate.values import Value


class _Trial(Run):
    """Notes each call that is not modelled, since a library may raise on what it is given."""

    trusts = False

    def value(self, term: ir.Term, scope: Scope) -> Value:
        self.trusts |= isinstance(term, ir.Opaque) and term.what not in ("log", *data.BUILTINS)
        return super().value(term, scope)

    def method(self, of: Value, name: str, args: Sequence[Value], place: Place | None) -> Value:
        self.trusts |= name not in data.PURE_METHODS
        return super().method(of, name, args, place)


def passes(validators: Sequence[Validator], given: Value, lens: Lens) -> bool | None:
    """None when that cannot be told."""
    verdicts = {_passes(validator, given, lens) for validator in validators}
    return False if False in verdicts else None if None in verdicts else True


def _passes(validator: Validator, given: Value, lens: Lens) -> bool | None:
    # One that runs first may change what the declared type then has to accept.
    if validator.body is None or validator.before:
        return None
    trial = _Trial(lens)
    trial.of(validator.body, given)
    if any(event.kind == "raise" and not event.guards for event in trial.events):
        return False
    return None if trial.events or trial.failures or trial.trusts or not trial.whole else True
