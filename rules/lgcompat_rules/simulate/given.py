"""What LangGraph hands to a node: the state, a payload, saved answers and results."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from lgcompat_rules.model.schema import ANY, Field, Scalar, Type
from lgcompat_rules.model.shape import START, Key, Signature
from lgcompat_rules.model.thread import HIDDEN, Frame, Task
from lgcompat_rules.simulate import operations
from lgcompat_rules.simulate.data import UNPROVEN
from lgcompat_rules.simulate.events import Slot
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.lifting import converted
from lgcompat_rules.simulate.lookups import default_of
from lgcompat_rules.simulate.position import Position, Work, task_at
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.validation import coerced, fingerprint, is_plain, parts
from lgcompat_rules.simulate.values import (
    ABSENT,
    ANSWER,
    PAYLOAD,
    PREVIOUS,
    RESULT,
    STATE,
    Path,
    RecordValue,
    Sym,
    Value,
    altered,
    either,
    options,
    record,
    seq,
    stored,
    unknown,
)

SAVED = "__previous__"
V = TypeVar("V", bound=Value)
State = Mapping[str, Value]
_EMPTY: Mapping[str, object] = {"list": [], "set": [], "tuple": [], "dict": {}, "int": 0, "str": ""}


def held(frame: Frame, key: str) -> object:
    """A key's value, ABSENT or HIDDEN."""
    return HIDDEN if frame.values is HIDDEN else frame.values.get(key, ABSENT)


def pending_writes(frame: Frame, key: str) -> list[object]:
    """What finished tasks have written to a key, in a superstep that is still open."""
    tasks = () if frame.tasks is HIDDEN else frame.tasks
    finished = [task.writes for task in tasks if task.state == "finished"]
    return [HIDDEN if w is HIDDEN else w[key] for w in finished if w is HIDDEN or key in w]


def starts_empty(key: Key) -> bool:
    """A reducer's channel holds an empty value of its type from the start."""
    return key.channel in ("reducer", "delta") and key.type.name in _EMPTY


def _key_reader(position: Position, key: Key) -> Callable[[Frame], object]:
    missing = _EMPTY[key.type.name] if starts_empty(key) else ABSENT

    def read(root: Frame) -> object:
        value = held(position.frame(root), key.name)
        return missing if value is ABSENT else value

    return read


@dataclass(frozen=True)
class FetchedParts:
    """The parts of a thread that were fetched, and those whose every use is to be checked."""

    keys: frozenset[str] | None  # None for all
    plain_json: bool
    watched: frozenset[Path] = frozenset()

    def state(self, position: Position, graph: GraphIndex) -> dict[str, Value]:
        """The stored state, as the channels of `graph` would load it."""
        return {name: self.key(position, key) for name, key in graph.shape.keys.items()}

    def key(self, position: Position, key: Key) -> Sym:
        fetched = self.keys is None or key.name in self.keys
        read = _key_reader(position, key) if fetched else None
        value = stored((STATE, key.name), read, at=(position.address, starts_empty(key)))
        if not self.plain_json:
            return value
        # Only the types that base declares say what the server's JSON stands for.
        graph = position.graph
        declared = graph.shape.keys.get(key.name, key).type
        vague = any(_is_vague(part) for part in parts(declared, graph.classes))
        return altered(as_declared(value, declared, graph), loose=vague)

    def entry(self, position: Position, key: str, path: Path) -> Sym:
        """An entrypoint's input, or what it saved last."""

        def read(root: Frame) -> object:
            value = held(position.frame(root), key)
            return None if value is ABSENT else value

        fetched = self.keys is None or key in self.keys
        return stored(path, read if fetched else None, at=position.address, loose=self.plain_json)

    def of_task(
        self, position: Position, work: Work, slot: Slot, path: Path, part: Callable[[Task], object]
    ) -> Sym:
        def read(root: Frame) -> object:
            return part(task_at(position.frame(root), work.index, slot))

        return stored(path, read, at=(position.address, work.index), loose=self.plain_json)

    def payload(self, position: Position, work: Work) -> Sym:
        return self.of_task(position, work, (), (PAYLOAD,), lambda task: task.payload)

    def given(
        self, position: Position, work: Work, graph: GraphIndex, node: str, state: State
    ) -> Value:
        """What an open task's body receives."""
        if graph.shape.kind == "entrypoint":
            return self.entry(position, START, (STATE,))
        return self.payload(position, work) if work.sent else node_input(state, graph, node)

    def previous(self, position: Position) -> Sym:
        return self.entry(position, SAVED, (PREVIOUS,))


def node_input(state: State, graph: GraphIndex, node: str, schema: str = "") -> RecordValue:
    """The state through a node's input schema, with that schema's defaults."""
    declared = graph.classes.get(schema) or graph.input_class(node)
    shape = graph.shape
    # What the reader has not seen of a schema may hold any key.
    whole = shape.complete and shape.kind != "agent" and (declared is None or declared.complete)
    fields: dict[Scalar, Value] = {name: unknown(name) for name in shape.managed}
    if declared is None or not whole:
        fields.update(state.items())
    else:
        fields |= {f.name: state[f.name] for f in declared.fields if f.name in state}
    if declared is None or declared.kind == "typeddict":
        return record(fields, rest=None if whole else unknown("state"), path=(STATE,))
    given = record(dict(fields)) if declared.kind == "pydantic" else None
    for spec in (spec for spec in declared.fields if spec.name in fields):
        choices = options(fields[spec.name])
        if declared.kind == "pydantic":
            choices = tuple(as_declared(option, spec.type, graph) for option in choices)
        fields[spec.name] = either(_defaulted(option, spec) for option in choices)
    return altered(record(fields, declared.ref, unknown("attributes"), (STATE,)), given=given)


def _is_vague(part: Type) -> bool:
    bare = part.name in ("list", "dict", "set", "tuple") and not part.args
    return bare or part.name in (ANY.name, "foreign", "unresolved")


def as_declared(value: V, declared: Type, graph: GraphIndex) -> V | Sym:
    if not isinstance(value, Sym) or value.read is None or is_plain(declared):
        return value

    def convert(data: object) -> object:
        return data if operations.is_gap(data) else coerced(declared, data, graph.classes)

    return converted(value, fingerprint(declared, graph.classes), convert)


def as_passed(run: Run, arguments: Value, signature: Signature | None, graph: GraphIndex) -> Value:
    """A call's arguments, as a tool's schema hands them to its function."""
    if signature is None or not isinstance(arguments, Sym):
        return arguments
    if signature.model in graph.classes and run.watches(arguments):
        made = run.construct(signature.model, arguments)
        return altered(made, ref="") if isinstance(made, RecordValue) else made
    types = {f.name: f.type for f in signature.fields if not is_plain(f.type)}

    def convert(given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {k: coerced(types.get(k, ANY), value, graph.classes) for k, value in given.items()}

    how = tuple((name, fingerprint(declared, graph.classes)) for name, declared in types.items())
    return converted(arguments, how, convert) if types else arguments


def _defaulted(value: Value, spec: Field) -> Value:
    if not isinstance(value, Sym) or value.read is None:
        return default_of(spec) if value is ABSENT else value
    missing = spec.default if spec.default_known else _EMPTY.get(spec.empty, UNPROVEN)
    return converted(value, repr(missing), partial(_or, missing))


def _or(missing: object, data: object) -> object:
    return missing if data is ABSENT else data


def initial(key: Key) -> Value:
    if not starts_empty(key):
        return ABSENT
    empty = _EMPTY[key.type.name]
    return empty if isinstance(empty, (str, int)) else record({}) if empty == {} else seq(())


@dataclass(frozen=True)
class Replayed:
    """The answers and results saved for one open task."""

    evidence: FetchedParts
    position: Position
    work: Work
    # The `@task` at each slot when it was saved. None leaves out results, and hands back none.
    names: Mapping[Slot, str] | None = None
    any_name: bool = False

    def was_asked(self, slot: Slot) -> bool:
        asker = self.work.call(slot[:-1])
        waits = asker is not None and asker.state == "paused"
        return self.answer(slot) is not None or (waits and slot[-1] == (asker and asker.answers))

    def answer(self, slot: Slot) -> Sym | None:
        asker, index = self.work.call(slot[:-1]), slot[-1]
        hidden = self.work.calls is None if asker is None else asker.answers is None
        if not hidden and (asker is None or index >= (asker.answers or 0)):
            return None

        def part(task: Task) -> object:
            return HIDDEN if task.answers is HIDDEN else task.answers[index]

        return self.evidence.of_task(self.position, self.work, slot[:-1], (ANSWER, str(slot)), part)

    def result(self, slot: Slot, name: str) -> Sym | None:
        call, path = self.work.call(slot), (RESULT, name)
        saved = call is not None and not call.open
        # Where the store hides a task's calls, any result that matters may be among them.
        unseen = self.work.calls is None and path in self.evidence.watched and not self.any_name
        if not (saved or unseen) or not (self.any_name or (self.names or {}).get(slot) == name):
            return None
        value = self.evidence.of_task(self.position, self.work, slot, path, lambda t: t.result)
        return altered(value, origin=hash((value.origin, slot)))

    def covers(self, used: int) -> bool:
        work = self.work
        saved = (3 if work.answers is None else work.answers, work.calls or (), work.inner or ())
        return used < max(count if isinstance(count, int) else len(count) for count in saved)
