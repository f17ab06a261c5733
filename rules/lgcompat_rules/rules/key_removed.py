from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Key
from lgcompat_rules.model.thread import HIDDEN, Needs
from lgcompat_rules.simulate.data import is_empty
from lgcompat_rules.simulate.events import HANDED_BACK
from lgcompat_rules.simulate.given import held, pending_writes
from lgcompat_rules.simulate.values import ABSENT, STATE


def changes(transition: Transition) -> Iterator[Change]:
    for key in transition.base.shape.keys.values():
        now = transition.head.shape.keys.get(key.name)
        if key.channel != "untracked" and (now is None or now.only_if not in ("", key.only_if)):
            yield _change(transition, key, conditional=now is not None)


def _change(transition: Transition, key: Key, conditional: bool) -> Change:
    base, head, name = transition.base, transition.head, quoted(key.name)
    successor = head.shape.keys.get(transition.key_renames.get(key.name, ""))
    doubts = transition.new_doubts("keys") if transition.doubts("keys") else []
    message, fix = f"The state key {name} is gone.", f"Keep {name} declared, though unused."
    if conditional:
        message = f"The state key {name} now exists only under a condition that depends on the run."
    elif successor:
        message = f"The state key {name} is gone (renamed to {quoted(successor.name)}?)."
        fix = f"Keep {name} declared, and read it where {quoted(successor.name)} is missing."
    if doubts:
        message += f" It may still be declared where {doubts[0].reason}."
    names = {key.name, *([successor.name] if successor else [])}
    read = {(STATE, n) for n in names} & {p[:2] for s in head.summaries.values() for p in s.reads}
    unread = key.name not in base.read_keys | head.read_keys
    minor = key.channel in ("plain", "ephemeral") and unread and successor is None
    state = head.classes.get(head.shape.state)
    return Change(
        subject=key.name,
        message=message + transition.blame_upgrade(base.shape.kind == "agent"),
        consequence="A thread that holds a value there would lose it, with no error.",
        fix=fix,
        judge=partial(_judge, transition, key, not (conditional or doubts), minor, read),
        place=(successor or state or head.shape).place,
        needs=Needs(
            finished=True, keys=(transition.deciding_keys if read else frozenset()) | names
        ),
        replacement=successor.name if successor else "",
        steps=(
            f"Merge this with {name} still declared, and nothing writing it.",
            "Wait for the threads that hold it to finish.",
            f"Remove {name}.",
        ),
        inflow=key.name in base.writers or key.name in base.read_keys,
        doubt=bool(doubts),
        cause=str((STATE, successor.name)) if successor else "",
    )


def _judge(
    transition: Transition,
    key: Key,
    certain: bool,
    minor: bool,
    read: set[tuple[str, str]],
    context: ThreadContext,
) -> Iterator[Harm]:
    lost = [
        value
        for position, frame in context.at(transition)
        if not (position.finished and position.address) or _outlives(transition, key, context)
        for value in (held(frame, key.name), *pending_writes(frame, key.name))
        if value is not ABSENT and not is_empty(value)
    ]
    if lost:
        # A delta channel's value is never in the checkpoint itself.
        shown = any(value is not HIDDEN for value in lost) or key.channel == "delta"
        yield Harm("lost", certain and shown, "minor" if minor else "full")
    if read:
        for nodes, failure in context.futures().failures:
            if nodes[:-1] == transition.head_path and failure.path[:2] in read and not failure.tool:
                yield Harm("crash", certain and failure.sure and not failure.hidden)


def _outlives(transition: Transition, key: Key, context: ThreadContext) -> bool:
    """Whether a subgraph's key still matters once its run has finished."""
    others = [graph for graph in context.root.base.family() if graph is not transition.base]
    summaries = (summary for graph in others for summary in graph.summaries.values())
    return (
        transition.base.shape.checkpointer is True
        or key.name in context.root.base.shape.keys
        or any((*HANDED_BACK, key.name) in summary.touched for summary in summaries)
    )


RULE = Rule(
    name="key-removed",
    summary="A state key is removed or renamed.",
    breaks="LangGraph loads only the keys that some schema declares, so a thread silently loses "
    "the value. Code that reads the new name of a renamed key then crashes, or goes on with a "
    "default. A key lives on while any node's input schema declares it. An empty value (`None`, "
    '`""`, `[]`, `{}`) is no loss.',
    example="""\
 class State(TypedDict):
-    address: str
+    destination: str""",
    safe_way="Keep the old key declared. For a rename, write the new key and read the old one "
    "where the new one is missing. Remove it once no thread in flight holds it.",
    changes=changes,
    effect="lost",
)
