"""Lists, tuples, sets and dicts whose items may be conditional or unknown."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import libcst as cst

from lgcompat.reader.limits import MAX_ITEMS, MAX_LOOP_QUESTIONS, MAX_OPTIONS
from lgcompat.reader.python import classes, registries, unknowns
from lgcompat.reader.python.guards import ALWAYS, NEVER, Condition, Guard, ask
from lgcompat.reader.python.interpreter import BRANCH_LIMIT, Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    MISSING,
    Call,
    ClassValue,
    Const,
    Either,
    Element,
    EnumMember,
    InstanceValue,
    Mutable,
    Patch,
    Seq,
    Table,
    Unknown,
    Value,
    either,
    or_default,
)

TOO_MANY = f"{MAX_ITEMS:,} items in a collection"


def is_exact(found: Sequence[Element]) -> bool:
    """Whether each item's position is known."""
    return all(item.when is ALWAYS and not item.many for item in found)


def sequence(py: Interpreter, kind: Any, found: list[Element], site: Site) -> Seq:
    py.steps += len(found) // 20
    if len(found) > MAX_ITEMS:
        found = [Element(Unknown(tuple(found), site, TOO_MANY), many=True)]
    if kind == "set":
        distinct: dict[Hashable, Element] = {}
        for item in found:
            key = hashed(py, item.value) if type(item.value) in (Const, EnumMember) else item.value
            distinct[key] = item._replace(when=item.when | distinct.get(key, item).when)
        found = list(distinct.values())
    return Seq(kind, found, born=py.path)


def hashed(py: Interpreter, key: Value) -> Hashable:
    """What a forced value is in a dict's eyes."""
    if isinstance(key, EnumMember) and classes.is_scalar(py, key.cls):
        key = key.value
    if isinstance(key, Seq) and key.kind == "tuple" and is_exact(key.items):
        return tuple(hashed(py, py.force(item.value)) for item in key.items)
    return key.value if isinstance(key, Const) else key


def is_known(*keys: Hashable) -> bool:
    """Whether these results of `hashed` can be told apart from every other key."""
    return all(
        is_known(*key)
        if isinstance(key, tuple)
        else not isinstance(key, Unknown | Either | Mutable)
        for key in keys
    )


def items(py: Interpreter, value: Value, site: Site) -> list[Element]:
    found: list[Element] = []
    for when, option in py.options(value):
        with py.under(py.path & when):
            for item in _items(py, option, site):
                if item.when is ALWAYS and when is ALWAYS:
                    found.append(item)
                elif not py.path.excludes(item.when):
                    found.append(item._replace(when=when & item.when.given(py.path)))
    py.steps += len(found) // 20
    return found


def _items(py: Interpreter, value: Value, site: Site) -> list[Element]:
    match value:
        case Seq():
            py.catch_up(value)
            registries.fill(py, value)
            return _patched_items(py, value) if value.patches else value.items
        case Table():
            return [Element(key, item.when, item.many) for key, item in entries(py, value, site)]
        case Const(value=str() as text) if len(text) <= MAX_ITEMS:
            return [Element(Const(char)) for char in text]
        case Const(value=None):
            return []
        case ClassValue() if classes.kind(py, value) == "enum":
            return [
                Element(member) for member in dict.fromkeys(classes.members(py, value).values())
            ]
        case InstanceValue() if (method := classes.special(py, value, "__iter__")) is not MISSING:
            if py.force(iterator := py.call(method, Call([], {}, site))) is not value:
                return items(py, iterator, site)
        case InstanceValue() if classes.kind(py, value.cls) == "namedtuple" and not value.origin:
            return [Element(held) for held in value.attributes.values()]
    if value is MISSING:
        return []
    origin = value.site if isinstance(value, Unknown) and value.site else site
    added = value.added if isinstance(value, Unknown) else []
    return [Element(unknowns.derive(value, ("each",), origin), many=True), *added]


def _open_patches(py: Interpreter, target: Seq | Table) -> list[Patch]:
    """Those that have not been carried out here. Without a key, only the file can tell."""
    held = target.entries if isinstance(target, Table) else {}
    return [
        patch
        for patch in target.patches
        if (patch.key not in held if patch.key else not py.finder.at(patch.path).scope)
    ]


def _patched_items(py: Interpreter, target: Seq) -> list[Element]:
    found = list(target.items)
    for patch in _open_patches(py, target):
        if patch.removes:
            kept = unknowns.question(py, patch.value, "kept")
            found = [item._replace(when=item.when & kept) for item in found]
        else:
            found.append(Element(patch.value, many=True))
    return found


def turns(
    py: Interpreter, value: Value, site: Site, related: bool = True
) -> Iterator[tuple[Guard, Element]]:
    """The path and the item for each turn of a loop. One turn stands for an unknown number."""
    before = py.path
    found = items(py, value, site)
    most = Condition.count + MAX_LOOP_QUESTIONS if py.effort.hasty and not related else math.inf
    for position, item in enumerate(found):
        py.steps += 1
        if limit := py.exhausted() or (BRANCH_LIMIT if Condition.count > most else ""):
            rest = Unknown(tuple(found[position:]), site, limit)
            yield before & ask(rest), Element(rest, many=True)
            return
        if (path := before & item.when) is not NEVER:
            yield path & unknowns.question(py, item.value, "any") if item.many else path, item


def entries(py: Interpreter, value: Value, site: Site) -> list[tuple[Value, Element]]:
    found: list[tuple[Value, Element]] = []
    for when, option in py.options(value):
        rest: list[Unknown] = []
        if isinstance(option, Table):
            py.catch_up(option)
            registries.fill(py, option)
            patches = _open_patches(py, option) if option.patches else []
            rest = option.rest + [patch.value for patch in patches if not patch.key]
            for key, held in option.entries.values():
                present = when & presence(held).given(py.path & when)
                if present is ALWAYS or py.path & present is not NEVER:
                    with py.under(py.path & present):
                        found.append((key, Element(py.narrow(held), present)))
            for patch in (patch for patch in patches if patch.key):
                present = when & unknowns.question(py, patch.value, patch.key)
                found.append((Const(patch.key), Element(patch.value, present)))
        elif option is not MISSING and option != Const(None):
            rest = [option if isinstance(option, Unknown) else Unknown((option,), site)]
        for source in rest:
            key, held = (
                unknowns.derive(source, (p,), source.site or site) for p in ("key", "value")
            )
            found.append((key, Element(held, when, many=True)))
    py.steps += len(found) // 20
    return found


def presence(value: Value, seen: dict[Value, Guard] | None = None) -> Guard:
    if not isinstance(value, Either):
        return NEVER if value is MISSING else ALWAYS
    seen = {} if seen is None else seen  # its arms may share their parts
    if value not in seen:
        then, otherwise = presence(value.then, seen), presence(value.otherwise, seen)
        seen[value] = (value.when & then) | (~value.when & otherwise)
    return seen[value]


def changing(py: Interpreter, target: Mutable, site: Site) -> Guard:
    """Call before a change to a collection. Returns the guard to put on it."""
    py.catch_up(target)
    if target.owner:
        target.owner.escape(py, Unknown((site,), site))
    return py.path.given(target.born)


def lose_track(target: Seq | Table, cause: Unknown) -> None:
    """After a change that is not followed, no item is sure and there may be others."""
    if isinstance(target, Table):
        if not target.rest:
            for slot, (key, held) in target.entries.items():
                target.entries[slot] = (key, either(ask(cause), held, MISSING))
        target.rest.append(cause)
    elif target.kind != "tuple":
        if not (target.items and target.items[-1].many):
            kept = ask(cause)
            target.items = [item._replace(when=item.when & kept) for item in target.items]
        target.items.append(Element(cause, many=True))


def overlay(py: Interpreter, table: Table, source: Unknown, value: Value | None = None) -> None:
    """Entries under keys that are not known may take the place of those that are there."""
    known = [slot for slot in table.entries if is_known(slot)]
    replaced = py.path.given(table.born) & ask(source) if known else NEVER
    for slot in known:
        key, held = table.entries[slot]
        new = value or Unknown((source, key), source.site)
        table.entries[slot] = (key, either(replaced, new, held))


def put(py: Interpreter, table: Table, key: Value, value: Value, site: Site) -> None:
    """Stores a value, or with MISSING deletes it."""
    changing(py, table, site)
    if table.write:
        table.write(key, value, site)
    for when, option in py.options(key):
        slot = hashed(py, option)
        if len(table.entries) >= MAX_ITEMS and slot not in table.entries:
            table.rest.append(Unknown((option, value), site, TOO_MANY))
        elif value is MISSING and slot not in table.entries and not is_known(slot):
            lose_track(table, Unknown((option, "removed"), site))
        else:
            with py.under(py.path & when):
                if isinstance(option, Unknown):
                    overlay(py, table, Unknown((option, "replaces"), site), value)
                first, old = table.entries.get(slot, (option, MISSING))
                table.entries[slot] = (first, py.written(table.born, value, old))
                table.vague = table.vague or not is_known(slot)


def update(py: Interpreter, table: Table, source: Value, site: Site) -> None:
    for when, option in py.options(source):
        with py.under(py.path & when):
            if isinstance(option, Seq):
                pairs = [_pair(py, item, site) for item in items(py, option, site)]
            else:
                pairs = entries(py, option, site)
            for key, item in pairs:
                if item.many:
                    if table.write:
                        table.write(key, item.value, site)
                    table.rest.append(Unknown((key, item.value), getattr(key, "site", site)))
                    overlay(py, table, table.rest[-1])
                    continue
                with py.under(py.path & item.when):
                    put(py, table, key, item.value, site)


def _pair(py: Interpreter, item: Element, site: Site) -> tuple[Value, Element]:
    key, value = (py.subscript(item.value, Const(position), site) for position in (0, 1))
    return key, item._replace(value=value)


def fetch(py: Interpreter, table: Table, key: Value, site: Site) -> Value:
    """`table[key]`, which is MISSING where there is no such key."""
    found = fetch_own(py, table, key, site)
    if table.patches and presence(found) is not ALWAYS:
        name = py.text(key)
        for patch in _open_patches(py, table):
            if patch.key is None or name in (None, patch.key):
                stored = unknowns.question(py, patch.value, name or key)
                found = or_default(found, either(stored, patch.value, MISSING))
    return found


def fetch_own(py: Interpreter, table: Table, key: Value, site: Site) -> Value:
    py.catch_up(table)

    def find(option: Value) -> Value:
        slot = hashed(py, option)
        found = py.narrow(table.entries[slot][1]) if slot in table.entries else MISSING
        vague = table.vague or not is_known(slot)
        if presence(found) is ALWAYS or not (table.rest or vague):
            return found
        if table.rest or table.vague or len(table.entries) > MAX_OPTIONS // 2:
            marker = (table, slot, len(table.rest), len(table.entries))
            other = Unknown((*table.rest, option) if not vague else (table, option), site)
            return or_default(found, py.memo.setdefault(marker, either(ask(other), other, MISSING)))
        for candidate, held in reversed(table.entries.values()):
            found = either(py.compare(cst.Equal, option, candidate, site), held, found)
        return found

    return py.each(key, find)


def copied(py: Interpreter, value: Value) -> Value:
    """A shallow copy, without reading any file."""
    match value := py.ready(value):
        case Seq():
            copy: Seq | Table = Seq(value.kind, list(value.items), born=py.path, home=value.home)
        case Table():
            copy = Table(dict(value.entries), list(value.rest), value.factory, value.vague)
            copy.born = py.path
        case _:
            return value
    copy.patches = value.patches
    # One that put-off work may still change stays itself, since a copy would miss the change.
    return value if value.pending or value.home else copy
