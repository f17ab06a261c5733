"""The parts of the standard library that pass graphs, functions and tables along."""

from __future__ import annotations

import itertools
import math

from lgcompat.reader.limits import MAX_ITEMS
from lgcompat.reader.python import calls, classes, containers, imports, subscripts, unknowns
from lgcompat.reader.python.builtin import MODELS as BUILTINS
from lgcompat.reader.python.builtin import pair, pure
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.reflection import binding
from lgcompat.reader.python.values import (
    FALSE,
    MISSING,
    NONE,
    Alias,
    Bound,
    Builtin,
    Call,
    Const,
    Element,
    External,
    Function,
    InstanceValue,
    Model,
    Native,
    Partial,
    Seq,
    Table,
    Unknown,
    Value,
    or_default,
)


def _passes(position: int) -> Model:
    return lambda py, call: or_default(call.get(position), NONE)


def _wrap(py: Interpreter, wrapper: Value, wrapped: Value, call: Call) -> Value:
    name = py.attribute(wrapped, "__name__", call.site)
    if isinstance(target := py.force(wrapper), Function | Partial):
        target.attributes["__name__"] = name
    if isinstance(target, Function):
        target.name, target.wrapped = py.text(name) or "", wrapped
    return wrapper


def _wraps(py: Interpreter, call: Call) -> Value:
    return Builtin(lambda py, inner: _wrap(py, inner.get(0), call.get(0), call), call)


def _cache(py: Interpreter, call: Call) -> Value:
    function = py.force(call.get(0))
    if isinstance(function, Function):
        function.cache = {}
        function.decorators.append(External("functools.cache"))
    return Builtin(_cache) if function is MISSING or isinstance(function, Const) else function


def _cached_property(py: Interpreter, call: Call) -> Value:
    return binding("property")(py, Call([_cache(py, call)], {}, call.site))


def _partial(py: Interpreter, call: Call) -> Value:
    return Partial(call.get(0), Call(call.args[1:], call.kwargs, call.site, call.rest))


def _reduce(py: Interpreter, call: Call) -> Value:
    found = [*map(Element, call.args[2:]), *py.items(call.get(1), call.site)]
    if not found or not containers.is_exact(found):
        return calls.unmodelled(py, External("functools.reduce"), call)
    total = found[0].value
    for item in found[1:]:
        total = py.call(call.get(0), Call([total, item.value], {}, call.site))
    return total


def _in_thread(py: Interpreter, call: Call) -> Value:
    return py.call(call.get(0), Call(call.args[1:], call.kwargs, call.site, call.rest))


def _chain(py: Interpreter, call: Call) -> Value:
    found = [item for value in call.args for item in py.items(value, call.site)]
    return containers.sequence(py, "list", found, call.site)


def _flatten(py: Interpreter, call: Call) -> Value:
    found = [
        inner._replace(when=inner.when & outer.when)
        for outer in py.items(call.get(0), call.site)
        for inner in py.items(outer.value, call.site)
    ]
    return containers.sequence(py, "list", found, call.site)


def _pairwise(py: Interpreter, call: Call) -> Value | None:
    found = py.items(call.get(0), call.site)
    pairs = [Element(pair(a.value, b.value)) for a, b in itertools.pairwise(found)]
    return Seq("list", pairs, born=py.path) if containers.is_exact(found) else None


def _product(py: Interpreter, call: Call) -> Value | None:
    columns = [py.items(value, call.site) for value in call.args]
    exact = all(map(containers.is_exact, columns)) and not call.kwargs
    if not exact or math.prod(map(len, columns)) > MAX_ITEMS:
        return None
    rows = [Element(pair(*(item.value for item in row))) for row in itertools.product(*columns)]
    return Seq("list", rows, born=py.path)


def _defaultdict(py: Interpreter, call: Call) -> Value:
    table = Table(factory=call.args[0] if call.args else None, born=py.path)
    containers.update(py, table, call.get(1), call.site)
    return table


def _fromkeys(py: Interpreter, call: Call) -> Value:
    table = Table(born=py.path)
    for path, item in containers.turns(py, call.get(0), call.site):
        with py.under(path):
            containers.put(py, table, item.value, or_default(call.get(1), NONE), call.site)
    return table


def _copy(py: Interpreter, call: Call) -> Value:
    def duplicate(value: Value) -> Value:
        if isinstance(value, Seq | Table):
            return py.call(py.attribute(value, "copy", call.site), Call([], {}, call.site))
        if isinstance(value, InstanceValue):
            held = value.attributes | call.kwargs
            return InstanceValue(value.cls, held, value.inner, value.origin, born=py.path)
        return value.copy() if isinstance(value, Native) else value

    return py.each(call.get(0), duplicate)


def _namespace(py: Interpreter, call: Call) -> Value:
    cls = classes.synthesize(py, Const("SimpleNamespace"), (), {}, call)
    return InstanceValue(cls, dict(call.kwargs), origin=call.rest, born=py.path)


def _record(base: str) -> Model:
    def make(py: Interpreter, call: Call) -> Value:
        fields = call.get(1, "fields", "field_names")
        if (listed := py.text(fields)) is not None:
            fields = Seq(
                "list", [Element(Const(name)) for name in listed.replace(",", " ").split()]
            )
        table = Table(born=py.path)
        if base == "collections.namedtuple":
            fields = _fromkeys(py, Call([fields, External("typing.Any")], {}, call.site))
        containers.update(py, table, fields, call.site)
        kind = External("typing.TypedDict" if base == "typing.TypedDict" else "typing.NamedTuple")
        cls = classes.from_table(py, call.get(0), (kind,), table, call)
        cls.keywords = call.kwargs
        return cls

    return make


def _get_args(py: Interpreter, call: Call) -> Value | None:
    alias = py.force(call.get(0))
    return pair(*alias.args) if isinstance(alias, Alias) else None


def _import_module(py: Interpreter, call: Call) -> Value:
    def load(name: Value) -> Value:
        text, package = py.text(name), py.text(call.get(1, "package"))
        if not text or not text.replace(".", "").replace("_", "a").isalnum():
            return calls.unmodelled(py, External("importlib.import_module"), call)
        if package and (dots := len(text) - len(text.lstrip("."))):
            text = f"{package.rsplit('.', dots - 1)[0]}.{text[dots:]}"
        return imports.resolve(py, 0, text, call.site)

    return py.each(call.get(0, "name"), load)


def _environment(py: Interpreter, call: Call) -> Value:
    """Each reading of one variable gives the same value."""
    stored = subscripts.stored_variable(py, call.get(0, "key"))
    if not all(isinstance(value, Const) for value in call.values()):
        return Unknown(("environment", call, *stored), call.site)
    key = ("environment", *call.values(), *stored)
    return py.memo.setdefault(key, Unknown(key, call.site))


def _set_default(py: Interpreter, call: Call) -> Value:
    subscripts.store(py, subscripts.ENVIRON, call.get(0), call.get(1), call.site)
    return _environment(py, call)


def _set_variables(py: Interpreter, call: Call) -> Value:
    pairs = [(key, item.value) for key, item in py.entries(call.get(0), call.site)]
    for key, value in (*pairs, *((Const(name), value) for name, value in call.kwargs.items())):
        subscripts.store(py, subscripts.ENVIRON, key, value, call.site)
    return NONE


def _is_function(py: Interpreter, call: Call) -> Value:
    def test(value: Value) -> Value:
        function = value.function if isinstance(value, Bound) else value
        if isinstance(function, Function) and not function.decorators:
            return Const(getattr(function.node, "asynchronous", None) is not None)
        return unknowns.derive(value, ("coroutine",), call.site)

    return py.each(call.get(0), test)


CONSTANTS: dict[str, Value] = {"typing.TYPE_CHECKING": FALSE}
MODELS: dict[str, Model] = {
    "typing.cast": _passes(1),
    "typing.NewType": _passes(1),
    "typing.final": _passes(0),
    "typing.override": _passes(0),
    "typing.TypedDict": _record("typing.TypedDict"),
    "typing.NamedTuple": _record("typing.NamedTuple"),
    "typing.get_args": pure("get_args", _get_args),
    "abc.abstractmethod": _passes(0),
    "functools.wraps": _wraps,
    "functools.update_wrapper": lambda py, call: _wrap(py, call.get(0), call.get(1), call),
    "functools.cache": _cache,
    "functools.lru_cache": _cache,
    "functools.cached_property": _cached_property,
    "functools.partial": _partial,
    "functools.reduce": _reduce,
    "contextlib.contextmanager": _passes(0),
    "contextlib.asynccontextmanager": _passes(0),
    "contextlib.nullcontext": _passes(0),
    "asyncio.run": _passes(0),
    "asyncio.wait_for": _passes(0),
    "asyncio.create_task": _passes(0),
    "asyncio.gather": lambda py, call: pair(*call.values()),
    "asyncio.to_thread": _in_thread,
    "asyncio.iscoroutinefunction": pure("coroutine", _is_function),
    "inspect.iscoroutinefunction": pure("coroutine", _is_function),
    "itertools.chain": pure("chain", _chain),
    "itertools.from_iterable": pure("chain", _flatten),
    "itertools.pairwise": pure("pairwise", _pairwise),
    "itertools.product": pure("product", _product),
    "collections.OrderedDict": BUILTINS["builtins.dict"],
    "collections.defaultdict": _defaultdict,
    "collections.namedtuple": _record("collections.namedtuple"),
    "builtins.fromkeys": pure("fromkeys", _fromkeys),
    "types.MappingProxyType": _passes(0),
    "types.SimpleNamespace": _namespace,
    "copy.copy": _copy,
    "copy.deepcopy": _copy,
    "dataclasses.replace": pure("replace", _copy),
    "importlib.import_module": _import_module,
    "os.getenv": _environment,
    "os.get": _environment,
    "os.setdefault": _set_default,
    "os.update": _set_variables,
}
