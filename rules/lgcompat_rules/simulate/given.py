"""What LangGraph hands to a node: the state, a payload, saved answers and results."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from lgcompat_rules.model.schema import Scalar
from lgcompat_rules.model.shape import START, Key
from lgcompat_rules.model.thread import HIDDEN, Frame, Task
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.position import Position, Work, task_at
from lgcompat_rules.simulate.run import Slot
from lgcompat_rules.simulate.values import (
    ABSENT,
    ANSWER,
    PAYLOAD,
    PREVIOUS,
    RESULT,
    STATE,
    Path,
    Read,
    Record,
    Sym,
    Value,
    either,
    options,
    record,
    seq,
    stored,
    unknown,
)

SAVED = "__previous__"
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


def _is_loose(plan: GraphIndex, plain_json: bool) -> bool:
    state = plan.classes.get(plan.shape.state)
    return plain_json or (state is not None and state.kind == "pydantic")


def _key_reader(position: Position, key: Key) -> Read:
    missing = _EMPTY[key.type.name] if starts_empty(key) else ABSENT

    def read(root: Frame) -> object:
        value = held(position.frame(root), key.name)
        return missing if value is ABSENT else value

    return read


@dataclass(frozen=True)
class Evidence:
    """The parts of a thread that were fetched."""

    keys: frozenset[str] | None  # None for all
    plain_json: bool

    def state(self, position: Position, plan: GraphIndex) -> dict[str, Value]:
        """The stored state, as the channels of `plan` would load it."""
        loose = _is_loose(plan, self.plain_json)
        state: dict[str, Value] = {}
        for name, key in plan.shape.keys.items():
            fetched = self.keys is None or name in self.keys
            read = _key_reader(position, key) if fetched else None
            at = (position.address, starts_empty(key))
            state[name] = stored((STATE, name), read, at=at, loose=loose)
        return state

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
        self, position: Position, work: Work, plan: GraphIndex, node: str, state: State
    ) -> Value:
        """What an open task's body receives."""
        if plan.shape.kind == "entrypoint":
            return self.entry(position, START, (STATE,))
        return self.payload(position, work) if work.sent else node_input(state, plan, node)

    def previous(self, position: Position) -> Sym:
        return self.entry(position, SAVED, (PREVIOUS,))


def node_input(state: State, plan: GraphIndex, node: str, schema: str = "") -> Record:
    """The state through a node's input schema, with that schema's defaults."""
    declared = plan.classes.get(schema) or plan.input_class(node)
    shape = plan.shape
    # What the reader has not seen of a schema may hold any key.
    whole = shape.complete and shape.kind != "agent" and (declared is None or declared.complete)
    fields: dict[Scalar, Value] = {name: unknown(name) for name in shape.managed}
    if declared is None or not whole:
        fields.update(state.items())
    else:
        fields |= {f.name: state[f.name] for f in declared.fields if f.name in state}
    if declared is None or declared.kind == "typeddict":
        return record(fields, rest=None if whole else unknown("state"), path=(STATE,))
    for spec in declared.fields:
        default = spec.default if spec.default_known else unknown("default", spec.name)
        if spec.name in fields:
            fields[spec.name] = _defaulted(fields[spec.name], default)
    return record(fields, declared.ref, unknown("attributes"), (STATE,))


def _defaulted(value: Value, default: Value) -> Value:
    def one(option: Value) -> Value:
        if not isinstance(option, Sym) or (read := option.read) is None:
            return default if option is ABSENT else option
        known = isinstance(default, str | int | float | None)
        missing = default if known else ABSENT

        def or_default(root: Frame) -> object:
            data = read(root)
            return missing if data is ABSENT else data

        return replace(option, origin=hash((option.origin, repr(missing))), read=or_default)

    return either(map(one, options(value)))


def initial(key: Key) -> Value:
    if not starts_empty(key):
        return ABSENT
    empty = _EMPTY[key.type.name]
    return empty if isinstance(empty, str | int) else record({}) if empty == {} else seq(())


@dataclass(frozen=True)
class Replayed:
    """The answers and results saved for one open task."""

    evidence: Evidence
    position: Position
    work: Work
    # The `@task` at each slot when it was saved. None leaves out results, and hands back none.
    names: Mapping[Slot, str] | None = None
    any_name: bool = False

    def answer(self, slot: Slot) -> Sym | None:
        asker, index = self.work.call(slot[:-1]), slot[-1]
        hidden = self.work.calls is None if asker is None else asker.answers is None
        if not hidden and (asker is None or index >= (asker.answers or 0)):
            return None

        def part(task: Task) -> object:
            return HIDDEN if task.answers is HIDDEN else task.answers[index]

        return self.evidence.of_task(self.position, self.work, slot[:-1], (ANSWER, str(slot)), part)

    def result(self, slot: Slot, name: str) -> Sym | None:
        call = self.work.call(slot)
        if call is None or call.open or not (self.any_name or (self.names or {}).get(slot) == name):
            return None
        path = (RESULT, name)
        value = self.evidence.of_task(self.position, self.work, slot, path, lambda t: t.result)
        return replace(value, origin=hash((value.origin, slot)))

    def covers(self, used: int) -> bool:
        work = self.work
        saved = (3 if work.answers is None else work.answers, work.calls or (), work.inner or ())
        return used < max(count if isinstance(count, int) else len(count) for count in saved)
