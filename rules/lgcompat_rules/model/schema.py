"""Declared types, and the classes that state can hold."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from lgcompat_rules.model.place import Place

if TYPE_CHECKING:
    from lgcompat_rules.model.body import Body

Scalar = str | int | float | bool | None

# fmt: off
TypeName = Literal[
    "any", "none", "bool", "int", "float", "str", "bytes",
    "datetime", "date", "time", "timedelta", "uuid", "decimal",
    "list", "set", "tuple", "dict", "union", "literal",
    "class",  # one of the project's: `ref` is its key in `Reading.classes`
    "foreign",  # a library's, such as AnyMessage: `ref` is its dotted name
    "unresolved",  # `ref` is the annotation as written
]
# fmt: on
ClassKind = Literal["typeddict", "dataclass", "pydantic", "namedtuple", "enum", "other"]


@dataclass(frozen=True, slots=True)
class Type:
    name: TypeName
    # Item types. `tuple[int, ...]` has one and `variadic`; a bare `list` has none.
    args: tuple[Type, ...] = ()
    values: tuple[Scalar, ...] = ()  # of a literal
    ref: str = ""
    variadic: bool = False
    # Constraints by pydantic's names, sorted: ge, gt, le, lt, multiple_of, min_length,
    # max_length, pattern, strict.
    limits: tuple[tuple[str, Scalar], ...] = ()


ANY = Type("any")


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: Type = ANY
    required: bool = True  # has no default, or is a required key of a TypedDict
    default: Scalar = None  # meaningful only with `default_known`
    default_known: bool = False
    empty: str = ""  # "list" or "dict" where its default is an empty one
    description: str = ""  # what a model is told of it
    aliases: tuple[str, ...] = ()  # the names that pydantic validates it by, if not its own
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Validator:
    """Custom validation."""

    fields: tuple[str, ...]  # empty for one that sees the whole model
    digest: str  # of its code, without layout, comments or the messages that it raises
    before: bool = False  # runs ahead of the declared types, so it may mend a value
    # For a class that stored data is checked by. INPUT is the field's value, or else the object.
    body: Body | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Class:
    ref: str  # "package.module:Name", where it is defined
    kind: ClassKind
    fields: tuple[Field, ...] = ()  # inherited ones too
    members: tuple[tuple[str, Scalar], ...] = ()  # an enum's names and values
    scalar: bool = False  # an enum whose members are also `str` or `int`
    extra: Literal["ignore", "allow", "forbid"] = "ignore"
    strict: bool = False
    by_name: bool = False  # pydantic's populate_by_name
    validators: tuple[Validator, ...] = ()  # `__post_init__` and an enum's `_missing_` too
    attributes: frozenset[str] = frozenset()  # methods, properties and class variables
    complete: bool = True  # false when a base class or a member could not be read
    place: Place | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return self.ref.rpartition(":")[2]
