"""What pydantic does to the value of a field: its sources, aliases, coercion and validators."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import libcst as cst

from lgcompat.reader.files import Files, Unreadable, question
from lgcompat.reader.python import classes, environment, named_files
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ALWAYS, ask
from lgcompat.reader.python.interpreter import Interpreter, per_value
from lgcompat.reader.python.outline import outline
from lgcompat.reader.python.parsers import PARSERS
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.syntax import mentions, names_in, walk

_FORMATS = {"json": "json.loads", "toml": "tomllib.loads"} | dict.fromkeys(
    ("yaml", "yml"), "yaml.safe_load"
)
_ALIASES = ("validation_alias", "alias", "env")
_OF_FIELDS = ("field_validator", "validator")
_OF_MODEL = ("model_validator", "root_validator")
_NUMBERS = frozenset({"bool", "int", "float"})
_PLAIN_TYPES = _NUMBERS | {"str", "list", "dict", "set", "tuple", "None", "Any", "Literal"}
_PLAIN_TYPES |= {"List", "Dict", "Set", "Tuple", "Optional", "Union", "Sequence"}


def options(py: Interpreter, cls: v.ClassValue) -> dict[str, v.Value]:
    """The model's configuration, in whichever way it is written."""
    found: dict[str, v.Value] = {}
    for ancestor in reversed(classes.own(py, cls)):
        body = classes.namespace(py, ancestor).names
        match py.force(body.get("model_config") or body.get("Config", v.MISSING)):
            case v.Made(call=call):
                found |= call.kwargs
            case v.Table(entries=entries):
                found |= {str(key): value for key, (_, value) in entries.items()}
            case v.ClassValue() as config:
                found |= classes.namespace(py, config).names
        found |= ancestor.keywords
    return found


def aliases(spec: v.Call | None) -> list[v.Value]:
    return [spec.kwargs[key] for key in _ALIASES if key in spec.kwargs] if spec else []


def committed(py: Interpreter, cls: v.ClassValue, name: str, spec: v.Call | None) -> v.Value:
    """What committed files set a setting to. Only a digest needs it, so it is put off."""

    def compute() -> v.Value:
        config = options(py, cls)
        prefix = py.text(config.get("env_prefix", v.Const("")))
        nested = py.text(config.get("env_nested_delimiter", v.NONE)) or "__"
        others = [re.escape(text) for text in named_files.texts_in(py, aliases(spec))]
        start = ".*" if prefix is None else f"({re.escape(prefix)})?"
        keys = f"(?i)({'|'.join([start + re.escape(name), *others])})({re.escape(nested)}.*)?"
        variables = filter(re.compile(keys).fullmatch, environment.variables(py))
        found = [
            *((key, *environment.values_of(py, [key])) for key in variables),
            *_values_under(py.files, _sources(py, cls), keys),
        ]
        return v.Unknown((prefix, *found) if found else ())

    return v.Lazy(compute, ALWAYS, None)


@per_value
def _sources(py: Interpreter, cls: v.Value) -> tuple[str, ...]:
    """The names of the files that a settings class may read."""
    assert isinstance(cls, v.ClassValue)
    given = (value for key, value in options(py, cls).items() if key.endswith("_file"))
    texts = set(named_files.texts_in(py, given))
    if isinstance(custom := classes.find(py, cls, "settings_customise_sources"), v.Function):
        used = mentions(custom.node)
        texts |= used.strings
        texts.update(
            named_files.texts_in(py, (py.lookup(n, custom.closure) for n in sorted(used.names)))
        )
    return tuple(sorted({posixpath.basename(text) for text in texts}))


@question
def _values_under(files: Files, sources: tuple[str, ...], keys: str) -> list[str]:
    tables = (_settings_in(files, name) for name in sources)
    wanted = re.compile(keys).fullmatch
    found = (pair for table in tables for pair in table.items())
    return [f"{key} {values}" for key, values in found if not key or wanted(key)]


@question
def _settings_in(files: Files, name: str) -> dict[str, list[str]]:
    """By key. A file that cannot be parsed is under the key "", which counts for every setting."""
    found: dict[str, list[str]] = {}
    for path in files.named(name):
        data: object = None
        parser = PARSERS.get(_FORMATS.get(name.rpartition(".")[2], ""))
        with suppress(Unreadable, ValueError, RecursionError):
            text = files.text(path)
            if not re.search(r"\s&\w", text):  # YAML's anchors can make a short file endless
                data = parser(text) if parser else environment.assignments(files, path)
        for key, value in data.items() if isinstance(data, dict) else [("", files.blob(path))]:
            found.setdefault(str(key), []).append(f"{path} {value!r}")
    return found


def given(py: Interpreter, call: v.Call, name: str, spec: v.Call | None) -> v.Value:
    """The keyword argument for a field, under an alias or its own name."""
    keys = (*named_files.texts_in(py, aliases(spec)), name)
    return next((call.kwargs[key] for key in keys if key in call.kwargs), v.MISSING)


def _type_names(declared: v.Declared) -> frozenset[str]:
    node = declared.site.node
    return names_in(node.annotation) if isinstance(node, cst.AnnAssign) else frozenset()


def has_own_type(declared: v.Declared) -> bool:
    return not _type_names(declared) <= _PLAIN_TYPES


def coerced(py: Interpreter, value: v.Value, declared: v.Declared) -> v.Value:
    """Text becomes a number or a bool, and a dict becomes a model."""
    names, site = _type_names(declared), declared.site
    if any(name.endswith("Validator") for name in names):
        return maybe(value, site, declared.annotation)

    def convert(option: v.Value) -> v.Value:
        if isinstance(option, v.Const) and isinstance(option.value, str):
            return v.Unknown((option, "coerced"), site) if numeric else option
        return _modelled(py, option, declared.annotation, site)

    numeric = names & _NUMBERS and "str" not in names
    plain = isinstance(py.ready(value), v.InstanceValue | v.Native | v.Function)
    if value is v.MISSING or plain or not (numeric or has_own_type(declared)):
        return value
    if isinstance(value, v.Either):  # kept apart, since one arm may be MISSING
        arms = (coerced(py, arm, declared) for arm in (value.then, value.otherwise))
        return v.either(value.when, *arms)
    return py.later([value], site, lambda: py.each(value, convert))


def _modelled(py: Interpreter, value: v.Value, hint: v.Value, site: Site) -> v.Value:
    if not isinstance(value, v.Table | v.Seq):
        return value
    match py.force(hint):
        case v.ClassValue() as cls if classes.kind(py, cls) in ("pydantic", "dataclass"):
            entries = py.entries(value, site)
            named = {py.text(key) or "": item.value for key, item in entries}
            rest = v.Unknown((value,), site) if named.pop("", None) else None
            return py.call(cls, v.Call([], named, site, rest))
        case v.Alias(origin=v.External(key="typing.Union" | "typing.Optional"), args=args):
            models = (_modelled(py, value, arg, site) for arg in args)
            return next((model for model in models if model is not value), value)
        case v.Alias(args=(*_, inner)):
            return _mapped(py, value, lambda item: _modelled(py, py.ready(item), inner, site))
    return value


def _mapped(
    py: Interpreter, value: v.Table | v.Seq, change: Callable[[v.Value], v.Value]
) -> v.Value:
    """The same object if no item changes, since others may yet add to it."""
    if isinstance(value, v.Seq):
        items = [item._replace(value=change(item.value)) for item in value.items]
        return value if items == value.items else v.Seq(value.kind, items, born=py.path)
    entries = {slot: (key, change(held)) for slot, (key, held) in value.entries.items()}
    return value if entries == value.entries else v.Table(entries, [*value.rest], born=py.path)


def maybe(value: v.Value, site: Site, *causes: object) -> v.Value:
    """The value, or whatever these make of it."""
    if value is v.MISSING:
        return value
    other = v.Unknown((value, *causes), site)
    return v.either(ask(other), other, value)


class Validator(NamedTuple):
    code: list[v.Function]  # itself, and the methods that it names
    changes: set[str]
    reads: set[str]
    whole: bool  # it is handed all the fields, even those left at their defaults


def validate(py: Interpreter, instance: v.InstanceValue, passed: set[str], extra: object) -> None:
    """Makes each field depend on the validators that may change it."""
    held = instance.attributes
    for validator in _validators(py, instance.cls):
        inputs = [held[name] for name in sorted(validator.reads) if name in held]
        causes = (*validator.code, *inputs, extra if validator.whole else None)
        site = Site(validator.code[0].node, validator.code[0].closure)
        for name in sorted(validator.changes & (held.keys() if validator.whole else passed)):
            held[name] = maybe(held[name], site, name, causes)


@per_value
def _validators(py: Interpreter, cls: v.Value) -> list[Validator]:
    assert isinstance(cls, v.ClassValue)
    bodies = (classes.namespace(py, each).names for each in reversed(classes.own(py, cls)))
    members = {name: py.ready(value) for body in bodies for name, value in body.items()}
    methods = {name: value for name, value in members.items() if isinstance(value, v.Function)}
    fields = set(classes.fields(py, cls))
    found = (each for method in methods.values() for each in _declared(py, method, methods, fields))
    return sorted(found, key=lambda validator: validator.whole)


def _declared(
    py: Interpreter, method: v.Function, methods: dict[str, v.Function], fields: set[str]
) -> Iterator[Validator]:
    for decorator in method.decorators:
        maker, call = (
            (decorator.maker, decorator.call)
            if isinstance(decorator, v.Made)
            else (decorator, None)
        )
        kind = maker.name.rpartition(".")[2] if isinstance(maker, v.External) else ""
        if kind not in _OF_FIELDS + _OF_MODEL:
            continue
        code = _with_helpers(method, methods)
        used = [mentions(function.node) for function in code]
        named = fields & {name for each in used for name in each.attributes | each.strings}
        if kind in _OF_MODEL:
            yield Validator(code, _changed(code, fields), named or fields, True)
        elif call and not _only_checks(method):
            listed = {py.text(arg) for arg in call.args}
            changes = fields if call.rest or listed & {"*", None} else fields & listed
            yield Validator(code, changes, named, "always" in call.kwargs)


def _with_helpers(method: v.Function, methods: dict[str, v.Function]) -> list[v.Function]:
    found = [method]
    for function in found:
        named = sorted(mentions(function.node).attributes & methods.keys())
        found += [methods[name] for name in named if methods[name] not in found]
    return found


def _subject(method: v.Function) -> str:
    """The parameter that holds what is validated."""
    names = (parameter.name.value for parameter in method.node.params.params)
    return next((name for name in names if name != "cls"), "")


def _only_checks(method: v.Function) -> bool:
    """Whether it hands back what it was given, or raises."""
    subject, body = _subject(method), outline(method.node.body)
    returns = (n.value for n in walk(method.node.body, ()) if isinstance(n, cst.Return))
    same = all(isinstance(value, cst.Name) and value.value == subject for value in returns)
    return same and subject not in body.bindings and subject not in body.mutated


def _changed(code: list[v.Function], fields: set[str]) -> set[str]:
    """The fields that a validator of the whole model may set."""
    bodies = [outline(function.node.body) for function in code]
    stored = {name for body in bodies for name in body.stored}
    by_name = any(body.called & {"setattr", "__setattr__"} for body in bodies)
    if _subject(code[0]) == "self" and not by_name and "__dict__" not in stored:
        return fields & stored
    if _only_checks(code[0]) and not by_name:
        return set()
    named = fields & {text for function in code for text in mentions(function.node).strings}
    return named | (fields & stored) if named else fields
