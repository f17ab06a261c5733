"""Judges a thread that is written by hand, for rules whose runtime facts the cases have shown."""

from lgcompat_rules.model.thread import Frame, Task, Thread
from lgcompat_rules.obligations import diffs
from tests.reader.bodies.reading import PRELUDE, reading_of


def diff_of(before, after):
    (diff,) = diffs(*(reading_of({"graph.py": PRELUDE}, code) for code in (before, after)))
    return diff


def harms(before, after, node, values, *others, **facts):
    """The blocking rules and effects for a thread at a task, or due at a node. "?" is a doubt."""
    diff = diff_of(before, after)
    task = node if isinstance(node, Task) else Task(node, answers=(), calls={}, subgraphs={})
    waits = {"barriers": {}, "deferred": frozenset(), "ran": frozenset()}
    frame = Frame((task, *others), values, **waits, **facts)
    state = "failed" if task.state == "failed" else "paused"
    return {
        f"{concern.rule} {harm.effect}{'' if harm.certain else '?'}"
        for concern, harm in diff.harms(Thread("t", state, frame), set())
        if harm.blocks
    }
