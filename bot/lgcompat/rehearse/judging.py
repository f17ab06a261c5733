"""Compares a thread's run under head with its run under base, and with the thread begun anew.

Harm needs evidence, and so does agreement. Between the two lies a run that merely differs.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from lgcompat.rehearse.inside.plain import OBJECT, UNSET, leaves
from lgcompat.rehearse.trace import GUESSED, RunTrace
from lgcompat.rehearse.wording import Wording, numbers_differ
from lgcompat.rehearse.worker import Crash
from lgcompat_rules.model.finding import Effect, quoted
from lgcompat_rules.model.place import Place

_BLANKS = ("None", "", "0", "False")
_OUR_DOING = ("PermissionError", "GraphRecursionError")  # the sandbox and its step limit

Kind = Literal["harmed", "differs", "agrees", "not rehearsed"]

_BOTH_DIFFER = "The old code and a new thread agree on another one"


@dataclass(frozen=True)
class Judgement:
    kind: Kind
    reason: str = ""  # a clause about the thread. It holds names from the code, and no value.
    effect: Effect | None = None  # "rerouted" if it agrees only by doing as a new thread does
    failure: Crash | None = None
    certain: bool = True
    place: Place | None = None  # in head
    as_base: bool = True  # it agrees without a new thread to vouch for it


@dataclass(frozen=True)
class Runs:
    """One scenario. The runs that begin anew cost the most, so they are made when asked for."""

    base: RunTrace
    head: RunTrace
    fresh: Callable[[], Awaitable[RunTrace]]  # under head
    past: Callable[[], Awaitable[RunTrace]]  # under base
    wording: Wording
    keys: Mapping[str, str]  # base's keys that have another name in a moved thread
    next_turn: bool
    doubted: bool
    locate: Callable[[object, object], Place | None]


def _harmed(effect: Effect, reason: str, place: Place | None = None) -> Judgement:
    return Judgement(
        "harmed", reason.format(quoted(place) if place else "the code"), effect, place=place
    )


def stopped(trace: RunTrace, side: str) -> Judgement:
    if trace.ending == "raised":
        reason = f"{side} itself raises {trace.failure}"
    elif trace.ending == "outside":
        where = f" at {quoted(trace.place)}" if trace.place else ""
        reason = f"{side} opens a connection or starts a process{where}"
    else:
        reason = f"{side} runs out of time or memory"
    return Judgement("not rehearsed", reason)


async def judge(runs: Runs) -> Judgement:
    base, head = runs.base, runs.head
    if head.ending == "raised":
        return await _crash(runs)
    if harm := _lost_on_loading(runs) or _misdelivered(base, head):
        return harm
    if head.ending != "outside" and not head.whole:
        return stopped(head, "head")
    if not (base.whole and head.whole):
        same_steps = Counter(base.done.values()) == Counter(head.done.values())
        if not (same_steps and head.done) or base.whole or head.whole:
            if head.whole:
                return stopped(base, "base")
            return stopped(head, "head" if base.whole else "the code")
    elif _is_unheard(head) and not _is_unheard(base):
        return _harmed("skipped", "nothing reads the answer that it is waiting for")
    difference = _Difference(runs)
    relabelled = runs.doubted and difference.relabelled
    if not (difference or relabelled) and base.ending == head.ending:
        in_order = [text for _, text in base.effects] == [text for _, text in head.effects]
        return Judgement(
            "agrees", effect=None if in_order or base.acts() != head.acts() else "rerouted"
        )
    fresh = await runs.fresh()
    return await _wrong_turn(runs, fresh, difference) or _agreement(runs, fresh, difference)


async def _crash(runs: Runs) -> Judgement:
    """It is the thread's own unless something that the rehearsal made up could be the cause."""
    head, failure = runs.head, runs.head.failure
    later = head.answers[len(runs.base.shown) :]
    doubtful = [*later, *(answer for answer in head.answers if answer.source == GUESSED)]
    harm = Judgement("harmed", f"head raises {failure}", "crash", failure)
    if failure and failure.name in _OUR_DOING:
        return stopped(head, "head")
    if not (doubtful or head.made_up or runs.next_turn):
        return harm
    fresh = await runs.fresh()
    if fresh.whole and not head.made_up:
        return harm
    if fresh.whole:
        return Judgement("harmed", harm.reason, "crash", failure, head.made_up == runs.base.made_up)
    answered = {task for (task, _), (_, stored) in head.received.items() if not stored}
    by_answer = answered & head.failed and head.answers[-1] in doubtful
    if fresh.ending == "raised" and (head.made_up or runs.next_turn or by_answer):
        # If no other answer gets it past its open question either, that is harm after all.
        cornered = failure if by_answer and not (later or head.made_up or runs.next_turn) else None
        return Judgement("not rehearsed", f"{harm.reason} for a new thread too", failure=cornered)
    return Judgement("harmed", harm.reason, "crash", failure, certain=False)


def _lost_on_loading(runs: Runs) -> Judgement | None:
    """A key that head no longer has is left to the rules, which know whether anything reads it."""
    for path, old in runs.base.loaded.items():
        new = runs.head.loaded.get(path)
        if isinstance(old, dict) and isinstance(new, dict):
            for key in sorted(old.keys() & new.keys()):
                if _degraded(old[key], new[key]):
                    return _harmed("lost", "one of its stored objects no longer loads whole")
    return None


def _degraded(old: Any, new: Any) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        return any(map(_degraded, old, new))
    if not isinstance(old, dict):
        return False
    if not isinstance(new, dict):
        return OBJECT in old and new in (None, old[OBJECT])
    unset = UNSET in new.values() and UNSET not in old.values()
    inner = (_degraded(old[name], new[name]) for name in old.keys() & new.keys())
    return unset or (OBJECT in old and OBJECT not in new) or any(inner)


def _misdelivered(base: RunTrace, head: RunTrace) -> Judgement | None:
    """Other words in the same place may be a rewording. Words that have changed places are not."""
    for slot, (old, new) in _reworded(base, head).items():
        elsewhere = {text for at, (text, _) in head.received.items() if at != slot}
        later = {answer.question for answer in head.answers[len(base.shown) :]}
        if old in elsewhere | later or new in base.questions():
            return _harmed("misdelivered", "an answer reaches another question than it was for")
    calls = {(task, slot): call for task, slot, call, _ in reversed(head.calls)}
    for task, position, old, replayed in base.calls:
        new = calls.get((task, position), old)
        moved = any(c[2] == old for c in head.calls) or any(c[2] == new for c in base.calls)
        saved = replayed and base.unsaved.isdisjoint({position, position.split()[0]})
        if saved and new != old and moved:
            return _harmed("misdelivered", "a saved result reaches another call than made it")
    return None


def _reworded(base: RunTrace, head: RunTrace) -> dict[tuple[str, int], tuple[str, str]]:
    """Questions that a person has already seen, and that head puts differently."""
    shown = {answer.question for answer in base.answers[: len(base.shown)]}
    return {
        slot: (old, head.received[slot][0])
        for slot, (old, stored) in base.received.items()
        if (stored or old in shown) and head.received.get(slot, (old,))[0] != old
    }


def _is_unheard(trace: RunTrace) -> bool:
    return sum(not stored for _, stored in trace.received.values()) < len(trace.answers)


class _Difference:
    """What only one side did, rewordings apart."""

    def __init__(self, runs: Runs) -> None:
        base, head, wording = runs.base, runs.head, runs.wording
        self.undone, self.added = wording.unmatched(base.acts().elements(), head.acts().elements())
        self.unused, self.used = wording.unmatched(base.used(), head.used())
        old, new = _renamed(base.written(), runs.keys), head.written()
        gone, come = old - new, new - old
        self.unwritten = {
            (path, value)
            for path, value in gone
            if path.partition(".")[0] in head.channels | {"__return__"}
            and not any(at == path and wording.alike(value, other) for at, other in come)
        }
        self.written = {
            (path, value)
            for path, value in come
            if not any(at == path and wording.alike(other, value) for at, other in gone)
        }
        pairs = _reworded(base, head).values()
        self.questions = [old for old, new in pairs if not wording.alike(old, new)]
        # New words around a number may give it another unit, which only a new thread shows.
        said = (_said(head) - _said(base)).difference(self.added, self.used)
        said -= {value for _, value in self.written}
        self.relabelled = set(filter(wording.labels_number, said))

    @property
    def departs(self) -> bool:
        """From base, by more than writing or passing on something further."""
        return bool(self.undone or self.added or self.unused or self.unwritten)

    def __bool__(self) -> bool:
        return self.departs or bool(self.used or self.written or self.questions)


def _said(trace: RunTrace) -> set[str]:
    return {*trace.acts(), *trace.used(), *(value for _, value in trace.written())}


def _renamed(found: set[tuple[str, str]], keys: Mapping[str, str]) -> set[tuple[str, str]]:
    parts = ((path.partition("."), value) for path, value in found)
    return {(keys.get(key, key) + dot + rest, value) for (key, dot, rest), value in parts}


async def _wrong_turn(runs: Runs, fresh: RunTrace, difference: _Difference) -> Judgement | None:
    """What both base and a new thread do, this thread must do too."""
    base, head = runs.base, runs.head
    if not (base.whole and head.whole) or head.made_up != base.made_up[: len(head.made_up)]:
        return None

    def site(trace: RunTrace, act: str) -> Place | None:
        return runs.locate(*trace.sites.get(act, ("", 0)))

    if head.ending == "paused":
        if base.ending == fresh.ending == "finished":
            return _harmed("stuck", "it pauses again and again, where a new thread finishes")
        return None
    for question in fresh.questions().intersection(difference.questions):
        reason = "{} takes its answer for another question than the one that was shown"
        return _harmed("misdelivered", reason, site(fresh, f"asks {question}"))
    if difference.added:
        past = await runs.past()
        before, now, anew = past.acts(), base.acts(), fresh.acts()
        misread = past.inferred - {value for _, value in past.written()}  # base changes it again
        in_all = (before - now) + head.acts()
        for act in difference.added:
            again = now[act] < before[act] and in_all[act] > anew[act]
            if again and not any(text in act for text in misread):
                return _harmed(
                    "repeated", "{} does again what it did before the pause", site(head, act)
                )
    if _failed_tools(head) > _failed_tools(base) and not (any(head.tools) or runs.next_turn):
        return _harmed("skipped", "a tool call that it has already made now fails")
    if difference.undone and head.pending < base.pending:
        return _harmed("skipped", "some of its pending work is dropped")
    for act in filter(fresh.acts().__contains__, difference.undone):
        if (place := site(fresh, act)) in {site(head, other) for other in difference.added}:
            return _harmed("misread", f"{{}} acts on a wrong value. {_BOTH_DIFFER}", place)
        return _harmed(
            "skipped", "it misses what {} does, both on the old code and for a new thread", place
        )
    if await _passes_on_other_values(runs, fresh, difference):
        return _harmed("lost", f"it gives a model or a library a wrong value. {_BOTH_DIFFER}")
    if fresh.ending == base.ending == "finished":
        expected = set(leaves(base.final)) & set(leaves(fresh.final))
        if lost := expected - set(leaves(head.final)):
            keys = sorted(head.channels & {path.split(".")[1] for path, _ in lost if path})
            what = quoted(keys[0]) if keys and keys[0].isidentifier() else "result"
            return _harmed("lost", f"it ends with a wrong {what}. {_BOTH_DIFFER}")
    return None


async def _passes_on_other_values(runs: Runs, fresh: RunTrace, difference: _Difference) -> bool:
    """A new thread also has the part before the pause, so it must use a value as often as base."""
    base, head, anew = runs.base, runs.head, fresh.used()
    strange = set(difference.used) - anew
    nodes = {head.done.get(task) for task, text in head.uses if text in strange}
    replaced = {text for task, text in base.uses if base.done.get(task) in nodes}
    if not (missed := replaced & anew & set(difference.unused)):
        return False
    past = await runs.past()
    return any(0 < past.times_used(text) <= fresh.times_used(text) for text in missed)


def _failed_tools(trace: RunTrace) -> int:
    found = (leaf for _, key, value in trace.writes for leaf in leaves(value, key))
    return sum(path.endswith(".failed") and path.startswith("messages") for path, _ in found)


def _agreement(runs: Runs, fresh: RunTrace, difference: _Difference) -> Judgement:
    head = runs.head
    if fresh.ending not in (head.ending, "outside") or runs.base.ending != head.ending:
        return Judgement("differs", "it acts differently, and cannot be started afresh to compare")
    acts, used, written = fresh.acts(), fresh.used(), fresh.written()
    anew = _said(fresh)
    for text in difference.relabelled - anew:
        if any(numbers_differ(text, other) for other in anew):
            return Judgement("differs", "it says of one number what a new thread says of another")
    # The old code may have shaped an inferred reply, so a new thread need not hold the same.
    novel = {*difference.added, *difference.used, *(value for _, value in difference.written)}
    if any(part in text for text in novel - _said(runs.base) for part in fresh.inferred):
        return Judgement("differs", "it treats a model's earlier reply differently")
    if (
        difference.questions
        or any(act not in acts for act in difference.added)
        or any(act in acts for act in difference.undone)
        or not used.issuperset(difference.used)
        or not used.isdisjoint(difference.unused)
        or not written.issuperset(_unexplained(runs, difference))
    ):
        return Judgement("differs", "it acts neither as on the old code nor as a new thread does")
    effect: Effect | None = "rerouted" if difference.undone or difference.added else None
    return Judgement(
        "agrees", effect=effect, as_base=not (difference.departs or difference.relabelled)
    )


def _unexplained(runs: Runs, difference: _Difference) -> set[tuple[str, str]]:
    """Head may fill in a blank for an old thread, if it also keeps all that base would write."""
    kept = {value for _, value in runs.head.written()}
    if not kept.issuperset(value for _, value in difference.unwritten):
        return difference.written
    return {leaf for leaf in difference.written if leaf[1] not in _BLANKS}
