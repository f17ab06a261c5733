"""Keys, attributes and methods, whether a value is stored, made by the code, or partly both."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lgcompat_rules.model.schema import Class, Field, Scalar
from lgcompat_rules.model.thread import HIDDEN
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.access import NO_ATTRIBUTE, NO_KEY, Access
from lgcompat_rules.simulate.data import ABSENT, Raised, raised
from lgcompat_rules.simulate.lifting import computed, lift
from lgcompat_rules.simulate.trace import Failure
from lgcompat_rules.simulate.values import (
    KEYWORDS,
    STATE,
    UNREADABLE,
    ListValue,
    OneOf,
    RecordValue,
    Sym,
    Text,
    Value,
    altered,
    depth,
    either,
    is_more,
    is_scalar,
    origin,
    record,
    seq,
    sources,
    unknown,
)

_ANY_OF = 6  # entries that stand for a stored dict's, where the key is unknown
_EMPTY_DICT = record({}).origin
_MESSAGE_TAGS = {name: tag for tag, name in data.MESSAGES.items()}
_DUMPS = ("model_dump", "dict", "_asdict")
_OF_EVERY_MODEL = ("model_", "dict", "json", "copy", "_")


def default_of(field: Field) -> Value:
    if field.default_known:
        return field.default
    if field.empty:
        return record({}) if field.empty == "dict" else seq(())
    return unknown("default of", field.name)


class Lookups(Access):
    def item(self, of: Value, key: Value) -> Value:
        if isinstance(of, OneOf):
            # A loop that fills a dict may not have run at all, but then nothing is looked up in it.
            filled = [o for o in of.options if is_scalar(key) or origin(o) != _EMPTY_DICT]
            with self.perhaps:
                return either([self.item(option, key) for option in filled])
        if isinstance(of, Sym):
            return self._stored_item(of, key)
        if isinstance(of, RecordValue):
            return self._entry(of, key)
        index = self.settled(key) if isinstance(of, ListValue) else key
        if isinstance(of, ListValue) and isinstance(index, int):
            if self.watches(key):
                self.truth(self.apply("==", key, index))  # it decides which item is taken
            passed = of.items[: index + 1] if index >= 0 else of.items[index:]
            if any(map(is_more, passed)) and is_more(of.items[0]):  # the order is not known
                return either(unknown("item", i) if is_more(i) else i for i in of.items)
            if any(map(is_more, passed)):
                return unknown("item", next(filter(is_more, passed)), index)
            if -len(of.items) <= index < len(of.items):
                return of.items[index]
        if of is None or (isinstance(of, ListValue) and not of.open and is_scalar(index)):
            error = raised(IndexError if isinstance(index, int) and of is not None else TypeError)
            self.fail(seq([of, key]), "item", error)
            return unknown("item", of, key)
        if isinstance(of, ListValue) and depth(key) == UNREADABLE and self.watches(of):
            return either(of.items)
        return self.apply("item", of, key)

    def _stored_item(self, of: Sym, key: Value) -> Value:
        if isinstance(key, (str, int)):
            return self.strict(of, key, self.part(of, key, computed("item", of, key)))
        if depth(key) == UNREADABLE and (entries := self._some_entries(of, key)):
            return either(entries)
        return self.checked(self._keyed(of, key))

    def _keyed(self, of: Sym, key: Value) -> Value:
        part = self.part(of, 0, computed("item", of, key))
        return altered(part, sources=part.sources | sources(key)) if isinstance(part, Sym) else part

    def _some_entries(self, of: Sym, key: Value) -> list[Value]:
        """What a key or an index that is not known may find in a stored collection."""
        if not self.watches(of) or self.kind(of) not in ("dict", "list"):
            return []
        values: Value = of
        if self.kind(of) == "dict":
            # Whether it finds one rests on how the stored keys are spelt.
            self.note(unknown("in", key, of), computed=False)
            values = self.part(of, ".values", computed(".values", of))
        entries = list(self.elements(values))
        return entries[:_ANY_OF] + [unknown("item", values)] * (len(entries) > _ANY_OF)

    def _entry(self, of: RecordValue, wanted: Value) -> Value:
        key = self._key_in(of, wanted)
        if key is ABSENT:
            self.fail(wanted, "lookup", NO_KEY)
            return unknown("item", of, wanted)
        if not isinstance(key, str | int | float | None):
            self.lookups.append(unknown("lookup", seq(of.fields), key))
            return self._any_entry(of, key)
        if of.ref and isinstance(key, int) and 0 <= key < len(of.fields):
            return list(of.fields.values())[key]  # a named tuple
        if key not in of.fields and of.rest is not None:
            if of.open and self.presence(computed("item", of.rest, key)) is False:
                return unknown("added", key)
            return self.item(of.rest, key)
        value = of.fields.get(key, ABSENT)
        present = self.presence(value)
        if of.path is None and present is False:
            self.fail(seq([wanted, value]) if sources(value) else wanted, "lookup", NO_KEY)
        if of.path is not None and not present and (*of.path, key) not in self._probed:
            hidden, path = present is None and isinstance(value, Sym), (*of.path, key)
            self.record(Failure(path, present is False, hidden, self.place), NO_KEY)
        return either(self.present(value))

    def _key_in(self, table: RecordValue, key: Value) -> Value:
        """A stored key as a constant, or ABSENT. Those that the table lacks are all one case."""
        if isinstance(key, Sym) and table.rest is None and table.path is None:
            listed = self.truth(self.apply("in", key, seq(table.fields)))
            if listed is False:
                return ABSENT
        key = self.settled(key)
        for name in table.fields if self.assumed and isinstance(key, Sym) else ():
            if self.assumed.get(unknown("==", key, name).origin):
                return name
        return key

    def _any_entry(self, table: RecordValue, key: Value) -> Value:
        """A table looked up by something unknown still gives one of its entries."""
        entry = unknown("item", table, key)
        if table.rest is not None and (entries := self._some_entries(table.rest, key)):
            return either([*entries, *table.fields.values()])
        if table.rest is not None or table.path is not None or not table.fields:
            return self.checked(entry)
        self.tests.append(entry)
        return either(table.fields.values(), limit=64)

    def has(self, of: Value, key: Value) -> Value:
        if isinstance(of, (Sym, RecordValue)) and of.path is not None and isinstance(key, str):
            self._probed.add((*of.path, key))
            self.touched.add((*of.path, key))
        if isinstance(of, RecordValue) and is_scalar(key):
            assert isinstance(key, str | int | float | None)
            if key not in of.fields and of.rest is not None:
                held = self.has(of.rest, key)
                return unknown("added", key) if of.open and not self.truth(held) else held
            value = of.fields.get(key, ABSENT)
            unseen = isinstance(value, Sym) and value.read is None and value.path is not None
            present = None if unseen else self.presence(value)
            if present is False:
                self.instead(value, None)
            return unknown("has", value) if present is None else present
        found = computed("in", key, of)
        if not (isinstance(of, Sym) and isinstance(found, Sym) and isinstance(key, str)):
            return self.checked(found)
        if of.path:
            found = altered(found, sources=frozenset({(*of.path, key)}))
        if self.watches(of) and self.kind(of) == "dict":
            if self.lens.look(found, data.truth) is False:
                self.instead(found, None)
            return altered(found, operation="has")
        return self.checked(found)

    def get(self, of: Value, key: Value, default: Value) -> Value:
        if isinstance(of, OneOf):
            return self.each(of, lambda option: self.get(option, key, default))
        if isinstance(of, Sym):
            return self._get_stored(of, key, default)
        if not isinstance(of, RecordValue):
            if of is None or isinstance(of, ListValue):
                self.fail(of, ".get", NO_ATTRIBUTE)
            return unknown(".get", of, key, default)
        wanted, key = key, self._key_in(of, key)
        if key is ABSENT:
            return self.instead(wanted, default)
        if not isinstance(key, str | int | float | None):
            return either([self._any_entry(of, key), default], limit=64)
        if key not in of.fields and of.rest is not None:
            found = self.get(of.rest, key, default)
            return either([found, unknown("added", key)]) if of.open else found
        value = of.fields.get(key, ABSENT)
        present = self.presence(value)
        if present is None and of.path is not None:
            self._probed.add((*of.path, key))
        if present is None and self.watches(value):
            self.note(unknown(".get", value, default), computed=False)
        if present is False:
            return self.instead(value, default)
        return value if present else either([*self.present(value), default])

    def _get_stored(self, of: Sym, key: Value, default: Value) -> Value:
        if of.path is not None and len(of.path) > 1:
            self.reads.setdefault((*of.path, ".get"), self.place)
        if self.kind(of) not in ("", "dict") and (of.path or self.watches(of)):
            return self._stored_method(of, "get", [key, default])
        if depth(key) == UNREADABLE and self.kind(of) == "dict" and self.watches(of):
            return either([*self._some_entries(of, key), default])
        if isinstance(key, (str, int)):
            part = self.part(of, key, computed("item", of, key))
        else:
            part = self._keyed(of, key)
        found = self._or_default(part, default, ".get")
        if isinstance(found, Sym) and found.operation == ".get" and found.path:
            self._probed.add(found.path)
        return found

    def _or_default(self, part: Value, default: Value, operation: str) -> Value:
        seen = self.lens.look(part, data.exists) if isinstance(part, Sym) else True
        if seen is ABSENT or seen == NO_ATTRIBUTE:
            return self.instead(part, default)
        if not isinstance(part, Sym):
            return part
        if seen is not True:
            read = part.read if seen is HIDDEN else None
            identity = hash((part.origin, origin(default)))
            operands = (*part.operands, default)
            part = altered(part, origin=identity, read=read, operation=operation, operands=operands)
        if self.watches(part):
            self.note(part, computed=seen is True)
        return part

    def attribute(self, of: Value, name: str, *default: Value) -> Value:
        """With a default, as `getattr` takes one."""
        if isinstance(of, OneOf):
            return self.each(of, lambda option: self.attribute(option, name, *default))
        if isinstance(of, Sym) and of.path == (STATE,):
            self.attributes.update([] if default else [name])
            return self.part(of, name, unknown("item", of, name))
        if isinstance(of, Sym):
            made = _message_fields(of)
            return made[name] if name in made else self._stored_attribute(of, name, default)
        if isinstance(of, RecordValue) and name in of.fields:
            return either(self.present(of.fields[name]))
        if isinstance(of, RecordValue) and of.given and name == "model_fields_set":
            return of.given
        if name == "value" and is_scalar(of):
            return of
        if default and not (isinstance(of, RecordValue) and of.ref) and of is not ABSENT:
            return default[0]
        if of is None:
            self.fail(of, f".{name}", NO_ATTRIBUTE)
        return unknown("attribute", of, name)

    def _stored_attribute(self, of: Sym, name: str, default: Sequence[Value]) -> Value:
        step = f".{name}"
        if of.operation == "default" and name == "value":
            return of
        if name == "name" and (enum := self._class_of(of)) and enum.members:
            names = record({value: member for member, value in enum.members})
            return self.apply("item", names, of)
        found = lift(("attribute", True), _loosely, of, name) if of.loose else None
        part = self.part(of, step, found or computed("attribute", of, name))
        if isinstance(part, Sym):
            part = altered(part, operation="attribute")
        lacks = isinstance(part, Sym) and self.lens.look(part, data.exists) is ABSENT
        known = self._class_of(of) if lacks else None
        field = next((f for f in known.fields if f.name == name), None) if known else None
        if field and not field.required:
            return self.instead(part, default_of(field))
        if lacks and (known is None or _may_have(known, name)):
            assert isinstance(part, Sym)
            part = altered(part, origin=hash((part.origin, step)), read=None)
            return either([self.checked(part), *default])
        if default:
            return self._or_default(part, default[0], "getattr")
        return self.strict(of, step, part, NO_ATTRIBUTE)

    def _class_of(self, of: Sym) -> Class | None:
        return self.classes.get(str(self.lens.look(of, data.class_of)))

    def method(self, of: Value, name: str, args: Sequence[Value]) -> Value:
        if name == "get" and 1 <= len(args) <= 2:
            return self.get(of, args[0], args[1] if len(args) == 2 else None)
        if isinstance(of, OneOf) and self.watches(of):
            return self.each(of, lambda option: self.method(option, name, args))
        if isinstance(of, RecordValue) and name in ("copy", *_DUMPS) and not args:
            return of if name == "copy" else altered(of, ref="")
        listable = (
            isinstance(of, RecordValue) and not of.path and (not of.rest or self.watches(of.rest))
        )
        if isinstance(of, RecordValue) and listable and name in ("items", "keys", "values"):
            return self._view(self.entries(of), name)
        if isinstance(of, Sym) and of.sources:
            return self._stored_method(of, name, args)
        if of is None:
            self.fail(of, f".{name}", NO_ATTRIBUTE)
        result = self.on_items(f".{name}", of, *args)
        return altered(result, quotes=True) if isinstance(result, Sym) else result

    def on_items(self, operation: str, *operands: Value) -> Value:
        """An operation on a list that is known only in part still fails on the part that is."""
        partly = [
            (at, o)
            for at, o in enumerate(operands)
            if type(o) is ListValue and o.depth == UNREADABLE and self.watches(o)
        ]
        if len(partly) == 1:
            at, whole = partly[0]
            known = seq(item for item in whole.items if depth(item) < UNREADABLE)
            trial = computed(operation, *operands[:at], known, *operands[at + 1 :])
            seen = self.lens.look(trial, data.exists) if isinstance(trial, Sym) else None
            if isinstance(seen, Raised) and seen.names[0] == "TypeError":
                self.checked(trial)
        if operation == ".join" and isinstance(parts := operands[-1], Sym) and parts.path:
            self.reads.setdefault(path := (*parts.path, 0, "join"), self.place)
            return self.checked(computed(operation, *operands), path)
        return self.apply(operation, *operands)

    def _view(self, pairs: ListValue, name: str) -> Value:
        side = {"keys": 0, "values": 1}.get(name)
        return seq(p if side is None or is_more(p) else self.item(p, side) for p in pairs.items)

    def _stored_method(self, of: Sym, name: str, args: Sequence[Value]) -> Value:
        step = f".{name}"
        if isinstance(of, Text) and of.read is None and hasattr(str, name):
            return altered(unknown("format", step, of, *args), quotes=True)
        known = self._class_of(of) if self.watches(of) else None
        if known and name in _DUMPS and known.kind != "dataclass":
            return self.part(of, step, computed("dump", of))
        if known and not _may_have(known, name) and not known.scalar:
            self.fail(of, step, NO_ATTRIBUTE)
        if any(depth(arg) == UNREADABLE for arg in args):
            self.strict(of, step, computed("has method", of, name))
        result = computed(step, of, *args)
        if of.path is None and isinstance(result, Sym):
            result = altered(result, quotes=True)
        result = self.strict(of, step, result)
        return self.part(of, step, result) if name in ("items", "values") else result


def _message_fields(message: Sym) -> Mapping[Scalar, Value]:
    """Those that the code has given to a message that it has just made."""
    kind = _MESSAGE_TAGS.get(message.operation.rpartition(".")[2])
    if kind is None:
        return {}
    fields: dict[Scalar, Value] = {"type": kind}
    for given in message.operands:
        named = isinstance(given, RecordValue) and given.ref == KEYWORDS
        fields |= given.fields if isinstance(given, RecordValue) and named else {"content": given}
    return fields


def _may_have(known: Class, name: str) -> bool:
    inherited = known.kind != "dataclass" and name.startswith(_OF_EVERY_MODEL)
    open_ended = known.kind in ("other", "namedtuple") or known.extra == "allow"
    return name in known.attributes or inherited or open_ended or not known.complete


def _loosely(held: object, name: str) -> object:
    """In plain JSON, an object's fields are a dict's entries."""
    if isinstance(held, dict) and name == "text" and data.message_class(held):
        name = "content"
    return held.get(name, data.UNPROVEN) if isinstance(held, dict) else data.attribute(held, name)
