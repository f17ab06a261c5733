"""Lists and dicts that the code builds, of which a thread may show only a part."""

from __future__ import annotations

from collections.abc import Sequence

from lgcompat_rules.model.schema import Scalar
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.lifting import computed
from lgcompat_rules.simulate.lookups import Lookups
from lgcompat_rules.simulate.values import (
    ABSENT,
    UNREADABLE,
    ListValue,
    OneOf,
    RecordValue,
    Sym,
    Value,
    altered,
    deepest,
    depth,
    either,
    is_more,
    is_scalar,
    more,
    opened,
    options,
    origin,
    record,
    seq,
    sources,
    unknown,
)

MAX_ITEMS = 500
# They give some of the same items, in an order that only a run can tell.
_SELECTIONS = frozenset({"sorted", "sorted by", "filter by", "set", "frozenset", "sort", "slice"})
_CHOICES = frozenset({"min by", "max by", "next"})
_NUMBERS = data.NUMBERS | {"bool"}


class Containers(Lookups):
    def _on_list(self, name: str, whole: ListValue, rest: Sequence[Value]) -> Value:
        """What can be told without the data of each item. ABSENT if that is nothing."""
        items = whole.items
        match name, rest:
            case "len", []:
                return unknown("count", whole.origin) if whole.open else len(items)
            case "reversed", []:
                return seq(reversed(items))
            case "enumerate", [] | [int()] if whole.depth == UNREADABLE or not rest:
                return seq(self._numbered(items, *rest))
            case "slice", [int() | None, int() | None, None] if not whole.open:
                return seq(items[slice(*rest)])
            case "any" | "all", []:
                truths, decisive = set(map(self.truth, items)), name == "any"
                if decisive in truths or None not in truths:
                    return (decisive in truths) == decisive
            case "next", _ if items and not is_more(items[0]):
                return items[0]
        if whole.depth < UNREADABLE and all(depth(arg) < UNREADABLE for arg in rest):
            return ABSENT
        if name not in _SELECTIONS | _CHOICES or not self.watches(whole):
            return ABSENT
        # Only the keys are compared. The items are passed on as they are.
        if name not in ("slice", "next", "filter by", "set", "frozenset"):
            self.on_items(name.removesuffix(" by"), rest[0] if name.endswith(" by") else whole)
        return (
            either([*items, *(rest if name == "next" else ())])
            if name in _CHOICES
            else _some(items)
        )

    def any_of(self, lists: OneOf) -> Value:
        """One list with the items of them all, for a loop that must meet each."""
        items = (item for option in lists.options for item in self.elements(option))
        return _some(list({origin(item): item for item in items}.values()))

    def _numbered(self, items: Sequence[Value], start: int = 0) -> list[Value]:
        counted = next((at for at, item in enumerate(items) if is_more(item)), len(items))
        return [
            item if is_more(item) else seq([at + start if at < counted else unknown("place"), item])
            for at, item in enumerate(items)
        ]

    def _same_kinds(self, name: str, args: Sequence[Value]) -> None:
        kinds = {"number" if kind in _NUMBERS else kind for kind in map(self.kind, args)}
        literal = name == "|" and kinds == {"list", "set"}
        if len(kinds & {"number", "str", "list", "dict", "set", "none"}) > 1 and not literal:
            for arg in filter(sources, args):
                self.fail(arg, name)

    def _concat(self, name: str, parts: Sequence[Value]) -> Value:
        if name == "+":
            self._same_kinds(name, parts)
        for part in parts:
            if isinstance(part, Sym) and part.path is not None and name == "concat":
                self.reads.setdefault((*part.path, "for"), self.place)
            if sources(part) and self.kind(part) in ("none", *_NUMBERS):
                self.fail(part, "for")
        parts = [
            self.method(p, "keys", []) if isinstance(p, RecordValue) and not p.ref else p
            for p in parts
        ]
        literal = all(isinstance(part, ListValue) for part in parts)
        partly = deepest(parts) == UNREADABLE
        if literal or (partly and any(depth(p) < UNREADABLE and self.watches(p) for p in parts)):
            items = [item for part in parts for item in self.elements(part)]
            if len(items) <= MAX_ITEMS:
                return seq(items)
        whole = computed("concat", *parts)
        whole = altered(whole, kind="list") if isinstance(whole, Sym) else whole
        filled = [part for part in parts if not isinstance(part, ListValue) or part.items]
        return whole if len(filled) != 1 else self.part(filled[0], "concat", whole)

    def _dict(self, args: Sequence[Value]) -> Value:
        if not all(map(is_scalar, args[::2])) and deepest(args) < UNREADABLE:
            return self.apply("dict", *args)
        fields: dict[Scalar, Value] = {}
        rest = None
        for key, value in zip(args[::2], args[1::2], strict=False):
            if isinstance(key, str | int | float | None):
                fields[key] = value
            else:
                rest = unknown("entry", rest, key, value)
        return record(fields, rest=rest)

    def _merge(self, given: Sequence[Value], strict: bool = False) -> Value:
        """`dict` and `update` take a list of pairs too, unlike the operator."""
        parts = [part if strict else self._as_mapping(part) for part in given]
        fields: dict[Scalar, Value] = {}
        beyond: list[Sym] = []
        for part in parts:
            if sources(part) and self.kind(part) in ("list", "str", "none", *_NUMBERS):
                self.fail(part, "|")
            known = [option for option in options(part) if isinstance(option, RecordValue)]
            rests = [o.rest if isinstance(o, RecordValue) else o for o in options(part)]
            for rest in (rest for rest in rests if isinstance(rest, Sym)):
                if self.watches(rest) and depth(rest) < UNREADABLE:
                    fields = {name: self.get(rest, name, held) for name, held in fields.items()}
                beyond.append(rest)
            for name in dict.fromkeys(name for option in known for name in option.fields):
                fields[name] = either(
                    option.fields.get(name, fields.get(name, ABSENT)) for option in known
                )
        first = parts[0] if parts and isinstance(parts[0], RecordValue) else record({})
        shown = [rest for rest in beyond if depth(rest) < UNREADABLE and self.watches(rest)]
        if shown and self.kind(parts[0]) == "object" and isinstance(parts[0], Sym):
            return self.apply("merge", *parts)  # a copy of a stored object keeps its class
        unseen = bool(shown) and any(depth(rest) == UNREADABLE for rest in beyond)
        merged = record(fields, first.ref, self._rest(shown if unseen else beyond), first.path)
        was_open = any(isinstance(part, RecordValue) and part.open for part in parts)
        return opened(merged) if was_open or unseen else merged

    def _rest(self, parts: Sequence[Sym]) -> Sym | None:
        if len(parts) <= 1:
            return parts[0] if parts else None
        merged = computed("merge", *parts)
        return merged if isinstance(merged, Sym) else unknown("merge", *parts)

    def _as_mapping(self, value: Value) -> Value:
        if isinstance(value, Sym) and value.sources and self.kind(value) == "list":
            return self.apply("merge", value)
        if not isinstance(value, ListValue):
            return value
        halves = (
            (pair, pair) if is_more(pair) else (self.item(pair, 0), self.item(pair, 1))
            for pair in value.items
        )
        return self._dict([half for pair in halves for half in pair])


def _some(items: Sequence[Value]) -> ListValue:
    """These items, at positions that are not known."""
    return seq(
        [
            more(None),
            *(item for item in items if not is_more(item)),
            *filter(is_more, items),
            more(None),
        ]
    )
