"""From annotations to the types that rules compare."""

from __future__ import annotations

import dataclasses
from typing import cast

from lgcompat.reader.graphs.annotations import (
    MAX_DEPTH,
    annotated,
    form,
    literal_members,
)
from lgcompat.reader.python import classes, instances
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.values import (
    NONE,
    Alias,
    ClassValue,
    Const,
    EnumMember,
    External,
    Made,
    Value,
)
from lgcompat_rules.model.schema import ANY, Scalar, Type, TypeName

Limits = dict[str, Scalar]

_MAX_PARTS = 500  # of one annotation: aliases of aliases can double at each level
_SCALARS = ("bool", "int", "float", "str", "bytes")
_GROUPS = {
    "list": "builtins.list typing.List *.Sequence *.MutableSequence *.Iterable *.Collection",
    "set": "builtins.set builtins.frozenset *.Set typing.FrozenSet *.AbstractSet *.MutableSet",
    "tuple": "builtins.tuple typing.Tuple",
    "dict": "builtins.dict typing.Dict *.Mapping *.MutableMapping *.OrderedDict *.DefaultDict"
    " collections.defaultdict",
    "any": "typing.Any builtins.object",
    "none": "types.NoneType",
    "uuid": "uuid.UUID",
    "decimal": "decimal.Decimal",
    **{name: f"builtins.{name}" for name in _SCALARS},
    **{name: f"datetime.{name}" for name in ("datetime", "date", "time", "timedelta")},
}
_NAMES = {
    key.replace("*", module): cast(TypeName, name)
    for name, keys in _GROUPS.items()
    for key in keys.split()
    for module in ("typing", "collections")
}
_TRANSPARENT = frozenset(
    f"typing.{name}" for name in ("Required", "NotRequired", "ReadOnly", "Final", "ClassVar")
) | {
    classes.OPAQUE_ALIAS.key,
    "pydantic.SerializeAsAny",
    "pydantic.SkipJsonSchema",
    "dataclasses.InitVar",
}
_LIMITS = ("ge", "gt", "le", "lt", "multiple_of", "min_length", "max_length", "pattern", "strict")
_OLD_LIMITS = {"regex": "pattern", "min_items": "min_length", "max_items": "max_length"}
# What the positional arguments of annotated_types' and pydantic's markers mean.
_MARKERS = {
    **{name.title(): (name,) for name in ("ge", "gt", "le", "lt")},
    "MultipleOf": ("multiple_of",),
    "MinLen": ("min_length",),
    "MaxLen": ("max_length",),
    "Len": ("min_length", "max_length"),
    "Strict": ("strict",),
    "Interval": (),
    "StringConstraints": (),
}
_CONSTRAINED: dict[str, Type] = {
    **{
        f"pydantic.Strict{n.title()}": Type(_NAMES[f"builtins.{n}"], limits=(("strict", True),))
        for n in _SCALARS
    },
    **{
        f"pydantic.{sign}{number.title()}": Type(_NAMES[f"builtins.{number}"], limits=((limit, 0),))
        for sign, limit in (
            ("Positive", "gt"),
            ("Negative", "lt"),
            ("NonNegative", "ge"),
            ("NonPositive", "le"),
        )
        for number in ("int", "float")
    },
}


class Types:
    def __init__(self, py: Interpreter) -> None:
        self.py = py
        self._mentioned: dict[str, ClassValue] = {}
        self._parts = 0

    def ref(self, cls: ClassValue) -> str:
        """Where the class is defined. Asking for it puts the class into `classes`."""
        names, scope = [cls.name], cast(Scope | None, cls.site.scope)
        while scope:
            if owner := scope.cls or scope.function:
                names.insert(0, owner.name)
            scope = scope.parent
        ref = f"{self.py.finder.name(cls.site.scope.source.path)}:{'.'.join(names)}"
        self._mentioned.setdefault(ref, cls)
        return ref

    def of(self, hint: Value, site: Site) -> Type:
        self._parts = 0
        return self._of(hint, site, 0)

    def _of(self, hint: Value, site: Site, depth: int) -> Type:
        self._parts += 1
        if depth > MAX_DEPTH or self._parts > _MAX_PARTS:
            return ANY
        bare, metadata = annotated(self.py, hint, site)
        found = self._bare(bare, site, depth)
        for item in metadata:
            found = constrained(found, self.limits(self.py.force(item)))
        return found

    def _bare(self, hint: Value, site: Site, depth: int) -> Type:
        match hint:
            case Const(value=None):
                return Type("none")
            case ClassValue():
                return Type("class", ref=self.ref(hint))
            case External() if hint.key in _NAMES:
                return Type(_NAMES[hint.key])
            case External():
                return _CONSTRAINED.get(hint.key) or Type("foreign", ref=_public(hint))
            case Alias():
                return self._subscripted(hint, depth)
            case Made() if hint.maker.key == "typing.TypeVar":
                return ANY
            case Made() if hint.maker.key.startswith("pydantic.con"):
                name = _NAMES.get(f"builtins.{hint.maker.key.removeprefix('pydantic.con')}")
                args = tuple(self._of(arg, site, depth + 1) for arg in hint.call.args[:1])
                if name:
                    return constrained(Type(name, args), self._scalars(hint.call.kwargs))
        written = getattr(hint, "site", None) or site
        return Type("unresolved", ref=written.text)

    def _subscripted(self, hint: Alias, depth: int) -> Type:
        py, key = self.py, form(self.py, hint)
        if key == "typing.Literal":
            return self._literal(hint)
        variadic = hint.args[-1:] == (Const(...),)
        given = (
            (*hint.args, NONE)
            if key == "typing.Optional"
            else hint.args[: -1 if variadic else None]
        )
        if key not in (*_TRANSPARENT, "typing.Union", "typing.Optional") and key not in _NAMES:
            return self._bare(py.force(hint.origin), hint.site, depth + 1)
        args = tuple(self._of(arg, hint.site, depth + 1) for arg in given)
        if key in _NAMES:
            return Type(_NAMES[key], args, variadic=variadic)
        return union(args)

    def _literal(self, hint: Alias) -> Type:
        members = [self.py.force(member) for member in literal_members(self.py, hint)]
        values = [self.py.force(m.value) if isinstance(m, EnumMember) else m for m in members]
        if not all(isinstance(value, Const) and is_scalar(value.value) for value in values):
            return Type("unresolved", ref=hint.site.text)
        return Type("literal", values=tuple(cast(Const, value).value for value in values))

    def limits(self, item: Value) -> Limits:
        """The constraints of a `Field(...)` or of a marker such as `Gt(0)`."""
        if call := instances.field_call(item):
            return self._scalars(call.kwargs)
        if not isinstance(item, Made) or not item.maker.name.startswith(("annotated_", "pydantic")):
            return {}
        if (names := _MARKERS.get(item.maker.name.rpartition(".")[2])) is None:
            return {}
        given = dict(zip(names, item.call.args, strict=False)) | item.call.kwargs
        return self._scalars(given or dict.fromkeys(names[:1], Const(True)))

    def _scalars(self, given: dict[str, Value]) -> Limits:
        named = {_OLD_LIMITS.get(name, name): value for name, value in given.items()}
        forced = {name: self.py.force(named[name]) for name in _LIMITS if name in named}
        known = {name: value.value for name, value in forced.items() if isinstance(value, Const)}
        return {
            name: value for name, value in known.items() if value is not None and is_scalar(value)
        }


def is_scalar(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)


def constrained(base: Type, limits: Limits) -> Type:
    if not limits:
        return base
    if base.name == "union":  # as pydantic does for `Optional[int] = Field(ge=0)`
        return union(tuple(a if a.name == "none" else constrained(a, limits) for a in base.args))
    return dataclasses.replace(base, limits=tuple(sorted((dict(base.limits) | limits).items())))


def union(members: tuple[Type, ...]) -> Type:
    flat = dict.fromkeys(a for m in members for a in (m.args if m.name == "union" else (m,)))
    # `Optional[int]` and `None | int` are one type.
    ordered = sorted(flat, key=lambda member: member.name == "none")
    return Type("union", tuple(ordered)) if len(ordered) > 1 else next(iter(ordered), ANY)


def _public(foreign: External) -> str:
    """One name for a message class, whichever of its many paths it was imported by."""
    name = foreign.name.rpartition(".")[2]
    if name.endswith("Message") and foreign.name.startswith(("langchain", "langgraph")):
        return f"langchain_core.messages.{name}"
    return foreign.name
