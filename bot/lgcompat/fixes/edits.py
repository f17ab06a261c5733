"""What the editor is asked to write. Plain data, since it runs in the reader's worker process.

A place is in head unless its name says otherwise. A mark is the comment for what an edit keeps.
"""

from dataclasses import dataclass

from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import ClassKind

BASE = "//base/"  # the editor sees one revision: head, with base's files under this prefix


@dataclass(frozen=True)
class Edit:
    files: frozenset[str]  # those that the graph is read from


@dataclass(frozen=True)
class Original:
    """A node as one of the two sides adds it."""

    name: str
    function: str
    place: Place
    in_base: bool
    routers: tuple[Place, ...]


@dataclass(frozen=True)
class KeepNode(Edit):
    name: str
    like: Original
    mark: str
    near: tuple[Place, ...]  # where head adds other nodes, best first
    builder: Place
    targets: tuple[tuple[str, Place | None], ...]  # of plain edges, with a call that spells each
    breakpoints: tuple[str, ...]  # the arguments of `compile` that must list it
    present: bool  # head still adds the node, and it lacks only its edges


@dataclass(frozen=True)
class PinNode(Edit):
    """For a node that is named after its function."""

    place: Place
    old: str
    new: str


@dataclass(frozen=True)
class PinTask(Edit):
    old: str
    new: str


@dataclass(frozen=True)
class PinEntrypoint(Edit):
    place: Place
    old: str
    new: str


@dataclass(frozen=True)
class PinMiddleware(Edit):
    old: str
    new: str


@dataclass(frozen=True)
class SpellByValue(Edit):
    enum: str


@dataclass(frozen=True)
class OrderJoin(Edit):
    place: Place
    written: tuple[str, ...]
    stored: tuple[str, ...]


@dataclass(frozen=True)
class Together(Edit):
    parts: tuple[Edit, ...]


@dataclass(frozen=True)
class KeepField(Edit):
    name: str
    place_in_base: Place
    into: Place  # the class, or the field to put it beside
    kind: ClassKind
    mark: str
    widen: bool  # add `None` to its type
    keep_default: bool  # or else its default is `None`


@dataclass(frozen=True)
class GiveDefault(Edit):
    name: str
    place: Place
    kind: ClassKind
    empty: str  # "list", "dict", "set" or "tuple"; "" for None
    widen: bool = False


@dataclass(frozen=True)
class ReadWithDefault(Edit):
    key: str
    empty: str
    places: tuple[Place, ...]


@dataclass(frozen=True)
class CarryKey(Edit):
    """Has each read of a renamed key go through a helper that knows both names."""

    old: str
    new: str
    kind: ClassKind  # of what its readers receive
    helper: str
    home: str  # the file that declares it
    appends: bool = False  # it is a list that a reducer adds to
    strict: bool = False  # its writers clear the old key, so two values are an error


@dataclass(frozen=True)
class KeepArgument(Edit):
    """Has a tool take a renamed argument under both names."""

    old: str
    new: str
    place: Place  # of the new one, as a parameter or as a field of the tool's schema
    arguments: tuple[str, ...]  # all that the tool takes
    required: bool
    allows_none: bool


@dataclass(frozen=True)
class StoreWhole(Edit):
    """Gives a key an ordinary reducer in place of its `DeltaChannel`."""

    name: str
    place: Place


@dataclass(frozen=True)
class KeepClass(Edit):
    place_in_base: Place
    name: str
    successor: str  # its ref; "" if the class was deleted
    successor_path: str


@dataclass(frozen=True)
class KeepGraph(Edit):
    manifest_in_base: str
    id: str
    entry: str  # "path/from/root.py:name" of its successor, or else its own in base
    successor: str  # its new id; "" if it has none
    mark: str
