"""The value of a term."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, product

from lgcompat_rules.model.body import (
    INJECTED,
    PREVIOUS,
    Attr,
    Constant,
    Item,
    Method,
    Op,
    Opaque,
    Term,
    Var,
)
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import Scalar
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.instances import Instances
from lgcompat_rules.simulate.lifting import computed, constant, in_place_of
from lgcompat_rules.simulate.operations import CONSTANTS, OPERATIONS
from lgcompat_rules.simulate.scopes import Scope
from lgcompat_rules.simulate.templates import Blank, blanks_of, variables_of
from lgcompat_rules.simulate.values import (
    ABSENT,
    COMMAND,
    FINAL,
    KEYWORDS,
    MAX_OPTIONS,
    SEND,
    UNREADABLE,
    ListValue,
    OneOf,
    RecordValue,
    Sym,
    Text,
    Value,
    altered,
    deepest,
    either,
    options,
    record,
    seq,
    sources,
    sources_of,
    unknown,
    wording,
)

_PACKETS: Mapping[str, tuple[str, tuple[str, ...]]] = {
    "send": (SEND, ("node", "payload")),
    "command": (COMMAND, ("goto", "update", "parent")),
    "final": (FINAL, ("value", "save")),
}
_KEEP_OPTIONS = frozenset({"list", "dict", "keywords", "new", *_PACKETS})
_NEVER_FAIL = frozenset({"==", "!=", "is", "str", "format"})
_UNASSIGNED = unknown("unassigned")
_VIEWS = frozenset({"slice", "reversed", "enumerate", "concat"})


class TermEvaluator(Instances):
    uses_previous = False
    injected: Value = unknown(INJECTED.what)

    def construct(self, ref: str, fields: Value) -> Value:
        """An object of one of the project's classes."""
        raise NotImplementedError

    def value(self, term: Term, scope: Scope) -> Value:
        # `match` takes several times as long, and nothing is called more often than this.
        if type(term) is Var:
            self.uses_previous |= term.name == PREVIOUS.name
            return scope.get(term.name, _UNASSIGNED)
        if type(term) is Constant:
            return term.value
        if type(term) is Op:
            if term.name in ("and", "or"):
                return self._short_circuit(term.name == "or", term.args, scope)
            if term.name == "if" and len(term.args) == 3:
                return self._choice(*term.args, scope)
            args = self.all(term.args, scope)
            return self._spread(term.name, _joined(args) if term.name == "format" else args)
        if type(term) is Opaque:
            if term.what == INJECTED.what:
                return self.injected
            if term.what in CONSTANTS and not term.args:
                return constant(CONSTANTS[term.what], unknown(term.what))
            return self._library(term.what, self.all(term.args, scope))
        if type(term) is Attr:
            return self.attribute(self._at(term.place, [self.value(term.of, scope)])[0], term.name)
        if type(term) is Item:
            return self.item(*self._at(term.place, self.all((term.of, term.key), scope)))
        assert isinstance(term, Method)
        receiver, *given = self._at(term.place, self.all((term.of, *term.args), scope))
        return self._call_on(receiver, term.name, given)

    def all(self, terms: Sequence[Term], scope: Scope) -> list[Value]:
        values: list[Value] = []
        for term in terms:
            if type(term) is Constant:
                values.append(term.value)
            elif type(term) is Opaque and term.what == "*":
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
        return altered(result, quotes=True) if isinstance(result, Sym) else result

    def _short_circuit(self, stop_at: bool, terms: Sequence[Term], scope: Scope) -> Value:
        undecided: list[Value] = []
        passed: list[Value] = []
        value: Value = None
        for term in terms:
            passed.append(value)
            if undecided:
                with self.perhaps:
                    value = self.value(term, scope)
            else:
                value = self.value(term, scope)
            truth = self.truth(value)
            if truth is stop_at:
                break
            if truth is None:
                undecided.append(value)
                scope = _with(scope, self.narrowed(term, scope)[not stop_at])
        if not undecided and stop_at and not isinstance(value, bool) and self.watches(seq(passed)):
            return in_place_of(sources_of(passed), value)  # as in `state.get("tags") or []`
        if not undecided or (truth is stop_at and isinstance(value, bool)):
            return value
        if stop_at and isinstance(
            value, RecordValue | ListValue
        ):  # `previous or {}` is one or the other
            return either([*undecided, value])
        if truth is not None and len(undecided) == 1 and isinstance(value, bool):
            return undecided[0]
        return unknown("either", stop_at, *undecided, value)

    def _choice(self, test: Term, then: Term, otherwise: Term, scope: Scope) -> Value:
        while type(test) is Op and test.name == "not" and len(test.args) == 1:
            test, then, otherwise = test.args[0], otherwise, then
        truth = self.truth(tested := self.value(test, scope))
        if truth is not None:
            return self.value(then if truth else otherwise, scope)
        self.tests.append(tested)
        known = self.narrowed(test, scope)
        with self.perhaps:
            sides = ((then, known[True]), (otherwise, known[False]))
            return either([self.value(term, _with(scope, own)) for term, own in sides], limit=64)

    def narrowed(self, test: Term, scope: Scope) -> Mapping[bool, Scope]:
        """For each outcome of an open test, the alternatives of a local that can lead to it."""
        for name in _locals(test) if self.lens.frame is not None else ():
            if isinstance(held := scope.get(name), OneOf) and self.watches(held):
                with self.perhaps:
                    truths = [
                        self.truth(self.value(test, {**scope, name: o})) for o in held.options
                    ]
                pairs = list(zip(held.options, truths, strict=True))
                able = {side: [o for o, t in pairs if t in (side, None)] for side in (True, False)}
                return {side: {name: either(able[side] or [held], limit=64)} for side in able}
        return {True: {}, False: {}}

    def _spread(self, name: str, args: Sequence[Value]) -> Value:
        """An operation on alternatives gives the alternatives of its results."""
        ways = 1
        for arg in () if name in _KEEP_OPTIONS else args:
            if type(arg) is OneOf:
                ways *= len(arg.options)
        if not 1 < ways <= MAX_OPTIONS:
            return self.operate(name, args)
        with self.perhaps:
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
            case "keywords", [RecordValue() as given]:
                return altered(given, ref=KEYWORDS)
            case "keywords", [Sym() as given]:
                return record({}, KEYWORDS, given)
            case "fill", [template, variables]:
                return seq(self.item(variables, name) for name in variables_of(template))
            case "setitem", [ListValue(items, open=False), int(at), new] if (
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
            case "in", [key, RecordValue() | Sym() as of] if isinstance(key, str):
                return self.has(of, key)
            case "is" | "==", [RecordValue() | ListValue() | Text(), None]:
                return False
            case "has method", [Sym() as of, str(method)]:
                return self.strict(of, f".{method}", computed(name, of, method))
            case "has method" | "unpack", [ListValue() | RecordValue(), _] if not self._is_short(
                name, args
            ):
                return True
            case "unpack", [Sym() as of, int(count)]:
                return self.strict(of, f"{count} items", computed(name, of, count))
            case "dataclasses.asdict", [of]:
                return (
                    altered(of, ref="") if isinstance(of, RecordValue) else self.apply("dump", of)
                )
            case "|", [RecordValue(), _] | [_, RecordValue()]:
                return self._merge(args, strict=True)
            case "concat", _:
                return self._concat(name, args)
            case "+", _ if any(isinstance(arg, ListValue) for arg in args):
                return self._concat(name, args)
            case _, [ListValue() as items, *rest] if (
                known := self._on_list(name, items, rest)
            ) is not ABSENT:
                return known
            case _, [Sym() as of, *_] if name in _VIEWS and (of.path or self.watches(of)):
                return self.part(of, name, self._plain(name, args))
        return self._plain(name, args)

    def _call_on(self, receiver: Value, name: str, given: Sequence[Value]) -> Value:
        if isinstance(receiver, OneOf) and all(blanks_of(o, name) for o in receiver.options):
            return self.each(receiver, lambda option: self._call_on(option, name, given))
        chosen = isinstance(receiver, Sym) and receiver.operation == "default"
        template = receiver.operands[0] if isinstance(receiver, Sym) and chosen else receiver
        if (blanks := blanks_of(template, name)) is None:
            return self.method(receiver, name, given)
        # As an f-string, so that a template can be filled from values that are known in part.
        parts = [part for blank in blanks for part in self._filled(blank, name, given)]
        return self._spread("format", _joined(parts))

    def _filled(self, blank: Blank, method: str, given: Sequence[Value]) -> list[Value]:
        if blank.name is None:
            return [blank.text]
        if isinstance(blank.name, int):
            value = self.item(seq(given), blank.name)
        else:
            named = given[-1:] if method == "format" else given
            variables = self._merge(named) if named[1:] else named[0] if named else record({})
            if isinstance(variables, RecordValue) and variables.ref == KEYWORDS:
                variables = altered(variables, ref="")
            value = self.item(variables, blank.name)
        if blank.spec or blank.conversion not in ("", "s"):
            shown = [value, blank.spec] if blank.spec else [value]
            value = self._library(f"format!{blank.conversion}", shown)
        return [blank.text, value]

    def _is_short(self, name: str, args: Sequence[Value]) -> bool:
        """Whether a list that the code has made of stored items unpacks into too many or few."""
        whole, count = args
        exact = name == "unpack" and isinstance(whole, ListValue) and not whole.open
        return exact and isinstance(whole, ListValue) and len(whole.items) != count

    def _plain(self, name: str, args: Sequence[Value]) -> Value:
        parts = [arg for arg in args if isinstance(arg, Sym) and arg.path is not None]
        for part in parts if name in ("==", "in") else ():
            assert part.path is not None
            others = (a.items if isinstance(a, ListValue) else (a,) for a in args if a is not part)
            words = (wording(item) for items in others for item in items)
            self.touched.update((*part.path, f"=={word}") for word in words if word)
        is_text = name == "format" or (name == "+" and any(isinstance(a, str | Text) for a in args))
        if name in ("+", "|") and deepest(args) == UNREADABLE:
            self._same_kinds(name, args)
        if is_text and isinstance(result := computed(name, *args), Sym):
            text = _text(result, args)
            return self.checked(text, _path_of(parts, name)) if self._may_fail(text) else text
        if parts and name in OPERATIONS and name not in _NEVER_FAIL and len(name) <= 5:
            result = self.checked(computed(name, *args), _path_of(parts, name))
        else:
            result = self.on_items(name, *args)
        return altered(result, quotes=True) if name == "%" and isinstance(result, Sym) else result

    def _may_fail(self, text: Text) -> bool:
        """Adding stored text to other text cannot, even where the other text is unknown."""
        stored = (part for part in text.operands if sources(part))
        return text.operation == "+" and any(self.kind(part) != "str" for part in stored)


def _with(scope: Scope, narrowed: Scope) -> Scope:
    return scope | narrowed if narrowed else scope


def _joined(parts: Sequence[Value]) -> list[Value]:
    """Adjacent text as one part, so that it makes no difference how a string was put together."""
    runs = groupby((part for part in parts if part != ""), lambda part: isinstance(part, str))
    return [p for is_text, run in runs for p in (["".join(map(str, run))] if is_text else run)]


def _locals(term: Term) -> Iterator[str]:
    if isinstance(term, Var):
        yield term.name
    elif isinstance(term, (Item, Attr, Method)):
        yield from _locals(term.of)
    elif isinstance(term, (Op, Opaque)):
        for arg in term.args:
            yield from _locals(arg)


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
