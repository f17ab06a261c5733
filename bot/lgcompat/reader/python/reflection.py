"""The builtins by which code looks at objects, classes and itself."""

from __future__ import annotations

import dataclasses
from typing import Any

from lgcompat.reader.python import (
    attributes,
    calls,
    classes,
    containers,
    imports,
    instances,
    operators,
    unknowns,
)
from lgcompat.reader.python.builtin import Pure, boolean, pure
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard, known
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Alias,
    Bound,
    Call,
    ClassValue,
    Const,
    EnumMember,
    External,
    Function,
    InstanceValue,
    Made,
    Model,
    Module,
    Native,
    Partial,
    Seq,
    Table,
    Unknown,
    Value,
    or_default,
)


def _getattr(py: Interpreter, call: Call) -> Value:
    def read(target: Value, name: Value) -> Value:
        if (text := py.text(name)) is None:
            result = Unknown((target, name), call.site)
            unknowns.escape(py, [target], result)
            return result
        if isinstance(target, Module) and len(call.args) > 2:
            found = imports.optional(py, target, text, call.site)
        else:
            found = attributes.probe(py, target, text, call.site)
        return or_default(found, or_default(call.get(2), Unknown((call,), call.site)))

    return py.each(
        call.get(0), lambda target: py.each(call.get(1), lambda name: read(target, name))
    )


def _hasattr(py: Interpreter, call: Call) -> Value | None:
    if (name := py.text(call.get(1))) is None:
        return None

    def has(target: Value) -> Value:
        if isinstance(target, InstanceValue) and name in target.attributes:
            return boolean(containers.presence(target.attributes[name]))
        if isinstance(target, Module):
            return boolean(containers.presence(imports.optional(py, target, name, call.site)))
        found = attributes.probe(py, target, name, call.site)
        if isinstance(found, Unknown | External) or isinstance(target, Seq | Table):
            return unknowns.derive(found, ("exists",), call.site)
        return boolean(known(found is not MISSING))

    return py.each(call.get(0), has)


def _setattr(py: Interpreter, call: Call) -> Value:
    target = py.force(call.get(0))
    attributes.store(py, target, call.get(1), call.get(2), call.site)
    if py.text(call.get(1)) is None and not isinstance(target, InstanceValue):
        unknowns.escape(py, [target], Unknown((call,), call.site))
    return NONE


def _vars(py: Interpreter, call: Call) -> Value | None:
    target = py.force(call.get(0))
    return attributes.as_table(py, target, call.site) if isinstance(target, InstanceValue) else None


def _ancestry(py: Interpreter, value: Value) -> tuple[list[Value], bool]:
    """The classes that a value is an instance of, and whether there can be no others."""
    match value:
        case Const():
            kinds = type(value.value).__mro__
            return [External(f"builtins.{kind.__name__}") for kind in kinds], True
        case Seq() | Table():
            return [External(f"builtins.{getattr(value, 'kind', 'dict')}")], True
        case Function() | Bound() | Partial():
            return [], True
        case ClassValue():
            return [External("builtins.type")], True
        case InstanceValue() | EnumMember():
            found = classes.lineage(py, value.cls)
            if classes.inherits(py, value.cls, "enum.StrEnum"):
                found = [*found, External("builtins.str"), External("enum.Enum")]
            return found, all(isinstance(base, ClassValue) for base in found)
        case Made():
            return [value.maker], False
        case Native():
            return [External(name) for name in value.classes], False
    return [], False


def _isinstance(py: Interpreter, call: Call) -> Value:
    def test(value: Value, wanted: Value) -> Guard:
        wanted = py.force(wanted)
        if isinstance(wanted, Seq) or (
            isinstance(wanted, Alias) and wanted.origin == operators.UNION
        ):
            found = NEVER
            for one in (
                wanted.args if isinstance(wanted, Alias) else [i.value for i in wanted.items]
            ):
                found |= NEVER if one is wanted else test(value, one)
            return found
        kinds, closed = _ancestry(py, value)
        if any(
            k is wanted or (isinstance(k, External) and k.key == getattr(wanted, "key", ""))
            for k in kinds
        ):
            return ALWAYS
        builtin = isinstance(wanted, External) and wanted.name.startswith("builtins.")
        abstract = isinstance(wanted, External) and wanted.name.startswith(
            ("typing", "collections", "types", "functools")
        )
        foreign = isinstance(value, Native) or (
            isinstance(value, Made) and operators.is_object(value)
        )
        if isinstance(value, Native) and value.classes and isinstance(wanted, External):
            return NEVER
        if closed and not abstract and isinstance(wanted, External | ClassValue):
            return NEVER
        if (foreign or isinstance(value, InstanceValue | EnumMember)) and (
            builtin or isinstance(wanted, ClassValue)
        ):
            return NEVER
        return py.truth(unknowns.derive(value, ("isinstance", wanted), call.site))

    return py.each(call.get(0), lambda value: boolean(test(value, call.get(1))))


def _callable(py: Interpreter, call: Call) -> Value:
    def test(value: Value) -> Value:
        opaque = isinstance(value, Unknown | External | Native | InstanceValue)
        if opaque and classes.special(py, value, "__call__") is MISSING:
            return unknowns.derive(value, ("callable",), call.site)
        return boolean(known(not isinstance(value, Const | Seq | Table | EnumMember | Module)))

    return py.each(call.get(0), test)


def _type(py: Interpreter, call: Call) -> Value | None:
    value = py.force(call.get(0))
    if len(call.args) == 1:
        return value.cls if isinstance(value, InstanceValue | EnumMember) else None
    body, bases = py.force(call.get(2)), py.items(call.get(1), call.site)
    if not isinstance(body, Table) or not containers.is_exact(bases):
        return None
    hints = containers.fetch(py, body, Const("__annotations__"), call.site)
    cls = classes.from_table(py, value, tuple(base.value for base in bases), hints, call)
    for key, item in py.entries(body, call.site):
        classes.namespace(py, cls).names[py.text(key) or ""] = item.value
    return cls


def _super(py: Interpreter, call: Call) -> Value:
    if len(call.args) == 2 and isinstance(owner := py.force(call.args[0]), ClassValue):
        return instances.Super(owner, py.force(call.args[1]))
    scope: Scope | None = call.site.scope
    while scope and not (scope.function and scope.function.owner):
        scope = scope.parent
    if scope and scope.function and scope.function.owner and calls.parameters(scope.function.node):
        receiver = scope.names[calls.parameters(scope.function.node)[0].name.value]
        return instances.Super(scope.function.owner, py.force(receiver))
    return Unknown(("super",), call.site)


def _globals(py: Interpreter, call: Call) -> Value:
    return attributes.as_table(py, call.site.scope.module, call.site)


def binding(kind: Any) -> Model:
    def bound(py: Interpreter, call: Call) -> Value:
        def rebind(function: Value) -> Value:
            if not isinstance(function, Function):
                return function
            return dataclasses.replace(function, binding=kind)

        return py.later([call.get(0)], call.site, lambda: py.each(call.get(0), rebind))

    return bound


def _run_text(py: Interpreter, call: Call) -> Value:
    """`exec` and `eval` can reach any builder in sight."""
    result = Unknown(("exec", call), call.site)
    scope: Scope | None = call.site.scope
    while scope:
        unknowns.escape(py, list(scope.names.values()), result, deep=True)
        scope = scope.parent
    return result


_PURE: dict[str, Pure] = {
    "getattr": _getattr,
    "hasattr": _hasattr,
    "isinstance": _isinstance,
    "callable": _callable,
    "type": _type,
    "vars": _vars,
}
MODELS: dict[str, Model] = {
    **{f"builtins.{name}": pure(name, model) for name, model in _PURE.items()},
    "builtins.setattr": _setattr,
    "builtins.__setattr__": _setattr,
    "builtins.super": _super,
    "builtins.globals": _globals,
    "builtins.exec": _run_text,
    "builtins.eval": _run_text,
    "builtins.staticmethod": binding("static"),
    "builtins.classmethod": binding("class"),
    "builtins.property": binding("property"),
}
