"""Reading from values: truth, keys, attributes and methods, and the ways in which they fail."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import Scalar
from lgcompat_rules.model.thread import HIDDEN, Frame
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.values import (
    ABSENT,
    STATE,
    Either,
    Gap,
    Path,
    Read,
    Record,
    Seq,
    Sym,
    Value,
    constant,
    either,
    options,
    origin,
    seq,
    unknown,
)

MAX_COST = 60
_NO_FRAME = Frame(HIDDEN)


@dataclass(frozen=True, slots=True)
class Failure:
    """Code would raise on a thread's data."""

    path: Path  # of what it was reading
    sure: bool = field(default=True, compare=False)  # false: the key is absent on some runs only
    hidden: bool = field(default=False, compare=False)  # the store does not show whether
    place: Place | None = field(default=None, compare=False)
    tool: str = ""  # it happens only if the model calls this tool


def is_scalar(value: Value) -> bool:
    return isinstance(value, str | int | float | None)


def _reader(value: Value) -> Read | None:
    if isinstance(value, Sym):
        return value.read
    if isinstance(value, Seq):
        readers = [
            _reader(item) for item in value.items if isinstance(item, Sym) or is_scalar(item)
        ]
        known = [reader for reader in readers if reader]
        if len(known) < len(value.items):
            return None
        return lambda frame: data.attempt(_listed, *[reader(frame) for reader in known])
    plain = isinstance(value, Record) and not value.ref and value.rest is None
    if plain and isinstance(value, Record) and all(map(is_scalar, value.fields.values())):
        return lambda _: dict(value.fields)
    return (lambda _: value) if is_scalar(value) else None


def _listed(*items: object) -> list[object]:
    return list(items)


def lift(what: object, work: Callable[..., object], *args: Value) -> Value:
    """`work` applied to the arguments: now if they are constants, or else for each thread."""
    result = unknown(what, *args)
    readers = [reader for arg in args if (reader := _reader(arg))]
    parts = (part for arg in args for part in (arg.items if isinstance(arg, Seq) else (arg,)))
    syms = [part for part in parts if isinstance(part, Sym)]
    cost = 1 + sum(sym.cost for sym in syms)
    if len(readers) < len(args) or cost > MAX_COST:
        return result
    if not syms:
        outcome = data.attempt(work, *(reader(_NO_FRAME) for reader in readers))
        return result if isinstance(outcome, Gap) else constant(outcome)
    return replace(
        result,
        read=lambda frame: data.attempt(work, *[reader(frame) for reader in readers]),
        loose=any(sym.loose for sym in syms),
        cost=cost,
    )


class Access:
    def __init__(self, lens: Lens, assumed: Mapping[int, bool]) -> None:
        self.lens = lens
        self.assumed = assumed  # the truth of some undecided values, by origin
        self.failures: list[Failure] = []
        self.tests: list[Value] = []  # that could go either way
        self.lookups: list[Value] = []  # in tables of the code's own, which lack some keys
        self.reads: dict[Path, Place | None] = {}  # that fail on data of another shape
        self.touched: set[Path] = set()  # every read, forgiving ones too
        self.attributes: set[str] = set()  # of the input itself, which is then no dict
        self._probed: set[Path] = set()

    def truth(self, value: Value) -> bool | None:
        if isinstance(value, Sym):
            seen = self.lens.look(value, data.truth)
            return seen if isinstance(seen, bool) else self.assumed.get(value.origin)
        if isinstance(value, Either):
            truths = {self.truth(option) for option in value.options}
            return truths.pop() if len(truths) == 1 else self.assumed.get(value.origin)
        if isinstance(value, Record):
            return True if value.ref or value.fields else (None if value.rest else False)
        return bool(value.items if isinstance(value, Seq) else value)

    def kind(self, value: Value) -> str:
        if isinstance(value, Sym):
            seen = self.lens.look(value, data.kind)
            return seen if isinstance(seen, str) else value.kind
        if isinstance(value, Record):
            return "object" if value.ref else "dict"
        return "list" if isinstance(value, Seq) else data.kind(value) if is_scalar(value) else ""

    def settled(self, value: Value) -> Value:
        """The scalar behind a value, where the thread shows it."""
        seen = self.lens.look(value, data.scalar) if isinstance(value, Sym) else Gap.UNMODELLED
        return seen if isinstance(seen, str | int | float | None) else value

    def presence(self, value: Value) -> bool | None:
        """Whether a field is there. One that no thread shows is taken to be."""
        found = set()
        for option in options(value):
            seen = self.lens.look(option, data.exists) if isinstance(option, Sym) else option
            found.add(None if seen is HIDDEN else seen is not ABSENT)
        return found.pop() if len(found) == 1 else None

    def fail(self, value: Value, step: Scalar, place: Place | None = None) -> None:
        if isinstance(value, Sym) and value.path is not None:
            self.failures.append(Failure((*value.path, step), place=place))

    def checked(self, result: Value, path: Path | None, place: Place | None = None) -> Value:
        """Notes the failure, if getting `result` is one."""
        if path is None or not isinstance(result, Sym):
            return result
        seen = self.lens.look(result, data.exists)
        if seen in (ABSENT, Gap.FAILED) or (seen is HIDDEN and path not in self._probed):
            self.failures.append(Failure(path, hidden=seen is HIDDEN, place=place))
        return result

    def _part(self, of: Value, step: Scalar, part: Value) -> Value:
        if not isinstance(of, Sym) or of.path is None or not isinstance(part, Sym):
            return part
        path = (*of.path, step)
        self.touched.add(path)
        return replace(part, path=path, sources=frozenset({path[:2]}))

    def _strict(self, of: Sym, step: Scalar, part: Value, place: Place | None) -> Value:
        part = self._part(of, step, part)
        path = None if of.path is None else (*of.path, step)
        if path is not None:
            self.reads.setdefault(path, place)
        return self.checked(part, path, place)

    def _field(self, of: Record, key: Scalar) -> Value:
        if key not in of.fields and of.rest is not None:
            return self._part(of.rest, key, lift("item", data.item, of.rest, key))
        return of.fields.get(key, ABSENT)

    def _present(self, value: Value) -> list[Value]:
        return [option for option in options(value) if self.presence(option) is not False]

    def item(self, of: Value, key: Value, place: Place | None = None) -> Value:
        if isinstance(of, Either):
            return either(self.item(option, key, place) for option in of.options)
        if isinstance(of, Sym):
            part = lift("item", data.item, of, key)
            return self._strict(of, key, part, place) if isinstance(key, str | int) else part
        wanted, key = key, self.settled(key)
        if isinstance(of, Seq) and isinstance(key, int) and -len(of.items) <= key < len(of.items):
            return of.items[key]
        if not isinstance(of, Record):
            return lift("item", data.item, of, key)
        if not isinstance(key, str | int | float | None):
            self.lookups.append(unknown("lookup", seq(of.fields), key))
            return self._any_entry(of, key)
        if of.ref and isinstance(key, int) and 0 <= key < len(of.fields):
            return list(of.fields.values())[key]  # a named tuple
        if key not in of.fields and of.rest is not None:
            return self.item(of.rest, key, place)
        value = self._field(of, key)
        present = self.presence(value)
        if of.path is None and present is False:
            self.fail(wanted, "lookup", place)
        if of.path is not None and not present and (*of.path, key) not in self._probed:
            hidden = present is None and isinstance(value, Sym)
            self.failures.append(Failure((*of.path, key), present is False, hidden, place))
        return either(self._present(value))

    def _any_entry(self, table: Record, key: Value) -> Value:
        """A table looked up by something unknown still gives one of its entries."""
        entry = unknown("item", table, key)
        if table.rest is not None or table.path is not None or not table.fields:
            return entry
        self.tests.append(entry)
        return either(table.fields.values(), limit=64)

    def has(self, of: Value, key: Value) -> Value:
        if isinstance(of, Sym | Record) and of.path is not None and isinstance(key, str):
            self._probed.add((*of.path, key))
            self.touched.add((*of.path, key))
        if isinstance(of, Record) and isinstance(key, str):
            if key not in of.fields and of.rest is not None:
                return self.has(of.rest, key)
            value = self._field(of, key)
            unseen = isinstance(value, Sym) and value.read is None and value.path is not None
            present = None if unseen else self.presence(value)
            return unknown("has", value) if present is None else present
        found = lift("in", partial(data.operate, "in"), key, of)
        if isinstance(of, Sym) and isinstance(found, Sym) and isinstance(key, str) and of.path:
            return replace(found, sources=frozenset({(*of.path, key)[:2]}))
        return found

    def get(self, of: Value, key: Value, default: Value, place: Place | None = None) -> Value:
        if isinstance(of, Either):
            return either(self.get(option, key, default, place) for option in of.options)
        key = self.settled(key)
        if isinstance(of, Sym) and isinstance(key, str | int):
            return self._get_stored(of, key, default, place)
        if not isinstance(of, Record):
            return unknown("get", of, key, default)
        if not isinstance(key, str | int | float | None):
            return either([self._any_entry(of, key), default], limit=64)
        if key not in of.fields and of.rest is not None:
            return self.get(of.rest, key, default, place)
        value = self._field(of, key)
        present = self.presence(value)
        if present is None and of.path is not None:
            self._probed.add((*of.path, key))
        return value if present else either([*self._present(value), default])

    def _get_stored(self, of: Sym, key: str | int, default: Value, place: Place | None) -> Value:
        if of.path is not None and len(of.path) > 1:
            self.reads.setdefault((*of.path, ".get"), place)
        if self.kind(of) in ("str", "list", "int", "float", "bool", "none"):
            self.fail(of, ".get", place)
        part = self._part(of, key, lift("item", data.item, of, key))
        present = self.lens.look(part, data.exists) if isinstance(part, Sym) else True
        if present is True or present is ABSENT:
            return part if present is True else default
        if isinstance(part, Sym) and part.path is not None:
            self._probed.add(part.path)
        assert isinstance(part, Sym)
        read = part.read if present is HIDDEN else None
        return replace(part, origin=hash((part.origin, origin(default))), read=read)

    def attribute(self, of: Value, name: str, place: Place | None = None) -> Value:
        if isinstance(of, Either):
            return either(self.attribute(option, name, place) for option in of.options)
        if isinstance(of, Sym) and of.path == (STATE,):
            self.attributes.add(name)
            return self._part(of, name, unknown("item", of, name))
        if isinstance(of, Sym):
            part = lift(("attribute", of.loose), data.attribute, of, name, of.loose)
            return self._strict(of, f".{name}", part, place)
        if isinstance(of, Record) and name in of.fields:
            value = of.fields[name]
            return either(self._present(value))
        return of if name == "value" and is_scalar(of) else unknown("attribute", of, name)

    def _join(self, parts: Value, place: Place | None) -> None:
        if isinstance(parts, Sym) and parts.path is not None:
            path = (*parts.path, 0, "join")
            self.reads.setdefault(path, place)
            self.checked(lift("join", data.joinable, parts), path, place)

    def method(self, of: Value, name: str, args: Sequence[Value], place: Place | None) -> Value:
        if name == "get" and 1 <= len(args) <= 2:
            return self.get(of, args[0], args[1] if len(args) == 2 else None, place)
        if isinstance(of, Record) and name in ("copy", "model_dump", "dict") and not args:
            return of if name == "copy" else replace(of, ref="")
        if isinstance(of, Record) and name in ("items", "keys", "values") and of.path is None:
            entries = {"items": map(seq, of.fields.items()), "keys": of.fields}
            if of.rest is None:
                return seq(entries.get(name, of.fields.values()))
        if name == "join" and isinstance(of, str) and len(args) == 1:
            self._join(args[0], place)
        loose = isinstance(of, Sym) and of.loose
        result = lift(("method", loose), data.method, of, name, loose, *args)
        if isinstance(of, Sym) and of.path is not None:
            self.reads.setdefault((*of.path, f".{name}"), place)
            self.checked(result, (*of.path, f".{name}"), place)
            if name in ("items", "values"):
                result = self._part(of, f".{name}", result)
        elif isinstance(result, Sym) and name != "get":
            result = replace(result, made_of=(of, *args))
        return result
