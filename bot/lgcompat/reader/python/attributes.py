"""Reading and setting attributes."""

from __future__ import annotations

from lgcompat.reader.python import (
    classes,
    imports,
    instances,
    methods,
    names,
    paths,
    strings,
    unknowns,
)
from lgcompat.reader.python.guards import ask
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.values import (
    MISSING,
    Alias,
    Bound,
    Call,
    ClassValue,
    Const,
    Either,
    Element,
    EnumMember,
    External,
    Function,
    InstanceValue,
    Module,
    Native,
    Partial,
    Seq,
    Table,
    Unknown,
    Value,
    either,
)

_DATA = (Const, Either, EnumMember, Seq, Table, Unknown)


def get(py: Interpreter, value: Value, name: str, site: Site) -> Value:
    def read(option: Value) -> Value:
        found = probe(py, option, name, site)
        return Unknown((option, name), site) if found is MISSING else found

    return py.later([value], site, lambda: py.each_object(value, read))


def probe(py: Interpreter, value: Value, name: str, site: Site) -> Value:
    """The attribute of a forced value, or MISSING if it is sure to have none."""
    match value:
        case Module() | External():
            if name == "__name__" and isinstance(value, External):
                return Const(value.name.rpartition(".")[2])
            return imports.member(py, value, name, site)
        case Unknown() if name in paths.NAMES and (known := paths.attribute(py, value, name, site)):
            return known
        case Unknown():
            return unknowns.derive(value, name, site)
        case Native():
            return value.attribute(py, name, site)
        case InstanceValue():
            return _of_instance(py, value, name, site)
        case ClassValue():
            return _of_class(py, value, name, site)
        case EnumMember():
            return _of_member(py, value, name, site)
        case Seq() | Table():
            return methods.method(value, name)
        case Const(value=str()):
            return strings.method(value, name)
        case Bound():
            return value.receiver if name == "__self__" else probe(py, value.function, name, site)
        case Function() if name in ("__name__", "__qualname__"):
            return Const(value.name)
        case Function() if name == "__wrapped__":
            return value.wrapped or MISSING
        case Function() if name not in value.attributes and (value.decorators or name[:2] == "__"):
            return Unknown((value, name), site)
        case Function():
            return value.attributes.get(name, MISSING)
        case Partial():
            return value.function if name == "func" else value.attributes.get(name, MISSING)
        case Alias() if name == "__args__":
            return Seq("tuple", [Element(argument) for argument in value.args])
        case Alias():
            return py.attribute(value.origin, name, site)
    return MISSING


def _of_instance(py: Interpreter, instance: InstanceValue, name: str, site: Site) -> Value:
    py.catch_up(instance)
    cls = instance.cls
    if (value := names.bound(py, instance.attributes.get(name, MISSING))) is not MISSING:
        return value
    if name == "__class__":
        return cls
    if name == "__dict__":
        return as_table(py, instance, site)
    found = classes.find(py, cls, name)
    if instance.origin and name in classes.fields(py, cls):
        other = unknowns.derive(instance.origin, name, site)
        if found is not MISSING:
            other = either(ask(other), other, instances.default(py, cls, name, site))
        return instance.attributes.setdefault(name, other)
    if found is not MISSING:
        return classes.bind(py, found, instance, cls, site)
    if (fallback := classes.special(py, instance, "__getattr__")) is not MISSING:
        return py.call(fallback, Call([Const(name)], {}, site))
    if name == "__name__" or (_is_plain(py, cls) and not instance.origin):
        return MISSING
    return instances.inherited(py, instance, name, site)


def _is_plain(py: Interpreter, cls: ClassValue) -> bool:
    """Whether all of its attributes are written in the project."""
    return all(
        isinstance(base, ClassValue)
        or (isinstance(base, External) and base.key in classes.EMPTY_BASES)
        for base in classes.lineage(py, cls)
    )


def _of_class(py: Interpreter, cls: ClassValue, name: str, site: Site) -> Value:
    if name in ("__name__", "__qualname__"):
        return Const(cls.name)
    if classes.kind(py, cls) == "enum":
        members = classes.members(py, cls)
        if name == "__members__":
            return Table({key: (Const(key), member) for key, member in members.items()})
        if name in members:
            return members[name]
    if (found := classes.find(py, cls, name)) is not MISSING:
        return classes.bind(py, found, cls, cls, site)
    if name == "__annotations__":
        inherits = classes.kind(py, cls) == "typeddict"
        hints = Table()
        for key, (owner, declared) in classes.fields(py, cls).items():
            if inherits or owner is cls:
                hints.entries[key] = (Const(key), declared.annotation)
        if inherits and any(b.key not in classes.KINDS for b in classes.library_bases(py, cls)):
            hints.rest.append(Unknown((cls, name), site))
        return hints
    if _is_plain(py, cls) and not name.startswith("__"):
        return MISSING
    return py.memo.setdefault((cls, name), Unknown((cls, name), site))


def _of_member(py: Interpreter, member: EnumMember, name: str, site: Site) -> Value:
    if name in ("name", "_name_"):
        return Const(member.name)
    if name in ("value", "_value_"):
        return member.value
    if (found := classes.find(py, member.cls, name)) is not MISSING:
        return classes.bind(py, found, member, member.cls, site)
    if classes.is_scalar(py, member.cls):
        return py.attribute(member.value, name, site)
    return Unknown((member, name), site)


def assign(py: Interpreter, target: Value, name: str, value: Value, site: Site) -> None:
    def write(option: Value) -> Value:
        match option:
            case InstanceValue():
                py.catch_up(option)
                old = option.attributes.get(name, MISSING)
                if old is MISSING and py.path is not option.born:
                    old = classes.find(py, option.cls, name)
                option.attributes[name] = py.written(option.born, value, old)
            case Function() if name == "__name__":
                option.name = py.text(value) or ""
                option.attributes[name] = value
            case Function() | Partial():
                option.attributes[name] = value
            case ClassValue():
                option.changes.append((name, value))
                names.bind(py, name, value, classes.namespace(py, option))
            case Module() if scope := imports.load(py, option):
                names.bind(py, name, value, scope)
            case Native():
                option.assign(py, name, value, site)
            case Unknown():
                old = unknowns.derive(option, name, site)
                option.derived[name] = either(py.path, value, old)
        return value

    py.each(target, write)


def store(py: Interpreter, target: Value | Scope, key: Value, value: Value, site: Site) -> None:
    """`setattr`, under a name that may not be known."""

    def write(option: Value) -> Value:
        if (name := py.text(option)) is None:
            _overlay(py, target, Unknown((option, value), site), site)
        elif isinstance(target, Scope):
            names.bind(py, name, value, target)
        else:
            assign(py, target, name, value, site)
        return value

    py.each(key, write)


def _overlay(py: Interpreter, target: Value | Scope, source: Unknown, site: Site) -> None:
    """Any attribute that holds data may have been replaced."""
    replaced = ask(source)
    for name, held in _held(py, target).items():
        if isinstance(py.ready(held), _DATA) and not name.startswith("__"):
            new = either(replaced, Unknown((source, name), site), held)
            store(py, target, Const(name), new, site)
    if isinstance(target, InstanceValue):
        target.origin = Unknown((target.origin, source), site)


def _held(py: Interpreter, target: Value | Scope) -> dict[str, Value]:
    match target:
        case Scope():
            return dict(target.names)
        case Module() if scope := imports.load(py, target):
            return dict(scope.names)
        case ClassValue():
            bodies = (classes.namespace(py, cls) for cls in reversed(classes.own(py, target)))
            return {name: held for body in bodies for name, held in body.names.items()}
        case InstanceValue():
            return _held(py, target.cls) | target.attributes
    return {}


def as_table(py: Interpreter, target: InstanceValue | Scope, site: Site) -> Table:
    """`vars(target)`, through which it can be changed."""
    held = target.names if isinstance(target, Scope) else target.attributes
    table = Table({name: (Const(name), value) for name, value in held.items()})
    table.write = lambda key, value, where: store(py, target, key, value, where)
    if isinstance(target, InstanceValue) and (target.origin or target.inner):
        table.rest.append(Unknown((target, "__dict__"), site))
    return table
