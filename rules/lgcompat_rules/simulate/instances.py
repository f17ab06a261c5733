"""Tests of a value's class, and of whether it is a member of an enum."""

from __future__ import annotations

from collections.abc import Sequence

from lgcompat_rules.model.thread import Instance
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.containers import Containers
from lgcompat_rules.simulate.lifting import computed, lift
from lgcompat_rules.simulate.values import (
    ABSENT,
    ListValue,
    OneOf,
    RecordValue,
    Sym,
    Text,
    Value,
    altered,
    is_scalar,
    record,
    seq,
    unknown,
)


class Instances(Containers):
    def _is_instance(self, value: Value, classes: Sequence[Value]) -> Value:
        if isinstance(value, RecordValue) and value.ref:
            return value.ref in classes or unknown("isinstance", value, *classes)
        if isinstance(value, ListValue) and ("tuple" in classes or "set" in classes):
            return "list" in classes or unknown("isinstance", value.origin, *classes)
        if isinstance(value, (RecordValue, ListValue, Text)):
            like = (
                ""
                if isinstance(value, Text)
                else record({})
                if isinstance(value, RecordValue)
                else seq(())
            )
            return computed("isinstance", like, *classes)
        if isinstance(value, OneOf) or value is ABSENT:
            return unknown("isinstance", value, *classes)
        if isinstance(value, Sym) and value.loose:
            found = lift(("isinstance", True), _may_be_instance, value, *classes)
            return self.checked(
                altered(found, operation="isinstance") if isinstance(found, Sym) else found
            )
        if is_scalar(value) and any(":" in str(name) for name in classes) and value is not None:
            return unknown("isinstance", value, *classes)  # it may be an enum's member
        return self.apply("isinstance", value, *classes)

    def _member(self, name: str, value: Value, ref: str) -> Value:
        """Bodies hold a member as its value, but a stored value is no member of a plain enum."""
        if not (isinstance(value, Sym) and value.read and self.watches(value)):
            return value
        kind = self.kind(value)
        if kind in ("object", "none", "") or value.loose or value.operation == "default":
            return value
        made = lift(
            name, _stranger if name == "member" else lambda v, r: Instance(r, v), value, ref
        )
        return altered(made, path=value.path) if isinstance(made, Sym) else made


def _stranger(value: object, ref: str) -> str:
    return f"<not a member of {ref}>"


def _may_be_instance(value: object, *classes: str) -> object:
    if data.message_class(value):
        value = Instance("langchain_core.messages:", value)
    found = data.is_instance(value, *classes)
    exotic = any("." in name or ":" in name for name in classes)
    return (
        data.UNPROVEN
        if exotic and found is False and data.kind(value) in ("str", "dict")
        else found
    )
