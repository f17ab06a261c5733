"""The value of a term."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod

from lgcompat_rules.model.body import (
    INJECTED,
    PREVIOUS,
    Attr,
    Const,
    Item,
    Method,
    Op,
    Opaque,
    Term,
    Var,
)
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import Scalar
from lgcompat_rules.model.thread import Instance
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.lifting import computed, constant, in_place_of, lift
from lgcompat_rules.simulate.lookups import Lookups
from lgcompat_rules.simulate.operations import CONSTANTS, OPERATIONS
from lgcompat_rules.simulate.templates import placeholders, variables_of
from lgcompat_rules.simulate.values import (
    ABSENT,
    COMMAND,
    FINAL,
    KEYWORDS,
    MAX_OPTIONS,
    SEND,
    UNREADABLE,
    Either,
    Record,
    Seq,
    Sym,
    Text,
    Value,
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
    sources_of,
    unknown,
    wording,
)

MAX_ITEMS = 500

Scope = Mapping[str, Value]
_PACKETS: Mapping[str, tuple[str, tuple[str, ...]]] = {
    "send": (SEND, ("node", "payload")),
    "command": (COMMAND, ("goto", "update", "parent")),
    "final": (FINAL, ("value", "save")),
}
_KEEP_OPTIONS = frozenset({"list", "dict", "keywords", "new", *_PACKETS})
_NEVER_FAIL = frozenset({"==", "!=", "is", "str", "format"})
_VIEWS = frozenset({"slice", "reversed", "enumerate", "concat"})
# They give some of the same items, in an order that only a run can tell.
_SELECTIONS = frozenset({"sorted", "sorted by", "filter by", "set", "frozenset", "sort", "slice"})
_CHOICES = frozenset({"min by", "max by", "next"})
_NUMBERS = data.NUMBERS | {"bool"}


class Terms(Lookups):
    uses_previous = False
    injected: Value = unknown(INJECTED.what)

    def construct(self, ref: str, fields: Value) -> Value:
        """An object of one of the project's classes."""
        raise NotImplementedError

    def value(self, term: Term, scope: Scope) -> Value:
        match term:
            case Const(value):
                return value
            case Var(name):
                self.uses_previous |= term == PREVIOUS
                return scope[name] if name in scope else unknown("unassigned")
            case Item(of, key):
                return self.item(*self._at(term.place, self.all((of, key), scope)))
            case Attr(of, name):
                return self.attribute(self._at(term.place, [self.value(of, scope)])[0], name)
            case Method(of, name, args):
                receiver, *given = self._at(term.place, self.all((of, *args), scope))
                if name == "substitute" and isinstance(receiver, Sym) and not receiver.sources:
                    return self.operate(".substitute", [receiver, *given])
                return self.method(receiver, name, given)
            case Opaque(INJECTED.what):
                return self.injected
            case Opaque(what, ()) if what in CONSTANTS:
                return constant(CONSTANTS[what], unknown(what))
            case Opaque(what, args):
                return self._library(what, self.all(args, scope))
            case Op("and" | "or"):
                return self._short_circuit(term.name == "or", term.args, scope)
            case Op("if", (test, then, otherwise)):
                return self._choice(self.value(test, scope), then, otherwise, scope)
            case Op(name, args):
                return self._spread(name, self.all(args, scope))

    def all(self, terms: Sequence[Term], scope: Scope) -> list[Value]:
        values: list[Value] = []
        for term in terms:
            if isinstance(term, Opaque) and term.what == "*":
                values += self.elements(self.value(term.args[0], scope))
            else:
                values.append(self.value(term, scope))
        return values

    def _at(self, place: Place | None, operands: list[Value]) -> list[Value]:
        self.place = place or self.place
        return operands

    def _library(self, what: str, args: Sequence[Value]) -> Value:
        known = what in OPERATIONS or what in ("member", "as member", "hasattr", "fill")
        result = self._spread(what, args) if known else self.operate(what, args)
        return replace(result, quotes=True) if isinstance(result, Sym) else result

    def _short_circuit(self, stop_at: bool, terms: Sequence[Term], scope: Scope) -> Value:
        undecided: list[Value] = []
        passed: list[Value] = []
        value: Value = None
        for term in terms:
            passed.append(value)
            if undecided:
                with self.perhaps():
                    value = self.value(term, scope)
            else:
                value = self.value(term, scope)
            truth = self.truth(value)
            if truth is stop_at:
                break
            if truth is None:
                undecided.append(value)
        if not undecided and stop_at and not isinstance(value, bool) and self.watches(seq(passed)):
            return in_place_of(sources_of(passed), value)  # as in `state.get("tags") or []`
        if not undecided or (truth is stop_at and isinstance(value, bool)):
            return value
        if stop_at and isinstance(value, Record | Seq):  # `previous or {}` is one or the other
            return either([*undecided, value])
        if truth is not None and len(undecided) == 1 and isinstance(value, bool):
            return undecided[0]
        return unknown("either", stop_at, *undecided, value)

    def _choice(self, test: Value, then: Term, otherwise: Term, scope: Scope) -> Value:
        truth = self.truth(test)
        if truth is not None:
            return self.value(then if truth else otherwise, scope)
        self.tests.append(test)
        with self.perhaps():
            return either([self.value(then, scope), self.value(otherwise, scope)], limit=64)

    def _spread(self, name: str, args: Sequence[Value]) -> Value:
        """An operation on alternatives gives the alternatives of its results."""
        ways = prod(len(options(arg)) for arg in args)
        if name in _KEEP_OPTIONS or not 1 < ways <= MAX_OPTIONS:
            return self.operate(name, args)
        with self.perhaps():
            return either([self.operate(name, way) for way in product(*map(options, args))])

    def operate(self, name: str, args: Sequence[Value]) -> Value:
        if name in _PACKETS:
            ref, names = _PACKETS[name]
            return record(dict(zip(names, args, strict=False)), ref)
        match name, args:
            case "not" | "bool", [value]:
                truth = self.truth(value)
                return unknown(name, value) if truth is None else truth is (name == "bool")
            case "list", _:
                return seq(args)
            case "dict", _:
                return self._dict(args)
            case "keywords", [Record() as given]:
                return replace(given, ref=KEYWORDS)
            case "keywords", [Sym() as given]:
                return record({}, KEYWORDS, given)
            case "fill", [template, variables]:
                return seq(self.item(variables, name) for name in variables_of(template))
            case ".substitute", [Sym(operation="string.Template", operands=(str(text),)), *given]:
                return self._substituted(text, given)
            case "setitem", [Seq(items, open=False), int(at), new] if (
                -len(items) <= at < len(items)
            ):
                return seq([*items[:at], new, *items[at:][1:]])
            case "setitem", [of, key, new] if self.kind(of) != "list":
                return self._merge([of, self._dict([key, new])])
            case "merge", _:
                return self._merge(args)
            case "new", [str(ref), fields]:
                return self.construct(ref, fields)
            case "getattr", [of, str(attribute), *default]:
                return self.attribute(of, attribute, *default)
            case "hasattr", [Sym() as of, str(attribute)] if of.path != ("state",):
                found = self.attribute(of, attribute, ABSENT)
                shown = isinstance(found, Sym) and self.lens.look(found, data.exists) is True
                return False if found is ABSENT else shown or unknown(name, found)
            case "isinstance", [value, *classes]:
                return self._is_instance(value, classes)
            case "member" | "as member", [value, str(ref)]:
                return self._member(name, value, ref)
            case "in", [key, Record() | Sym() as of] if isinstance(key, str):
                return self.has(of, key)
            case "is" | "==", [Record() | Seq() | Text(), None]:
                return False
            case "has method", [Sym() as of, str(method)]:
                return self.strict(of, f".{method}", computed(name, of, method))
            case "has method" | "unpack", [Seq() | Record(), _] if not self._is_short(name, args):
                return True
            case "unpack", [Sym() as of, int(count)]:
                return self.strict(of, f"{count} items", computed(name, of, count))
            case "dataclasses.asdict", [of]:
                return replace(of, ref="") if isinstance(of, Record) else self.apply("dump", of)
            case "|", [Record(), _] | [_, Record()]:
                return self._merge(args, strict=True)
            case "concat", _:
                return self._concat(name, args)
            case "+", _ if any(isinstance(arg, Seq) for arg in args):
                return self._concat(name, args)
            case _, [Seq() as items, *rest] if (
                known := self._on_list(name, items, rest)
            ) is not ABSENT:
                return known
            case _, [Sym() as of, *_] if name in _VIEWS and (of.path or self.watches(of)):
                return self.part(of, name, self._plain(name, args))
        return self._plain(name, args)

    def _substituted(self, text: str, given: Sequence[Value]) -> Value:
        """As an f-string, so that a template can be filled from values that are known in part."""
        variables = self._merge(given) if given[1:] else given[0] if given else record({})
        if isinstance(variables, Record) and variables.ref == KEYWORDS:
            variables = replace(variables, ref="")
        parts: list[Value] = []
        for words, name in placeholders(text):
            parts += [words, *([self.item(variables, name)] if name else [])]
        return self._plain("format", parts)

    def _is_short(self, name: str, args: Sequence[Value]) -> bool:
        """Whether a list that the code has made of stored items unpacks into too many or few."""
        whole, count = args
        exact = name == "unpack" and isinstance(whole, Seq) and not whole.open
        return exact and isinstance(whole, Seq) and len(whole.items) != count

    def _on_list(self, name: str, whole: Seq, rest: Sequence[Value]) -> Value:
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
            case "any" | "all", [] if not whole.open:
                truths = set(map(self.truth, items))
                if None not in truths:
                    return True in truths if name == "any" else False not in truths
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

    def any_of(self, lists: Either) -> Value:
        """One list with the items of them all, for a loop that must meet each."""
        items = (item for option in lists.options for item in self.elements(option))
        return _some(list({origin(item): item for item in items}.values()))

    def _numbered(self, items: Sequence[Value], start: int = 0) -> list[Value]:
        counted = next((at for at, item in enumerate(items) if is_more(item)), len(items))
        return [
            item if is_more(item) else seq([at + start if at < counted else unknown("place"), item])
            for at, item in enumerate(items)
        ]

    def _plain(self, name: str, args: Sequence[Value]) -> Value:
        parts = [arg for arg in args if isinstance(arg, Sym) and arg.path is not None]
        for part in parts if name in ("==", "in") else ():
            assert part.path is not None
            others = (a.items if isinstance(a, Seq) else (a,) for a in args if a is not part)
            words = (wording(item) for items in others for item in items)
            self.touched.update((*part.path, f"=={word}") for word in words if word)
        is_text = name == "format" or (name == "+" and any(isinstance(a, str | Text) for a in args))
        if name in ("+", "|") and max(map(depth, args)) == UNREADABLE:
            self._same_kinds(name, args)
        if is_text and isinstance(result := computed(name, *args), Sym):
            text = _text(result, args)
            return self.checked(text, _path_of(parts, name)) if self._may_fail(text) else text
        if parts and name in OPERATIONS and name not in _NEVER_FAIL and len(name) <= 5:
            result = self.checked(computed(name, *args), _path_of(parts, name))
        else:
            result = self.on_items(name, *args)
        return replace(result, quotes=True) if name == "%" and isinstance(result, Sym) else result

    def _may_fail(self, text: Text) -> bool:
        """Adding stored text to other text cannot, even where the other text is unknown."""
        stored = (part for part in text.operands if sources(part))
        return text.operation == "+" and any(self.kind(part) != "str" for part in stored)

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
            self.method(p, "keys", []) if isinstance(p, Record) and not p.ref else p for p in parts
        ]
        literal = all(isinstance(part, Seq) for part in parts)
        partly = max(map(depth, parts), default=0) == UNREADABLE
        if literal or (partly and any(depth(p) < UNREADABLE and self.watches(p) for p in parts)):
            items = [item for part in parts for item in self.elements(part)]
            if len(items) <= MAX_ITEMS:
                return seq(items)
        whole = computed("concat", *parts)
        whole = replace(whole, kind="list") if isinstance(whole, Sym) else whole
        filled = [part for part in parts if not isinstance(part, Seq) or part.items]
        return whole if len(filled) != 1 else self.part(filled[0], "concat", whole)

    def _dict(self, args: Sequence[Value]) -> Value:
        if not all(map(is_scalar, args[::2])) and max(map(depth, args)) < UNREADABLE:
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
            known = [option for option in options(part) if isinstance(option, Record)]
            rests = [o.rest if isinstance(o, Record) else o for o in options(part)]
            for rest in (rest for rest in rests if isinstance(rest, Sym)):
                if self.watches(rest) and depth(rest) < UNREADABLE:
                    fields = {name: self.get(rest, name, held) for name, held in fields.items()}
                beyond.append(rest)
            for name in dict.fromkeys(name for option in known for name in option.fields):
                fields[name] = either(
                    option.fields.get(name, fields.get(name, ABSENT)) for option in known
                )
        first = parts[0] if parts and isinstance(parts[0], Record) else record({})
        shown = [rest for rest in beyond if depth(rest) < UNREADABLE and self.watches(rest)]
        if shown and self.kind(parts[0]) == "object" and isinstance(parts[0], Sym):
            return self.apply("merge", *parts)  # a copy of a stored object keeps its class
        unseen = bool(shown) and any(depth(rest) == UNREADABLE for rest in beyond)
        merged = record(fields, first.ref, self._rest(shown if unseen else beyond), first.path)
        was_open = any(isinstance(part, Record) and part.open for part in parts)
        return opened(merged) if was_open or unseen else merged

    def _rest(self, parts: Sequence[Sym]) -> Sym | None:
        if len(parts) <= 1:
            return parts[0] if parts else None
        merged = computed("merge", *parts)
        return merged if isinstance(merged, Sym) else unknown("merge", *parts)

    def _as_mapping(self, value: Value) -> Value:
        if isinstance(value, Sym) and value.sources and self.kind(value) == "list":
            return self.apply("merge", value)
        if not isinstance(value, Seq):
            return value
        halves = (
            (pair, pair) if is_more(pair) else (self.item(pair, 0), self.item(pair, 1))
            for pair in value.items
        )
        return self._dict([half for pair in halves for half in pair])

    def _is_instance(self, value: Value, classes: Sequence[Value]) -> Value:
        if isinstance(value, Record) and value.ref:
            return value.ref in classes or unknown("isinstance", value, *classes)
        if isinstance(value, Seq) and ("tuple" in classes or "set" in classes):
            return "list" in classes or unknown("isinstance", value.origin, *classes)
        if isinstance(value, Record | Seq | Text):
            like = (
                ""
                if isinstance(value, Text)
                else record({})
                if isinstance(value, Record)
                else seq(())
            )
            return computed("isinstance", like, *classes)
        if isinstance(value, Either) or value is ABSENT:
            return unknown("isinstance", value, *classes)
        if isinstance(value, Sym) and value.loose:
            found = lift(("isinstance", True), _may_be_instance, value, *classes)
            return self.checked(
                replace(found, operation="isinstance") if isinstance(found, Sym) else found
            )
        if is_scalar(value) and any(":" in str(name) for name in classes) and value is not None:
            return unknown("isinstance", value, *classes)  # it may be an enum's member
        return self.apply("isinstance", value, *classes)

    def _member(self, name: str, value: Value, ref: str) -> Value:
        """Bodies hold a member as its value, but a stored value is no member of a plain enum."""
        if not (isinstance(value, Sym) and value.read and self.watches(value)):
            return value
        kind = self.kind(value)
        if kind in ("object", "none", "") or value.loose or value.operation == "default":
            return value
        made = lift(
            name, _stranger if name == "member" else lambda v, r: Instance(r, v), value, ref
        )
        return replace(made, path=value.path) if isinstance(made, Sym) else made


def _some(items: Sequence[Value]) -> Seq:
    """These items, at positions that are not known."""
    return seq(
        [
            more(None),
            *(item for item in items if not is_more(item)),
            *filter(is_more, items),
            more(None),
        ]
    )


def _stranger(value: object, ref: str) -> str:
    return f"<not a member of {ref}>"


def _may_be_instance(value: object, *classes: str) -> object:
    if data.message_class(value):
        value = Instance("langchain_core.messages:", value)
    found = data.is_instance(value, *classes)
    exotic = any("." in name or ":" in name for name in classes)
    return (
        data.UNPROVEN
        if exotic and found is False and data.kind(value) in ("str", "dict")
        else found
    )


def _path_of(parts: Sequence[Sym], step: str) -> tuple[Scalar, ...] | None:
    return (*parts[0].path, step) if parts and parts[0].path else None


def _text(whole: Sym, parts: Sequence[Value]) -> Text:
    template = "".join(wording(part) or "{}" for part in parts)[:2000]
    return Text(
        whole.origin,
        whole.read,
        sources=whole.sources,
        kind="str",
        loose=whole.loose,
        depth=whole.depth,
        operation=whole.operation,
        operands=whole.operands,
        template=template,
    )
