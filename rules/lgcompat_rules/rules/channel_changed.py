from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from packaging.version import Version

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.pin import Pin
from lgcompat_rules.model.shape import Key
from lgcompat_rules.model.thread import HIDDEN, Frame, Needs
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.given import held, pending_writes
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.reducers import reducer_of
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.validation import kind_of
from lgcompat_rules.simulate.values import ABSENT, STATE, Path, Value, seq, stored, unknown

_ACCUMULATING = ("reducer", "topic", "delta")
_FORGETFUL = ("ephemeral", "untracked")
_REPLAYS_DELTAS = Version("1.2.16")  # the first LangGraph whose reducers find such writes
_SEQUENCES = {"list", "set", "tuple"}
_NAMES = {
    "plain": "a plain key",
    "reducer": "a key with a reducer",
    "topic": "a `Topic`",
    "delta": "a `DeltaChannel`",
    "ephemeral": "an `EphemeralValue`",
    "untracked": "an `UntrackedValue`",
    "unresolved": "a channel that lgcompat cannot read",
}


def changes(transition: Transition) -> Iterator[Change]:
    for name, after in transition.head.shape.keys.items():
        before = transition.base.shape.keys.get(name)
        if before is None or before.channel in _FORGETFUL:
            continue
        retyped = after.channel in _ACCUMULATING and _kind(before) != _kind(after)
        rewritten = (before.reducer, before.reducer_body) != (after.reducer, after.reducer_body)
        if before.channel != after.channel:
            message = (
                f"{quoted(name)} is now {_NAMES[after.channel]}, not {_NAMES[before.channel]}."
            )
        elif retyped or rewritten:
            message = f"The reducer of {quoted(name)}, or the kind of value it merges, has changed."
        else:
            continue
        drops = _drops(transition, before, after)
        yield Change(
            subject=name,
            message=message,
            consequence="A value held there would be lost or doubled, or crash the next update.",
            fix=f"Keep {quoted(name)} as it was, and put the new kind of value under a new key.",
            judge=partial(_judge, transition, before, after),
            place=after.place,
            needs=Needs(
                finished=drops or after.channel in _ACCUMULATING,
                keys=transition.deciding_keys | {name},
            ),
            inflow=True,
            speculative=not (drops or retyped),
            cause=str((STATE, name)),
        )


def _drops(transition: Transition, before: Key, after: Key) -> bool:
    if before.channel != "delta" or after.channel == "delta":
        return after.channel in _FORGETFUL
    return after.channel != "reducer" or not Pin(transition.langgraph).reaches(_REPLAYS_DELTAS)


def _judge(
    transition: Transition, before: Key, after: Key, context: ThreadContext
) -> Iterator[Harm]:
    for position, frame in context.at(transition):
        value, writes = held(frame, before.name), pending_writes(frame, before.name)
        merges = after.channel in _ACCUMULATING
        for write in writes if merges else ():
            if _fails_to_merge(before, after, write, frame, side=1):
                yield Harm("crash", certain=write is not HIDDEN)
        if writes and after.channel == "plain" != before.channel:
            # A plain key takes one write in a superstep.
            writers = transition.head.writers.get(after.name, ())
            coming = sum(work.open and work.node in writers for work in position.works)
            if len(writes) + coming > 1:
                yield Harm("crash", certain=sum(write is not HIDDEN for write in writes) > 1)
        if value is ABSENT:
            continue
        filled, certain = not data.is_empty(value), value is not HIDDEN
        if filled and _drops(transition, before, after):
            yield Harm("lost", certain or before.channel == "delta")
        elif filled and "unresolved" in (before.channel, after.channel):
            yield Harm("lost", certain=False)
        elif filled and (before.channel == "plain") != (after.channel == "plain"):
            # A write that waits to be committed was made for the other kind of channel.
            yield from (Harm("lost", certain and write is not HIDDEN) for write in writes)
        clashes = merges and _fails_to_merge(before, after, value, frame, side=0)
        if clashes and (not position.shown or _is_updated(transition, before.name, context)):
            # A server shows a reducer's empty start as if it were stored.
            yield Harm("crash", certain and (filled or not frame.plain_json))


def _is_updated(transition: Transition, key: str, context: ThreadContext) -> bool:
    if context.position.finished and key not in transition.head.writers:
        return True  # by the next input
    updates = context.futures().head.updates
    return any(nodes[:-1] == transition.head_path and name == key for nodes, name in updates)


def _fails_to_merge(before: Key, after: Key, value: object, frame: Frame, side: int) -> bool:
    """Whether head's reducer fails on an old value as its first or its second argument."""
    old, new = _kind(before), _kind(after)
    if value is HIDDEN:
        return old != new or _fails_within(before, after, value, frame, side)
    if after.channel == "topic":
        return side == 0 and not isinstance(value, list)
    # Tuples, and an Agent Server's sets, come as lists: only the declared types tell them apart.
    by_type = isinstance(value, list | set) and {old, new} <= _SEQUENCES
    if old == new if by_type else data.kind(value) == kind_of(after.type):
        return _fails_within(before, after, value, frame, side)
    body = reducer_of(after)
    read = None if by_type else lambda _: value
    kept = replace(stored((STATE, before.name), read, loose=frame.plain_json), kind=old)
    other = replace(unknown("other"), kind=new)
    return bool(Run(Lens(frame)).of(body, seq([other, kept] if side else [kept, other])).failures)


def _fails_within(before: Key, after: Key, value: object, frame: Frame, side: int) -> bool:
    """Whether head's reducer reads something of the value's entries that they lack."""

    def failed_reads(key: Key, other: Value) -> set[Path]:
        kept = stored((STATE, key.name), lambda _: value, loose=frame.plain_json)
        run = Run(Lens(frame)).of(reducer_of(key), seq([other, kept] if side else [kept, other]))
        paths = (failure.path for failure in run.failures if failure.path in run.reads)
        return {path for path in paths if path[3:] or isinstance(path[-1], str)}

    rewritten = bool(after.reducer_body) and after.reducer_body != before.reducer_body
    # Beside an empty list, the entries can be followed through `old + new`.
    others = (unknown("other"), seq(())) if _kind(after) == "list" else (unknown("other"),)
    return rewritten and any(failed_reads(after, o) - failed_reads(before, o) for o in others)


def _kind(key: Key) -> str:
    return key.type.name if key.type.name in _SEQUENCES else kind_of(key.type)


RULE = Rule(
    name="channel-changed",
    summary="A key's reducer or kind of channel changes.",
    breaks="A reducer that expects another kind of value, or another form of its entries, crashes "
    "on the next update to what is stored. "
    "A `DeltaChannel` keeps its value in earlier checkpoints, where only a reducer "
    "looks, and only from LangGraph 1.2.16. "
    "When a key gains or loses a reducer, a write that waits to be committed is merged in "
    "the wrong way, and two such writes crash a plain key. Other changes between plain keys, "
    "reducers and topics are safe.",
    example="""\
 class State(TypedDict):
-    seen: Annotated[list[str], operator.add]
+    seen: Annotated[dict[str, bool], operator.or_]""",
    safe_way="Put the new kind of value under a new key, or write a reducer that converts the "
    "old kind.",
    changes=changes,
    effect="lost",
)
