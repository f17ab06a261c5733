"""Describing the classes that state can hold: their fields, settings and validators."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from lgcompat.reader.graphs import types
from lgcompat.reader.graphs.annotations import MAX_DEPTH, annotated, form
from lgcompat.reader.graphs.refusals import digest_of, digest_of_method
from lgcompat.reader.graphs.types import Types
from lgcompat.reader.python import calls, classes, instances
from lgcompat.reader.python.guards import ALWAYS, NEVER
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.values import (
    MISSING,
    TRUE,
    Alias,
    Bound,
    Call,
    ClassValue,
    Const,
    Declared,
    EnumMember,
    External,
    Function,
    Made,
    Seq,
    Table,
    Value,
)
from lgcompat_rules.model.body import Body
from lgcompat_rules.model.schema import Class, ClassKind, Field, Validator

_FIELD_VALIDATORS = ("pydantic.field_validator", "pydantic.validator")
_MODEL_VALIDATORS = ("pydantic.model_validator", "pydantic.root_validator")
_INLINE_VALIDATORS = {
    f"pydantic.{mode}Validator": mode != "After" for mode in ("After", "Before", "Plain", "Wrap")
}
_HOOKS = {"__post_init__": False, "model_post_init": False, "_missing_": True, "__init__": True}

Check = tuple[Validator, Value]  # with its code


class DescribedTypes(Types):
    """Types, with a description of each class that they mention."""

    def __init__(self, py: Interpreter) -> None:
        super().__init__(py)
        self._described: dict[ClassValue, Class] = {}
        self._followed: set[ClassValue] = set()

    def describe(self, cls: ClassValue) -> Class:
        if cls not in self._described:
            with self.py.under(cls.born), self.py.fresh_allowance():
                self._described[cls] = _describe(self, cls)
        return self._described[cls]

    def follow_validators(self, cls: ClassValue, lower: Callable[[Value], Body | None]) -> None:
        """For a class whose validators see what threads hold."""
        described = self.describe(cls)
        if described.validators and cls not in self._followed:
            self._followed.add(cls)
            code = validator_code(self.py, cls)
            bodies = {digest: lower(each) for digest, each in code.items() if each is not MISSING}
            checks = (
                dataclasses.replace(v, body=bodies.get(v.digest)) for v in described.validators
            )
            self._described[cls] = dataclasses.replace(described, validators=tuple(checks))

    def classes(self) -> dict[str, Class]:
        """Every class that was mentioned, and those that their fields mention."""
        found: dict[str, Class] = {}
        while waiting := [ref for ref in self._mentioned if ref not in found]:
            found |= {ref: self.describe(self._mentioned[ref]) for ref in waiting}
        return found


def _describe(known: Types, cls: ClassValue) -> Class:
    py, kind = known.py, classes.kind(known.py, cls)
    complete = all(map(_is_understood, classes.lineage(py, cls)))
    fields: list[Field] = []
    validators = [validator for validator, _ in _validators(py, cls, kind)]
    for name, (owner, declared) in classes.fields(py, cls).items() if kind != "enum" else ():
        qualifiers, metadata = _unwrapped(py, declared)
        if _is_field(kind, name, owner, qualifiers):
            fields.append(_field(known, kind, name, owner, declared))
            validators += (validator for validator, _ in _inline_validators(py, name, metadata))
    if (
        kind == "typeddict"
        and not complete
        and classes.inherits(py, cls, "langgraph.MessagesState")
    ):
        fields.insert(0, Field("messages", place=cls.site.place))
    members = (
        {name: py.force(m.value) for name, m in classes.members(py, cls).items()}
        if kind == "enum"
        else {}
    )
    scalars = {
        n: v.value for n, v in members.items() if isinstance(v, Const) and types.is_scalar(v.value)
    }
    config = _config(py, cls)
    extra: Any = py.text(config.get("extra", MISSING)) or getattr(config.get("extra"), "name", "")
    extra = extra.rpartition(".")[2]
    names = {name for own in classes.own(py, cls) for name in classes.namespace(py, own).names}
    return Class(
        known.ref(cls),
        kind,
        tuple(fields),
        tuple(scalars.items()),
        scalar=kind == "enum" and classes.is_scalar(py, cls),
        extra=extra if extra in ("allow", "forbid") else "ignore",
        strict=_is_set(py, config, "strict"),
        by_name=_is_set(py, config, "populate_by_name", "validate_by_name"),
        validators=tuple(validators),
        attributes=frozenset(names - {field.name for field in fields} - members.keys()),
        complete=complete
        and len(scalars) == len(members)
        and not config.keys() & {"", "alias_generator"},
        place=cls.site.place,
    )


def _is_understood(base: Value) -> bool:
    if not isinstance(base, External):
        return isinstance(base, ClassValue)
    return (
        base.key in classes.KINDS
        or base.key in classes.EMPTY_BASES
        or base.key.startswith("builtins.")
    )


def _unwrapped(py: Interpreter, declared: Declared) -> tuple[set[str], list[Value]]:
    """The qualifiers around a field's type, such as NotRequired, and its metadata."""
    hint, site = declared.annotation, declared.site
    qualifiers: set[str] = set()
    metadata: list[Value] = []
    for _ in range(MAX_DEPTH):
        hint, more = annotated(py, hint, site)
        metadata += (py.force(item) for item in more)
        key = hint.key if isinstance(hint, External) else form(py, hint)
        name = key.rpartition(".")[2]
        if name not in ("Required", "NotRequired", "ReadOnly", "ClassVar", "KW_ONLY"):
            break
        qualifiers.add(name)
        if not isinstance(hint, Alias) or not hint.args:
            break
        site, hint = hint.site, hint.args[0]
    return qualifiers, metadata


def _is_field(kind: ClassKind, name: str, owner: ClassValue, qualifiers: set[str]) -> bool:
    if qualifiers & {"ClassVar", "KW_ONLY"}:
        return False
    if kind == "dataclass":
        return classes.dataclass_decorator(owner) is not None
    return kind != "pydantic" or not (name.startswith("_") or name == "model_config")


def _field(
    known: Types, kind: ClassKind, name: str, owner: ClassValue, declared: Declared
) -> Field:
    py = known.py
    if kind == "typeddict":
        qualifiers, _ = _unwrapped(py, declared)
        total = py.truth(owner.keywords.get("total", TRUE)) is ALWAYS
        required = "Required" in qualifiers or (total and "NotRequired" not in qualifiers)
        declared_type = known.of(declared.annotation, declared.site)
        return Field(name, declared_type, required, place=declared.site.place)
    own = classes.namespace(py, owner).names.get(name, MISSING)
    default = classes.find(py, owner, name) if kind == "dataclass" else own
    return field_of(known, name, declared, default)


def field_of(known: Types, name: str, declared: Declared, default: Value) -> Field:
    """Of a model, a dataclass or a tool's function."""
    py = known.py
    found = Field(name, known.of(declared.annotation, declared.site), place=declared.site.place)
    default, metadata = py.force(default), _unwrapped(py, declared)[1]
    specs = [call for item in (*metadata, default) if (call := instances.field_call(item))]
    given: dict[str, Value] = {}
    for spec in specs:
        given |= spec.kwargs | ({"default": spec.args[0]} if spec.args else {})
    if instances.field_call(default):
        found = dataclasses.replace(
            found, type=types.constrained(found.type, known.limits(default))
        )
        default = MISSING
    default = py.force(given.get("default", MISSING) if default is MISSING else default)
    default = py.force(default.value) if isinstance(default, EnumMember) else default
    initialised = py.truth(given.get("init", TRUE)) is not NEVER
    known_default = isinstance(default, Const) and types.is_scalar(default.value)
    return dataclasses.replace(
        found,
        required=default in (MISSING, Const(...))
        and "default_factory" not in given
        and initialised,
        default=default.value if known_default and isinstance(default, Const) else None,
        default_known=known_default,
        empty=_empty_kind(py.force(given.get("default_factory", default))),
        description=" ".join(
            filter(None, map(py.text, (*metadata, given.get("description", MISSING))))
        ),
        aliases=_aliases(py, given.get("validation_alias", given.get("alias", MISSING))),
    )


def _empty_kind(default: Value) -> str:
    match default:
        case External("builtins.list" | "builtins.set" | "builtins.tuple") | Seq(items=[]):
            return "list"
        case External("builtins.dict"):
            return "dict"
    return "dict" if isinstance(default, Table) and not default.entries else ""


def _aliases(py: Interpreter, written: Value) -> tuple[str, ...]:
    value = py.force(written)
    choices = [value]
    if isinstance(value, Made) and value.maker.key == "pydantic.AliasChoices":
        choices = value.call.args
    return tuple(filter(None, map(py.text, choices)))


def _config(py: Interpreter, cls: ClassValue) -> dict[str, Value]:
    """Its pydantic settings, inherited ones too. The key "" stands for any that are not known."""
    config: dict[str, Value] = {}
    for ancestor in reversed(classes.own(py, cls)):
        names = classes.namespace(py, ancestor).names
        if isinstance(old_style := py.force(names.get("Config", MISSING)), ClassValue):
            config |= classes.namespace(py, old_style).names
        written = py.force(names.get("model_config", MISSING))
        if isinstance(written, Made) and written.maker.name.endswith("ConfigDict"):
            config |= written.call.kwargs | ({"": written.call.rest} if written.call.rest else {})
        else:
            config |= {
                py.text(k) or "": item.value for k, item in py.entries(written, ancestor.site)
            }
        config |= ancestor.keywords
    return config


def _is_set(py: Interpreter, config: dict[str, Value], *names: str) -> bool:
    return any(py.truth(config.get(name, MISSING)) is ALWAYS for name in names)


def validator_code(py: Interpreter, cls: ClassValue) -> dict[str, Value]:
    """By digest, each validator as a function of the value or the object alone."""
    found = list(_validators(py, cls, classes.kind(py, cls)))
    for name, (_, declared) in classes.fields(py, cls).items():
        found += _inline_validators(py, name, _unwrapped(py, declared)[1])
    return {validator.digest: code for validator, code in found}


def _validators(py: Interpreter, cls: ClassValue, kind: ClassKind) -> Iterator[Check]:
    if kind in ("other", "typeddict"):
        return
    methods: dict[str, Value] = {}
    for ancestor in reversed(classes.own(py, cls)):
        methods |= classes.namespace(py, ancestor).names
    for name, written in methods.items():
        method = py.ready(written)
        if not isinstance(method, Function):
            continue
        if name in _HOOKS:
            yield (
                Validator((), digest_of_method(py, method, cls), _HOOKS[name]),
                MISSING if _HOOKS[name] else method,
            )
        for decorator in method.decorators:
            maker = decorator.maker if isinstance(decorator, Made) else decorator
            if isinstance(maker, External) and maker.key in (
                *_FIELD_VALIDATORS,
                *_MODEL_VALIDATORS,
            ):
                call = decorator.call if isinstance(decorator, Made) else Call([], {}, cls.site)
                names = tuple(py.text(argument) or "*" for argument in call.args)
                before = py.text(call.get(None, "mode")) in ("before", "wrap", "plain")
                before |= py.truth(call.get(None, "pre")) is ALWAYS
                first = [parameter.name.value for parameter in calls.parameters(method.node)][:1]
                code: Value = Bound(method, cls) if first == ["cls"] else method
                # One for every field is given each in turn, which a body cannot express.
                # Nor can it express one that takes the place of the declared type.
                replaces = py.text(call.get(None, "mode")) in ("wrap", "plain")
                code = MISSING if "*" in names or replaces else code
                digest = digest_of_method(py, method, cls)
                yield Validator(() if "*" in names else names, digest, before), code


def _inline_validators(py: Interpreter, name: str, metadata: list[Value]) -> Iterator[Check]:
    for item in metadata:
        if isinstance(item, Made) and item.maker.key in _INLINE_VALIDATORS:
            before = _INLINE_VALIDATORS[item.maker.key]
            replaces = before and item.maker.key != "pydantic.BeforeValidator"
            function = item.call.get(0, "func")
            digest = py.digest(item.maker, digest_of(py, py.force(function)))
            yield Validator((name,), digest, before), MISSING if replaces else function


def checks_of(py: Interpreter, declared: Declared) -> list[str]:
    """The digests of the validators in an annotation that can only refuse a value."""
    found = _inline_validators(py, "", _unwrapped(py, declared)[1])
    return [validator.digest for validator, _ in found if not validator.before]
