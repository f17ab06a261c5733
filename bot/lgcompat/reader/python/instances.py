"""Calling one of the project's classes."""

from __future__ import annotations

import libcst as cst

from lgcompat.reader.python import classes, model_fields, unknowns
from lgcompat.reader.python.guards import ALWAYS, ask
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.syntax import names_in
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Builtin,
    Call,
    ClassValue,
    Const,
    External,
    InstanceValue,
    Lazy,
    Made,
    Native,
    Unknown,
    Value,
    either,
    or_default,
)

_FIELD_MAKERS = ("Field", "field", "PrivateAttr")


def create(py: Interpreter, cls: ClassValue, call: Call) -> Value:
    kind = classes.kind(py, cls)
    if kind == "enum":
        return _member(py, cls, call)
    if kind == "typeddict":
        return py.call(External("builtins.dict"), call)
    if (new := classes.find(py, cls, "__new__")) is MISSING:
        return _initialised(py, InstanceValue(cls, born=py.path), call)
    made = py.call(new, Call([cls, *call.args], call.kwargs, call.site, call.rest))

    def finish(option: Value) -> Value:
        # A `__new__` that cannot be followed nearly always gives an instance of its class.
        instance = option if isinstance(option, InstanceValue) else InstanceValue(cls, born=py.path)
        return _initialised(py, instance, call)

    return py.each(made, finish)


def _initialised(py: Interpreter, instance: InstanceValue, call: Call) -> InstanceValue:
    if (init := classes.special(py, instance, "__init__")) is MISSING:
        _initialise(py, instance, call)
    else:
        py.call(init, call)
    return instance


def _member(py: Interpreter, cls: ClassValue, call: Call) -> Value:
    wanted = py.force(call.get(0))
    for member in classes.members(py, cls).values():
        if wanted is member or wanted == member.value:
            return member
    return Unknown((cls, call), call.site)


def _initialise(py: Interpreter, instance: InstanceValue, call: Call) -> None:
    """What the `__init__` that the project did not write would do."""
    if classes.kind(py, instance.cls) == "other":
        if bases := classes.library_bases(py, instance.cls):
            instance.inner = py.call(bases[0], call)
            # A library's base class usually keeps its keyword arguments as attributes.
            if isinstance(instance.inner, Made):
                instance.attributes = call.kwargs | instance.attributes
        else:
            unknowns.escape(py, call.values(), Unknown((instance.cls, call), call.site))
        return
    _fill(py, instance, call)
    for hook, arguments in (("__post_init__", []), ("model_post_init", [NONE])):
        if (method := classes.special(py, instance, hook)) is not MISSING:
            py.call(method, Call(list(arguments), {}, call.site))


def _fill(py: Interpreter, instance: InstanceValue, call: Call) -> None:
    """Gives each field its argument, its setting or its default."""
    cls = instance.cls
    settings = classes.inherits(py, cls, *classes.SETTINGS)
    model = classes.kind(py, cls) == "pydantic"
    fields = {
        n: d for n, (_, d) in classes.fields(py, cls).items() if not _is_class_variable(d.site)
    }
    extra = {name: value for name, value in call.kwargs.items() if name not in fields}
    renamer = model_fields.options(py, cls).get("alias_generator") if model and extra else None
    passed = set()
    for position, (name, declared) in enumerate(fields.items()):
        spec = field_call(classes.find(py, cls, name))
        fallback = default(py, cls, name, call.site)
        if call.rest or settings:
            sources = [model_fields.committed(py, cls, name, spec)] if settings else []
            sources += model_fields.aliases(spec)
            # Without a default, only its type leads to the defaults of a nested model.
            if isinstance(fallback, Unknown) and model_fields.has_own_type(declared):
                sources.append(declared.annotation)
            other = Unknown((call.rest, "setting", name, *sources), declared.site)
            fallback = either(ask(other), other, fallback)
        if renamer:
            fallback = model_fields.maybe(fallback, declared.site, name, renamer, extra)
        given = call.args[position] if position < len(call.args) else call.kwargs.get(name, MISSING)
        if model:
            given = model_fields.coerced(py, model_fields.given(py, call, name, spec), declared)
        if settings or call.rest or given is not MISSING or _validates_default(spec):
            passed.add(name)
        instance.attributes[name] = or_default(given, fallback)
    if model:
        model_fields.validate(py, instance, passed, (extra, call.rest))


def _validates_default(spec: Call | None) -> bool:
    return spec is not None and "validate_default" in spec.kwargs


def _is_class_variable(site: Site) -> bool:
    node = site.node
    hint = names_in(node.annotation) if isinstance(node, cst.AnnAssign) else frozenset()
    return not hint.isdisjoint(("ClassVar", "KW_ONLY"))


def field_call(value: Value) -> Call | None:
    """The arguments of `Field(...)` or `field(...)`."""
    if isinstance(value, Made) and value.maker.name.rpartition(".")[2] in _FIELD_MAKERS:
        return value.call
    return None


def default(py: Interpreter, cls: ClassValue, name: str, site: Site) -> Value:
    written = classes.find(py, cls, name)
    if not (spec := field_call(written)):
        return Unknown(("no default", name), site) if written is MISSING else written
    if (factory := spec.kwargs.get("default_factory")) is not None:
        if isinstance(factory, External):
            return py.call(factory, Call([], {}, spec.site))
        return Lazy(lambda: py.call(factory, Call([], {}, spec.site)), py.path, spec.site)
    value = spec.get(0, "default")
    return Unknown(("no default", name), site) if value in (MISSING, Const(...)) else value


def outsider(cls: ClassValue, origin: Unknown) -> InstanceValue:
    """An object that someone else made: its methods are known, its attributes are not."""
    return InstanceValue(cls, origin=origin, born=ALWAYS)


class Super(Native):
    def __init__(self, owner: ClassValue, receiver: Value) -> None:
        self.owner = owner
        self.receiver = receiver

    def attribute(self, py: Interpreter, name: str, site: Site) -> Value:
        receiver = self.receiver
        cls = receiver.cls if isinstance(receiver, InstanceValue) else receiver
        if not isinstance(cls, ClassValue):
            return Unknown((receiver, name), site)
        if (found := classes.find(py, cls, name, after=self.owner)) is not MISSING:
            return classes.bind(py, found, receiver, cls, site)
        if name == "__new__":
            return Builtin(lambda py, call: InstanceValue(cls, born=py.path))
        if not isinstance(receiver, InstanceValue):
            return Unknown((receiver, name), site)
        if name != "__init__":
            return inherited(py, receiver, name, site)

        def initialise(py: Interpreter, call: Call) -> Value:
            _initialise(py, receiver, call)
            return NONE

        return Builtin(initialise, receiver)


def inherited(py: Interpreter, instance: InstanceValue, name: str, site: Site) -> Value:
    """An attribute that only a library's base class can have given it."""
    if isinstance(instance.inner, Native):
        return instance.inner.attribute(py, name, site)
    if instance.origin:
        return unknowns.derive(instance.origin, name, site)
    return py.memo.setdefault((instance, name), Unknown((instance, name), site))
