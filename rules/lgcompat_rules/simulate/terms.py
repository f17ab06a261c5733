"""The value of a term."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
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
from lgcompat_rules.model.schema import Scalar
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.access import Access, is_scalar, lift
from lgcompat_rules.simulate.values import (
    ABSENT,
    COMMAND,
    FINAL,
    MAX_OPTIONS,
    SEND,
    Either,
    Record,
    Seq,
    Sym,
    Text,
    Value,
    either,
    options,
    record,
    seq,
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
_NEVER_FAIL = frozenset({"==", "!=", "is", "str", "format"})
_NUMBERS = frozenset({"int", "float", "bool"})


class Terms(Access):
    uses_previous = False
    injected: Value = unknown(INJECTED.what)

    def value(self, term: Term, scope: Scope) -> Value:
        match term:
            case Const(value):
                return value
            case Var(name):
                self.uses_previous |= term == PREVIOUS
                return scope[name] if name in scope else unknown("unassigned")
            case Item(of, key):
                return self.item(self.value(of, scope), self.value(key, scope), term.place)
            case Attr(of, name):
                return self.attribute(self.value(of, scope), name, term.place)
            case Method(of, name, args):
                return self.method(self.value(of, scope), name, self.all(args, scope), term.place)
            case Opaque(INJECTED.what):
                return self.injected
            case Opaque(what, args) if what in data.BUILTINS:
                return self._spread(what, self.all(args, scope))
            case Opaque(what, args):
                return self._opaque(what, self.all(args, scope))
            case Op("and" | "or"):
                return self._short_circuit(term.name == "or", term.args, scope)
            case Op("if", (test, then, otherwise)):
                return self._choice(self.value(test, scope), then, otherwise, scope)
            case Op(name, args):
                return self._spread(name, self.all(args, scope))

    def all(self, terms: Sequence[Term], scope: Scope) -> list[Value]:
        return [self.value(term, scope) for term in terms]

    def _opaque(self, what: str, args: Sequence[Value]) -> Value:
        match what, args:
            case "slice" | "reversed", [Sym(path=tuple()) as of, *_]:
                part = self._part(of, what, lift(what, partial(data.view, what), *args))
            case _:
                part = unknown(what, *args)
        return replace(part, made_of=tuple(args)) if isinstance(part, Sym) else part

    def _short_circuit(self, stop_at: bool, terms: Sequence[Term], scope: Scope) -> Value:
        undecided: list[Value] = []
        value: Value = None
        for term in terms:
            value = self.value(term, scope)
            truth = self.truth(value)
            if truth is stop_at:
                break
            if truth is None:
                undecided.append(value)
        if not undecided or (truth is stop_at and isinstance(value, bool)):
            return value
        if stop_at and isinstance(value, Record | Seq):  # `previous or {}` is one or the other
            return either([*undecided, value])
        if truth is not stop_at and truth is not None and len(undecided) == 1:
            return undecided[0] if isinstance(value, bool) else unknown(stop_at, *undecided, value)
        return unknown(stop_at, *undecided, value)

    def _choice(self, test: Value, then: Term, otherwise: Term, scope: Scope) -> Value:
        truth = self.truth(test)
        if truth is not None:
            return self.value(then if truth else otherwise, scope)
        self.tests.append(test)
        return either([self.value(then, scope), self.value(otherwise, scope)], limit=64)

    def _spread(self, name: str, args: Sequence[Value]) -> Value:
        """An operation on alternatives gives the alternatives of its results."""
        keeps_options = name in ("list", "dict", "new", "send", "command", "final")
        ways = prod(len(options(arg)) for arg in args)
        if keeps_options or not 1 < ways <= MAX_OPTIONS:
            return self.operate(name, args)
        return either(self.operate(name, way) for way in product(*map(options, args)))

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
            case "merge", _:
                return self._merge(args)
            case "new", [str(ref), Record(fields)]:
                return record(fields, ref, unknown("defaults", ref))
            case "getattr", [of, str(attribute), *default]:
                return self.get(of, attribute, default[0] if default else None)
            case "isinstance", [value, *classes]:
                return self._is_instance(value, classes)
            case "in", [key, Record() | Sym() as of] if isinstance(key, str):
                return self.has(of, key)
            case "is" | "==", [Record() | Seq() | Text(), None]:
                return False
            case "unpack", [Sym(path=tuple() as path) as of, int(count)]:
                self.reads.setdefault(path := (*path, f"{count} items"), None)
                return self.checked(lift(name, data.unpacks, of, count), path)
            case "len", [Seq(items)]:
                return len(items)
            case "enumerate", [Seq(items)]:
                return seq(seq(entry) for entry in enumerate(items))
            case "enumerate" | "concat", [Sym(path=tuple()) as of, *rest] if (
                name == "enumerate" or not rest
            ):
                return self._part(of, name, self._plain(name, args))
            case "|", [Record(), _] | [_, Record()]:
                return self._merge(args)
            case "concat" | "+", _ if any(isinstance(arg, Seq) for arg in args):
                return self._concat(name, args)
            case "any" | "all", [Seq(items)] if None not in (truths := set(map(self.truth, items))):
                return True in truths if name == "any" else False not in truths
            case _ if name in data.BUILTINS:
                return lift(name, partial(data.builtin, name), *args)
        return self._plain(name, args)

    def _plain(self, name: str, args: Sequence[Value]) -> Value:
        if name not in data.OPERATIONS:
            return unknown(name, *args)
        result = lift(name, partial(data.operate, name), *args)
        if not isinstance(result, Sym):
            return result
        if name == "format" or (name == "+" and any(isinstance(a, str | Text) for a in args)):
            result = _text(result, args)
        elif name == "%":
            result = replace(result, made_of=tuple(args))
        parts = [arg for arg in args if isinstance(arg, Sym) and arg.path is not None]
        for part in parts:
            assert part.path is not None
            if name in ("==", "in"):
                others = (a.items if isinstance(a, Seq) else (a,) for a in args if a is not part)
                words = (wording(item) for items in others for item in items)
                self.touched.update((*part.path, f"=={word}") for word in words if word)
            if name not in _NEVER_FAIL:
                self.checked(result, (*part.path, name))
        if name in ("+", "|") and result.read is None:
            self._same_kinds(name, args)
        return result

    def _same_kinds(self, name: str, args: Sequence[Value]) -> None:
        kinds = {"number" if kind in _NUMBERS else kind for kind in map(self.kind, args)}
        if len(kinds - {"", "object"}) > 1:
            for arg in args:
                self.fail(arg, name)

    def _concat(self, name: str, parts: Sequence[Value]) -> Value:
        if name == "+":
            self._same_kinds(name, parts)
        for part in parts:
            if isinstance(part, Sym) and part.path is not None and name == "concat":
                self.reads.setdefault((*part.path, "for"), None)
            if self.kind(part) in ("none", *_NUMBERS):
                self.fail(part, "for")
        items: list[Value] = []
        for part in parts:
            if not isinstance(part, Seq) or len(items) > MAX_ITEMS:
                whole = lift("concat", partial(data.operate, "concat"), *parts)
                whole = replace(whole, kind="list") if isinstance(whole, Sym) else whole
                filled = [p for p in parts if not isinstance(p, Seq) or p.items]
                return whole if filled[1:] else self._part(part, "concat", whole)
            items += part.items
        return seq(items)

    def _dict(self, args: Sequence[Value]) -> Value:
        fields: dict[Scalar, Value] = {}
        rest = None
        for key, value in zip(args[::2], args[1::2], strict=False):
            if isinstance(key, str | int | float | None):
                fields[key] = value
            else:
                rest = unknown("entry", rest, key, value)
        return record(fields, rest=rest)

    def _merge(self, parts: Sequence[Value]) -> Value:
        fields: dict[Scalar, Value] = {}
        rest = None
        for part in map(self._as_mapping, parts):
            if self.kind(part) in ("list", "str", "none", *_NUMBERS):
                self.fail(part, "|")
            known = [option for option in options(part) if isinstance(option, Record)]
            for name in dict.fromkeys(name for option in known for name in option.fields):
                fields[name] = either(
                    option.fields.get(name, fields.get(name, ABSENT)) for option in known
                )
            beyond = [o.rest if isinstance(o, Record) else o for o in options(part)]
            for extra in beyond:
                if isinstance(extra, Sym):
                    rest = extra if rest is None else unknown("merge", rest, extra)
        first = parts[0] if parts and isinstance(parts[0], Record) else record({})
        return record(fields, first.ref, rest, first.path)

    def _as_mapping(self, value: Value) -> Value:
        """`dict` and `update` take a list of pairs too."""
        if not isinstance(value, Seq):
            return value
        pairs = (pair.items if isinstance(pair, Seq) else (pair, pair) for pair in value.items)
        return self._dict([half for pair in pairs for half in pair])

    def _is_instance(self, value: Value, classes: Sequence[Value]) -> Value:
        if isinstance(value, Record | Seq) and self.kind(value) != "object":
            return self.kind(value) in classes
        if isinstance(value, Record) and value.ref in classes:
            return True
        if isinstance(value, Either) or not (isinstance(value, Sym) or is_scalar(value)):
            return unknown("isinstance", value, *classes)
        loose = isinstance(value, Sym) and value.loose
        return lift("isinstance", data.is_instance, value, loose, *classes)


def _text(whole: Sym, parts: Sequence[Value]) -> Text:
    template = "".join(wording(part) or "{}" for part in parts)[:2000]
    return Text(
        whole.origin, whole.read, None, whole.sources, "str", cost=whole.cost, template=template
    )
