"""Terms for the values that the source fixes: globals, closures and attributes of objects."""

from __future__ import annotations

from dataclasses import replace

from lgcompat.reader.bodies.reach import Reach, hidden_code, ingredients, origin_of
from lgcompat.reader.bodies.refs import DATA, Ref, holding, mapping, one_of
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python import paths
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ALWAYS
from lgcompat.reader.python.interpreter import Interpreter, per_value
from lgcompat.reader.python.values import Value
from lgcompat_rules.model.body import Constant, Op, Opaque, Term
from lgcompat_rules.simulate.operations import OPERATIONS

RECORDS = ("dataclass", "pydantic", "namedtuple")
MAX_ITEMS = 200
MAX_DEPTH = 6
_SCALARS = (str, int, float, type(None))


class Constants:
    def __init__(self, reader: GraphReader, reach: Reach) -> None:
        self.reader = reader
        self.py = reader.py
        self.reach = reach
        self.tokens: dict[Value, Constant] = {}

    def fold(self, value: Value, depth: int = 0) -> Ref:
        value = self.py.force(value)
        if depth > MAX_DEPTH:
            return self._opaque(value)
        match value:
            case v.Const():
                is_scalar = isinstance(value.value, _SCALARS)
                return Ref(Constant(value.value) if is_scalar else Opaque(repr(value.value)))
            case v.EnumMember():
                self.reader.types.ref(value.cls)
                return replace(self.fold(value.value, depth + 1), hint=value.cls, members=value.cls)
            case v.External():
                return Ref(Opaque(value.key), origin=value.name)
            case v.Either(then=v.Const(bool()), otherwise=v.Const(bool()) as otherwise):
                # A run takes a choice for "True or False", and forgets what decides it.
                off = value.when if otherwise.value else ~value.when
                return Ref(Op("not", (Opaque(self.py.only_if(off)),)))
            case v.Either():
                arms = [self.fold(arm, depth + 1) for arm in (value.then, value.otherwise)]
                test = Opaque(self.py.only_if(value.when))
                return one_of(Op("if", (test, *(arm.term for arm in arms))), arms)
            case v.Seq() | v.Table():
                return self._container(value, depth + 1)
            case v.InstanceValue() if self.reader.types.describe(value.cls).kind in RECORDS:
                return self._record(value, depth + 1)
            case v.Made(maker=maker, call=call) if _computed_name(maker) and not call.rest:
                args = [self.fold(arg, depth + 1).term for arg in call.args]
                named = {key: self.fold(arg, depth + 1).term for key, arg in call.kwargs.items()}
                keywords = [Op("keywords", (mapping(named),))] if named else []
                return Ref(Opaque(_computed_name(maker), (*args, *keywords)), origin=maker.name)
            case v.Unknown() if (text := paths.text_of(self.py, value)) is not None:
                return Ref(Constant(text))
            case v.Unknown() | v.Alias():
                return self._opaque(value)
        if value is v.MISSING:
            return Ref(Opaque("undefined"))
        return Ref(self.token(value), objects=(value,))

    def token(self, value: Value) -> Constant:
        """Stands for a function, a graph or a service, so that a run can tell which it holds."""
        if value not in self.tokens:
            name = _name(value)
            same = sum(_name(other) == name for other in self.tokens)
            self.tokens[value] = Constant(f"<{name} {same + 1}>" if same else f"<{name}>")
        return self.tokens[value]

    def _opaque(self, value: Value) -> Ref:
        objects = (value,) if hidden_code(self.py, value) else ()
        term = Opaque(self.py.built_digest(value), _template(self.py, value))
        return Ref(term, None, objects, objects, origin_of(self.py, value))

    def _container(self, value: v.Seq | v.Table, depth: int) -> Ref:
        site, changes = self.reach.site, self.reach.changes_later(value)
        if isinstance(value, v.Seq):
            items = self.py.items(value, site)
            members = [item.value for item in items]
        else:
            entries = self.py.entries(value, site)
            items = [item for _, item in entries]
            members = [member for key, item in entries for member in (key, item.value)]
        settings = [patch.value for patch in value.patches if patch.key]
        if changes:  # what may be added counts for as little as what a run adds
            members = [m for m in members if type(m) is not v.Unknown or m in settings]
        refs = [self.fold(member, depth) for member in members[:MAX_ITEMS]]
        term: Term = Op("list" if isinstance(value, v.Seq) else "dict", tuple(r.term for r in refs))
        if changes:
            term = Opaque("variable", tuple(ref.term for ref in refs))
        elif len(members) > MAX_ITEMS or any(i.many or i.when is not ALWAYS for i in items):
            term = Opaque(self.py.built_digest(value))
        return replace(holding(term, refs), members=refs[0].members if refs else None)

    def _record(self, value: v.InstanceValue, depth: int) -> Ref:
        if value.origin:
            return replace(self._opaque(value.origin), origin=DATA, hint=value.cls)
        fields = {name: self.fold(held, depth) for name, held in value.attributes.items()}
        ref = Constant(self.reader.types.ref(value.cls))
        term = Op("new", (ref, mapping({name: held.term for name, held in fields.items()})))
        return replace(holding(term, list(fields.values())), origin=DATA, hint=value.cls)


def _computed_name(maker: v.External) -> str:
    name = maker.name.removeprefix("builtins.")
    return name if name in OPERATIONS and name not in ("dict", "format") else ""


@per_value
def _template(py: Interpreter, value: Value) -> tuple[Term, ...]:
    """The texts of the prompt templates in it, and the names of their variables that are given."""
    made = list(ingredients(py, value))
    if not any(isinstance(part, v.External) and "Template" in part.name for part in made):
        return ()
    texts = (py.text(part) or paths.text_of(py, part) for part in made)
    calls = (
        call
        for p in made
        if isinstance(p, v.Unknown)
        for call in p.parts
        if isinstance(call, v.Call)
    )
    given = mapping({name: Constant(None) for call in calls for name in call.kwargs})
    return (*map(Constant, filter(None, texts)), given)


def _name(value: Value) -> str:
    match value:
        case v.Function() if value.closure.kind != "function":
            return value.name
        case v.Bound() | v.Partial():
            return _name(value.function)
        case v.InstanceValue():
            return value.cls.name
        case v.ClassValue():
            return value.name
    return type(value).__name__.lower()
