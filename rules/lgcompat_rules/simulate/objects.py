"""Makes an object of one of the project's classes, as its constructor and its validators would."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lgcompat_rules.model import body as ir
from lgcompat_rules.model.schema import Class, Field, Scalar, Type, Validator
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.access import WRONG_TYPE
from lgcompat_rules.simulate.lifting import lift
from lgcompat_rules.simulate.lookups import default_of
from lgcompat_rules.simulate.terms import TermEvaluator
from lgcompat_rules.simulate.validation import Classes, accepts, coerced, fingerprint, input_names
from lgcompat_rules.simulate.values import (
    RecordValue,
    Sym,
    Value,
    altered,
    either,
    is_more,
    options,
    record,
    seq,
    sources,
    unknown,
)

Call = Callable[[ir.Body, Value], Value]


def construct(run: TermEvaluator, call: Call, ref: str, given: Value) -> Value:
    known = run.classes.get(ref)
    if known is None or not known.complete:
        fields = given.fields if isinstance(given, RecordValue) else {}
        rest = given.rest if isinstance(given, RecordValue) else given
        if sources(rest):
            run.checked(unknown(ref, rest))
        return record(fields, ref, unknown("defaults", ref, rest))
    given = _by_name(run, known, given)
    if isinstance(given, Sym) and run.watches(given) and run.lens.look(given, data.class_of) == ref:
        return given
    with run.failing_as(data.INVALID if known.kind == "pydantic" else WRONG_TYPE):
        given = validated(run, call, known, "", given, before=True)
        fields = {field.name: _field(run, call, known, field, given) for field in known.fields}
        if known.kind != "pydantic" or known.extra == "forbid":
            _refuse_others(run, known, given)
    made = record(fields, ref)
    validated(run, call, known, "", made, before=False)
    return made


def _by_name(run: TermEvaluator, known: Class, given: Value) -> Value:
    """The fields of `Class(*items)`, where the thread shows how many items there are."""
    match given:
        case Sym(operation="fields", operands=(RecordValue(fields=named), spread)):
            names = [field.name for field in known.fields]
            # A call that names no field comes with a placeholder for each.
            own = {} if len(named) == len(names) else dict(named)
            rest = [name for name in names if name not in own]
            lists = [list(run.elements(option)) for option in options(spread)]
            items = lists[0]
            if len(lists) == 1 and len(items) <= len(rest) and not any(map(is_more, items)):
                return record(own | dict(zip(rest, items, strict=False)))
    return given


def _field(run: TermEvaluator, call: Call, known: Class, field: Field, given: Value) -> Value:
    names = input_names(field, known)
    name = next((n for n in names[:-1] if run.truth(run.has(given, n))), names[-1])
    if isinstance(given, RecordValue) and field.name in given.fields:
        name = field.name
    value = run.item(given, name) if field.required else run.get(given, name, default_of(field))
    if known.kind != "pydantic" or not run.watches(value):
        return value
    if isinstance(value, Sym) and value.operation == "default":
        return value
    value = validated(run, call, known, field.name, value, before=True)
    value = either(typed(run, field.type, option, known.strict) for option in options(value))
    return validated(run, call, known, field.name, value, before=False)


def typed(run: TermEvaluator, declared: Type, value: Value, strict: bool = False) -> Value:
    """The value as pydantic hands it on, or a failure."""
    if declared.name == "any" or not isinstance(value, Sym):
        return value
    how = ("validate", fingerprint(declared, run.classes), strict)
    result = lift(how, partial(_as_type, declared, run.classes, strict), value)
    if isinstance(result, Sym):
        result = altered(result, operation=f"validate {how[1]}", path=value.path)
    return run.checked(result)


def _as_type(declared: Type, classes: Classes, strict: bool, value: object) -> object:
    verdict = accepts(declared, value, classes, strict)
    if verdict is None:
        return data.UNPROVEN
    return coerced(declared, value, classes) if verdict else data.INVALID


def validated(
    run: TermEvaluator, call: Call, known: Class, key: str, value: Value, before: bool
) -> Value:
    """What the validators of a field, or with no `key` of the whole object, make of a value."""
    for validator in validators_of(known, key, before) if run.watches(value) else ():
        if validator.body is None:
            result = run.checked(unknown(validator.digest, value))
            value = result if before else value
        else:
            value = call(validator.body, value)
    return value


def validators_of(known: Class, key: str, before: bool) -> list[Validator]:
    own = (v for v in known.validators if (key in v.fields if key else not v.fields))
    return [validator for validator in own if validator.before == before]


def _refuse_others(run: TermEvaluator, known: Class, given: Value) -> None:
    stored = given.rest if isinstance(given, RecordValue) else given
    if isinstance(stored, Sym) and run.watches(stored) and stored.read:
        names: list[Scalar] = [n for field in known.fields for n in input_names(field, known)]
        run.checked(lift("only", _has_only, stored, seq(names)))


def _has_only(fields: object, names: list[str]) -> object:
    return data.fields_of(fields).keys() <= set(names) or WRONG_TYPE
