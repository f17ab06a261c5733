"""The channels that a schema declares."""

from __future__ import annotations

from lgcompat.reader.graphs import marks, naming
from lgcompat.reader.graphs.annotations import MAX_DEPTH, annotated, is_form, resolved
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.graphs.schema import Schema
from lgcompat.reader.python import classes, operators
from lgcompat.reader.python.guards import ALWAYS
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    MISSING,
    Alias,
    Bound,
    ClassValue,
    Either,
    External,
    Function,
    InstanceValue,
    Made,
    Partial,
    Unknown,
    Value,
)
from lgcompat_rules.model.schema import Type
from lgcompat_rules.model.shape import ChannelKind, Key

ROOT = "__root__"  # the one channel of a schema without annotations, such as `dict`
ADD_MESSAGES = "langgraph.graph.message.add_messages"
_MANAGED = ("RemainingSteps", "IsLastStep", "RemainingStepsManager", "IsLastStepManager")
_MANAGED_KEYS = frozenset(f"langgraph.{name}" for name in (*_MANAGED, "ManagedValue"))
_CHANNELS: dict[str, ChannelKind] = {
    "langgraph.LastValue": "plain",
    "langgraph.AnyValue": "plain",
    "langgraph.BinaryOperatorAggregate": "reducer",
    "langgraph.Topic": "topic",
    "langgraph.DeltaChannel": "delta",
    "langgraph.EphemeralValue": "ephemeral",
    "langgraph.UntrackedValue": "untracked",
    "langgraph.BaseChannel": "unresolved",
    "langgraph.NamedBarrierValue": "unresolved",
    "langgraph.LastValueAfterFinish": "unresolved",
}
_REDUCER_NAMES = {
    "langgraph.add_messages": ADD_MESSAGES,
    "operator.__add__": "operator.add",
    "operator.__or__": "operator.or_",
}
_REMEDY = "Declare the state as a class with annotated keys, in this repository."


def read(reader: GraphReader, value: Value, site: Site) -> Schema:
    """The schema that one forced value is."""
    py = reader.py
    origin = py.force(value.origin) if isinstance(value, Alias) else value
    if isinstance(origin, ClassValue):
        return _of_class(reader, origin)
    if isinstance(origin, External):
        if origin.key.partition(".")[0] in ("builtins", "typing", "collections"):
            return Schema({ROOT: _key(reader, ROOT, value, site)})
        if schema := _of_library(reader, origin, site):
            return schema
    return Schema(doubts=[reader.doubt("keys", value, site, "the state's schema", _REMEDY)])


def _of_library(reader: GraphReader, base: External, site: Site) -> Schema | None:
    if base.key != "langgraph.MessagesState":
        return reader.library_state(base, site)
    messages = Type("list", (Type("foreign", ref="langchain_core.messages.AnyMessage"),))
    return Schema(
        {"messages": Key("messages", messages, "reducer", ADD_MESSAGES, place=site.place)}
    )


def _of_class(reader: GraphReader, cls: ClassValue) -> Schema:
    py, schema = reader.py, Schema(ref=reader.types.ref(cls))
    for base in reversed(classes.lineage(py, cls)):
        if isinstance(base, ClassValue):
            classes.namespace(py, base)
            for name, declared in base.declared.items():
                schema.keys.pop(name, None)
                schema.managed.discard(name)
                if _is_managed(py, declared.annotation, declared.site):
                    schema.managed.add(name)
                elif name != "__slots__":
                    default = classes.namespace(py, base).names.get(name, MISSING)
                    schema.keys[name] = _key(
                        reader, name, declared.annotation, declared.site, default
                    )
                    if (when := declared.when.given(base.born)) is not ALWAYS:
                        schema.guards[name] = when
        elif isinstance(base, External) and _declares_nothing(base):
            continue
        elif isinstance(base, External) and (inherited := _of_library(reader, base, cls.site)):
            schema.keys |= inherited.keys
            schema.managed |= inherited.managed
            schema.doubts += inherited.doubts
        else:
            what = f"a base class of `{cls.name}`"
            schema.doubts.append(reader.doubt("keys", base, cls.site, what, _REMEDY))
    return schema


def _declares_nothing(base: External) -> bool:
    standard = base.key.partition(".")[0] in ("builtins", "typing", "collections", "abc")
    return standard or base.key in classes.KINDS


def _is_managed(py: Interpreter, hint: Value, site: Site) -> bool:
    for _ in range(MAX_DEPTH):
        hint, metadata = annotated(py, hint, site)
        last = py.force(metadata[-1]) if metadata else hint
        kinds = classes.lineage(py, last) if metadata and isinstance(last, ClassValue) else [last]
        if any(isinstance(kind, External) and kind.key in _MANAGED_KEYS for kind in kinds):
            return True
        if not isinstance(hint, Alias) or not hint.args or is_form(py, hint, "typing.Literal"):
            break
        site, hint = hint.site, hint.args[0]
    return False


def _key(reader: GraphReader, name: str, hint: Value, site: Site, default: Value = MISSING) -> Key:
    py = reader.py
    outer = resolved(py, hint, site)
    if (
        isinstance(outer, Alias)
        and outer.args
        and is_form(py, outer, "typing.Required", "typing.NotRequired")
    ):
        outer = outer.args[0]
    inner, written = annotated(py, outer, site)
    metadata = [py.force(item) for item in written]
    kind, reducer = _channel(py, metadata)
    if not metadata and isinstance(inner, Unknown | Either) and not isinstance(inner, Made):
        kind = "unresolved"  # it may be an alias that carries a reducer
    own = reducer is not MISSING and not isinstance(reducer, External | Unknown)
    return Key(
        name,
        reader.types.of(hint, site),
        kind,
        _reducer_name(py, reducer, site),
        reader.body(reducer, "reducer", site) if own else None,
        mark=marks.of_key(py, name, site, [default, *metadata]),
        place=site.place,
    )


def _channel(py: Interpreter, metadata: list[Value]) -> tuple[ChannelKind, Value]:
    """The kind of channel, and its reducer or MISSING."""
    for item in metadata:
        made = item.inner if isinstance(item, InstanceValue) and item.inner else item
        maker = made.maker if isinstance(made, Made) else made
        for kind in classes.lineage(py, maker) if isinstance(maker, ClassValue) else [maker]:
            if isinstance(kind, External) and (channel := _CHANNELS.get(kind.key)):
                if isinstance(made, Made) and channel in ("reducer", "delta"):
                    position = int(channel == "reducer")
                    return channel, py.force(made.call.get(position, "operator", "reducer"))
                return channel, MISSING
    last = metadata[-1] if metadata else MISSING
    if isinstance(last, Made) and last.maker.key in _REDUCER_NAMES:
        return "reducer", last.maker
    if isinstance(last, Made) and (
        operators.is_object(last) or last.maker.name.endswith(".deprecated")
    ):
        return "plain", MISSING
    if isinstance(last, External) and not operators.is_object(last):
        return "reducer", last
    if (
        isinstance(last, Function | Bound | Partial)
        or classes.special(py, last, "__call__") is not MISSING
    ):
        return "reducer", last
    return "unresolved" if isinstance(last, Unknown | Either) else "plain", MISSING


def _reducer_name(py: Interpreter, reducer: Value, site: Site) -> str:
    if isinstance(reducer, External):
        return _REDUCER_NAMES.get(reducer.key, reducer.name)
    return naming.of_function(py, reducer, site)
