from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.proof import Unproven
from lgcompat_rules.diff.readers import Reread
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.rereading import described, needs_for, reader_of, rereads_in, subject_of
from lgcompat_rules.simulate.values import ARGUMENTS, PREVIOUS, RESULT, STATE


def changes(transition: Transition) -> Iterator[Change]:
    for reread in rereads_in(transition):
        root = reread.root
        yield Change(
            subject=subject_of(root),
            message=_message(transition, reread),
            consequence="It could not be shown that a thread with the old value goes on rightly. "
            "It may fail, or be misread with no error.",
            fix=f"{_edit(transition, reread)} Or settle it on copies of the threads, with "
            "`lgcompat check --rehearse`.",
            judge=partial(_judge, reread),
            place=reread.reader.place,
            needs=needs_for(transition, reread),
            inflow=True,
            speculative=True,
            fallback=True,
            cause=str(reread.cause),
        )


def _message(transition: Transition, reread: Reread) -> str:
    root, reader, name = reread.root, reader_of(reread.reader), described(reread.root)
    if root[0] == ARGUMENTS:
        return f"{reader} makes something else of its arguments than when its open calls were made."
    if _is_new(transition, reread):
        return f"{reader} now uses {name}, and goes on without it where a thread lacks it."
    if reread.feeds:
        made = described(reread.feeds)
        return f"{reader} reads {made}, which is made from {name} as older threads hold it."
    if reread.stale is None:
        return f"{reader} now reads {name} in another way."
    if reread.stale.only:
        reader = reader_of(reread.reader, capital=False)
        return f"A tool's result or a message has a new form, and {reader} reads it from {name}."
    return f"{reader} reads {name}, which is no longer written as older threads hold it."


def _is_new(transition: Transition, reread: Reread) -> bool:
    return reread.root[0] == STATE and reread.root[1] not in transition.base.shape.keys


def _edit(transition: Transition, reread: Reread) -> str:
    if reread.root[0] == ARGUMENTS:
        return "Take the new meaning under a new argument, and keep the old one working."
    if reread.root[0] == RESULT:
        return f"Have the caller of {quoted(reread.root[1])} take the old form of its result too."
    if _is_new(transition, reread):
        return "Where it is missing, work it out from what the thread does hold."
    return "Put the new form under a new name, and convert the old one where that is missing."


def _judge(reread: Reread, context: ThreadContext) -> Iterator[Harm]:
    # Where the store hides a task's calls, the thread may not have saved that result at all.
    works = (work for position in context.position.family() for work in position.works)
    shown = reread.root[0] != RESULT or all(work.calls is not None for work in works)
    for futures in context.futures_through():
        if isinstance(result := futures.proofs.get(reread.root), Unproven):
            yield Harm("misread", certain=False, lines=result.lines)
        # As a fallback, it gets here only for a failure that no other rule has named.
        for _, failure in futures.failures if reread.root[0] not in (STATE, PREVIOUS) else ():
            if failure.blames(reread.root, context.root.rereads):
                certain = shown and failure.sure and not failure.hidden
                yield Harm("crash", certain, lines=failure.lines)


RULE = Rule(
    name="value-unproven",
    summary="New code cannot be shown to use rightly a value that older code has stored.",
    breaks="When the code that writes a value changes together with the code that reads it, a "
    "thread between the two holds the old form. A new unit or a new vocabulary raises no error: "
    "the thread just goes on with a wrong value. lgcompat computes both versions on each thread's "
    "own values, wherever they are stored. A thread is safe if nothing ahead reads the value, if "
    "both versions give the same result, or if the new code has a branch or a default for the old "
    "form and still uses all that the old code did. Otherwise the verdict is unknown.",
    example="""\
 def quote(state):
-    return {"total": 19.0}
+    return {"total": 1900}  # cents

 def pay(state):
-    charge(state["total"])
+    charge(state["total"] / 100)""",
    safe_way="Give the new form a new name, such as `total_cents`, and convert the old value "
    "where the new one is missing. If the change is harmless, `lgcompat check --rehearse` can "
    "show that.",
    changes=changes,
    effect="misread",
)
