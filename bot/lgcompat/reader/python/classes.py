"""The project's classes: their bodies, their ancestry and what kind of class each is."""

from __future__ import annotations

import libcst as cst

from lgcompat.reader.python import names
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.syntax import mentions
from lgcompat.reader.python.values import (
    MISSING,
    Alias,
    Bound,
    Call,
    ClassValue,
    Const,
    Declared,
    EnumMember,
    External,
    Function,
    InstanceValue,
    Made,
    Unknown,
    Value,
)
from lgcompat_rules.model.schema import ClassKind

OPAQUE_ALIAS = External("typing.TypeAliasType")
SETTINGS = ("pydantic_settings.BaseSettings", "pydantic.BaseSettings")
# Bases that add no field and take no arguments.
EMPTY_BASES = frozenset({"builtins.object", "typing.Generic", "typing.Protocol", "abc.ABC"})
KINDS: dict[str, ClassKind] = {
    "typing.TypedDict": "typeddict",
    "mypy_extensions.TypedDict": "typeddict",
    "typing.NamedTuple": "namedtuple",
    "pydantic.BaseModel": "pydantic",
    "langchain_core.BaseModel": "pydantic",
    "langchain.BaseModel": "pydantic",
    "sqlmodel.SQLModel": "pydantic",
    **dict.fromkeys(SETTINGS, "pydantic"),
    **{f"enum.{name}": "enum" for name in ("Enum", "StrEnum", "IntEnum", "Flag", "IntFlag")},
    "strenum.StrEnum": "enum",
}
_SUBCLASSED = "__init_subclass__"
_DATACLASS = ("dataclasses.dataclass", "pydantic.dataclass")


def define(py: Interpreter, node: cst.ClassDef, scope: Scope) -> ClassValue:
    site = Site(node, scope)
    given = py.arguments([*node.bases, *node.keywords], site)
    bases = (*given.args, *([given.rest] if given.rest else []))
    return ClassValue(node.name.value, site, bases, given.kwargs, born=py.path)


def synthesize(
    py: Interpreter, name: Value, bases: tuple[Value, ...], fields: dict[str, Value], call: Call
) -> ClassValue:
    """A class made by a call, such as `TypedDict("State", {...})`."""
    cls = ClassValue(py.text(name) or "<class>", call.site, bases, born=py.path)
    cls.scope = call.site.scope.child("class", py.path)
    cls.scope.cls = cls
    cls.declared = {key: Declared(hint, call.site, py.path) for key, hint in fields.items()}
    return cls


def from_table(
    py: Interpreter, name: Value, bases: tuple[Value, ...], hints: Value, call: Call
) -> ClassValue:
    """The same, from a dict of annotations. Entries that are not known become an unknown base."""
    cls = synthesize(py, name, bases, {}, call)
    for key, item in py.entries(hints, call.site):
        if (text := py.text(key)) is None:
            cls.bases += (Unknown((key, item.value), call.site),)
        else:
            cls.declared[text] = Declared(item.value, call.site, py.path & item.when)
    return cls


def opaque_alias(aliased: Value, site: Site) -> Value:
    return Alias(OPAQUE_ALIAS, (aliased,), site)


def namespace(py: Interpreter, cls: ClassValue) -> Scope:
    if cls.scope is None:
        cls.scope = cls.site.scope.child("class", cls.born)
        cls.scope.cls = cls
        if isinstance(cls.site.node, cst.ClassDef):
            with py.under(cls.born), py.fresh_allowance():
                py.execute(cls.site.node.body, cls.scope)
    return cls.scope


def lineage(py: Interpreter, cls: ClassValue) -> list[Value]:
    """The method resolution order. A library's class ends its branch."""
    if cls.lineage is None:
        cls.lineage = [cls]  # a class can be its own base only in code that does not run
        found: list[Value] = [cls]
        for written in cls.bases:
            with py.under(cls.born), py.fresh_allowance():
                base = py.force(written)
                while isinstance(base, Alias):
                    base = py.force(base.origin)
            if isinstance(base, ClassValue):
                found += (ancestor for ancestor in lineage(py, base) if ancestor is not cls)
            else:
                found.append(base if isinstance(base, External) else Unknown((base,), cls.site))
        # A shared ancestor comes after all of its descendants.
        cls.lineage = list(reversed(dict.fromkeys(reversed(found))))
    return cls.lineage


def own(py: Interpreter, cls: ClassValue) -> list[ClassValue]:
    return [ancestor for ancestor in lineage(py, cls) if isinstance(ancestor, ClassValue)]


def library_bases(py: Interpreter, cls: ClassValue) -> list[External]:
    found = (base for base in lineage(py, cls) if isinstance(base, External))
    return [base for base in found if base.key not in EMPTY_BASES]


def inherits(py: Interpreter, cls: ClassValue, *keys: str) -> bool:
    return any(isinstance(base, External) and base.key in keys for base in lineage(py, cls))


def dataclass_decorator(cls: ClassValue) -> Value | None:
    for decorator in cls.decorators:
        maker = decorator.maker if isinstance(decorator, Made) else decorator
        if isinstance(maker, External) and maker.key in _DATACLASS:
            return decorator
    return None


def kind(py: Interpreter, cls: ClassValue) -> ClassKind:
    for base in library_bases(py, cls):
        if found := KINDS.get(base.key):
            return found
    if any(dataclass_decorator(ancestor) for ancestor in own(py, cls)):
        return "dataclass"
    # LangGraph's and LangChain's own state classes are all TypedDicts.
    return "typeddict" if any(b.name.endswith("State") for b in library_bases(py, cls)) else "other"


def find(py: Interpreter, cls: ClassValue, name: str, after: ClassValue | None = None) -> Value:
    """A class attribute as it is written, from the project's part of the ancestry."""
    # Its own body answers without reading the files of its bases.
    if after is None and name in namespace(py, cls).names:
        return names.bound(py, namespace(py, cls).names[name])
    ancestors = own(py, cls)
    if name != _SUBCLASSED:
        _announce(py, ancestors)
    for ancestor in ancestors[ancestors.index(after) + 1 if after in ancestors else 0 :]:
        if (value := namespace(py, ancestor).names.get(name, MISSING)) is not MISSING:
            return names.bound(py, value)
    return MISSING


def _announce(py: Interpreter, ancestors: list[ClassValue]) -> None:
    """Runs `__init_subclass__`, which may set attributes, once for each class."""
    for cls in reversed(ancestors[:-1]):
        if (cls, _SUBCLASSED) not in py.memo:
            py.memo[cls, _SUBCLASSED] = hook = find(py, cls, _SUBCLASSED, after=cls)
            if isinstance(hook := py.force(hook), Function):
                used = mentions(hook.node)
                py.subclassing |= used.names | used.attributes
                with py.under(cls.born), py.fresh_allowance():
                    py.force(py.call(hook, Call([cls], dict(cls.keywords), cls.site)))


def bind(py: Interpreter, found: Value, receiver: Value, cls: ClassValue, site: Site) -> Value:
    """A class attribute as seen through an instance, or through the class itself."""

    def seen(option: Value) -> Value:
        if not isinstance(option, Function) or option.binding == "static":
            return option
        if option.binding == "class":
            return Bound(option, cls)
        if isinstance(receiver, ClassValue):
            return option
        method = Bound(option, receiver)
        return py.call(method, Call([], {}, site)) if option.binding == "property" else method

    return py.later([found], site, lambda: py.each(found, seen))


def special(py: Interpreter, value: Value, name: str) -> Value:
    """A method such as `__call__` of an instance of the project's, or MISSING."""
    if not isinstance(value, InstanceValue | EnumMember):
        return MISSING
    found = find(py, value.cls, name)
    return found if found is MISSING else bind(py, found, value, value.cls, value.cls.site)


def members(py: Interpreter, cls: ClassValue) -> dict[str, EnumMember]:
    """An enum's members by name. An alias is the member that it repeats."""
    if cls.members is None:
        cls.members = {}
        last = 0
        for name, written in namespace(py, cls).names.items():
            with py.fresh_allowance():
                value = py.force(written)
            if name.startswith("_") or isinstance(value, Function | ClassValue):
                continue
            if isinstance(value, Made) and value.maker.key == "enum.auto":
                value = _automatic(py, cls, name, last, value)
            if isinstance(value, Const) and type(value.value) is int:
                last = value.value
            same = (member for member in cls.members.values() if member.value == value)
            cls.members[name] = next(same, None) or EnumMember(cls, name, value)
    return cls.members


def _automatic(py: Interpreter, cls: ClassValue, name: str, last: int, auto: Made) -> Value:
    if (custom := find(py, cls, "_generate_next_value_")) is not MISSING:
        arguments = [Const(name), Const(1), Const(len(cls.members or ())), auto]
        return py.force(py.call(custom, Call(arguments, {}, cls.site)))
    if inherits(py, cls, "enum.StrEnum"):
        return Const(name.lower())
    if inherits(py, cls, "strenum.StrEnum"):
        return Const(name)
    if inherits(py, cls, "enum.Flag", "enum.IntFlag"):
        return Const(1 << last.bit_length())
    return Const(str(last + 1) if inherits(py, cls, "builtins.str") else last + 1)


def is_scalar(py: Interpreter, cls: ClassValue) -> bool:
    """Whether an enum's members are also strings or integers."""
    mixins = ("builtins.str", "builtins.int", "enum.StrEnum", "strenum.StrEnum", "enum.IntEnum")
    return inherits(py, cls, *mixins, "enum.IntFlag")


def fields(py: Interpreter, cls: ClassValue) -> dict[str, tuple[ClassValue, Declared]]:
    """Annotated names with the class that declares each, inherited ones first."""
    found: dict[str, tuple[ClassValue, Declared]] = {}
    for ancestor in reversed(own(py, cls)):
        namespace(py, ancestor)
        found.update((name, (ancestor, declared)) for name, declared in ancestor.declared.items())
    return found
