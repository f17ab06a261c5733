"""Models of the serializers, and the settings that their arguments come to."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from lgcompat.reader.python import classes, containers
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    FALSE,
    MISSING,
    NONE,
    TRUE,
    Builtin,
    Call,
    ClassValue,
    Const,
    External,
    InstanceValue,
    Model,
    Native,
    Seq,
    Unknown,
    Value,
)
from lgcompat.reader.runtime.settings import Environment, json_ref, msgpack_ref
from lgcompat_rules.model.runtime import Serializer

_MAX_ALTERNATIVES = 16
_PLAIN = ("allowed_msgpack_modules", "allowed_json_modules", "pickle_fallback")
Ref = Callable[[Sequence[str]], str | None]


class _Unresolved(Exception):
    pass


@dataclass(eq=False)
class SerializerValue(Native):
    maker: str  # "plain", "cipher", "aes" or "widened"
    given: Call
    inner: Value = MISSING  # the serializer that it wraps
    used: bool = False

    def attribute(self, py: Interpreter, name: str, site: Site) -> Value:
        if name == "with_msgpack_allowlist":
            return Builtin(lambda py, call: widened(py, call, self), self)
        return super().attribute(py, name, site)

    def parts(self) -> tuple[object, ...]:
        return self.maker, self.given, self.inner


def _made(py: Interpreter, maker: str, call: Call, inner: Value = MISSING) -> Value:
    py.made.append(value := SerializerValue(maker, call, inner))
    return value


def widened(py: Interpreter, call: Call, inner: Value) -> Value:
    return _made(py, "widened", call, inner)


MODELS: dict[str, Model] = {
    "langgraph.JsonPlusSerializer": lambda py, call: _made(py, "plain", call),
    "langgraph.EncryptedSerializer": lambda py, call: _made(
        py, "cipher", call, call.get(1, "serde")
    ),
    "langgraph.from_pycryptodome_aes": lambda py, call: _made(
        py, "aes", call, call.get(0, "serde")
    ),
}


class Serializers:
    def __init__(self, py: Interpreter, env: Environment) -> None:
        self._py, self._env = py, env
        self._default = Serializer(
            env.default_msgpack, strict=env.strict, unread_lists=env.unread, place=env.place
        )

    def of(self, value: Value, site: Site) -> list[Serializer]:
        """One for each way that a run can go."""
        found = (each for _, option in self._py.options(value) for each in self._of(option, site))
        return list(dict.fromkeys(found))

    def _of(self, value: Value, site: Site) -> list[Serializer]:
        if value is MISSING or value == NONE:
            return [self._default]
        if isinstance(value, InstanceValue) and isinstance(value.inner, SerializerValue):
            inherited = self._of(value.inner, site)
            if self._only_sets_options(value.cls):
                return inherited
            return [self._unread(each, value, site) for each in inherited]
        if not isinstance(value, SerializerValue):
            return [self._unread(self._default, value, site)]
        value.used, call = True, value.given
        if value.maker == "plain":
            return list(self._plain(call))
        inner = self.of(value.inner, site)
        if value.maker == "widened":
            return [self._widened(each, call) for each in inner]
        return [replace(each, cipher=self._cipher(value), place=call.site.place) for each in inner]

    def _only_sets_options(self, cls: ClassValue) -> bool:
        bodies = (classes.namespace(self._py, own).names for own in classes.own(self._py, cls))
        return all(names.keys() <= {"__init__"} for names in bodies)

    def _plain(self, call: Call) -> Iterator[Serializer]:
        start = replace(self._default, place=call.site.place)
        others = [value for name, value in call.kwargs.items() if name not in _PLAIN]
        others += [call.rest] if call.rest else []
        start = self._unread(start, others, call.site) if others else start
        choices = ([option for _, option in self._py.options(call.get(None, n))] for n in _PLAIN)
        ways = list(itertools.islice(itertools.product(*choices), _MAX_ALTERNATIVES + 1))
        if len(ways) > _MAX_ALTERNATIVES:
            yield self._unread(start, call, call.site)
            return
        for msgpack, json, pickle in ways:
            try:
                found = replace(start, json=self._allowed(json, json_ref, call.site))
                if msgpack is not MISSING:
                    found = replace(found, msgpack=self._allowed(msgpack, msgpack_ref, call.site))
            except _Unresolved:
                found = self._with_unread_lists(start, msgpack, json)
            yield from (replace(found, pickle=pickles) for pickles in _truths(pickle))

    def _widened(self, serializer: Serializer, call: Call) -> Serializer:
        if serializer.msgpack is None:
            return serializer
        given = self._py.force(call.get(0, "extra_allowlist"))
        try:
            more = self._allowed(given, msgpack_ref, call.site)
        except _Unresolved:
            return self._with_unread_lists(serializer, given)
        return replace(serializer, msgpack=serializer.msgpack.union(more or ()))

    def _with_unread_lists(self, serializer: Serializer, *lists: Value) -> Serializer:
        digest = self._py.digest(serializer.unread_lists, *lists)
        return replace(serializer, msgpack=None, json=None, unread_lists=digest)

    def _cipher(self, value: SerializerValue) -> str:
        call = value.given
        if value.maker == "cipher":
            return self._py.digest(call.get(0, "cipher"))
        options = {name: given for name, given in call.kwargs.items() if name != "serde"}
        from_environment = "" if "key" in options else self._env.key
        return self._py.digest(*itertools.chain(*sorted(options.items())), from_environment)

    def _allowed(self, value: Value, ref: Ref, site: Site) -> frozenset[str] | None:
        if value == TRUE:
            return None
        if value is MISSING or value in (NONE, FALSE):
            return frozenset()
        entries = (self._entry(entry, ref, site) for entry in self._items(value, site))
        return frozenset(filter(None, entries))

    def _entry(self, entry: Value, ref: Ref, site: Site) -> str | None:
        if isinstance(entry, ClassValue):
            return f".{self._py.finder.name(entry.site.scope.source.path)}:{entry.name}"
        if isinstance(entry, External):  # a library may define it in another module
            return f":{entry.name.rpartition('.')[2]}"
        if isinstance(entry, Const):
            return None
        items = self._items(entry, site)
        parts = [self._py.text(part) for part in items]
        match items:
            case [Unknown(parts=(ClassValue() as cls, "__module__")), _] if parts[1] == cls.name:
                return self._entry(cls, ref, site)
        if None in parts:
            raise _Unresolved
        return ref([part or "" for part in parts])

    def _items(self, value: Value, site: Site) -> list[Value]:
        items = self._py.items(value, site) if isinstance(value, Seq) else None
        if items is None or not containers.is_exact(items):
            raise _Unresolved
        return [self._py.force(item.value) for item in items]

    def _unread(self, serializer: Serializer, cause: object, site: Site) -> Serializer:
        digest = self._py.digest(
            serializer.unread, *(cause if isinstance(cause, list) else [cause])
        )
        return replace(serializer, unread=digest, place=site.place)


def _truths(value: Value) -> list[bool]:
    if isinstance(value, Unknown):
        return [True, False]
    return [bool(value.value) if isinstance(value, Const) else value is not MISSING]
