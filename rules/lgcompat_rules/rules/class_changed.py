from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.stored_classes import EXCHANGED, holders, instances
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import Effect, quoted
from lgcompat_rules.model.schema import ANY, Class, Type
from lgcompat_rules.model.shape import START
from lgcompat_rules.model.thread import HIDDEN, Frame, Needs, Task
from lgcompat_rules.simulate.data import is_empty
from lgcompat_rules.simulate.given import SAVED, held, pending_writes
from lgcompat_rules.simulate.validation import Classes, fields_accept, includes, input_names, parts
from lgcompat_rules.simulate.values import ABSENT


def changes(transition: Transition) -> Iterator[Change]:
    base, head = transition.base, transition.head
    for ref, keys in holders(base).items():
        before, after = base.classes[ref], head.classes.get(ref)
        successor = after or _successor(before, base.classes, head.classes)
        how = _difference(before, after) if after else _whereabouts(before, successor)
        if not how:
            continue
        module = ref.partition(":")[0]
        stored = keys - {EXCHANGED} | ({START, SAVED} if base.shape.kind == "entrypoint" else set())
        yield Change(
            subject=before.name,
            message=f"{quoted(ref.replace(':', '.'))}, which threads store, {how}.",
            consequence="A stored object would load as plain data, or with a part missing, and "
            "nothing would be logged.",
            fix="Keep old members and fields, and give new fields a default."
            if after
            else f"Keep {quoted(before.name)} importable from {quoted(module)}, as an alias.",
            judge=partial(_judge, transition, before, after, successor, keys),
            place=(successor or head.shape).place,
            needs=Needs(finished=bool(stored), keys=frozenset(stored), exchanges=EXCHANGED in keys),
            replacement=successor.ref if successor and not after else "",
            inflow=True,
            speculative=ref == base.shape.state,
        )


def _successor(gone: Class, base: Classes, head: Classes) -> Class | None:
    new = [known for known in head.values() if known.ref not in base and known.kind == gone.kind]
    named = (known for known in new if known.name == gone.name)
    alike = (known for known in new if _members(known) == _members(gone))
    return next(named, None) or next(alike, None)


def _whereabouts(gone: Class, successor: Class | None) -> str:
    if successor is None:
        return "is gone"
    if successor.name == gone.name:
        return f"has moved to {quoted(successor.ref.partition(':')[0])}"
    return f"is gone (renamed to {quoted(successor.name)}?)"


def _members(known: Class) -> list[object]:
    return [field.name for field in known.fields] or list(known.members)


def _difference(before: Class, after: Class) -> str:
    if after.kind == "typeddict" or (before.kind == "enum") != (after.kind == "enum"):
        return "is now another kind of class"
    values = [value for _, value in after.members]
    if dropped := [name for name, value in before.members if value not in values]:
        return f"no longer has the value of {quoted(dropped[0])}"
    old, new = ({field.name: field for field in known.fields} for known in (before, after))
    for name, field in new.items():
        if field.required and name not in old:
            return f"has the new required field {quoted(name)}"
        retyped = name in old and not includes(field.type, old[name].type)
        if after.kind == "pydantic" and (
            retyped or (name in old and field.aliases != old[name].aliases)
        ):
            return f"accepts less for {quoted(name)}"
    if removed := sorted(old.keys() - new.keys()):
        return f"no longer has the field {quoted(removed[0])}"
    return "" if after.complete or before == after else "has a part that lgcompat cannot read"


def _judge(
    transition: Transition,
    before: Class,
    after: Class | None,
    successor: Class | None,
    keys: set[str],
    context: ThreadContext,
) -> Iterator[Harm]:
    classes = transition.base.classes
    for _, frame in context.at(transition):
        for value, declared in _places(transition, frame, before, keys):
            for data, named in instances(value, declared, before, classes, frame.plain_json):
                # Inside a pydantic model it is revived by the field's type, whatever its name.
                reviver = successor if named is False else after
                whole = None if data is HIDDEN else _survives(data, reviver, named, transition)
                if not whole:
                    plain = _loads_plain(before, reviver, named, transition)
                    crashes = plain and _has_attribute_read(transition, keys, context)
                    effect: Effect = "crash" if crashes else "lost"
                    yield Harm(effect, certain=whole is False and named is not None)


def _loads_plain(before: Class, reviver: Class | None, named: bool | None, at: Transition) -> bool:
    state = at.head.classes.get(at.head.shape.state)
    if reviver is None:  # a pydantic state makes objects of dicts again
        return before.kind != "enum" and not (state and state.kind == "pydantic")
    return named is False or reviver.kind == "dataclass"


def _has_attribute_read(transition: Transition, keys: set[str], context: ThreadContext) -> bool:
    """Whether code that is still to run treats what these keys hold as an object."""
    head, here = transition.head, (position for position, _ in context.at(transition))
    due = {work.node for position in here for work in position.works if work.open} or {START}
    summaries = (head.summaries[node] for node in due | head.ahead(due) if node in head.summaries)
    paths = (path for summary in summaries for path in summary.reads)
    return any(len(p) > 2 and p[1] in keys and str(p[-1]).startswith(".") for p in paths)


def _places(
    transition: Transition, frame: Frame, wanted: Class, keys: set[str]
) -> Iterator[tuple[object, Type]]:
    base, own = transition.base, Type("class", ref=wanted.ref)
    for name in keys & base.shape.keys.keys():
        declared = base.shape.keys[name].type
        named = any(part.ref == wanted.ref for part in parts(declared, base.classes))
        for value in (held(frame, name), *pending_writes(frame, name)):
            # Over plain JSON, only the code that writes an untyped key says what it holds.
            unclear = frame.plain_json and not named and not is_empty(value)
            if value is not ABSENT:
                yield (HIDDEN, own) if unclear else (value, declared)
    if EXCHANGED in keys:
        saved = [held(frame, key) for key in (START, SAVED) if base.shape.kind == "entrypoint"]
        if frame.tasks is HIDDEN:
            saved.append(HIDDEN)
        else:
            saved += (value for task in frame.tasks for value in _exchanged(task, transition))
        for value in saved:
            yield value, own if value is HIDDEN else ANY


def _exchanged(task: Task, transition: Transition) -> Iterator[object]:
    if task.sent and task.state != "finished":
        yield task.payload
    if task.calls is not HIDDEN:
        for call in task.calls.values():
            yield from [call.result] if call.state == "finished" else _exchanged(call, transition)
    elif any(summary.run.results for summary in transition.base.summaries.values()):
        yield HIDDEN


def _survives(data: object, known: Class | None, named: bool | None, at: Transition) -> bool | None:
    if known is None or (known.kind == "typeddict" and named is not False):
        return False
    if known.kind == "enum":
        listed = any(data == value for _, value in known.members)
        return listed or (None if known.validators or not known.complete else False)
    if not isinstance(data, dict):
        return False
    fields = {field.name: field for field in known.fields}
    extra = [value for name, value in data.items() if name not in fields]
    mends = not known.complete or any(validator.before for validator in known.validators)
    if any(field.required and name not in data for name, field in fields.items()):
        return None if mends else False
    if known.kind != "pydantic" and named is not False:
        return not extra or (None if mends else False)
    if known.extra != "allow" and not all(map(is_empty, extra)):
        return None if mends else False
    if any(name in data and name not in input_names(f, known) for name, f in fields.items()):
        known = replace(known, by_name=True)
    valid = fields_accept(known, data, at.head.classes)
    # A model that fails validation is built without it, which leaves what it nests as dicts.
    nests = any(p.name == "class" for f in known.fields for p in parts(f.type, at.head.classes))
    return valid if nests or named is False else True


RULE = Rule(
    name="class-changed",
    summary="A class whose objects threads store is moved, renamed or changed.",
    breaks="A checkpoint names each object's module and class. If that import fails, or the "
    "stored fields no longer fit, LangGraph logs nothing and loads a plain dict, a raw value or "
    "a model with fields missing. The code that uses it then crashes or misjudges it.",
    example="""\
-from models import Address
+from schemas import Address""",
    safe_way="Re-export the class from its old module, under its old name. Keep the values of "
    "enum members, and give new fields a default.",
    changes=changes,
    effect="lost",
)
