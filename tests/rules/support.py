"""Judges a thread that is written by hand, for rules whose runtime facts the cases have shown."""

from lgcompat_rules.model.thread import Frame, Task, Thread
from lgcompat_rules.obligations import diffs
from tests.reader.bodies.reading import PRELUDE, reading_of


def diff_of(before, after):
    (diff,) = diffs(*(reading_of({"graph.py": PRELUDE}, code) for code in (before, after)))
    return diff


def thread_at(node, values, *others, **facts):
    """At a task, or due at a node."""
    task = node if isinstance(node, Task) else Task(node, answers=(), calls={}, subgraphs={})
    waits = {"barriers": {}, "deferred": frozenset(), "ran": frozenset()}
    frame = Frame((task, *others), values, **waits, **facts)
    return Thread("t", "failed" if task.state == "failed" else "paused", frame)


def blocking(diff, thread):
    """The blocking rules and effects. "?" is a doubt."""
    return {
        f"{concern.rule} {harm.effect}{'' if harm.certain else '?'}"
        for concern, harm in diff.harms(thread, set())
        if harm.blocks
    }


def harms(before, after, *where, **facts):
    return blocking(diff_of(before, after), thread_at(*where, **facts))
