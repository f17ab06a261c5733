"""What a graph runs on, apart from its own code: releases, savers and model providers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from lgcompat_rules.model.place import Place

SERVER = "server"  # as a saver's kind: whatever an Agent Server saves with


@dataclass(frozen=True, slots=True)
class Serializer:
    """Which stored values it loads. An allow-list holds refs, and None allows every class."""

    msgpack: frozenset[str] | None = None
    json: frozenset[str] | None = frozenset()
    strict: bool = False  # LangGraph then adds the classes that the graph's schemas declare
    pickle: bool = False
    cipher: str = ""  # a digest of how it encrypts; "" if it does not
    unread: str = ""  # a digest of the settings that the reader could not resolve
    unread_lists: str = ""  # the same, where all that they decide is which classes load
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Saver:
    kind: str  # as in `SaverSchema`, SERVER, or the name of a class whose rows cannot be read
    serializer: Serializer = Serializer()
    # Whether the code that makes it also calls `setup()`. None: perhaps.
    sets_up: bool | None = False
    collections: tuple[str, ...] = ()  # MongoDB's database and two collections; "" if unknown
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class StoreNamespace:
    parts: tuple[str, ...]  # "*" for one that only a run can tell
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Runtime:
    versions: Mapping[str, str] = field(default_factory=dict)  # by package, its `Pin.text`
    savers: tuple[Saver, ...] = ()  # every one that the project can make
    providers: Mapping[str, int] = field(default_factory=dict)  # how often its code names each
    namespaces: tuple[StoreNamespace, ...] = ()
    # Functions that run a graph under a `thread_id` of their own choosing.
    own_threads: frozenset[str] = frozenset()
    # Where a package is pinned, or a provider first named.
    places: Mapping[str, Place] = field(default_factory=dict, compare=False)
