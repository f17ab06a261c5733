from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.schema import Class, Field, Validator
from lgcompat_rules.model.thread import HIDDEN, Frame, Needs
from lgcompat_rules.simulate.data import UNPROVEN, Raised
from lgcompat_rules.simulate.given import (
    FetchedParts,
    held,
    node_input,
    pending_writes,
    starts_empty,
)
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import data_of
from lgcompat_rules.simulate.objects import validators_of
from lgcompat_rules.simulate.operations import is_gap
from lgcompat_rules.simulate.position import Position
from lgcompat_rules.simulate.validation import accepts, coerced, includes, input_names, parts
from lgcompat_rules.simulate.validators import passed_on, passes
from lgcompat_rules.simulate.values import ABSENT, STATE, UNREADABLE, ThreadData, depth, stored


@dataclass(frozen=True)
class _Demand:
    """What one schema asks of one key."""

    graph: GraphIndex
    schema: Class | None
    key: str

    @property
    def field(self) -> Field | None:
        checked = self.schema is not None and self.schema.kind in ("pydantic", "dataclass")
        fields = self.schema.fields if self.schema and checked else ()
        return next((field for field in fields if field.name == self.key), None)

    @property
    def typed(self) -> bool:
        return self.field is not None and self.schema is not None and self.schema.kind == "pydantic"

    @property
    def required(self) -> bool:
        key = self.graph.shape.keys.get(self.key)
        return bool(self.field and self.field.required and key and not starts_empty(key))

    @property
    def validators(self) -> set[Validator]:
        found = self.schema.validators if self.schema and self.field else ()
        return {v for v in found if self.key in v.fields}

    @property
    def nested(self) -> list[object]:
        """The fields of the classes in its type, which pydantic checks on a plain dict."""
        inside = parts(self.field.type, self.graph.classes) if self.field else ()
        known = (self.graph.classes.get(part.ref) for part in inside if part.name == "class")
        return [(c.fields, c.members, c.extra) for c in known if c]

    def met_by(self, value: object, frame: Frame) -> bool | None:
        schema, field = self.schema, self.field
        if schema is None or field is None:
            return True
        if value is HIDDEN:
            return None
        if value is ABSENT or (self.typed and self.key not in input_names(field, schema)):
            return not self.required or (None if validators_of(schema, "", before=True) else False)
        given, lens = stored((STATE, self.key), partial(_same, value)), Lens(frame)
        mended = passed_on(validators_of(schema, self.key, before=True), given, lens)
        if isinstance(mended, Raised):
            return False
        value = UNPROVEN if depth(mended) == UNREADABLE else data_of(mended, ThreadData(frame))
        if is_gap(value):
            return None
        verdict = not self.typed or accepts(field.type, value, self.graph.classes, schema.strict)
        if verdict is False and validators_of(schema, "", before=True):
            return None
        if verdict and (checks := validators_of(schema, self.key, before=False)):
            typed = coerced(field.type, value, self.graph.classes)
            return passes(checks, stored((STATE, self.key), partial(_same, typed)), Lens(frame))
        return verdict


def changes(transition: Transition) -> Iterator[Change]:
    base, head = transition.base, transition.head
    users: dict[tuple[str, str], list[str]] = {}
    for node in head.shape.nodes:
        old = transition.origins.get(node)
        before = base.input_class(old) if old else base.classes.get(base.shape.state)
        if (schema := head.input_class(node)) and node not in head.sent_to:
            users.setdefault((before.ref if before else "", schema.ref), []).append(node)
    seen: set[str] = set()
    for (old_ref, ref), nodes in users.items():
        before, schema = base.classes.get(old_ref), head.classes[ref]
        for field in schema.fields:
            old_demand, demand = (
                _Demand(base, before, field.name),
                _Demand(head, schema, field.name),
            )
            how = _tightening(old_demand, demand) if field.name in head.shape.keys else ""
            if how and (subject := _subject(field.name, schema, seen)):
                yield _change(transition, subject, how, old_demand, demand, nodes)
        known = before.validators if before else ()
        if added := [v for v in schema.validators if not v.fields and v not in known]:
            yield _validated(transition, schema, added, nodes[0])


def _subject(key: str, schema: Class, seen: set[str]) -> str:
    subject = key if key not in seen else f"{schema.name}.{key}"
    subject = "" if subject in seen else subject
    seen.add(subject)
    return subject


def _tightening(before: _Demand, after: _Demand) -> str:
    old, new = before.field, after.field
    if new is None or after.schema is None:
        return ""
    if after.required and not before.required:
        return "is now required"
    if {v.digest for v in after.validators} - {v.digest for v in before.validators}:
        return "has a new validator"
    if not after.typed or after.key not in before.graph.shape.keys:
        return ""
    if old is None or before.schema is None or not before.typed:
        return "" if new.type.name == "any" else "now has its type enforced"
    stricter = after.schema.strict and not before.schema.strict
    if stricter or not includes(new.type, old.type) or before.nested != after.nested:
        return "has a narrower type"
    return (
        ""
        if input_names(new, after.schema) == input_names(old, before.schema)
        else "has a new alias"
    )


def _change(
    transition: Transition,
    subject: str,
    how: str,
    before: _Demand,
    after: _Demand,
    nodes: list[str],
) -> Change:
    assert after.schema and after.field
    key, name = after.key, quoted(after.key)
    readers = {((*transition.head_path, node), key) for node in nodes}

    def judge(context: ThreadContext) -> Iterator[Harm]:
        runs = list(context.at(transition))
        for position, frame in runs or _callers(transition, key, context):
            input_only = key not in (transition if runs else context.root).head.writers
            for value in (held(frame, key), *pending_writes(frame, key)):
                verdict = after.met_by(value, frame)
                # The next input is where a new thread gets such a key, and so can an old one.
                awaited = position.finished and value is ABSENT and input_only
                if verdict or before.met_by(value, frame) is False:
                    continue
                if not readers.isdisjoint(context.futures().head.sees):
                    certain = verdict is False and not awaited
                    yield Harm("crash", certain, "review" if awaited else "full")

    required = how == "is now required"
    return Change(
        subject=subject,
        message=f"{name} in {quoted(after.schema.name)} {how}.",
        consequence="A thread whose state fails the new schema would crash on resuming.",
        fix=f"Give {name} a default."
        if required
        else f"Keep accepting the old values of {name}, and check new ones where they are written.",
        judge=judge,
        place=after.field.place,
        needs=Needs(finished=True, keys=transition.deciding_keys | {key}),
        inflow=True,
        speculative=before.typed and not required and before.nested != after.nested,
    )


def _callers(
    transition: Transition, key: str, context: ThreadContext
) -> Iterator[tuple[Position, Frame]]:
    """The runs around a subgraph that would hand it this key just as they hold it."""
    accepted = transition.head.shape.input_keys
    for outer in context.root.family() if accepted is None or key in accepted else ():
        depth, graph = len(outer.path), outer.head
        if transition.path[:depth] != outer.path or depth == len(transition.path):
            continue
        if key not in graph.shape.keys:
            continue
        demand = _Demand(graph, graph.classes.get(graph.shape.state), key)
        defaulted = starts_empty(graph.shape.keys[key]) or demand.field is not None
        for position, frame in context.at(outer):
            if position.shown and not (defaulted and held(frame, key) is ABSENT):
                yield position, frame


def _same(value: object, _: Frame) -> object:
    return value


def _validated(transition: Transition, schema: Class, added: list[Validator], node: str) -> Change:
    def tried(position: Position, lens: Lens, evidence: FetchedParts) -> bool | None:
        state = evidence.state(position, transition.head)
        return passes(added, node_input(state, transition.head, node, schema.ref), lens)

    def judge(context: ThreadContext) -> Iterator[Harm]:
        for position, _ in context.at(transition):
            verdict = context.recall((position, schema.ref), partial(tried, position))
            verdict = None if any(validator.before for validator in added) else verdict
            if not verdict:
                yield Harm("crash", certain=verdict is False)

    return Change(
        subject=schema.name,
        message=f"{quoted(schema.name)} has a new validator.",
        consequence="A thread whose state fails it would crash on resuming.",
        fix="Check new values in the node that writes them, or accept this finding.",
        judge=judge,
        place=schema.place,
        needs=Needs(finished=True, keys=frozenset(field.name for field in schema.fields)),
        inflow=True,
    )


RULE = Rule(
    name="schema-tightened",
    summary="A state schema demands more than stored values give.",
    breaks="A pydantic schema validates the stored state before each node, so a new required "
    "field, a narrower type or a new constraint crashes the threads whose values fail it. A "
    "dataclass fails only on a missing required field, and a TypedDict is never checked. "
    "lgcompat tries each thread's values against the declared types, and follows a new "
    "validator's code on them. One that cannot be computed, or that rewrites the whole state, "
    "makes the verdict unknown for the threads that it would see.",
    example="""\
 class State(BaseModel):
-    amount: float
+    amount: float = Field(le=500)
+    currency: str""",
    safe_way="Give new fields a default. Enforce a new limit in the node that writes the value, "
    "and tighten the schema after the older threads have finished.",
    changes=changes,
)
